"""The Brian2 circuit against the NumPy oracle, step by step."""

from dataclasses import replace

import numpy as np
import oracle
import pytest
from designs import one_group

import expectancy as ex
from expectancy.core.streams import subject_keys

ON = (1, 99, 1)
RICH, LEAN, SMALL = (1, 0), (1, 0.8), (0.2, 0)
EVERYTHING = ex.Record(oracle.VARIABLES, per="step")


def compare(result, trials_of, responses, **options):
    for subject, rows in result.trials.groupby("subject"):
        key = subject_keys(result.design["seed"], "g", subject)
        choices, rewards, expected = oracle.simulate(key, trials_of(rows), responses=len(responses), **options)
        assert [None if k is None else responses[k] for k in choices] == [
            name if isinstance(name, str) else None for name in rows["response"]
        ]
        assert rewards == rows["reward"].tolist()
        for name, values in expected.items():
            recorded = result.trace(name, group="g").sel(subject=subject)
            np.testing.assert_allclose(recorded, values, atol=1e-10, rtol=0, err_msg=name)
            assert values.any(), f"{name} was never exercised"


PHASES = {
    "acquisition": "80 red:left>rich / 80 green:right>lean",
    "pavlovian": "25 red>small / 25 green>rich",
    "transfer": "40 red:right>small / 40 green:left>rich",
}
TYPES = {
    "red:left>rich": oracle.Trial({0: ON}, {0: RICH}, (0, 1)),
    "green:right>lean": oracle.Trial({1: ON}, {1: LEAN}, (0, 1)),
    "red>small": oracle.Trial({0: ON}, {None: SMALL}),
    "green>rich": oracle.Trial({1: ON}, {None: RICH}),
    "red:right>small": oracle.Trial({0: ON}, {1: SMALL}, (0, 1)),
    "green:left>rich": oracle.Trial({1: ON}, {0: RICH}, (0, 1)),
}


@pytest.mark.parametrize("target", ["cpp", "numpy"])
def test_the_papers_model(target):
    result = ex.run(one_group(PHASES, subjects=3, seed=7, record=EVERYTHING), target=target)
    compare(result, lambda rows: [TYPES[name] for name in rows["trial_type"]], ["left", "right"], stimuli=2)


def test_other_parameters():
    changes = {"gamma": 0.9, "zeta": 2, "rho1": 0.4, "rho2": 0.003, "nu": 0.2, "noise": 0.3, "epsilon": 0.2}
    changes |= {"beta_magnitude": 0.3, "beta_omission": 0.15, "beta_unlearn": 0.07}
    result = ex.run(one_group(PHASES, subjects=2, circuit=changes, record=EVERYTHING))
    compare(result, lambda rows: [TYPES[name] for name in rows["trial_type"]], ["left", "right"], stimuli=2, **changes)


@pytest.mark.parametrize("strength", [0.4, 1])
@pytest.mark.parametrize(
    "site",
    [
        "xor",
        "magnitude_critic",
        "omission_critic",
        "comparator",
        "prospective",
        "retrospective",
        "magnitude_error",
        "omission_error",
    ],
)
def test_a_lesion_scales_its_sites_output(site, strength):
    lesion = ex.Lesion(
        site, strength=strength, from_={"phase": "acquisition", "trial": 101}, until={"phase": "transfer", "trial": 41}
    )
    result = ex.run(one_group(PHASES, {"lesions": [lesion]}, subjects=1, record=EVERYTHING))

    def trials_of(rows):
        trials = [TYPES[name] for name in rows["trial_type"]]
        return [
            replace(trial, gains={site: 1 - strength}) if 100 <= k < 250 else trial for k, trial in enumerate(trials)
        ]

    compare(result, trials_of, ["left", "right"], stimuli=2)


@pytest.mark.parametrize("changes", [{"epsilon": 0.2}, {"epsilon": 0.2, "trace_decay": 0.1}])
def test_compounds_timing_probes_and_three_responses(changes):
    serial = {"a": {"offset": 4}, "b": {"onset": 4, "intensity": 0.7}}
    trials = [
        ex.Trial("30 a+b:x>rich, y>small", cues=serial, reward_step=11, name="serial"),
        ex.Trial("30 c:z>lean", retention=6, reward_step=7, context="box", name="delayed"),
        ex.Trial("15 b:y!>rich", reward_step=9, responses=["y", "z"], name="forced"),
        ex.Trial("15# a:x>rich", reward_step=9, responses=["x", "z"], name="probe"),
        ex.Trial("15 c+a>small", reward_step=5, cues={"c": {"onset": 2, "offset": 2}}, name="pavlovian"),
    ]
    types = {
        "serial": oracle.Trial({0: (1, 4, 1), 1: (4, 99, 0.7)}, {0: RICH, 1: SMALL}, (0, 1, 2), 11),
        "delayed": oracle.Trial({2: ON, 3: ON}, {2: LEAN}, (0, 1, 2), 7, retention=6),
        "forced": oracle.Trial({1: ON}, {1: RICH}, (1, 2), forced=1),
        "probe": oracle.Trial({0: ON}, {0: RICH}, (0, 2), probe=True),
        "pavlovian": oracle.Trial({2: (2, 2, 1), 0: ON}, {None: SMALL}, reward_step=5),
    }
    result = ex.run(one_group(trials, subjects=3, circuit=changes, record=EVERYTHING))
    compare(result, lambda rows: [types[name] for name in rows["trial_type"]], "xyz", stimuli=4, steps=12, **changes)
