"""Designs drawn at random, so that nothing can have been tuned to them. Each is the text of a TOML file."""

import random

SITES = {
    "five-factor": "C3",
    "rescorla-wagner": "s_r",
    "kalman": "s_o",
    "aff-atp-physiological": "gaba",
    "mine": "cells",
}


def trials(seed, circuit="aff-atp", stimuli=None, count=600):
    """A sham and a lesioned group, with three phases of `count` trials in all."""
    luck = random.Random(seed)
    stimuli, responses = stimuli or luck.randint(2, 4), luck.randint(2, 3)
    outcomes = (
        f"o{k} = {{ magnitude = {luck.uniform(0.2, 1):.3f}, omission = {luck.uniform(0, 0.8):.3f} }}" for k in range(3)
    )
    lines = [
        "" if circuit == "mine" else f'circuit = "{circuit}"',
        f"seed = {seed}",
        "[outcomes]",
        *outcomes,
        "[groups.sham.phases]",
    ]
    for phase in ("first", "paired", "second"):
        acts = phase != "paired" and circuit not in ("moren", "kalman", "mine")
        order = luck.sample(range(responses), responses)
        written = (
            f"{count // 3 // stimuli} s{k}{f':r{order[k % responses]}' * acts}>o{luck.randrange(3)}"
            for k in range(stimuli)
        )
        lines.append(f'{phase} = "{" / ".join(written)}"')
    site = SITES.get(circuit, "magnitude_critic")
    lesion = f'{{ site = "{site}", strength = {luck.uniform(0.3, 1):.3f}, from = "second" }}'
    return "\n".join([*lines, "[groups.lesioned]", 'like = "sham"', f"lesions = [{lesion}]"])


def maze(seed, side):
    """Twenty runs across a square with random walls. Its top row and last column are open, so there is a way."""
    luck = random.Random(seed)
    rows = ["".join("#" if row and luck.random() < 0.15 else "." for _ in range(side - 1)) + "." for row in range(side)]
    rows[0], rows[-1] = "S" + rows[0][1:], rows[-1][:-1] + "G"
    grid = "\n".join(rows)
    phase = '{ maze = "m", trials = 20, outcome = "food" }'
    return (
        f'circuit = "five-factor"\noutcomes.food = {{}}\nmazes.m = """\n{grid}\n"""\ngroups.rats.phases.runs = {phase}'
    )
