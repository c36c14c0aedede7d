"""Spells out a design's groups: what each takes from the group that it is `like`, and which phases it runs."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from expectancy.core.errors import InputError, unknown

if TYPE_CHECKING:
    from expectancy.protocols.schema.design import Group, Phase
    from expectancy.protocols.schema.lesions import Lesion


def spelled_out(groups: Mapping[str, Group]) -> dict[str, Group]:
    """The groups without `like`, each with its stream."""
    whole = {name: _inherit(groups, name, ()) for name in groups}
    for name, group in whole.items():
        if not any(phase.trials for phase in group.phases.values()):
            raise InputError(f"groups.{name}: it has no phases with trials.")
    return {name: group.model_copy(update={"stream": groups[name].stream or name}) for name, group in whole.items()}


def _inherit(groups: Mapping[str, Group], name: str, heirs: tuple[str, ...]) -> Group:
    group = groups[name]
    if group.like is None:
        return group
    if group.like not in groups:
        raise unknown(f"groups.{name}.like", "group", group.like, groups)
    if group.like in (*heirs, name):
        raise InputError(f"groups.{name}.like: {group.like!r} is in turn like {name!r}, which makes a circle.")
    parent = _inherit(groups, group.like, (*heirs, name))
    written = dict(group)
    merged = {key: getattr(parent, key) | value for key, value in written.items() if isinstance(value, dict)}
    merged["phases"] = _merged_phases(name, group, parent)
    return parent.model_copy(update=written | merged | {"like": None, "colour": group.colour})


def _merged_phases(name: str, group: Group, parent: Group) -> dict[str, Phase]:
    """A new phase goes before the next inherited one that the group writes, and otherwise last."""
    written = [phase for phase in group.phases if phase in parent.phases]
    if written != (expected := [phase for phase in parent.phases if phase in written]):
        raise InputError(
            f"groups.{name}.phases: they are written in the order {', '.join(written)}, but {group.like!r} has "
            f"{', '.join(expected)}. Write them in that order or, for another order, without `like`."
        )
    order, place = list(parent.phases), len(parent.phases)
    for phase in reversed(group.phases):
        if phase in parent.phases:
            place = order.index(phase)
        else:
            order.insert(place, phase)
    phases = parent.phases | group.phases
    return {phase: phases[phase] for phase in order}


def without_empty_phases(name: str, group: Group) -> Group:
    """`group` without the phases that it sits out. A lesion that begins or ends in one does so with the next trial."""
    phases: dict[str, Phase] = {}
    waited = 0.0  # an empty phase's time away passes before the next
    for key, phase in group.phases.items():
        waited += phase.wait or 0
        if phase.wait and not phases:
            raise InputError(f"groups.{name}.phases.{key}.wait: it would have no effect: no trial comes before it.")
        if phase.trials:
            phases[key], waited = phase.model_copy(update={"wait": waited or None}), 0.0
    if waited:
        raise InputError(f"groups.{name}.phases.{key}.wait: it would have no effect: no trial comes after it.")
    if len(phases) == len(group.phases):
        return group
    lesions = [_moved(f"groups.{name}.lesions[{k}]", lesion, group.phases) for k, lesion in enumerate(group.lesions, 1)]
    return group.model_copy(update={"phases": phases, "lesions": lesions})


def _moved(place: str, lesion: Lesion, phases: Mapping[str, Phase]) -> Lesion:
    order, empty = list(phases), {key for key, phase in phases.items() if not phase.trials}
    changes: dict[str, Any] = {"during": lesion.during and [key for key in lesion.during if key not in empty]}
    for end, point in (("from_", lesion.from_), ("until", lesion.until)):
        if point and point.phase in empty:
            if point.trial > 1:
                raise InputError(f"{place}: {point.phase!r} has no trials, so no trial {point.trial}.")
            later = [key for key in order[order.index(point.phase) :] if key not in empty]
            changes[end] = point.model_copy(update={"phase": later[0]}) if later else None
    if changes["during"] == [] or ("from_" in changes and not changes["from_"]):
        raise InputError(f"{place}: it would never act: it holds only in phases that have no trials.")
    return lesion.model_copy(update=changes)
