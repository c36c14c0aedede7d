"""What a cohort's trials have that most do not. Tasks that serve only these are skipped for other cohorts."""

from expectancy.protocols.planning.cohort import Cohort
from expectancy.protocols.planning.timeline import Timeline


def switches_for(cohort: Cohort, timeline: Timeline) -> set[str]:
    """The switches that this cohort turns on, beside those of its lesions."""
    has = {
        "criterion": any(stage.phase.criterion for stage in cohort.stages),
        "cue_salience": any(kind.saliences for kind in cohort.types),
        "compounds": any(len(kind.intensities) > 1 for kind in cohort.types),
        "retention": any(kind.retention for kind in cohort.types),
        "forced trials": any(kind.forced for kind in cohort.types),
        "probe trials": any(kind.probe for kind in cohort.types),
        "latency": any(link.delay for link in cohort.innate.links),
        "timed lesions": len(timeline.patterns) > 1,
    }
    return {switch for switch, needed in has.items() if needed}
