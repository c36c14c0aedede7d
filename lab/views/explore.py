"""`explore`: sliders for a design's lesions and parameters, in a notebook."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from expectancy.core.errors import needing_extra
from expectancy.protocols.schema.files import Source, bundled
from expectancy.simulation.finding import AnyCircuit
from expectancy.simulation.run import prepare

if TYPE_CHECKING:
    from expectancy.views.explorer import Explorer


def explore(*designs: Source, subjects: int = 50, circuit: AnyCircuit = None) -> "Explorer":
    """A widget that reruns a group, lesioned and sham, whenever a slider moves. It needs the extra `notebook`.

    Its menu has these designs, and then the bundled ones. Its `design` and `result` are those on show.
    """
    with needing_extra("notebook", "explore"):
        from expectancy.views.explorer import Explorer
    menu = {}
    for number, source in enumerate(designs or ["omission"], 1):
        (study,) = prepare(source, subjects=subjects, circuit=circuit).studies  # a bad one is refused at once
        name = Path(source).stem if isinstance(source, str | PathLike) else study.design.title or f"design {number}"
        menu[f"{name} ({number})" if name in menu else name] = source
    others = {name: name for name in bundled() if name not in menu and not circuit}
    return Explorer(menu | others, subjects, circuit)
