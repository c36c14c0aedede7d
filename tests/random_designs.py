"""Seeded random designs that a circuit can sense, and a way to run many of them on one network."""

import copy
import json

import numpy as np

import expectancy as ex
from expectancy.engine.runner import Engine
from expectancy.simulation.descriptions import description_of
from expectancy.simulation.experiment import Experiment
from expectancy.simulation.finding import find_circuit

STIMULI, RESPONSES = ["tone", "light", "click"], ["left", "right", "rear"]


def random_design(circuit, seed):
    """One group "g", as a dictionary. `pellet` and `twin` are physically alike, and so can be counterbalanced."""
    generator, chosen = np.random.default_rng(seed), find_circuit(circuit)
    senses = chosen.senses

    def pick(options):
        return options[generator.integers(len(options))]

    def trial():
        count, cues = generator.integers(2, 7), "+".join(generator.permutation(STIMULI)[: pick([1, 1, 2])])
        first, second = generator.permutation(RESPONSES)[:2]
        forms = [f">{pick(paid)}"]
        if senses.responses:
            forms += [f":{first}>{pick(paid)}", f":{first}!>{pick(paid)}", f":{first}>{pick(paid)}, {second}>crumb"]
        return f"{count}{pick(['', '', '', '#'])} {cues}{pick(forms)}"

    kind = {} if senses.kinds else {"kind": "food"}
    outcomes = {
        "pellet": {"magnitude": 0.9} | kind,
        "twin": {"magnitude": 0.9} | kind,
        "crumb": {"magnitude": -0.4 if senses.magnitudes[0] < 0 else 0.3, "omission": 0.3},
        "either": {"mix": {"pellet": 2, "crumb": 1, "none": 1}},
    }
    paid = [*outcomes, "none"]
    every = zip(STIMULI, RESPONSES, ["pellet", "twin", "either"], strict=True)
    first = [f"6 {cue}:{response}>{name}" if senses.responses else f"6 {cue}>{name}" for cue, response, name in every]
    phases = {"first": {"trials": first}}
    for name in ("second", "third"):
        phases[name] = {"trials": [trial() for _ in range(3)], "order": pick(["shuffled", "random", "fixed"])}
    if senses.devaluation:
        phases["third"]["devalue"] = {pick(["pellet", "twin"]): 0.8}
    sites = description_of(chosen).sites
    lesions = [{"site": pick(list(sites)), "strength": 0.6, "trials": [pick(STIMULI)]}]
    for name, site in sites.items():
        if units := {"response": RESPONSES, "stimulus": STIMULI, "kind": ["pellet"]}.get(
            site.dims[-1:] and site.dims[-1]
        ):
            lesions.append({"site": name, "effect": "noise", "strength": 0.1, "unit": pick(units), "from": "second"})
    group = {"phases": phases, "lesions": lesions, "cues": {pick(STIMULI): {"onset": int(generator.integers(2, 5))}}}
    design = {"subjects": 6, "seed": seed, "circuit": {"name": circuit}, "outcomes": outcomes, "groups": {"g": group}}
    if senses.signs:
        design["innate"] = {"links": [{"sign": pick(STIMULI), "action": pick(RESPONSES), "weight": 0.2}]}
        design["drives"] = {pick(["pellet", "twin"]): 0.5}
    return design


def edited(design, path, value):
    """A copy with the key at `path` set."""
    design = table = copy.deepcopy(design)
    for key in path[:-1]:
        table = table[key]
    table[path[-1]] = value
    return design


def renamed(design, names):
    text = json.dumps(design)
    for old, new in names.items():
        text = text.replace(old, new)
    return json.loads(text)


def run_all(designs, circuit):
    """Their results, from one build."""
    return Experiment([ex.load_design(design) for design in designs], find_circuit(circuit)).run(Engine())
