"""What changes, and what is refused, when a design is edited. `Design` has the methods."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from expectancy.core.colours import group_colours
from expectancy.core.errors import InputError, unknown
from expectancy.protocols.schema.fields import listed
from expectancy.protocols.schema.reach import idle_keys

if TYPE_CHECKING:
    from expectancy.protocols.schema.design import Conditions, Design, Group


def check_resized(subjects: int, groups: Mapping[str, Group]) -> None:
    """Raise if the design's new size would be that of none of its groups."""
    if all(group.subjects not in (None, subjects) for group in groups.values()):
        raise InputError(
            "subjects: it would have no effect: every group has a size of its own. "
            "`run(design, subjects=...)` sets them all."
        )


def check_parameters_reach(names: Iterable[str], groups: Mapping[str, Group]) -> None:
    """Raise if the design's new value of a parameter would hold in no phase."""
    set_in_phases = [
        group.parameters | phase.parameters for group in groups.values() for phase in group.phases.values()
    ]
    for name in names:
        if all(name in parameters for parameters in set_in_phases):
            raise InputError(f"with_parameters: {name} would have no effect: every group or phase sets its own.")


def lesioned_groups(groups: Mapping[str, Group], lesions: Mapping[str, Any], like: str | None) -> dict[str, Any]:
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
    added = {name: [{"site": k} if isinstance(k, str) else k for k in listed(entry)] for name, entry in lesions.items()}
    return {name: sham | {"lesions": groups[like].lesions + added_lesions} for name, added_lesions in added.items()}


def narrowed(design: Design, known: Mapping[str, Group], groups: Sequence[str]) -> dict[str, Any]:
    """Some of its `known` groups, with the records, checks, cues and innate links that need no others."""
    for name in groups:
        if name not in known:
            raise unknown("only", "group", name, known)
    colours = group_colours({name: group.colour for name, group in known.items()})
    phases = {phase for name in groups for phase in known[name].phases}
    lost = _stimuli(known.values()) - _stimuli([known[name] for name in groups]) - {design.context}
    fields: dict[str, Any] = {
        "groups": {name: dict(known[name]) | {"colour": colours[name]} for name in groups},
        "record": [
            dict(record) | {"groups": theirs, "phases": during}
            for record in design.record
            if (theirs := record.groups and [name for name in record.groups if name in groups]) != []
            and (during := record.phases and [name for name in record.phases if name in phases]) != []
        ],
        "checks": [
            dict(check)
            | ({} if {side.group for side in check.selections.values()} <= set(groups) else {"control": None})
            for check in design.checks
            if {check.higher.group, check.lower.group} <= set(groups)
        ],
        "cues": {name: cue for name, cue in design.cues.items() if name not in lost},
    }
    if design.innate:
        fields["innate"] = dict(design.innate) | {"links": [k for k in design.innate.links if set(k.sign) - lost]}
    return fields


def without_idle_keys(narrow: Design, whole: Design) -> dict[str, Any]:
    """The fields of `narrow`, less the keys that only other groups of `whole` feel."""
    fields, mistakes = narrow.plain(), idle_keys(whole.resolved())
    for *tables, key in reversed([path for path in idle_keys(narrow.resolved()) if path not in mistakes]):
        table: Any = fields
        for name in tables:
            table = table[name]
        del table[key]
    return fields


def _stimuli(groups: Collection[Group]) -> set[str]:
    phases = [phase for group in groups for phase in group.phases.values()]
    trials = [trial for phase in phases for trial in phase.trials]
    levels: list[Conditions] = [*groups, *phases, *trials]
    contexts = {level.context for level in levels if level.context}
    threats = {name for phase in phases for name in phase.threats}
    return {name for trial in trials for name in trial.stimuli} | contexts | threats
