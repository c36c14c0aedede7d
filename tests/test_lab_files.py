"""Lab files as people save them, and the task that they are read as."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from designs import one_group
from learners import bandit, nll
from openpyxl import load_workbook

import expectancy as ex
from expectancy.analysis.io.choices import read_choices

BASE = bandit([{}]).drop(columns="reset")
VALUES = {"learning_rate": 0.3, "inverse_temperature": 4}
COLUMNS = "subject=Rat,response=choice,stimulus=cue,reward=pay,reset=block"


def lab_table():
    table = bandit([{}, {}], 50, 3, (1, 2, 3), ("cue 0", "cue 1"), 2, (0.75, 0.25)).drop(columns="trial")
    table.loc[7::20, ["response", "reward"]] = -1
    return table.replace({"r2": "Zo\u00eb"}).set_axis(["Rat", "block", "cue", "choice", "pay"], axis=1)


SAVED = {
    "semicolons and decimal commas": lambda t: t.to_csv(index=False, sep=";", decimal=","),
    "tabs and CRLF": lambda t: t.to_csv(index=False, sep="\t", lineterminator="\r\n"),
    "a BOM and a title": lambda t: "\ufeffPilot, run 2\n\n" + t.to_csv(index=False),
    "empty rows": lambda t: t.to_csv(index=False).replace("\n", "\n,,,,\n\n", 5),
    "letter case and spaces": lambda t: (
        t.to_csv(index=False).replace("choice", " CHOICE ").replace("cue 1", "Cue 1", 1).replace("Cue 1", "cue 1 ")
    ),
    "mixed case and a full stop in a label": lambda t: "CUE 1.".join(t.to_csv(index=False).rsplit("cue 1", 1)),
    "whole numbers as decimals": lambda t: t.astype({"choice": float}).to_csv(index=False),
    "empty cells for no response": lambda t: t.replace(-1, np.nan).to_csv(index=False),
    "cp1252": lambda t: t.to_csv(index=False),
    "utf-16": lambda t: t.to_csv(index=False, sep="\t"),
    "xlsx": None,
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(form, tmp_path):
    table, path = lab_table(), tmp_path / ("lab.xlsx" if form == "xlsx" else "lab.csv")
    if form == "xlsx":
        table.to_excel(path, index=False, startrow=2)
    else:
        path.write_bytes(SAVED[form](table).encode(form if form in ("cp1252", "utf-16") else "utf-8"))
    clean, saved = (
        read_choices(source, COLUMNS, -1 if source is table or "empty c" not in form else None)
        for source in (table, path)
    )
    pd.testing.assert_frame_equal(
        saved.trials[clean.trials.columns].reset_index(drop=True), clean.trials.reset_index(drop=True)
    )


SAME_TASK = {
    "no stimulus": lambda t: t.drop(columns="stimulus"),
    "newest first": lambda t: t[::-1],
    "sorted as text": lambda t: t.sort_values("trial", key=lambda trials: trials.astype(str)),
    "a constant context": lambda t: t.assign(context="box 2"),
    "probe names an electrode": lambda t: t.assign(probe=1),
    "names that look empty": lambda t: t.assign(subject="NA", stimulus="null"),
    "go and no-go": lambda t: t.replace({"left": "lick", "right": ""}),
    "another subject with other keys": lambda t: pd.concat([t, t.replace({"r1": "r2", "left": "f", "right": "j"})]),
    "another subject with a third key": lambda t: pd.concat(
        [t, bandit([{}], offered="abc").drop(columns="reset").assign(subject="r2")]
    ),
    "an outcome that is no kind": lambda t: t.assign(outcome=t["trial"]),
    "two sessions": lambda t: t.assign(session=(t["trial"] - 1) // 60, trial=(t["trial"] - 1) % 60),
}


@pytest.mark.parametrize("form", SAME_TASK)
def test_the_same_task_has_the_same_likelihood(form, tmp_path):
    SAME_TASK[form](BASE).to_csv(tmp_path / "lab.csv", index=False)
    found = ex.Likelihood(tmp_path / "lab.csv").total(**VALUES)[0]
    assert -found == pytest.approx(nll(BASE, ("left", "right"), **VALUES), rel=1e-12)


def test_pairs_of_pictures_are_offered_apart_unless_the_file_says_otherwise():
    pairs = {name: bandit([{}], 40, k, tuple(name), [name]) for k, name in enumerate(("ab", "cd"))}
    table = pd.concat(pairs.values()).sort_values("trial").drop(columns="trial")
    expected = sum(nll(rows, tuple(name), **VALUES) for name, rows in pairs.items())
    assert -ex.Likelihood(table).total(**VALUES)[0] == pytest.approx(expected)
    all_four = -ex.Likelihood(table, offered="a|b|c|d").total(**VALUES)[0]
    assert all_four == pytest.approx(nll(table, tuple("abcd"), **VALUES))


@pytest.mark.parametrize(("codes", "missing"), [(("left", "right", "miss"), None), ((0, 1, 2), 2), ((-1, 1, 0), 0)])
def test_missed_trials_are_no_option(codes, missing):
    table = BASE.copy()
    table.loc[[20, 70], ["response", "reward"]] = "none", 0
    coded = table.assign(response=table["response"].map(dict(zip(("left", "right", "none"), codes, strict=True))))
    expected = nll(table.drop([20, 70]), ("left", "right"), **VALUES)
    assert -ex.Likelihood(coded, missing=missing).total(**VALUES)[0] == pytest.approx(expected)
    if missing is not None:
        with pytest.raises(ex.InputError, match=f"line 22: .* give --missing {missing}"):
            ex.Likelihood(coded)
        with pytest.raises(ex.InputError, match="no response is 9"):
            ex.Likelihood(coded, missing=9)


HEAD = "subject,stimulus,response,reward\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject,stimulus,choice,reward\n1,a,x,1", "line 1: unknown column 'response'"),
        (HEAD + "1,a,x,1\n1,a,y,lots", "line 3, reward: 'lots' is not a number"),
        (HEAD + "1,a,x,1\n1,a,y,0,5", "line 3: it has 5 cells"),
        ("subject;stimulus;response;reward\n1;a;x;1,000\n1;a;y;0", "could be 1.000 or 1000"),
        (HEAD + "1,a,x,1\n1,a,y,", "line 3: the reward is empty"),
        (HEAD + "1,a,1,1\n1,a,2,1\n1,a,-1,-1", "line 4: the response -1 looks like a code for none"),
        (HEAD + "1,a,x,1\n1,a,#VALUE!,0", "cell C3 has the spreadsheet's error #VALUE!"),
        (HEAD + "1,a,x,1\n1,a,y,0\n1,b,y,1\n1,b,z,0", "line 2: it is unclear whether all of x, y, z were on offer"),
        (HEAD + "1,a,x,1\n1,a,x,0", "line 2: the subject only ever chose x"),
        (HEAD + "".join(f"1,s{k},x,1\n1,s{k},y,0\n" for k in range(1001)), "line 2002 .*1,001 stimuli"),
        (HEAD, "no rows"),
        (pd.concat([BASE, BASE]).to_csv(index=False), "line 122: these 120 rows repeat those from line 2"),
    ],
    ids=lambda text: text[-30:],
)
def test_an_unclear_file_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "lab.csv").write_text(text)
    with pytest.raises(ex.InputError, match=f"lab.csv: .*{message}"):
        ex.fit(tmp_path / "lab.csv")


def test_workbooks_with_merged_cells_hidden_sheets_and_errors(tmp_path):
    BASE.assign(group=["sham"] + [None] * 119).to_excel(path := tmp_path / "lab.xlsx", index=False)
    book = load_workbook(path)
    book.active.merge_cells("F2:F121")
    notes = book.create_sheet("notes")
    notes["A1"], notes.sheet_state = "weights", "hidden"
    book.save(path)
    assert ex.Likelihood(path).subjects.values.tolist() == [["sham", "r1", 120]]
    for content, message in (
        ("#N/A", "cell E9 has the spreadsheet's error"),
        ("=1+1", "E9 has a formula with no stored"),
    ):
        book.active["E9"] = content
        book.save(path)
        with pytest.raises(ex.InputError, match=message):
            ex.Likelihood(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("readme.txt", "no workbook")
    with pytest.raises(ex.InputError, match="cannot read it as a workbook"):
        ex.Likelihood(path)


def test_our_own_trials_csv_reads_back_with_options_that_were_never_chosen(tmp_path):
    phases = {"a": "5 red:left!>rich / 5 red+green:right>lean / 5# green:left>none / 5 green>small"}
    ex.run(one_group(phases, subjects=3, context="box")).to_csv(tmp_path / "trials.csv")
    trials = read_choices(tmp_path / "trials.csv").trials
    assert (len(trials), trials["scored"].sum(), trials["probe"].sum()) == (60, 30, 15)
    assert set(trials["offered"]) == {("left", "right"), ()}


def test_a_plus_joins_stimuli_only_between_names():
    shown = ["A+", "B+", "A-", "tone+light", "light + tone", "A+ + B+"]
    table = pd.DataFrame({"subject": 1, "stimulus": shown, "response": "x", "reward": 1})
    chances = np.exp(ex.Likelihood(table, offered="x|y")(learning_rate=0.25, inverse_temperature=1))
    assert np.log(chances / (1 - chances)) == pytest.approx([0, 0, 0, 0, 0.5, 0.5])
