"""Bad input gets one message that names the place and the cause."""

import tracemalloc

import pandas as pd
import pytest
from designs import TOML, one_group

import expectancy as ex

LESION = '{ site = "xor", from = "pavlovian", strength = 1.0 }'
PAVLOVIAN = '"10 red>lean / 10 green>rich"'
LEAN = "{ magnitude = 1.0, omission = 0.8 }"


def table(keys):
    return PAVLOVIAN, f"{{ trials = {PAVLOVIAN}, {keys} }}"


def top(keys):
    return "subjects = 6", f"subjects = 6\n{keys}"


def group(keys):
    return 'like = "intact"', f'like = "intact"\n{keys}'


CASES = [
    (("subjects", "subjcts"), "unknown key 'subjcts'. Did you mean 'subjects'?"),
    (("subjects", "Subjects"), "Did you mean 'subjects'?"),
    (("omission =", "omision ="), "outcomes.lean: unknown key 'omision'. Did you mean 'omission'?"),
    (("from =", "form ="), "groups.lesioned.lesions[1]: unknown key 'form'. Did you mean 'from'?"),
    (("red>lean", "red>lena"), "groups.intact.phases.pavlovian: unknown outcome 'lena'. Did you mean 'lean'?"),
    (('from = "pavlovian"', 'from = "pavlov"'), "lesions[1].from: unknown phase 'pavlov'. Did you mean 'pavlovian'?"),
    (('"xor"', '"XOR"'), "lesions[1].site: unknown lesion site of aff-atp 'XOR'. Did you mean 'xor'?"),
    (('like = "intact"', 'like = "intakt"'), "groups.lesioned.like: unknown group 'intakt'. Did you mean 'intact'?"),
    (('like = "intact"', 'like = "lesioned"'), "makes a circle"),
    (('like = "intact"', ""), "groups.lesioned: it has no phases"),
    (
        top("circuit = { beta_omision = 0.2 }"),
        "circuit: unknown parameter of aff-atp 'beta_omision'. Did you mean 'beta_omission'?",
    ),
    (top('circuit = "af-atp"'), "Did you mean 'aff-atp'?"),
    (top("circuit = { epsilon = 1.5 }"), "circuit.epsilon: should be less than or equal to 1, but is 1.5"),
    (top("circuit = { gamma = nan }"), "circuit.gamma: should be a finite number"),
    (top("circuit = { gamma = true }"), "circuit.gamma: expected a number, not true"),
    (top('circuit = { gamma = "0,9" }'), "circuit.gamma: should be a valid number"),
    (top("circuit = { gamma = { low = 0.5, high = 2 } }"), "circuit.gamma: should be less than or equal to 1"),
    (top("circuit = { gamma = { low = 0.5 } }"), "circuit.gamma: give either low and high"),
    (top("seed = -1"), "seed: should be greater than or equal to 0"),
    (table("parameters = { zeta = -1 }"), "groups.intact.phases.pavlovian.parameters.zeta: should be greater"),
    (("subjects = 6", "subjects = 0"), "subjects: should be greater than or equal to 1"),
    (("subjects = 6", "subjects = 2.5"), "subjects: should be a valid integer"),
    (("0.8", "inf"), "outcomes.lean.omission: should be a finite number"),
    (("0.8", "0,8"), "not valid TOML"),
    ((LEAN, "0.5"), "outcomes.lean: should be a table"),
    ((LEAN, "{ mix = { rich = 1, poor = 1 } }"), "outcomes.lean.mix: unknown outcome 'poor'"),
    (("rich =", "none ="), "outcomes.none: this name is taken"),
    (("strength = 1.0", "strength = 1.5"), "lesions[1]: the strength is 1.5"),
    (("10 red>lean", "red>lean"), "pavlovian.trials[1]: cannot read 'red>lean': it does not start with a whole count"),
    (("10 green>rich", "10 green"), "pavlovian.trials[2]: cannot read '10 green': it has no '>'"),
    (("10 green>rich", "10 green>"), "the outcome is missing"),
    (("10 green>rich", "0 green>rich"), "trials[2].count: should be greater than or equal to 1"),
    (("lean / 10", "lean, 10"), "a stray"),
    (("10 green>rich", "10 Green>rich"), "'green' and 'Green' differ only in letter case"),
    ((PAVLOVIAN, '""'), "lesions[1]: it would never act: it holds only in phases that have no trials"),
    (table("reward_step = 10, steps = 10"), "the outcome arrives in step 10"),
    (table("cues = { rde = { onset = 2 } }"), "pavlovian.cues: unknown stimulus 'rde'. Did you mean 'red'?"),
    (table("steps = 10, cues = { red = { onset = 12 } }"), "'red' reaches step 12, but the trial has 10"),
    (table("criterion = { accuracy = 0.9 }"), "criterion: the phase has no free choices"),
    (top("response_step = 9\nreward_step = 9"), "must come before the reward"),
    (top('responses = ["left", "up"]'), "the response 'right' is not on offer"),
    (group('counterbalance = [["red", "left"]]'), "must be only stimuli, only responses or only outcomes"),
    (group('factors = { phase = "x" }'), "'phase' is already a column"),
    ((LESION, '{ site = "xor", from = "pavlovian", until = "acquisition" }'), "`until` must come after `from`"),
    ((LESION, '{ site = "xor", from = { phase = "pavlovian", trial = 21 } }'), "trial 21 is past the 20"),
    ((LESION, '{ site = "xor", effect = "erase", from = "pavlovian" }'), "'erase' does not apply to 'xor'"),
    ((LESION, '{ site = "e_r", effect = "erase" }'), "nothing to erase"),
    ((LESION, '{ site = "xor", trials = "gren" }'), "Did you mean 'green'?"),
    ((LESION, '{ site = "xor", steps = [11] }'), "step 11 is past"),
    ((LESION, '{ site = "xor", trials = "red>lean", until = "pavlovian" }'), "it would never act"),
    ((LESION, '{ site = "action", unit = "lft" }'), "Did you mean 'left'?"),
    (top('record = ["omgea"]'), "record[1].variables: unknown variable of aff-atp 'omgea'. Did you mean 'omega'?"),
    (top('record = [{ variables = "Vm", subjects = [7] }]'), "there is no subject 7"),
    (top('record = [{ variables = "Vm", phases = "pavlov" }]'), "Did you mean 'pavlovian'?"),
    # What the circuit cannot sense
    (("rich = { magnitude = 1.0 }", "rich = { magnitude = 4 }"), "outcomes.rich: a magnitude of 4 is outside"),
    (("rich = { magnitude = 1.0 }", "rich = { magnitude = -1 }"), "outcomes.rich: a magnitude of -1 is outside"),
    ((LEAN, "{ magnitude = 1.0 }"), "outcomes.lean: it differs from 'rich' only in kind"),
    (table("devalue = { rich = 1 }"), "pavlovian.devalue: aff-atp cannot sense devaluation"),
]
TOO_LARGE = [
    (("subjects = 6", "subjects = 9000000000"), "subjects in a run is past the limit"),
    (("20 red", "999999999999 red"), "trials per subject is past the limit"),
    (table("sessions = 999999999999"), "trials per subject is past the limit"),
    (
        ("subjects = 6", "subjects = 100000\nrecord = [{ variables = 'theta_m', per = 'step' }]"),
        "recorded values is past",
    ),
    (top("steps = 5000"), "steps: should be less than or equal to 1000"),
    (("10 red>", "10 " + "+".join(f"s{k}" for k in range(70)) + ">"), "time within a trial is past the limit"),
]


@pytest.mark.parametrize(("edit", "message"), CASES + TOO_LARGE, ids=[message for _, message in CASES + TOO_LARGE])
def test_a_bad_design_is_refused_before_anything_large_is_allocated(tmp_path, edit, message):
    assert edit[0] in TOML
    path = tmp_path / "d.toml"
    path.write_text(TOML.replace(*edit, 1))
    run = ex.run
    tracemalloc.start()
    with pytest.raises(ex.InputError) as caught:
        run(path, out=tmp_path / "out")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert str(caught.value).startswith(f"{path}: ") and message in str(caught.value) and "\n" not in str(caught.value)
    assert peak < 50e6 and list(tmp_path.iterdir()) == [path]


def test_too_many_subject_trials_are_refused():
    with pytest.raises(ex.InputError, match="subjects x trials is past the limit"):
        ex.run(one_group("100000 red>rich", subjects=100_000))


def test_outcomes_of_one_kind_may_be_alike():
    outcomes = {"rich": {"kind": "food"}, "lean": {"kind": "food"}}
    assert set(ex.run(one_group(outcomes=outcomes)).trials["outcome"]) == {"rich", "lean", "none"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "bad.toml"], "bad.toml: groups.lesioned.lesions[1].site: unknown"),
        (["run", "latin.toml"], "latin.toml: it is not UTF-8"),
        (["run", "missing.toml"], "no such file"),
        (["run", "savings", "--subjects", "0"], "subjects: should be greater"),
        (["run", "savings", "--jobs", "0"], "jobs: should be"),
        (["run", "savings", "--out", "bad.toml"], "a file, not a folder"),
        (["replicate", "--simulation", "omision"], "Did you mean 'omission'?"),
        (["describe", "affatp"], "Did you mean 'aff-atp'?"),
    ],
)
def test_the_command_exits_2_with_one_line(command, tmp_path, arguments, message):
    (tmp_path / "bad.toml").write_text(TOML.replace("xor", "xyz"))
    (tmp_path / "latin.toml").write_bytes(TOML.replace("green", "grün").encode("latin-1"))
    done = command(*arguments)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr and done.stderr.count("\n") == 1


def test_names_in_any_script_stay_text(command, tmp_path):
    hostile = {
        "intact": r"<script>alert(1)</script> $\\x$",
        "lesioned": "=1+1, 対照",
        "acquisition": "_обучение",
        "pavlovian": "NA",
    }
    text = TOML
    for plain, name in hostile.items():
        text = text.replace(f'"{plain}"', plain).replace(plain, f'"{name}"')
    text = text.replace("red", "赤").replace("green", "أخضر").replace("left", "@x); exit(1").replace("right", "Vm")
    (tmp_path / "d.toml").write_text(text, "utf-8")
    done = command("run", "d.toml", "--out", "出力")
    assert (done.returncode, done.stderr) == (0, "")
    page = (tmp_path / "出力" / "report.html").read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page
    assert "対照" in (tmp_path / "出力" / "figures" / "accuracy.svg").read_text("utf-8")
    trials = pd.read_csv(tmp_path / "出力" / "trials.csv", keep_default_na=False)
    assert set(trials["group"]) == {r"<script>alert(1)</script> $\x$", "'=1+1, 対照"}
    assert set(trials["response"]) == {"'@x); exit(1", "Vm", ""} and set(trials["stimulus"]) == {"赤", "أخضر"}
    loaded = ex.load(tmp_path / "出力")
    assert loaded.groups[1] == "=1+1, 対照" and "<script" not in loaded._repr_html_()
