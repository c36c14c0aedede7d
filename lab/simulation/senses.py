"""Refuses designs that a circuit cannot sense. Run anyway, they would give a null result that looks like a finding."""

from expectancy.circuits import Circuit
from expectancy.core.errors import OutOfScope
from expectancy.protocols.planning.cohort import Cohort
from expectancy.protocols.schema.design import Design, Outcome
from expectancy.protocols.schema.innate import Innate


def check_senses(design: Design, cohorts: list[Cohort], circuit: Circuit) -> None:
    """Raise if something that the design varies would never reach `circuit`."""
    senses, (low, high) = circuit.senses, circuit.senses.magnitudes
    deliveries = [delivery for cohort in cohorts for delivery in cohort.deliveries]
    for delivery in deliveries:
        for reward in {delivery.magnitude * share for share in delivery.trace if share}:
            if not low <= reward <= high:
                place = f"outcomes.{delivery.outcome}" if reward == delivery.magnitude else "reward_trace"
                raise OutOfScope(
                    f"{place}: a magnitude of {reward:g} is outside the {low:g} to {high:g} that {circuit.name} can "
                    "sense. Scale all magnitudes into that range."
                )
    for cohort in cohorts:
        for stage in cohort.stages:
            place = f"groups.{cohort.name}.phases.{stage.name}"
            if not senses.devaluation and any(worth != 1 for worth in stage.worth.values()):
                raise OutOfScope(f"{place}.devalue: {circuit.name} cannot sense devaluation.")
            if not senses.devaluation and stage.capacity:
                raise OutOfScope(f"{place}.satiation: {circuit.name} cannot sense satiation.")
            if stage.phase.maze and not (senses.places or senses.signs):
                raise OutOfScope(f"{place}: {circuit.name} cannot sense mazes; five-factor can.")
            if not senses.signs and (stage.drives or cohort.innate != Innate()):
                raise OutOfScope(f"{place}: {circuit.name} cannot sense drives or anything innate; five-factor can.")
            if not senses.responses and any(cohort.types[k].offered for k in stage.types):
                raise OutOfScope(f"{place}: {circuit.name} makes no responses.")
            levels = {level for k in stage.types for _, trace in cohort.types[k].intensities for level in trace}
            if not senses.intensity and levels - {0, 1}:
                raise OutOfScope(f"{place}: {circuit.name} cannot sense intensity. Its stimuli are on (1) or off (0).")
            if not senses.salience and any(cohort.types[k].saliences for k in stage.types):
                raise OutOfScope(f"{place}: {circuit.name} cannot sense a cue's salience; rescorla-wagner can.")
            if not senses.time and stage.phase.wait:
                raise OutOfScope(f"{place}.wait: {circuit.name} cannot sense time that passes; synthesis can.")
            if not senses.retention and any(cohort.types[k].retention for k in stage.types):
                raise OutOfScope(f"{place}: {circuit.name} cannot sense a retention delay.")
    used = {name: design.outcomes[name] for name in design.outcomes if name in {turn.outcome for turn in deliveries}}
    for name, outcome in used.items():
        if outcome.delay and not senses.delay:
            raise OutOfScope(f"outcomes.{name}.delay: {circuit.name} has no time within a trial, so cannot sense it.")
        if not outcome.magnitude and not senses.signs and any((outcome.kind or name) in c.stimuli for c in cohorts):
            raise OutOfScope(
                f"outcomes.{name}: it pays only a stimulus, which {circuit.name} cannot sense as an outcome."
            )
    if not senses.kinds:
        _check_kinds(used, circuit)


def check_outputs(cohorts: list[Cohort], circuit: Circuit, outputs: list[str]) -> None:
    """Raise if a trial would be scored by a port that the circuit never sets."""
    for cohort in cohorts:
        for stage in cohort.stages:
            for kind in (cohort.types[k] for k in stage.types):
                if (needed := "choice" if kind.offered or kind.maze else "cr") not in outputs:
                    place = f"groups.{cohort.name}.phases.{stage.name}"
                    raise OutOfScope(f"{place}: its trials are scored by `{needed}`, which {circuit.name} never sets.")


def _check_kinds(used: dict[str, Outcome], circuit: Circuit) -> None:
    first: dict[tuple[float, ...], tuple[str, str]] = {}
    for name, outcome in used.items():
        kind = outcome.kind or name
        other, other_kind = first.setdefault((outcome.magnitude, outcome.omission, outcome.delay), (name, kind))
        if other_kind != kind:
            raise OutOfScope(
                f"outcomes.{name}: it differs from {other!r} only in kind, which {circuit.name} cannot sense. "
                "Vary the magnitude, omission or delay or, if they are to be alike, give both the same `kind`."
            )
