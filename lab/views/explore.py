"""`explore`: sliders for a design's lesions and parameters, in a notebook."""

from __future__ import annotations  # or `inspect.signature` fails on names that only mypy imports

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from expectancy.core.errors import needing_extra
from expectancy.protocols.schema.files import Source, bundled
from expectancy.simulation.finding import AnyCircuit
from expectancy.simulation.run import prepare

if TYPE_CHECKING:
    from expectancy.views.explorer import Explorer


def explore(*designs: Source, subjects: int | None = None, circuit: AnyCircuit = None) -> Explorer:
    """Open a widget that compares a group's lesioned subjects with intact ones, as sliders move.

    It runs in a notebook, and needs the extra `notebook`.

    Parameters
    ----------
    *designs : Design, str, path or dict
        Designs for its menu, which then lists the bundled ones. It opens on the first, by default `"omission"`.
    subjects : int, optional
        How many are lesioned, and how many are sham: by default 50, or 8 on a spiking circuit.
    circuit : str or Circuit class, optional
        The circuit on which each design opens, in place of its own.

    Returns
    -------
    ipywidgets.Widget
        Its attributes `design` and `result` are those on show, or None while it shows an error.

    Examples
    --------
    >>> explorer = ex.explore("xor-lesion", subjects=4)
    >>> explorer.result.groups
    ['sham', 'lesioned']
    """
    with needing_extra("notebook", "explore"):
        from expectancy.views.explorer import Explorer
    menu = {}
    for number, source in enumerate(designs or ["omission"], 1):
        (study,) = prepare(
            source, subjects=1 if subjects is None else subjects, circuit=circuit
        ).studies  # a bad one is refused at once
        name = Path(source).stem if isinstance(source, str | PathLike) else study.design.title or f"design {number}"
        menu[f"{name} ({number})" if name in menu else name] = source
    others = {name: name for name in bundled() if name not in menu}
    return Explorer(menu | others, subjects, circuit)
