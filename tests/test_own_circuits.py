"""What a user's Brian2 circuit gets for free, and what it is told when it is wrong."""

import re
import subprocess
import sys

import brian2 as b2
import numpy as np
import pytest
from brian2 import Hz, ms, mV
from designs import TOML, one_group, paired
from pydantic import Field
from test_diagrams import texts

import expectancy as ex
from expectancy.circuits import CIRCUITS, parts
from expectancy.simulation.descriptions import description_of

PHASES = {"first": "4 red>rich / 4 green>none", "second": "4 red>rich / 4 green>none"}


class Gains(ex.Parameters):
    rate: float = Field(0.01, ge=0, le=1)
    tau: float = Field(10, ge=1, le=100, json_schema_extra={"unit": "ms"})
    idle: float = 1


class Relay(ex.Circuit):
    """Stimuli drive Poisson cells, which drive leaky cells through synapses that reward strengthens."""

    name, parameters, senses = "relay", Gains, ex.Senses(responses=False)
    step, ticks = 0.02, 40

    def build(self, net):
        inputs = b2.PoissonGroup(10 * len(net.stimuli), "intensity * 200*Hz", name="inputs")
        cells = b2.NeuronGroup(
            20,
            "dv/dt = -v / tau : volt (unless refractory)",
            threshold="v > 10*mV",
            reset="v = 0*mV",
            refractory=2 * ms,
            method="euler",
            name="cells",
        )
        links = b2.Synapses(inputs, cells, "w : 1", on_pre="v += w * mV; w += rate * reward", name="links")
        links.connect(p=0.8)
        links.w = 0.8
        output = b2.NeuronGroup(1, "dr/dt = -r / (30*ms) : 1", method="exact", name="output")
        output.run_regularly("cr = r", when="end")
        axons = b2.Synapses(cells, output, on_pre="r += 0.01", name="axons")
        axons.connect()
        net.add(inputs, per="stimulus")
        net.add(cells, links, output, axons, b2.PoissonInput(cells, "v", 10, 10 * Hz, 1 * mV))


@pytest.fixture(scope="module")
def lesioned():
    cases = {
        f"{site} {effect} {strength}": {"site": site, "effect": effect, "strength": strength, "from": "second"}
        for site, effects in {
            "inputs": ["silence", "excite"],
            "cells": ["silence", "ablate", "excite", "inhibit", "noise"],
            "links": ["silence", "sever", "erase"],
            "links_learning": ["silence"],
            "axons": ["silence"],
            "output": ["silence", "excite"],
            "poissoninput": ["silence"],
        }.items()
        for effect in effects
        for strength in (0, 0.5, 1)
    }
    cases["red"] = {"site": "inputs", "unit": "red", "from": "second"}
    record = [ex.Record(["cells_spikes", "inputs_spikes", "w"])]
    design = paired({name: {"lesions": [lesion]} for name, lesion in cases.items()}, PHASES, record=record)
    return ex.run(design, circuit=Relay)


def late(result, group, name="cr"):
    if name == "cr":
        return result.values("cr", group, "second")
    return result.trace(name, group=group, phase="second").values


def test_a_lesion_acts_from_its_onset_and_only_with_some_strength(lesioned):
    sham = lesioned.values("cr", "sham", "first")
    assert sham.min() > 0
    for group in lesioned.groups[1:]:
        np.testing.assert_array_equal(lesioned.values("cr", group, "first"), sham, group)
        assert np.array_equal(late(lesioned, group), late(lesioned, "sham")) == group.endswith(" 0"), group


def test_each_effect_does_what_it_says(lesioned):
    def spikes(group, population="cells"):
        return late(lesioned, group, f"{population}_spikes")

    assert spikes("inputs silence 0.5", "inputs").sum() / spikes("sham", "inputs").sum() == pytest.approx(0.5, abs=0.02)
    assert spikes("cells silence 0.5").sum() / spikes("sham").sum() == pytest.approx(0.5, abs=0.02)
    assert not spikes("cells silence 1").any() and not spikes("links silence 1")[:, 1:].any()
    assert not spikes("links sever 1")[:, 1:].any()
    assert spikes("cells inhibit 0.5").sum() < spikes("sham").sum() < spikes("cells excite 0.5").sum()

    # Each subject loses half of its cells, the same in every trial, and the others fire as before.
    lost = ~spikes("cells ablate 0.5").any(axis=1)
    assert set(lost.sum(axis=1)) <= {9, 10, 11} and len(np.unique(lost, axis=0)) > 6
    np.testing.assert_array_equal(spikes("cells ablate 0.5"), spikes("sham") * ~lost[:, None])

    np.testing.assert_allclose(late(lesioned, "output silence 0.5"), late(lesioned, "sham") / 2, 1e-6)
    np.testing.assert_allclose(late(lesioned, "output excite 0.5"), late(lesioned, "sham") + 0.5, 1e-6)
    np.testing.assert_allclose(late(lesioned, "axons silence 0.5")[:, 2:], late(lesioned, "sham")[:, 2:] / 2, 1e-4)
    np.testing.assert_array_equal(spikes("axons silence 1"), spikes("sham"))
    red = lesioned.trace("inputs_spikes", group="red", phase="second")
    assert not red.sel(stimulus="red").any() and red.sel(stimulus="green").any()


def test_weights_can_be_frozen_and_erased(lesioned):
    before = lesioned.trace("w", group="sham", phase="first").values[:, -1]
    gained = late(lesioned, "sham", "w")[:, -1] - before
    assert np.nanmax(gained) > 0 and np.isnan(before).mean() == pytest.approx(0.2, abs=0.02)
    np.testing.assert_array_equal(late(lesioned, "links_learning silence 1", "w")[:, -1], before)
    np.testing.assert_allclose(late(lesioned, "links_learning silence 0.5", "w")[:, -1], before + gained / 2)
    np.testing.assert_allclose(late(lesioned, "links erase 0.5", "w")[:, -1], before / 2 + gained)


def test_nothing_is_learned_on_probes_and_spikes_are_counted_alike_at_any_grain():
    record = [ex.Record(["w", "cells_spikes"]), *(ex.Record("cells_spikes", per=per) for per in ("step", "ms", "tick"))]
    result = ex.run(one_group("3# red>rich", record=record, subjects=2), circuit=Relay)
    weights = result.trace("w").values
    assert set(weights[~np.isnan(weights)]) == {0.8}
    for per in ("step", "ms", "tick"):
        np.testing.assert_array_equal(
            result.traces["cells_spikes", per].sum(per), result.traces["cells_spikes", "trial"]
        )
    assert len(ex.spikes(result, "cells", "g", "training")) == result.traces["cells_spikes", "trial"].sum() > 100


def test_every_object_is_drawn_and_screened():
    sites = {"inputs", "cells", "links", "links_learning", "output", "axons", "poissoninput"}
    assert sites <= set(texts(ex.diagram(Relay)))
    table = ex.screen(one_group(PHASES), circuit=Relay, pairs=False).table.query("phase == 'second'")
    assert set(table["site"]) == sites and (table["estimate"] < 0).all()


def test_a_parameter_that_nothing_reads_cannot_be_set():
    with pytest.raises(ex.InputError, match="idle would have no effect"):
        ex.run(one_group(PHASES, circuit={"name": "relay", "idle": 2}), circuit=Relay)


def circuit(build, parameters=ex.Parameters):
    fields = {"name": "mine", "parameters": parameters, "senses": ex.Senses(responses=False)}
    return type("Mine", (ex.Circuit,), fields | {"build": lambda _, net: build(net)})


def cells(net, model="v : 1", code="cr = 1", size=1, **options):
    group = b2.NeuronGroup(size, model, name="cells", **options)
    net.add(group)
    net.run(group, code)
    return group


def joined(net, model="", connect=None, **options):
    synapses = b2.Synapses(net.stimuli, cells(net), model, name="links", **options)
    synapses.connect(**connect or {})
    net.add(synapses)
    return synapses


OUTSIDE = b2.NeuronGroup(1, "x : 1", dt=1 * ms, name="outside")
MISTAKES = {
    "in cells .*line.*units.*variable 'v'": lambda net: cells(net, "dv/dt = (1 - v) / 5 : 1"),
    "in cells .*`v = 3 \\* mV`.*unit": lambda net: cells(net, code="v = 3 * mV; cr = v"),
    "in cells .*`cr = v`.*unit": lambda net: cells(net, "v : volt", "cr = v"),
    "'wieght' is assigned and never read. Did you mean 'weight'": lambda net: cells(
        net, "weight : 1", "wieght = 1; cr = 1"
    ),
    "`cr = rewrad`: unknown name 'rewrad'. Did you mean 'reward'": lambda net: cells(net, code="cr = rewrad"),
    "in cells .*unknown name 'tau'": lambda net: cells(net, "dv/dt = -v / tau : 1"),
    "no output": lambda net: cells(net, code="v = 1"),
    "in cells at .*test_own_circuits.py, line": lambda net: cells(net, "v"),
    "unknown part 'nowhere'": lambda net: net.synapses("links", "nowhere", cells(net)),
    "'reward' is a parameter or an input port": lambda net: cells(net, code="reward = 1; cr = 1"),
    "divides by zero": lambda net: cells(net, code="cr = step % 0"),
    "all 3 elements would set the same cr": lambda net: cells(net, code="cr = v", size=3),
    "'intensity' has a value per stimulus": lambda net: cells(net, code="cr = intensity"),
    "forgotten .*never given to `net.add`": lambda net: (cells(net), b2.NeuronGroup(1, "x : 1", name="forgotten")),
    "StateMonitor is not supported": lambda net: net.add(b2.StateMonitor(cells(net), "v", True)),
    "SpikeGeneratorGroup is not supported": lambda net: net.add(b2.SpikeGeneratorGroup(1, [0], [0] * ms)),
    "NetworkOperation is not supported": lambda net: net.add(b2.NetworkOperation(lambda: None)),
    "'poisson' is not supported": lambda net: cells(net, code="cr = poisson(2)"),
    "not a whole number of the circuit's ticks": lambda net: cells(net, "dv/dt = -v / ms : 1", dt=0.1 * ms),
    "NumPy's global random numbers": lambda net: setattr(cells(net), "v", np.random.rand()),
    "networkoperation .*never given": lambda net: (cells(net), b2.NetworkOperation(lambda: None)),
    "poissoninput .*never given": lambda net: b2.PoissonInput(cells(net), "v", 1, 1 * Hz, 1),
    "made outside `build`": lambda net: (cells(net), net.add(OUTSIDE)),
    "sets `defaultclock.dt`": lambda net: setattr(b2.defaultclock, "dt", 0.1 * ms),
    "Leave out Brian2's `run`": lambda net: b2.Network(cells(net)).run(1 * ms),
    "'intensity' is set by the design": lambda net: setattr(net.stimuli, "intensity", 1),
    "'v' belongs to the driver": lambda net: setattr(
        cells(net, "v : integer (linked)", "cr = v"), "v", b2.linked_var(net["driver"], "trial_type")
    ),
    "`connect` was never called": lambda net: net.add(b2.Synapses(net.stimuli, cells(net), "w : 1")),
    "`N` of random connections": lambda net: joined(net, "v_post = 1 / N : 1 (summed)", {"p": 0.5}),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_gets_one_short_message(message):
    with pytest.raises(ex.InputError) as caught:
        ex.run(one_group("1 red>rich / 1 green>rich"), circuit=circuit(MISTAKES[message]))
    text = str(caught.value)
    assert re.search(message, text) and text.startswith("circuit mine: ") and "\n" not in text, text


@pytest.mark.parametrize("target", ["cpp", "numpy"])
def test_names_and_numbers_mean_what_they_say(target):
    class Named(ex.Parameters):
        best: float = 0.25
        luck: float = 0.5
        phi: float = 0.125

    def build(net):
        model = "new : 1\nthird : 1\nsigned : 1\nsummed : 1\nlevel : volt\nfor_all : 1 (shared)\nkept : 1"
        code = "for_all = step; phi = 7; new = minimum(phi, 9); third = step / 3; signed = -1; level = 2*mV; cr = 0"
        group = cells(net, model, code)
        net.run(group, "kept = best + luck + phi")
        net.population_site("sign", "signed", "a variable below the default bounds")
        net.add(links := b2.Synapses(net.stimuli, group, "summed_post = (i + 1) * N_pre : 1 (summed)"))
        links.connect()
        net.synapses("pairs", net.stimuli, net.stimuli, "both : 1", initial={"both": "10 * i + j"})

    wanted = {"new": 7, "third": 10 / 3, "signed": -1, "summed": 6, "level": 0.002, "for_all": 10, "kept": 0.875}
    record = ex.Record([*wanted, "both"], step=10)
    design = paired(
        {"cut": {"lesions": {"site": "sign"}}}, {"p": "1 red>rich / 1 green>rich"}, record=record, subjects=3
    )
    result = ex.run(design, circuit=circuit(build, Named), target=target)
    for name, value in wanted.items():
        assert set(result.trace(name, group="sham").values.ravel()) == {value}, name
    assert not result.trace("signed", group="cut").any()
    assert set(result.trace("both", group="sham").sel(stimulus_pre="green", stimulus_post="red").values.ravel()) == {10}


class Delta(ex.TrialLevel):
    name, parameters, rule = "rescorla-wagner", Gains, "V += rate * seen_pre * delta_m"


def test_a_trial_level_rule_is_all_that_a_rival_needs_and_its_result_never_reruns_on_a_namesake():
    result = ex.run(one_group("20 red>rich", circuit={"name": Delta.name, "rate": 0.2}), circuit=Delta)
    np.testing.assert_allclose(result.values("cr", "g", "training")[0], 1 - 0.8 ** np.arange(20), 1e-6)
    assert ex.run(result.design, circuit=Delta).data.identical(result.data)
    with pytest.raises(ex.InputError, match="a class of the user's, Delta"):
        ex.run(result.design)


class Walker(ex.Circuit):
    """Learns what each move is worth in each place, by Q-learning with a rate of 1."""

    class parameters(ex.Parameters):
        inverse_temperature: float = 200

    name, senses = "walker", ex.Senses(places=True)

    def build(self, net):
        places = net.group("places", "here : 1\nleft : 1", per="sign")
        moves = net.group("moves", "worth : 1", per="response")
        links = net.synapses("links", places, moves, "Q : 1")
        net.run(places, "left = here * int(step > 1); here = int(i == place)")
        net.summed(links, "worth_post = Q * here_pre")
        net.run(links, "Q += left_pre * u * (reward + 0.8 * (1 - ending) * largest(worth) - Q)")
        parts.softmax(net, "worth")


def test_a_sense_of_place_is_enough_for_a_maze_and_an_output_that_is_never_set_is_no_measure():
    maze = "S..\n.#.\n..G"
    phases = {"p": {"maze": "ring", "trials": 20, "outcome": "food"}, "q": "4 red:up>food / 4 green:down>food"}
    design = ex.Design(subjects=8, outcomes={"food": {}}, mazes={"ring": maze}, groups={"g": {"phases": phases}})
    result = ex.run(design, circuit=Walker)
    steps = result.values("steps", "g", "p")
    assert steps[:, 0].mean() > 8 and (steps[:, -1] == 4).all()
    assert result.trials["cr"].isna().all() and "cr" not in set(result.summary()["measure"])


FILE = '''
from pydantic import Field
import expectancy as ex
from expectancy.circuits.rivals.rescorla_wagner import RescorlaWagner

class Mine(RescorlaWagner):
    """A rival of my own."""
    name = "mine"
'''


@pytest.mark.slow
def test_a_circuit_in_a_file_works_in_every_command(command, tmp_path):
    (tmp_path / "d.toml").write_text(TOML.replace('"xor"', '"magnitude_error"'))
    (tmp_path / "model.py").write_text(FILE)
    mine = ["--circuit", "model.py:Mine"]
    for line in (
        ["run", "d.toml", *mine, "--out", "run"],
        ["sweep", "d.toml", *mine, "--vary", "inverse_temperature=1,2", "--out", "sweep"],
        ["screen", "d.toml", *mine, "--site", "s_o", "--out", "screen"],
        ["fit", "run/trials.csv", *mine, "--out", "fit"],
        ["phenomena", *mine, "--design", "blocking", "--out", "grid"],
        ["diagram", "d.toml", *mine, "--out", "diagram.png"],
        ["describe", "model.py:Mine"],
        ["describe", "d.toml", *mine],
    ):
        assert (done := command(*line)).returncode == 0, (line, done.stderr)
    assert ex.load(tmp_path / "run").design["circuit"]["name"] == "mine"
    assert "Did you mean 'Mine'" in command("run", "d.toml", "--circuit", "model.py:Mien").stderr
    with pytest.raises(ex.InputError, match="a design cannot run code"):
        ex.run(one_group(circuit=str(tmp_path / "model.py:Mine")))


@pytest.mark.slow
def test_dask_workers_need_not_be_able_to_import_the_circuit(tmp_path):
    (tmp_path / "hidden").mkdir()
    (tmp_path / "hidden" / "model.py").write_text(FILE)
    script = """
import sys, distributed, expectancy as ex
if __name__ == "__main__":
    with distributed.LocalCluster(n_workers=1, dashboard_address=None, host="127.0.0.1") as cluster:
        sys.path.append("hidden")
        from model import Mine
        asked = "blocking", {"inverse_temperature": [1, 2]}
        assert ex.sweep(*asked, circuit=Mine, scheduler=cluster).table.equals(ex.sweep(*asked, circuit=Mine).table)
"""
    (tmp_path / "script.py").write_text(script)
    assert subprocess.run([sys.executable, "script.py"], cwd=tmp_path, timeout=120).returncode == 0


def test_a_description_holds_no_memory_of_brian2s():
    """Brian2 2.11 frees the arrays of synapses with them, even if a view remains."""
    network = description_of(Relay())
    arrays = [
        *network.spec.indices.values(),
        *(a for part in network.spec.parts.values() for a in part.arrays.values()),
    ]
    owners = [array if array.base is None else array.base for array in arrays]
    assert network.spec.indices and all(isinstance(owner, np.ndarray) and owner.flags.owndata for owner in owners)


def test_building_leaves_the_users_brian2_alone():
    mine = b2.NeuronGroup(1, "v : 1", name="cells")
    before = b2.get_device(), float(b2.defaultclock.dt), b2.prefs.as_file, sys.excepthook
    ex.describe(Relay)
    assert (b2.get_device(), float(b2.defaultclock.dt), b2.prefs.as_file, sys.excepthook) == before
    mine.v = "rand() + 1"
    assert mine.v[0] >= 1


@pytest.mark.parametrize(
    ("preset", "failing"), [("printed", 41), ("undo-1", 29), ("undo-2", 1), ("undo-3", 12), ("undo-4", 2)]
)
@pytest.mark.slow
def test_the_presets_fail_as_many_of_the_papers_claims_as_the_docs_say(preset, failing):
    assert preset in CIRCUITS["aff-atp"].presets
    assert (ex.replicate(circuit=f"aff-atp:{preset}").claims["verdict"] != "holds").sum() == failing
