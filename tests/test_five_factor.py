"""The five-factor circuit: its waves against a search, each rule against its lesion, and the paper's experiments."""

import heapq
import itertools
import json
import math
from collections import defaultdict

import numpy as np
import pytest

import expectancy as ex
from expectancy.circuits import FiveFactor
from expectancy.protocols.planning import plan
from expectancy.protocols.schema.files import bundled
from expectancy.simulation import assembly

OUTCOMES = {"food": {}, "crumb": {"magnitude": 0.3}, "shock": {"magnitude": -1}}


def run(groups, target="auto", **fields):
    design = {"circuit": "five-factor", "subjects": 8, "outcomes": OUTCOMES, "groups": groups} | fields
    return ex.run(design, target=target)


def best_first(goals, links, risk=lambda sign, action: 0):
    """Each sign's highest valence, with the goal that it comes from and the action that leads there."""
    found, queue = {}, [(-valence, sign, valence, "") for sign, valence in goals.items()]
    heapq.heapify(queue)
    while queue:
        value, sign, top, action = heapq.heappop(queue)
        if sign not in found:
            found[sign] = (-value, top, action)
            for source, via, target, share in links:
                if target == sign and -value * share > risk(source, via):
                    heapq.heappush(queue, (value * share, source, top, via))
    return found


@pytest.mark.parametrize("target", ["cpp", "numpy"])
@pytest.mark.slow
def test_valence_and_policy_equal_a_best_first_search_on_random_graphs(target):
    generator, signs, actions = np.random.default_rng(4), [f"s{k}" for k in range(14)], ["a", "b", "c"]
    phases = {"test": "1# s0:a>none, b>none, c>none", "others": f"1# {'+'.join(signs)}>none"}
    possible = [(s, a, t) for s, a, t in itertools.product(signs, ["", *actions], signs) if s != t]
    graphs, groups = {}, {}
    for name in map(str, range(80)):
        chosen = generator.choice(len(possible), generator.integers(5, 70), replace=False)
        links = [(*possible[k], generator.uniform(0.005, 0.99)) for k in chosen]
        costs = dict(zip(actions, generator.uniform(1, 2, 3), strict=True))
        valences = generator.uniform(0.2, 3, 4) * [1, 1, generator.choice([-0.3, 1]), -0.3]
        drives = dict(zip(generator.choice(signs[1:], 4, replace=False).tolist(), valences, strict=True))
        innate = [{"sign": s, "action": [a] * bool(a), "predicts": t, "corroboration": c} for s, a, t, c in links]
        groups[name] = {"phases": phases, "drives": drives, "innate": {"links": innate, "costs": costs}}
        graphs[name] = [(s, a, t, c / costs[a] if a else c * 0.5) for s, a, t, c in links if c >= 0.02], drives
    record = ex.Record(["valence", "policy", "top_goal", "aversion"], phases="test")
    result, planned = run(groups, target, subjects=1, record=record), 0
    for name, (links, drives) in graphs.items():
        feared = best_first({s: -v for s, v in drives.items() if v < 0}, [link for link in links if not link[1]])
        fear = defaultdict(float, {sign: found[0] for sign, found in feared.items()})

        def risk(sign, action, links=links, fear=fear, costs=groups[name]["innate"]["costs"]):
            return max([0] + [share * costs[a] * fear[t] for s, a, t, share in links if a and (s, a) == (sign, action)])

        expected = best_first({s: v for s, v in drives.items() if v > 0}, links, risk)
        got = {key: result.trace(key, group=name).squeeze() for key in record.variables}
        for sign in signs:
            valence, top, action = expected.get(sign, (0, 0, ""))
            assert got["valence"].sel(sign=sign) == pytest.approx(valence, rel=1e-4)
            assert got["aversion"].sel(sign=sign) == pytest.approx(fear[sign])
            assert got["top_goal"].sel(sign=sign) == top
            assert [*json.loads(got["policy"].attrs["names"]), ""][int(got["policy"].sel(sign=sign))] == action
        if action := expected.get("s0", (0, 0, ""))[2]:
            assert result.trials.query("group == @name")["response"].iloc[0] == action
            planned += 1
    assert planned > 10


def test_valence_does_not_underflow_over_a_thousand_steps():
    places = [f"p{k}" for k in range(1001)]
    doors = {here: {"on": there, "wait": here} for here, there in itertools.pairwise(places)}
    links = [
        {"sign": here, "action": "on", "predicts": there, "corroboration": 0.1}
        for here, there in itertools.pairwise(places)
    ]
    phase = {"maze": "line", "trials": 1, "outcome": "none", "drives": {"p1000": 1}, "step_limit": 30}
    maze = {"doors": doors, "start": "p0", "goals": "p1000"}
    result = run(
        {"g": {"phases": {"p": phase}}}, subjects=1, mazes={"line": maze}, innate={"links": links}, record="log_valence"
    )
    assert result.trace("log_valence").sel(sign="p0").item() == pytest.approx(1000 * math.log(0.1 / 1.1))
    assert result.path("g", "p", 1) == places[:31]


# One course in which each theory has a task of its own. The scores are near 1 for an intact subject.
COURSE = {
    "reflex": "40 puff:left>none",
    "pairing": "10 tone>food",
    "extinction": "20 tone>none",
    "operant": "40 cue:right>food",
    "habit": "80 odour:left>food",
    "preconditioning": "10 bell+light>none",
    "conditioning": "10 light>food",
    "anticipation": "1# bell>none",
}
INNATE = {
    "links": [
        {"sign": "puff", "action": "left", "weight": 5},
        {"sign": "odour", "action": "right", "weight": 3, "plastic": True},
        {"sign": "odour", "action": "left", "weight": 2, "plastic": True},
    ]
}
ABILITIES = {
    "reflex": lambda v: v("correct", "reflex").mean(),
    "pairing": lambda v: v("cr", "pairing")[:, 1].mean() * 2,
    "growth": lambda v: np.ptp(v("cr", "pairing")[:, 1:].mean(axis=0)) * 2,
    "extinction": lambda v: (
        1 - (v("cr", "extinction")[:, -1].mean() + 1e-9) / (v("cr", "extinction")[:, 0].mean() + 1e-9)
    ),
    "operant": lambda v: v("correct", "operant")[:, -25:].mean(),
    "habit": lambda v: v("correct", "habit")[:, -25:].mean(),
    "second hand": lambda v: v("cr", "anticipation").mean() * 2,
}
CLASSICAL = {"pairing", "growth", "extinction", "second hand"}
LOSES = {
    "C1": {"reflex"} | CLASSICAL,  # the dynamic map takes over the habit's task
    "C2": CLASSICAL,
    "C3": {"operant"},
    "P1": {"reflex"} | CLASSICAL,
    "P2": CLASSICAL,
    "P3": {"growth", "extinction", "second hand"},
    "P4": {"operant"},
    "P5": {"operant"},
    "L1": {"habit"},
    "L2": {"growth", "second hand"},
    "L3": {"extinction"},
    "L4": {"operant"} | CLASSICAL,
}
ALONE = {
    "associationism": (["C1", "C3"], set()),
    "S-R": (["C2", "C3"], {"reflex", "habit"}),
    "classical": (["C3", "L1"], {"reflex"} | CLASSICAL),
    "operant": (["C1", "C2"], {"operant", "habit"}),
}


@pytest.fixture(scope="module")
def lesioned():
    cuts = {site: [ex.Lesion(site)] for site in LOSES} | {f"{site} 0": [ex.Lesion(site, strength=0)] for site in LOSES}
    cuts |= {name: [ex.Lesion(site) for site in sites] for name, (sites, _) in ALONE.items()}
    groups = {name: {"like": "intact", "stream": "intact", "lesions": lesions} for name, lesions in cuts.items()}
    return run({"intact": {"phases": COURSE}} | groups, innate=INNATE, subjects=16)


def abilities(result, group):
    return {name for name, score in ABILITIES.items() if score(lambda m, phase: result.values(m, group, phase)) > 0.85}


@pytest.mark.parametrize("site", LOSES)
def test_each_link_type_and_rule_is_needed_for_its_own_abilities(lesioned, site):
    assert abilities(lesioned, "intact") == set(ABILITIES)
    assert abilities(lesioned, site) == set(ABILITIES) - LOSES[site]
    for name in ("response", "cr"):
        assert np.array_equal(*(lesioned.data[name].values[lesioned.rows(group)] for group in ("intact", f"{site} 0")))


@pytest.mark.parametrize("theory", ALONE)
def test_a_theory_can_be_had_alone(lesioned, theory):
    assert abilities(lesioned, theory) == ALONE[theory][1]


def test_every_parameter_has_an_effect_and_every_link_can_be_erased():
    late = [{"trial": "5 tone>food", "reward_step": step} for step in (9, 7)]
    course = COURSE | {
        "late": {"trials": late, "order": "fixed"},
        "stop": "40 cue:right>none",
        "again": "5# puff:left>none / 5# odour:left>none",
    }
    groups = {
        name: {"parameters": {name: value / 2 + (name == "action_cost")}} for name, value in FiveFactor.parameters()
    }
    groups |= {site: {"lesions": ex.Lesion(site, effect="erase", from_="late")} for site in ("C1", "C2", "C3")}
    groups["C2"]["lesions"] = ex.Lesion("C2", effect="erase", from_="extinction")
    twins = {name: {"like": "intact", "stream": "intact"} | own for name, own in groups.items()}
    result = run({"intact": {"phases": course}} | twins, innate=INNATE, record="valence")
    for name in groups:
        same = [
            np.array_equal(*(result.data[v].values[result.rows(g)] for g in ("intact", name)))
            for v in ("response", "cr")
        ]
        assert not all(same) or not result.trace("valence", group=name).drop_vars(["group", "trial_type"]).equals(
            result.trace("valence", group="intact").drop_vars(["group", "trial_type"])
        ), name


def test_corroboration_follows_l2_l3_and_l4_exactly_within_its_window():
    steps = [9, 9, 11, 7, 12, 6, 9]  # the lag of 8 has a window of 2 steps either side
    trials = [{"trial": "1 tone>food", "reward_step": step, "steps": 14} for step in steps] + ["2 tone>none"]
    result = run({"g": {"phases": {"p": {"trials": trials, "order": "fixed"}}}}, subjects=1, record=["c2", "t2"])
    c, expected = 0.5, [0.5]
    for confirmed in (1, 1, 1, 0, 0, 1, 0, 0):
        expected.append(c := c + 0.5 * (1 - c) if confirmed else c - 0.2 * c)
    assert result.trace("c2").sel(c2_link="tone > food").values.ravel() == pytest.approx(expected, abs=1e-5)
    assert set(result.trace("t2").sel(c2_link="tone > food").values.ravel()) == {8}
    assert ex.links(result, "g", "p").values.tolist() == [["C2", "tone", None, "food", pytest.approx(c, abs=1e-5)]]


def shares(result, measure, **options):
    table = ex.summarise(ex.scores(result, measure, **options))
    return dict(zip(table[options.get("by", "group")], table["mean"], strict=True))


def test_conjunctions_negations_and_releasers():
    innate = {
        "signs": {"alone": ["red", "!tone"], "both": ["red", "tone"]},
        "releasers": {"courtship": {"sign": "spring", "weight": 5}},
        "links": [
            {"sign": "alone", "action": "a", "weight": 2},
            {"sign": "both", "action": "b", "weight": 2},
            {"sign": "tone", "action": "c", "weight": 1},
            {"sign": "red", "action": "c", "weight": 0.1, "releaser": "courtship"},
            {"sign": "tone", "action": "d", "weight": 0.2, "releaser": "courtship"},
        ],
    }
    expected = {"red": "a", "red+tone": "b", "tone": "c", "red+spring": "c", "red+tone+spring": "d"}
    phase = {"trials": [f"3# {cue}:a>none" for cue in expected], "responses": list("abcd")}
    trials = run({"g": {"phases": {"p": phase}}}, innate=innate).trials
    assert set(zip(trials["stimulus"], trials["response"], trials["route"], strict=True)) == {
        (*pair, "static") for pair in expected.items()
    }


def test_a_conditioned_stimulus_evokes_the_innate_reflex_of_its_outcome():
    phases = {
        "pairing": "10 tone>shock / 10 light>none",
        "test": {"trials": "10# tone:blink>none / 10# light:blink>none", "withhold": True},
    }
    result = run({"g": {"phases": phases}}, innate={"links": {"sign": "shock", "action": "blink"}}, subjects=30)
    assert shares(result, "correct", by="stimulus") == {"tone": 1, "light": pytest.approx(0.5, abs=0.1)}


def test_magnitude_cost_punishment_and_avoidance_steer_the_choice():
    def group(left, right, **fields):
        return {"phases": {"sample": f"10 :left!>{left} / 10 :right!>{right}", "test": "10# :left>none"}} | fields

    groups = {
        "larger": group("food", "crumb"),
        "cheaper": group("food", "crumb", innate={"costs": {"left": 5}}),
        "driven": group("food", "crumb", drives={"crumb": 2}),
        "punished": group("shock", "none"),
        "avoids": group("none", "shock"),
    }
    result = run(groups)
    assert shares(result, "response:left") == {"larger": 1, "cheaper": 0, "driven": 0, "punished": 0, "avoids": 1}
    assert set(result.trials.query("group == 'avoids' and probe")["route"]) == {"avoidance"}


def test_the_dynamic_map_rules_while_its_top_goal_matches_the_strongest_reflex():
    """What counts is the goal's own valence: not what is left of it here, nor that of a goal out of reach."""
    phases = {"sample": "1 cue:left!>food / 1 other:right>crumb", "test": "5# cue:left>none"}
    groups = {
        str(w): {
            "phases": phases,
            "drives": {"crumb": 9},
            "innate": {"links": {"sign": "cue", "action": "right", "weight": w}},
        }
        for w in (0.9, 1, 1.1)
    }
    assert shares(run(groups), "route:dynamic", phase="test") == {"0.9": 1, "1": 1, "1.1": 0}


def test_an_innate_link_sets_a_goal_that_lasts_until_it_is_satisfied():
    maze = {"grid": "S..N..G", "landmarks": "N"}
    phases = {
        "explore": {"maze": "m", "trials": 5, "outcome": "none"},
        "test": {"maze": "m", "trials": 1, "outcome": "none", "threats": {"cold": {"offset": 1}}, "step_limit": 8},
    }
    innate = {"links": {"sign": "cold", "goal": "N", "weight": 2}}
    record = ex.Record(["direct", "satisfied", "active"], per="step", phases="test")
    result = run({"g": {"phases": phases}}, mazes={"m": maze}, innate=innate, record=record)
    assert all(result.path("g", "test", 1, subject)[:4] == ["r1c1", "r1c2", "r1c3", "r1c4"] for subject in range(1, 9))
    nest = {name: result.trace(name).sel(sign="r1c4", step=range(1, 6)).squeeze() for name in record.variables}
    assert (nest["direct"] == [2, 2, 2, 2, 0]).all() and (nest["satisfied"] == [0, 0, 0, 1, 0]).all()


def test_what_a_link_passes_back_keeps_up_with_its_corroboration_lesions_and_parameters():
    trials = "8 a:x>food / 8 b:y>crumb / 2 a:x>none"
    phases = {"first": trials, "second": {"trials": trials, "parameters": {"action_cost": 2}}, "third": trials}
    lesions = [{"site": "C3", "effect": "erase", "strength": 0.5, "from": "second"}]
    lesions += [{"site": "P4", "strength": 0.75, "from": "third"}]
    result = run({"g": {"phases": phases, "lesions": lesions}}, record=ex.Record(["c3", "log_share3"], per="step"))
    for phase, factor in {"first": 1 / 1.1, "second": 1 / 2, "third": 0.25 / 1.1}.items():
        c3, logarithm = (result.trace(name, phase=phase).values for name in ("c3", "log_share3"))
        assert len(np.unique(c3)) > 5
        np.testing.assert_allclose(np.exp(logarithm), factor * c3 * (c3 >= 0.02), rtol=1e-5)


def test_sparse_wiring_behaves_as_all_to_all_and_the_targets_agree(monkeypatch):
    phases = {
        "maze": {
            "maze": "m",
            "trials": 6,
            "outcome": {"G": "food", "X": "shock"},
            "threats": {"hawk": {"onset": 3, "offset": 4}},
        },
        "box": {"trials": "20 cue:up>crumb", "box": {"up": "VR 2"}},
    }
    mazes = {"m": {"grid": "S.X\n..G", "landmarks": "X"}}
    design = {"groups": {"g": {"phases": phases}}, "mazes": mazes, "innate": {"signs": {"calm": ["r2c1", "!hawk"]}}}
    sparse, plain, wiring = run(**design), run(**design, target="numpy"), plan.wiring

    def all_to_all(cohorts):
        signs, actions = range(len(cohorts[0].signs)), range(len(cohorts[0].responses))
        full = {
            "c2_link": list(itertools.permutations(signs, 2)),
            "c3_link": list(itertools.product(signs, actions, signs)),
        }
        return wiring(cohorts) | full

    monkeypatch.setattr(plan, "wiring", all_to_all)
    assert sparse.data.identical(plain.data) and sparse.data.identical(run(**design).data)


def test_it_learns_the_ordinary_transfer_design():
    result = ex.run(ex.load_design("magnitude").replace(circuit="five-factor"), subjects=5)
    assert ex.scores(result, last=100)["value"].min() == 1
    starts = shares(result, "correct", phase="transfer", first=4)
    assert starts["same/original"] == 1 and starts["same/reversal"] == 0


def test_subjects_run_alone_in_a_large_maze_as_they_would_side_by_side(monkeypatch):
    together = ex.run("sutton-maze", subjects=3).data
    monkeypatch.setattr(assembly, "LARGE_MAZE", 0)
    assert ex.run("sutton-maze", subjects=3).data.identical(together)


def test_suttons_maze():
    steps = shares(ex.run("sutton-maze"), "steps", phase="fed", first=1)
    assert 14 <= steps["naive"] <= 16.5 and 14 <= steps["latent"] <= 14.5


EXPERIMENTS = [name for name in bundled() if ex.load_design(name).circuit.name == "five-factor"]


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_an_experiments_checks_hold_and_its_effects_need_the_links(name):
    design = ex.load_design(name).resolved()
    checks = ex.run(design).checks
    assert len(checks) and set(checks["verdict"]) == {"holds"}, checks.to_string()
    cut = [ex.Lesion(site) for site in ("C1", "C2", "C3")]
    without = ex.run(
        design.replace(groups={key: dict(group) | {"lesions": cut} for key, group in design.groups.items()}),
        subjects=20,
    )
    assert set(without.checks.query("needs.str.startswith('>=')")["verdict"]) == {"fails"}, without.checks.to_string()


@pytest.mark.parametrize(("delay", "blinks"), [(0, False), (3, False), (4, True), (6, True), (7, False)])
def test_a_c1_link_with_a_delay_repeats_its_signs_activity_later(delay, blinks):
    """The puff is on in steps 2 to 4, and the response is read in step 8."""
    innate = {"links": [{"sign": "puff", "action": "blink", "weight": 5, "delay": delay}]}
    group = {"phases": {"p": "20 puff:blink>none / 20 tone:blink>none"}, "responses": ["blink", "rear", "sniff"]}
    design = ex.Design(
        circuit="five-factor", innate=innate, groups={"g": group}, cues={"puff": {"onset": 2, "offset": 4}}
    )
    shares = ex.run(design, subjects=10).trials.groupby("stimulus", observed=True)["correct"].mean()
    assert (shares["puff"] == 1) == blinks and shares["tone"] < 0.5


def test_signs_that_come_on_together_predict_each_other_at_a_lag_of_zero():
    groups = {"g": {"phases": {"p": "10 light+tone>none"}}}
    result = ex.run(ex.Design(circuit="five-factor", groups=groups, subjects=1, record=["c2", "t2"]))
    both = {"c2_link": ["light > tone", "tone > light"], "trial": 10}
    assert (result.trace("c2").sel(both) > 0.99).all() and (result.trace("t2").sel(both) == 0).all()
