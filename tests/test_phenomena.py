import re
from pathlib import Path

import pandas as pd
import pytest

import expectancy as ex
from expectancy.circuits import CIRCUITS
from expectancy.protocols.schema.files import bundled

PAGE = (Path(__file__).parents[1] / "docs" / "phenomena.md").read_text("utf-8")
MARKS = {"pass": "pass", "fail": "**fail**", "out-of-scope": "-"}


def test_the_grid_gives_the_known_answers_and_the_docs_show_it():
    grid = ex.phenomena()
    wide = grid.wide
    assert len(wide) >= 28 and (wide == "pass").any(axis=1).sum() >= 22
    assert (wide != "out-of-scope").any(axis=1).all()
    assert wide.loc[["blocking", "latent-inhibition"], "rescorla-wagner"].tolist() == ["pass", "fail"]
    assert wide.loc["control-by-new-cues", ["aff-atp", "actor-critic", "moren"]].tolist() == [
        "pass",
        "fail",
        "out-of-scope",
    ]
    assert set(wide.loc[["outcomes-by-kind", "four-groups-by-kind", "specific-transfer", "devaluation"], "atp"]) == {
        "pass"
    }
    for name, verdicts in wide.iterrows():
        assert f"| `{name}` | {' | '.join(MARKS[verdict] for verdict in verdicts)} |" in PAGE
        assert ex.load_design(name).source
    for circuit in ("aff-atp", "five-factor"):
        explained = re.search(rf"## Why `{circuit}` fails\n(.*?)\n## ", PAGE, re.S)[1]
        assert {name for name in wide.index if f"`{name}`" in explained} == set(wide.index[wide[circuit] == "fail"])


def without_learning(name):
    class Frozen(CIRCUITS[name]):
        def build(self, net):
            net.driving = True  # only the driver may set an input
            net.run(net.ports, "learning = 0")
            net.driving = False
            super().build(net)

    return Frozen


def test_no_check_of_learning_holds_for_a_non_learner():
    """The mazes' checks are put to a subject without links in test_five_factor.py."""
    designs = [
        name for name in bundled() if (design := ex.load_design(name)).checks and not design.mazes and name != "reflex"
    ]
    grid = ex.phenomena(
        circuits=[without_learning(name) for name in ("aff-atp", "atp", "five-factor")], designs=designs
    )
    assert (grid.wide == "fail").any(axis=1).all() and not (grid.wide == "pass").any(axis=None)
    for cell in grid.cells.values():
        if not isinstance(cell, str):
            assert set(cell.checks.query("needs.str.startswith('>=')")["verdict"]) == {"fails"}, cell.checks.to_string()


def test_a_new_phenomenon_takes_a_file_and_no_code(command, tmp_path):
    (tmp_path / "<mine>.toml").write_text(ex.describe("blocking", toml=True))
    done = command(
        "phenomena", "--design", "<mine>.toml", "--design", "reflex", "--circuit", "rescorla-wagner", "--out", "out"
    )
    assert done.returncode == 0, done.stderr
    table = pd.read_csv(tmp_path / "out" / "phenomena.csv")
    assert list(table)[:3] == ["phenomenon", "circuit", "verdict"]
    assert table[["phenomenon", "verdict"]].values.tolist() == [["<mine>", "pass"], ["reflex", "out-of-scope"]]
    page = (tmp_path / "out" / "phenomena.html").read_text()
    assert "<mine>" not in page and page.count("<img") == 1
    assert re.findall(r'href="#(cell-\d+)"', page) == re.findall(r'id="(cell-\d+)"', page) == ["cell-0", "cell-1"]


def test_a_phenomenon_cannot_bring_its_own_parameters():
    with pytest.raises(ex.InputError, match="sets no parameters"):
        ex.phenomena(designs=[ex.load_design("blocking").replace(circuit={"name": "moren", "alpha": 0.9})])
