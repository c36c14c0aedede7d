"""What the names in a part's code stand for.

First come the part's own variables and Brian2's units and functions, as in Brian2. Then the Python variables where the
part was added, the ports and parameters, and last the variables of other parts.
"""

from collections import ChainMap, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import brian2 as b2

from expectancy.core import brian, ports
from expectancy.core.blueprint import Blueprint, Member
from expectancy.core.builder import functions
from expectancy.core.errors import InputError, did_you_mean

NUMBER = "_number"  # an element's own number, in groups and synapses alike


class Found(NamedTuple):
    """A Brian2 variable, constant or function; and the group that sees it under `name`, if it is a variable."""

    thing: Any
    name: str
    group: Any = None


class Directory:
    """The variables that bare names can find in a network."""

    def __init__(self, net: Blueprint) -> None:
        self.net = net
        self.inputs: dict[str, Member] = {}  # ports and parameters
        self.drivers: dict[str, Member] = {}  # all that the driver sees
        self.circuits: dict[str, list[Member]] = defaultdict(list)
        for member in (member for member in net.members.values() if isinstance(member.thing, b2.Group)):
            for name in brian.declared(member.thing):
                if not member.private:
                    self.circuits[name] += [] if name in member.hidden else [member]
                    continue
                if member.name != "parameters":
                    self.drivers[name] = member
                if member.name in ports.GROUPS and self.inputs.setdefault(name, member) is not member:
                    raise InputError(f"the parameter or site {name!r} has the name of a port. Rename it.")


class Scope(Mapping[str, Any]):
    """The names of one group's code. As a mapping, it is the namespace that Brian2 asks for the names of others."""

    def __init__(self, directory: Directory, group: Any, namespace: Mapping[str, Any] | None = None) -> None:
        self.directory, self.group, self.member = directory, group, directory.net.member(group)
        frame = self.member.frame
        self._python = namespace or (ChainMap(dict(frame.f_locals), frame.f_globals) if frame else {})

    def find(self, name: str) -> Found | None:
        """What a name stands for, if anything. Raises if it could be two things."""
        if name in self.group.variables:
            return Found(self.group.variables[name], name, self.group)
        for thing in (brian.built_in(name), self.group.namespace.get(name)):
            if (variable := brian.as_variable(name, thing)) is not None:
                return Found(variable, name)
        directory, python = self.directory, brian.as_variable(name, self._python.get(name))
        if self.member.private:  # nothing of a circuit's can stand in for a name of the driver's
            return _of(directory.drivers[name], name) if name in directory.drivers else self._of_ours(name)
        others = directory.circuits.get(name, [])
        if (given := directory.inputs.get(name)) and not (name in ports.OPTIONAL and (others or python)):
            if python is not None:
                raise InputError(f"{name!r} is both a port or parameter, and a Python variable. Rename the latter.")
            others = [given, *others]
        if python is not None:
            return Found(python, name)
        if len(others) > 1:
            owners = " and ".join(member.name for member in others)
            raise InputError(f"{name!r} is a variable of {owners}. Rename one, or say which with `linked_var`.")
        if others:
            return _of(others[0], name)
        return self._of_ours(name)

    def _of_ours(self, name: str) -> Found | None:
        if name in functions.FUNCTIONS:
            return Found(functions.FUNCTIONS[name], name)
        if name == "settings" or (self.member.private and name in self.directory.net.tables):
            return Found(functions.table(), name)
        if name == NUMBER:
            return Found(brian.Constant(name, 0), name)
        if name == "unit":  # a unit's number; in synapses, their target's
            return self.find("j" if isinstance(self.group, b2.Synapses) else "i")
        return None

    def require(self, name: str) -> Found:
        """What a name stands for."""
        if found := self.find(name):
            return found
        raise InputError(f"unknown name {name!r}.{self.hint(name)}")

    def hint(self, name: str) -> str:
        """A question that offers the nearest known name, if one is near."""
        known = [*self.group.variables, *self.directory.circuits, *self.directory.inputs, *functions.FUNCTIONS]
        return did_you_mean(name, [other for other in known if not other.startswith("_")])

    def may_set_port(self, name: str) -> bool:
        """Whether an assignment to this name sets something of the driver's, and is no temporary."""
        directory = self.directory
        if self.member.private:
            return name in directory.drivers
        return name in ports.SET_BY_CIRCUITS and not (name in ports.OPTIONAL and directory.circuits.get(name))

    def __getitem__(self, name: str) -> Any:
        if name in self.group.variables or brian.built_in(name) is not None or not (found := self.find(name)):
            raise KeyError(name)
        return found.thing

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0


def _of(member: Member, name: str) -> Found:
    return Found(member.thing.variables[name], name, member.thing)
