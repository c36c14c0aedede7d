"""Parameters and lesion sites: what an experimenter can change in a subject without a new network.

All of it lives in one table, `settings`. The driver points each subject at a row, and moves the pointer when a phase,
a lesion or a pulse of stimulation begins or ends.
"""

import math
from dataclasses import dataclass, field
from typing import Any

from expectancy.core.blueprint import Blueprint, draw
from expectancy.core.errors import InputError
from expectancy.core.ports import GIVEN, Shape

# What each effect of a lesion writes to: a column of the settings table.
EFFECTS = {"silence": "gain", "excite": "shift", "inhibit": "shift", "noise": "noise", "erase": "kept"}
EFFECTS |= {"ablate": "alive", "sever": "wired"}  # of neurons and their synapses, so only where there are spikes
DIMENSIONS = {"ms": "second", "Hz": "hertz"}  # of the units that parameters can have


@dataclass
class Site:
    """A place that can be lesioned."""

    kind: str  # population, pathway, rule or plasticity
    cuts: str
    dims: tuple[str, ...] = ()
    columns: dict[str, slice] = field(default_factory=dict)
    variables: list[str] = field(default_factory=list)  # the activity that it changes, or the weights that it erases

    @property
    def effects(self) -> list[str]:
        """The effects that a lesion can have here."""
        return [effect for effect, column in EFFECTS.items() if column in self.columns]


class Anatomy(Blueprint):
    """A blueprint with parameters and lesion sites. This is what a circuit builds on."""

    def __init__(self, shape: Shape, ticks: int = 1) -> None:
        super().__init__(shape, ticks)
        self.tables["settings"] = "float64"
        self.defaults: list[float] = []  # the row of an intact subject
        self.parameters: dict[str, int] = {}  # name -> column
        self.units: dict[str, str] = {}  # of the parameters that have one
        self.givens: dict[str, int] = {}  # name -> first column
        self.sites: dict[str, Site] = {}

    def columns(self, default: float, count: int = 1) -> slice:
        """Reserve columns of the settings table."""
        self.defaults += [default] * count
        return slice(len(self.defaults) - count, len(self.defaults))

    def parameter(self, name: str, default: float, unit: str | None = None) -> int:
        """Add a per-subject variable that follows the settings table, and return its column.

        A task whose `switch` is the parameter's name is idle where the parameter is 0.
        """
        self.units |= {name: unit} if unit else {}
        self.parameters[name] = self.columns(default).start
        return self.parameters[name]

    def given(self, name: str, element: str = "unit") -> str:
        """Code that reads what the design gives, as `GIVEN` lists it. `element` names the reader's own number."""
        axis, default = GIVEN[name]
        if name not in self.givens:
            self.givens[name] = self.columns(default, len(self.axes[axis])).start
        return f"settings(setting + {self.givens[name]} + {element})"

    def unit_site(self, name: str, dims: tuple[str, ...], cuts: str) -> tuple[str, str]:
        """Add a site with a value per unit. Returns code for a unit's gain, and for what is added to it."""
        if name not in self.sites:
            count = self.size(dims)
            columns = {"gain": self.columns(1, count), "shift": self.columns(0, count), "noise": self.columns(0, count)}
            self.sites[name] = Site("population", cuts, dims, columns)
        site = self.sites[name]
        if site.dims != dims or "shift" not in site.columns:
            raise InputError(f"circuit: two unlike sites are named {name!r}.")
        gain, shift, noise = (f"settings(setting + {site.columns[k].start} + unit)" for k in ("gain", "shift", "noise"))
        jitter = f"{math.sqrt(12)} * ({draw(f'lesion {name}', each_unit=True)} - 0.5)"  # mean 0, deviation 1
        return gain, f"{shift} + {noise} * {jitter}"

    def population_site(
        self,
        name: str,
        variable: str,
        cuts: str,
        bounds: tuple[float, float] = (0, math.inf),
        *,
        stimulated: bool = True,
        **idle: Any,
    ) -> None:
        """Let lesions change `variable` at this point of the step, before any later code reads it.

        A site can be put on several variables. One that is not `stimulated` is silenced, but never shifted.
        """
        gain, added = self.unit_site(name, self.variables[variable].dims, cuts)
        self.sites[name].variables.append(variable)
        lesioned = f"{gain} * {variable} + {added}" if stimulated else f"{gain} * {variable}"
        # The bounds give way to a value that is already past them, or a sham would change with its neighbours' lesions.
        low, high = f"-maximum({-bounds[0]}, -{variable})", f"maximum({bounds[1]}, {variable})"
        self.run(self.variables[variable].owner, f"{variable} = clip({lesioned}, {low}, {high})", switch=name, **idle)

    def gain_site(self, name: str, kind: str, cuts: str) -> None:
        """Add a site that equations use as a factor called `name`: 1 when intact, 0 when cut. Parts can share one."""
        if name not in self.sites:
            column = self.parameter(name, 1)
            self.sites[name] = Site(kind, cuts, columns={"gain": slice(column, column + 1)})
        elif name not in self.parameters:
            raise InputError(f"circuit: two unlike sites are named {name!r}.")

    def erasable(self, name: str, variable: str) -> None:
        """Let lesions of the site `name` erase what `variable` has stored."""
        # A row holds all erasures so far: the number of full ones, and the product of what the partial ones kept.
        columns = self.sites[name].columns
        if "wipes" not in columns:
            columns |= {"wipes": self.columns(0), "kept": self.columns(1)}
        wipes, kept = columns["wipes"], columns["kept"]
        self.sites[name].variables.append(variable)
        now, before = "settings(setting + {})".format, "settings(setting_before + {})".format
        spared = f"int({now(wipes.start)} == {before(wipes.start)}) * ({now(kept.start)} / {before(kept.start)})"
        self.run(self.variables[variable].owner, f"{variable} *= {spared}", only_on=self.CHANGED, switch=name)

    CHANGED = ("parameters", "changed")

    def load_parameters(self, at: int) -> None:
        """Add the group that holds the parameters, and schedule its loading as task number `at`."""
        later, self.tasks = self.tasks[at:], self.tasks[:at]
        dimensions = {name: DIMENSIONS[unit] for name, unit in self.units.items()}
        self.group("parameters", "\n".join(f"{name} : {dimensions.get(name, 1)}" for name in self.parameters))
        loads = [f"{name} = settings(setting + {k}) * {self.units.get(name, 1)}" for name, k in self.parameters.items()]
        with self.at_tick(0):
            self.on_event(self.event(*self.CHANGED, "setting != setting_before"), "\n".join(loads))
        self.tasks += later
