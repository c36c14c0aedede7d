"""First values and connections that differ between subjects, because they are random or depend on a parameter.

Brian2 would work them out at once, for the one subject that is being built. Here they are put off to each subject's
first tick. Random connections are made for every pair that could have one, and each subject gets a mask.
"""

import ast
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import brian2 as b2
import numpy as np
from numpy.typing import NDArray

from expectancy.core import brian
from expectancy.core.errors import InputError
from expectancy.core.limits import check_limit
from expectancy.core.spec import IDENTIFIER

RANDOM = {"rand", "randn", "poisson"}
COUNTS = {"N", "N_incoming", "N_outgoing"}  # which a mask changes


@dataclass
class Birth:
    """`variable = value` where `condition` holds. With no variable, `value` says which synapses exist."""

    group: Any
    variable: str | None
    value: str
    namespace: Mapping[str, Any]
    condition: str = "True"
    elements: Any = None  # those that it is for
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)  # further names: a value for each of those elements
    drawn_by: int | None = (
        None  # 0 if each source neuron picks its targets, and 1 for the reverse; else each pair draws
    )
    sample: str | None = None  # code for how many it picks


class Births:
    """Decides what must be put off, and keeps it in order."""

    def __init__(self) -> None:
        self.parameters: Collection[str] = ()
        self.inputs: set[Any] = set()  # the ids of the driver's groups, while the circuit is being built
        self.pending: list[Birth] = []
        self.masked: set[Any] = set()  # the ids of synapses
        self._written: set[Any] = set()  # Brian2's variables
        self._read: set[Any] = set()

    def _inputs(self, group: Any, code: str) -> set[Any]:
        """The variables that code reads, and its other names."""
        found: set[Any] = set()
        for name in IDENTIFIER.findall(code):
            variable = group.variables.get(name)
            if isinstance(variable, brian.Subexpression):
                found |= self._inputs(group, variable.expr)
            else:
                found.add(name if variable is None or (name in COUNTS and group.id in self.masked) else variable)
        return found

    def _varies(self, group: Any, code: Any) -> bool:
        varying = {*RANDOM, *COUNTS, *self.parameters, *self._written}
        return isinstance(code, str) and bool(self._inputs(group, code) & varying)

    def _keep(self, birth: Birth) -> None:
        birth.namespace = dict(birth.namespace)
        self._read |= self._inputs(birth.group, f"{birth.value} {birth.condition}")
        self.pending.append(birth)

    def read(self, view: Any) -> None:
        """Raise if Python asks for values that each subject will have of its own."""
        if view.variable in self._written or (view.name in COUNTS - {"N"} and view.group.id in self.masked):
            raise InputError(f"{view.name} differs between subjects, so Python cannot read it. Use it in a string.")

    def assign(self, view: Any, item: Any, value: Any, namespace: Mapping[str, Any]) -> bool:
        """Put an assignment off if it varies, or if it must come after one that does."""
        group = brian.unproxied(view.group)
        if view.variable.owner.id in self.inputs and view.name not in ("cr", "value", "activation"):
            raise InputError(f"{view.name!r} is set by the design, so a circuit cannot give it a first value.")
        if not (self._varies(group, item) or self._varies(group, value) or view.variable in self._written | self._read):
            return False
        if view.name == "delay":
            raise InputError("delays must be the same in all subjects: they cannot be random, or use a parameter.")
        birth = Birth(group, view.name, value, namespace)
        if isinstance(item, str):
            birth.condition, birth.elements = item, np.arange(len(group))
        else:
            birth.elements = np.atleast_1d(view.indexing(item, "_idx"))
        if not isinstance(value, str):
            if view.dim is not None and not b2.have_same_dimensions(value, view.variable.dim):
                raise InputError(f"{view.name} is set to {value!r}, which has the wrong unit.")
            birth.value, birth.arrays = "_given", {"_given": np.broadcast_to(np.array(value), len(birth.elements))}
        self._written.add(view.variable)
        self._keep(birth)
        return True

    def connect(self, synapses: Any, connect: Callable[..., None], arguments: dict[str, Any]) -> None:
        """Connect all pairs that some subject may have, and put the choice among them off."""
        if self._varies(synapses, arguments.get("n")):
            raise InputError("connect: a number of synapses, `n`, that differs between subjects is not supported.")
        birth, before = Birth(synapses, None, "True", arguments["namespace"]), len(synapses)
        written = [side for side in "ij" if isinstance(arguments.get(side), str)]
        chance = arguments.pop("p", 1) if not written else 1
        if written:
            self._generator(birth, arguments, written[0])
        elif self._varies(synapses, arguments.get("condition")):
            birth.value = arguments.pop("condition")
        if isinstance(chance, str) or np.any(np.asarray(chance) != 1):
            if np.ndim(chance):
                birth.arrays["_chance"], chance = np.repeat(chance, arguments.get("n", 1)), "_chance"
            birth.value = f"({birth.value}) and rand() < ({chance})"
        if (birth.value, birth.condition, birth.sample) == ("True", "True", None):
            connect(**arguments)
            return
        if arguments.get("i") is None and arguments.get("j") is None:
            check_limit("connect", "synapses that a subject could have", len(synapses.source) * len(synapses.target))
        connect(**arguments)
        birth.elements = np.arange(before, len(synapses))
        self.masked.add(synapses.id)
        self._keep(birth)

    def _generator(self, birth: Birth, arguments: dict[str, Any], side: str) -> None:
        """Split `j="k for k in sample(...) if ..."`, or the like for `i`, into what is sure and what is drawn."""
        text = arguments[side]
        if not re.search(r"\bfor\b", text):
            if self._varies(birth.group, text):
                chosen, _, condition = text.partition(" if ")
                birth.value, birth.condition = f"{side} == ({chosen})", condition or "True"
                birth.drawn_by = int(side == "i")
                del arguments[side]
            return
        match ast.parse(f"[{text}]", mode="eval").body:
            case ast.ListComp(element, [ast.comprehension(ast.Name(k), ast.Call(ast.Name(kind), span, drawn), ifs)]):
                chosen, condition = ast.unparse(element), " and ".join(f"({ast.unparse(test)})" for test in ifs)
            case _:
                return  # Brian2 will say what is wrong
        limits, how = ", ".join(map(ast.unparse, span)), {word.arg: ast.unparse(word.value) for word in drawn}
        tested_later = self._varies(birth.group, condition) or ("size" in how and bool(condition))
        uses_counter = tested_later and k != chosen and k in IDENTIFIER.findall(condition)
        if uses_counter or self._varies(birth.group, f"{chosen} {limits}"):
            raise InputError(f"connect: {text!r} is not supported. Write it as a `condition` and a probability `p`.")
        if kind == "sample" and "size" in how:
            if arguments.get("skip_if_invalid") or arguments.get("n", 1) != 1:
                raise InputError("connect: a sample of fixed `size` is not supported with `n` or `skip_if_invalid`.")
            birth.drawn_by, birth.sample = int(side == "i"), how["size"]
        elif kind == "sample":
            birth.value = f"rand() < ({how.get('p')})"
        if tested_later:
            birth.condition, condition = re.sub(rf"\b{k}\b", side, condition), ""
        arguments[side] = f"{chosen} for {k} in range({limits})" + (f" if {condition}" if condition else "")
