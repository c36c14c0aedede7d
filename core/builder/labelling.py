"""Puts each part's elements on labelled axes, by which they are recorded and by which bare names find their match."""

from collections.abc import Mapping
from typing import Any

import brian2 as b2
import numpy as np
from numpy.typing import NDArray

from expectancy.core import brian
from expectancy.core.blueprint import Blueprint, Member
from expectancy.core.description import Axes
from expectancy.core.errors import InputError


def label(net: Blueprint, member: Member, layouts: Mapping[str, Axes]) -> Axes:
    """The axes of a part. Any that it needs of its own are added to the blueprint's."""
    if isinstance(member.thing, b2.Synapses):
        return _of_synapses(net, member, layouts)
    dims, (pool, rest) = member.per, divmod(len(member.thing), net.size(member.per))
    if rest or not pool:
        raise InputError(f"its {len(member.thing)} neurons do not divide among {net.size(dims)} of {', '.join(dims)}.")
    if pool > 1:
        dims = (*dims, f"{member.name}_neuron")
        net.axes[dims[-1]] = range(pool)
    return Axes.grid(dims, [len(net.axes[dim]) for dim in dims])


def _of_synapses(net: Blueprint, member: Member, layouts: Mapping[str, Axes]) -> Axes:
    """Those of its source and target, after any that it is added `per`; or, where that would not do, a list."""
    synapses, (sources, targets) = member.thing, brian.ends(member.thing)
    if member.per and member.per[0] in net.link_axes:
        return Axes.grid(member.per, [len(synapses)])
    for dim in member.per:
        if dim not in brian.declared(synapses):
            raise InputError(f"it is added per {dim}, but has no variable of that name to say which is which.")
    ends = [layouts[net.member(end).name] for end in (synapses.source, synapses.target)]
    dims = member.per + ends[0].dims + ends[1].dims
    points = [np.array(synapses.variables[dim].get_value()) for dim in member.per]
    points += [axis[sources] for axis in ends[0].points] + [axis[targets] for axis in ends[1].points]
    distinct = len(np.unique(np.ravel_multi_index(points, [len(net.axes[dim]) for dim in dims]))) if dims else 1
    if distinct == len(synapses) and net.size(dims) <= max(100, 4 * len(synapses)):
        return Axes(dims=dims, points=points)
    net.axes[f"{member.name}_synapse"] = range(len(synapses))
    return Axes.grid((f"{member.name}_synapse",), [len(synapses)])


def _along(net: Blueprint, layouts: Mapping[str, Axes], group: Any, dim: str) -> NDArray[Any] | None:
    """Where each element of a group lies on an axis, if there is just one answer."""
    layout = layouts[net.member(group).name]
    if (points := layout.along(dim)) is not None:
        return points[group.start : group.stop] if isinstance(group, b2.Subgroup) else points
    if len(layout.dims) == 1 and (members := net.link_axes.get(layout.dims[0], ())).count(dim) == 1:
        return np.array([link[members.index(dim)] for link in net.axes[layout.dims[0]]])
    if isinstance(group, b2.Synapses):
        ends = [layouts[net.member(end).name].along(dim) for end in (group.source, group.target)]
        found = [points[end] for points, end in zip(ends, brian.ends(group), strict=True) if points is not None]
        return found[0] if found and np.array_equal(found[0], found[-1]) else None
    return None


def matching(net: Blueprint, layouts: Mapping[str, Axes], reader: Any, owner: Any, name: str) -> NDArray[np.int32]:
    """For each element of `reader`, the element of `owner` that lies at the same points."""
    theirs = layouts[net.member(owner).name]
    ours = [_along(net, layouts, reader, dim) for dim in theirs.dims]
    for dim, points in zip(theirs.dims, ours, strict=True):
        if points is None or theirs.dims.count(dim) > 1:
            raise InputError(f"{name!r} has a value per {dim}. Read it through synapses, `linked_var` or `total`.")
    if not theirs.dims:
        return np.zeros(len(reader), np.int32)
    element_at = np.full([len(net.axes[dim]) for dim in theirs.dims], -1, np.int32)
    element_at[tuple(theirs.points)] = np.arange(len(owner))
    if ((elements := element_at[tuple(ours)]) < 0).any():  # type: ignore[index]
        raise InputError(f"{name!r} belongs to synapses that some elements here have no match in.")
    return elements  # type: ignore[no-any-return]
