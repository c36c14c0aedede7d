"""The fields that change when groups are added to a design, or taken from it. `Design` has the methods."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from expectancy.core.colours import group_colours
from expectancy.core.errors import InputError, unknown
from expectancy.protocols.fields import listed

if TYPE_CHECKING:
    from expectancy.protocols.design import Design, Group


def lesioned_groups(groups: Mapping[str, "Group"], lesions: Mapping[str, Any], like: str | None) -> dict[str, Any]:
    """For each entry of `lesions`, the group `like` with those lesions added."""
    intact = [name for name, group in groups.items() if not group.lesions] or list(groups)
    if like is None and len(intact) > 1:
        raise InputError(f"with_lesions: say which group is the sham, with `like`: {', '.join(intact)}.")
    if (like := intact[0] if like is None else like) not in groups:
        raise unknown("with_lesions", "group", like, groups)
    if not isinstance(lesions, Mapping):
        raise InputError('with_lesions: name each new group, as in {"no XOR": "xor"}.')
    if taken := lesions.keys() & groups.keys():
        raise InputError(f"with_lesions: there is already a group {min(taken)!r}.")
    sham: dict[str, Any] = dict(groups[like]) | {
        "factors": {},
        "colour": None,
    }  # with its factors, it would pass for the sham
    added = {name: [{"site": k} if isinstance(k, str) else k for k in listed(own)] for name, own in lesions.items()}
    return {name: sham | {"lesions": groups[like].lesions + own} for name, own in added.items()}


def narrowed(design: "Design", known: Mapping[str, "Group"], groups: Sequence[str]) -> dict[str, Any]:
    """Some of its `known` groups, with the records, checks, cues and innate links that need no others."""
    for name in groups:
        if name not in known:
            raise unknown("only", "group", name, known)
    colours = group_colours({name: group.colour for name, group in known.items()})
    phases = {phase for name in groups for phase in known[name].phases}
    lost = _stimuli(known.values()) - _stimuli(known[name] for name in groups)
    fields: dict[str, Any] = {
        "groups": {name: dict(known[name]) | {"colour": colours[name]} for name in groups},
        "record": [
            dict(record) | {"groups": theirs, "phases": during}
            for record in design.record
            if (theirs := record.groups and [name for name in record.groups if name in groups]) != []
            and (during := record.phases and [name for name in record.phases if name in phases]) != []
        ],
        "checks": [check for check in design.checks if {check.higher.group, check.lower.group} <= set(groups)],
        "cues": {name: cue for name, cue in design.cues.items() if name not in lost},
    }
    if design.innate:
        fields["innate"] = dict(design.innate) | {"links": [k for k in design.innate.links if set(k.sign) - lost]}
    return fields


def _stimuli(groups: Iterable["Group"]) -> set[str]:
    phases = [phase for group in groups for phase in group.phases.values()]
    return {name for phase in phases for trial in phase.trials for name in (*trial.stimuli, *phase.threats)}
