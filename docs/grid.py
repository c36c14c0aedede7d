"""Writes the table in phenomena.md, and the figure of synthesis.md: python docs/grid.py"""

import re
from pathlib import Path

import expectancy as ex

PAGE = Path(__file__).with_name("phenomena.md")
WORDS = {"out-of-scope": "-", "pass": "**pass**"}
MARKS = {"tuning": "\\*", "extension": "\u2020", "": ""}


def rows(grid):
    """The table's lines."""
    words = grid.table["verdict"].replace(WORDS) + grid.table["rests_on"].map(MARKS)
    cells = dict(zip(zip(grid.table["phenomenon"], grid.table["circuit"], strict=True), words, strict=True))
    wide = grid.wide
    lines = [["Design", *wide.columns], ["---"] * (wide.shape[1] + 1)]
    lines += [[f"`{name}`", *(cells[name, circuit] for circuit in wide)] for name in wide.index]
    lines += [
        ["Passes", *map(str, (wide == "pass").sum())],
        ["Of those in scope", *map(str, (wide != "out-of-scope").sum())],
    ]
    return [f"| {' | '.join(line)} |" for line in lines]


if __name__ == "__main__":
    grid = ex.phenomena()
    table = "\n".join(rows(grid))
    PAGE.write_text(
        re.sub(
            r"^\| Design \| synthesis.*?\n\n",
            lambda _: f"{table}\n\n",
            PAGE.read_text("utf-8"),
            count=1,
            flags=re.M | re.S,
        ),
        "utf-8",
    )
    passed = grid.wide.index[grid.wide["synthesis"] == "pass"]
    screen = ex.phenomena(circuits="synthesis", designs=list(passed), lesions="all", seeds=1)
    ex.save_figure(screen.figure(), PAGE.parent / "figures" / "mechanisms.png", dpi=110, overwrite=True)
    print((screen.wide != "pass").apply(lambda lost: ", ".join(lost.index[lost])).to_string())
