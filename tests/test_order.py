"""Phases run in the order in which they are written, with `like` too; and a group can sit one out."""

import pandas as pd
import pytest
from designs import behaviour, design, one_group

import expectancy as ex

KAMIN = {"pretraining": "40 light>rich", "compound": "40 light+tone>rich", "test": "2# tone>none"}


def order(parent, written):
    groups = {
        "parent": {"phases": dict.fromkeys(parent, "1 red>rich")},
        "heir": {"like": "parent", "phases": dict.fromkeys(written, "2 red>rich")},
    }
    return "".join(design(groups).resolved().groups["heir"].phases)


@pytest.mark.parametrize(
    ("written", "expected"),
    [("xa", "xabc"), ("xyb", "axybc"), ("axc", "abxc"), ("ax", "abcx"), ("xbyz", "axbcyz"), ("xayc", "xabyc")],
)
def test_a_new_phase_goes_before_the_next_inherited_one_or_else_last(written, expected):
    assert order("abc", written) == expected


def test_inherited_phases_in_another_order_are_refused():
    with pytest.raises(ex.InputError, match=r"groups.heir.phases: they are written in the order c, a"):
        order("abc", "cxa")


@pytest.mark.parametrize(
    "groups",
    [
        {"control": {"phases": dict(list(KAMIN.items())[1:])}, "blocked": {"like": "control", "phases": KAMIN}},
        {"blocked": {"phases": KAMIN}, "control": {"like": "blocked", "phases": {"pretraining": ""}}},
        {"blocked": {"phases": KAMIN}, "control": {"phases": KAMIN | {"pretraining": []}}},
    ],
)
def test_blocking_is_the_same_however_its_control_is_written(groups):
    result = ex.run(design(groups, circuit="rescorla-wagner"))
    assert result.phases == list(result.phases_of("blocked")) == list(KAMIN)
    effect = ex.contrast(ex.scores(result, "cr", phase="test"), "blocked", "control")["estimate"].item()
    assert effect == pytest.approx(-0.493, abs=0.001)
    assert effect == pytest.approx((0.9**40 - 1) * (1 - 0.8**40) / 2)


def test_a_lesion_that_begins_or_ends_in_an_empty_phase_does_so_with_the_next_trial():
    trials = "9 red>rich / 9 green>rich"
    whole = {"a": trials, "surgery": "", "b": trials, "washout": {}, "c": trials}
    lesions = [{"site": "optimism", "from": start, "until": stop} for start, stop in (("surgery", "washout"), "bc")]
    with_rests, without = (
        ex.run(one_group(phases, {"lesions": lesion}))
        for phases, lesion in zip((whole, dict.fromkeys("abc", trials)), lesions, strict=True)
    )
    pd.testing.assert_frame_equal(behaviour(with_rests), behaviour(without))
    assert with_rests.trials.groupby("phase")["cr"].any().tolist() == [True, False, True]


def test_a_copy_of_a_group_still_inherits():
    parent = {"phases": {"p": "2 red>rich"}, "steps": 12, "lesions": {"site": "xor"}}
    whole = design({"a": parent, "b": {"like": "a", "stream": "a"}})
    by_dictionary = whole.replace(groups={name: dict(group) for name, group in whole.groups.items()})
    for copy in (ex.load_design(whole.plain()), by_dictionary):
        heir = copy.resolved().groups["b"]
        assert (heir.steps, [lesion.site for lesion in heir.lesions]) == (12, ["xor"])


def test_a_count_can_touch_its_stimulus():
    assert ex.Phase("10A>US / 2#A+B>none / 3:left>US") == ex.Phase("10 A>US / 2# A+B>none / 3 :left>US")
    for unclear in ("1e3 A>US", "10x A>US", "1.5A>US"):
        with pytest.raises(ex.InputError, match="count"):
            ex.Phase(unclear)
