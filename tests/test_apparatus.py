"""Mazes and the operant box do what the design says."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import expectancy as ex
from expectancy.protocols.schema.cells import coordinates

OUTCOMES = {"food": {}, "water": {"magnitude": 0.5}, "shock": {"magnitude": -5}}
ROOM = {"grid": ["W.>.G", ".#X#.", "..S.."], "goals": ["G", "W"], "landmarks": ["X"]}


def maze_phase(outcome="none", trials=8, **fields):
    return {"maze": "room", "trials": trials, "outcome": outcome} | fields


@pytest.fixture(scope="module")
def result():
    both = {"G": "food", "W": "water"}
    shut = [{"step": 30, "blocked": ["X", "r3c4"]}, {"step": 60, "maze": "open"}]
    groups = {
        "wander": {"phases": {"a": maze_phase(), "cue": "3 tone>food", "b": maze_phase(step_limit=6)}},
        "thirsty": {
            "phases": {
                "b": maze_phase(both, trials=30, devalue={"food": 1, "water": 1}),
                "a": maze_phase(both, drives={"water": 4}),
            }
        },
        "hungry": {"like": "thirsty", "phases": {"a": maze_phase(both, satiation={"food": 5})}},
        "shocked": {"like": "thirsty", "phases": {"a": maze_phase({"G": "food", "X": "shock"})}},
        "caged": {"phases": {"a": maze_phase("food", trials=2, blocked=["X", "r3c2", "r3c4"], step_limit=25)}},
        "changing": {"phases": {"a": maze_phase(trials=40, changes=shut)}},
    }
    mazes = {"room": ROOM, "open": ROOM | {"grid": ["W...G", ".....", "..S.."]}}
    record = ex.Record(["log_valence", "policy", "c3"], subjects=1)
    return ex.run(
        {
            "circuit": "five-factor",
            "subjects": 11,
            "outcomes": OUTCOMES,
            "mazes": mazes,
            "groups": groups,
            "record": record,
        }
    )


def moves(result, group):
    paths = result.paths.query("group == @group").astype({"place": str})
    paths["to"] = paths.groupby(["subject", "phase", "trial"], observed=True)["place"].shift(-1)
    return paths.dropna()


def test_paths_respect_walls_and_one_way_doors_and_end_at_a_goal(result):
    made = set(moves(result, "wander")[["place", "to"]].itertuples(index=False, name=None))
    assert all(np.abs(np.subtract(coordinates(a), coordinates(b))).sum() <= 1 for a, b in made)
    assert not {b for _, b in made} & {"r2c2", "r2c4"} and not {a for a, _ in made} & {"r1c1", "r1c5"}
    assert (
        {b for a, b in made if a == "r1c3"} == {"r1c3", "r1c4"}
        and ("r1c4", "r1c3") not in made
        and ("r2c3", "r1c3") in made
    )


def test_the_table_agrees_with_the_paths(result):
    distance = dict.fromkeys(["r1c1", "r1c5"], 0) | dict.fromkeys(["r1c2", "r1c4", "r2c1", "r2c5"], 1)
    distance |= dict.fromkeys(["r1c3", "r3c1", "r3c5"], 2) | dict.fromkeys(["r2c3", "r3c2", "r3c4"], 3) | {"r3c3": 4}
    visits = ex.scores(result, "visit:X", group="wander", block=1).set_index(["subject", "phase", "block"])["value"]
    paths = result.paths.query("group == 'wander'").groupby(["subject", "phase", "trial"], observed=True)["place"]
    for row in result.trials.query("group == 'wander' and phase != 'cue'").itertuples():
        path = result.path("wander", row.phase, row.trial, row.subject)
        assert path == paths.get_group((row.subject, row.phase, row.trial)).tolist() and path[0] == "r3c3"
        assert (row.steps, row.reached) == (len(path) - 1, distance[path[-1]] == 0)
        assert row.wrong_turns == sum(distance[b] >= distance[a] for a, b in itertools.pairwise(path))
        assert visits[row.subject, row.phase, row.trial] == ("r2c3" in path)
    assert result.trials.query("phase == 'cue'")[["steps", "reached"]].isna().all(axis=None)


def test_an_unreachable_goal_ends_at_the_step_limit_and_is_marked(result):
    caged = result.trials.query("group == 'caged'")
    assert set(caged[["steps", "reached", "outcome", "reward"]].itertuples(index=False, name=None)) == {
        (25, 0, "none", 0)
    }


def test_walls_change_at_their_step(result):
    made = moves(result, "changing")
    made["count"] = made.groupby("subject").cumcount()
    entered = made[made["place"] != made["to"]]
    assert entered.query("to in ['r2c2', 'r2c4']")["count"].min() in range(60, 66)
    blockable = entered.query("to in ['r2c3', 'r3c4']")["count"]
    assert not blockable.between(30, 59).any() and blockable.between(24, 29).any() and blockable.between(60, 65).any()


def test_drives_and_satiation_choose_among_several_goals(result):
    test = result.trials.query("phase == 'a'")
    assert set(test.query("group == 'thirsty'")["outcome"]) == {"water"}
    meals = test.query("group == 'hungry'")
    assert set(meals.query("trial == 1")["outcome"]) == {"food"} and set(meals.query("trial > 5")["outcome"]) == {
        "water"
    }


def test_a_place_that_hurts_is_avoided_after_one_visit(result):
    visits = result.values("visit:X", "shocked", "a").sum(axis=1)
    assert visits.max() == 1 and result.values("reached", "shocked", "a").all()


def test_a_maze_result_is_saved_whole_and_reruns(result, tmp_path):
    result.write(tmp_path, csv=True)
    loaded = ex.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.paths, result.paths)
    assert ex.run(loaded.design).data.identical(result.data)
    assert pd.read_csv(tmp_path / "trials.csv")["steps"].sum() == result.trials["steps"].sum()
    assert {"steps", "maze"} <= {path.stem for path in tmp_path.glob("figures/*.png")}


def test_plots_show_the_path_the_policy_and_the_links(result, tmp_path):
    _, (left, right) = plt.subplots(1, 2)
    path = result.path("thirsty", "a", 8)
    assert ex.plot_maze(result, "thirsty", "a", ax=left) is left
    assert left.lines[0].get_xydata().round().tolist() == [list(coordinates(place))[::-1] for place in path]
    arrows = left.collections[-1]
    start = np.flatnonzero((abs(arrows.X + arrows.U / 2 - 3) < 0.01) & (abs(arrows.Y + arrows.V / 2 - 3) < 0.01))
    assert (arrows.U[start].item(), arrows.V[start].item()) == (-0.5, 0)  # from the start, left to the water
    links = ex.links(result, "thirsty", "a")
    assert links.query("sign == 'r3c3' and predicts == 'r3c2'")["action"].tolist() == ["left"]
    assert ex.plot_links(result, "thirsty", "a", ax=right) is right
    assert sum(getattr(text, "arrow_patch", None) is not None for text in right.texts) == len(links)
    ex.animate_trial(result, "thirsty", "a").save(tmp_path / "trial.gif", writer="pillow")
    assert Image.open(tmp_path / "trial.gif").n_frames == len(path)
    plt.close("all")


@pytest.mark.parametrize("circuit", ["five-factor", "aff-atp"])
def test_schedules_pay_by_presses_or_by_time(circuit):
    trials = ["1 light:press!>food", "1 light:withhold!>none", "1 dark:press!>none"]
    groups = {
        rule: {
            "phases": {
                name: {"trials": trials, "order": "fixed", "sessions": n, "box": {"press": rule}}
                for name, n in (("a", 7), ("b", 300))
            }
        }
        for rule in ("CRF", "FR 4", "VR 4", "FI 7", "VI 7")
    }
    result = ex.run({"circuit": circuit, "subjects": 20, "outcomes": {"food": {}}, "groups": groups})
    paid = {rule: result.values("reward", rule, "b") for rule in groups}
    assert not any(rewards[:, 1::3].any() or rewards[:, 2::3].any() for rewards in paid.values())
    assert paid["CRF"][:, ::3].all()
    assert (paid["FR 4"] == (np.arange(900) % 12 == 9)).all()  # every fourth live press, counted afresh in each phase
    assert (paid["FI 7"] == (np.arange(900) % 9 == 6)).all()  # the first press once 7 trials have passed
    assert paid["VR 4"][:, ::3].mean() == pytest.approx(1 / 4, abs=0.02)
    assert paid["VI 7"][:, ::3].mean() == pytest.approx(1 - (6 / 7) ** 3, abs=0.02)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mazes": {"room": "..G\n..."}}, "mazes.room: no start S from row 1, column 1 to row 2, column 3"),
        ({"mazes": {"room": "S.G\n..\n..."}}, "mazes.room: row 2, column 3: the row has 2 cells, but row 1 has 3"),
        ({"mazes": {"room": "S.G\n.?."}}, "mazes.room: row 2, column 2: unknown mark '?'"),
        ({"mazes": {"room": "S.G\n..S"}}, "row 2, column 3: a second start"),
        ({"mazes": {"room": "S.."}}, "has no goal to hold it"),
        ({"mazes": {"room": ["S" + "." * 200] + ["." * 201] * 200}}, "signs in a group is past the limit"),
        ({"mazes": {"room": {"start": "a", "doors": {"a": {"on": "b"}}}}}, "doors.a.on: unknown place"),
        ({"mazes": {"rom": "SG"}}, "unknown maze 'room'. Did you mean 'rom'?"),
        ({"phase": {"blocked": "Q"}}, "unknown mark or place 'Q'"),
        ({"phase": {"blocked": "S"}}, "the start must be one place"),
        ({"phase": {"outcome": "fod"}}, "Did you mean 'food'?"),
        ({"phase": {"outcome": None}}, "needs an `outcome`"),
        ({"phase": {"context": "box"}}, "'context' is not for a phase in a maze"),
        ({"phase": {"maze": None}}, "`trials` is a number only in a maze"),
        ({"phase": {"trials": 100_000}}, "maze steps per subject"),
        ({"phase": {"changes": [{"step": 5}, {"step": 4}]}}, "in the order of their steps"),
        ({"drives": {"fod": 1}}, "drives: unknown sign 'fod'. Did you mean 'food'?"),
        ({"innate": {"links": {"sign": "G", "action": "upp"}}}, "innate: unknown action 'upp'. Did you mean 'up'?"),
        ({"innate": {"links": {"sign": "hawk", "action": "up"}}}, "innate: unknown sign 'hawk'"),
        ({"innate": {"links": {"sign": "G", "action": "up", "releaser": "x"}}}, "unknown releaser 'x'"),
        ({"innate": {"costs": {"up": 0.5}}}, "innate.costs.up: should be greater than or equal to 1"),
        (
            {
                "checks": {
                    "says": "x",
                    "by": 1,
                    "higher": {"group": "h", "phase": "p"},
                    "lower": {"group": "g", "phase": "p"},
                }
            },
            "checks[1].higher: unknown group",
        ),
        (
            {"groups": {"g": {"phases": {"p": {"trials": "1 :a>food", "box": {"a": "XR 2"}}}}}},
            "cannot read the schedule",
        ),
        (
            {"groups": {"g": {"phases": {"p": {"trials": "1 a>food", "cues": {"a": {"intensity": 0.5}}}}}}},
            "cannot sense intensity",
        ),
        (
            {"groups": {"g": {"phases": {"p": {"trials": "1 a>food", "retention": 2}}}}},
            "cannot sense a retention delay",
        ),
        ({"circuit": "aff-atp"}, "aff-atp cannot sense mazes"),
    ],
)
def test_a_bad_maze_or_endowment_is_explained(change, message):
    change = dict(change)
    groups = {"g": {"phases": {"p": maze_phase("food") | change.pop("phase", {})}}}
    with pytest.raises(ex.InputError) as caught:
        ex.run({"circuit": "five-factor", "outcomes": OUTCOMES, "mazes": {"room": ROOM}, "groups": groups} | change)
    assert message in str(caught.value)
