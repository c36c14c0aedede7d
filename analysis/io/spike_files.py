"""Recorded spikes for other tools: as a Neo block, or as an NWB file."""

from __future__ import annotations

import json
import uuid
import warnings
from collections import defaultdict
from datetime import UTC, datetime
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from expectancy.analysis.io.folders import replacing
from expectancy.analysis.measures.spike_trains import SpikeTrains, timed_recordings
from expectancy.core.errors import InputError, needing_extra

if TYPE_CHECKING:
    from expectancy.analysis.results.result import Result

TRIAL_COLUMNS = {
    "phase": "the phase of the design",
    "trial": "the trial's number within its phase",
    "trial_type": "what the trial presented, and what it could pay",
    "stimulus": "the stimulus or compound that was presented",
    "response": "the response that was made, if any was on offer",
    "reward": "the magnitude that was delivered",
    "cue_time": "when the first stimulus came on, in seconds",
    "outcome_time": "when the outcome came, or was due, in seconds",
}


def to_neo(result: Result, population: str, group: str, phase: str) -> Any:
    """A population's spikes for Neo and Elephant. It needs the extra `neo`.

    Parameters
    ----------
    result
        A run that recorded `POPULATION_spikes` per "tick" or per "ms".
    population, group, phase
        Whose spikes, and when.

    Returns
    -------
    neo.Block
        A segment for each subject and trial. It has a spike train for each neuron, sampled at the recording's rate,
        and the events "cue" and "outcome". Time 0 is the start of the trial's first step.

    Examples
    --------
    >>> design = ex.Design(
    ...     subjects=2,
    ...     circuit="aff-atp-physiological",
    ...     outcomes={"food": {}},
    ...     groups={"paired": {"phases": {"training": "5 tone>food"}}},
    ...     record=ex.Record("dopamine_spikes", per="tick"),
    ... )
    >>> result = ex.run(design)
    >>> print(ex.to_neo(result, "dopamine", "paired", "training").segments[0].spiketrains[0].sampling_rate)
    500.0 Hz
    """
    with needing_extra("neo", "to_neo"):
        import neo
        import quantities as pq
    trains = SpikeTrains(result, population, group, phase)
    block, recorded = neo.Block(name=population, group=group, phase=phase), trains.recorded
    for row, column in np.argwhere(trains.chosen).tolist():
        segment = neo.Segment(
            subject=int(trains.subjects[row]),
            trial=int(trains.trials[column]),
            trial_type=trains.trial_types[row, column],
        )
        starts = trains.starts[recorded[row, column]]
        timing = {"t_start": starts[0], "t_stop": starts[-1] + trains.bin, "sampling_rate": 1000 / trains.bin * pq.Hz}
        for labels, times in trains.each_train(row, column):
            segment.spiketrains.append(neo.SpikeTrain(times.astype(float), units="ms", **timing, **labels))
        due = [float(times[row, column]) for times in trains.events.values()]
        segment.events.append(neo.Event(due * pq.ms, labels=list(trains.events)))
        block.segments.append(segment)
    return block


def to_nwb(result: Result, path: str | PathLike[str], group: str, subject: int = 1, *, overwrite: bool = False) -> None:
    """Write one subject's recorded spikes and their trials as an NWB file. It needs the extra `nwb`.

    The trials in which any spikes were recorded follow one another without a gap. Each neuron is a unit, whose
    `obs_intervals` say when it was recorded. The design is in the file's `protocol`.

    Parameters
    ----------
    result
        A run that recorded `POPULATION_spikes` per "tick" or per "ms".
    path
        The file to write.
    group, subject
        Whose spikes.
    overwrite
        Whether an existing file may be replaced.

    Returns
    -------
    None

    Examples
    --------
    >>> design = ex.Design(
    ...     subjects=2,
    ...     circuit="aff-atp-physiological",
    ...     outcomes={"food": {}},
    ...     groups={"paired": {"phases": {"training": "5 tone>food"}}},
    ...     record=ex.Record("dopamine_spikes", per="tick"),
    ... )
    >>> result = ex.run(design)
    >>> ex.to_nwb(result, "subject-1.nwb", "paired", 1)
    """
    with needing_extra("nwb", "to_nwb"):
        import pynwb
    trials, units, resolution = _session(result, group, subject)
    file = pynwb.NWBFile(
        session_description=f"Simulated: {result.design.get('title') or group}",
        identifier=str(uuid.uuid4()),
        session_start_time=datetime.now(UTC),
        protocol=json.dumps(result.design),
        subject=pynwb.file.Subject(subject_id=f"{group} {subject}", description=result.design["circuit"]["name"]),
    )
    for name, meaning in TRIAL_COLUMNS.items():
        file.add_trial_column(name, meaning)
    for trial in trials:
        file.add_trial(**trial)
    file.units = pynwb.misc.Units(name="units", description="simulated neurons", resolution=resolution)
    file.add_unit_column("population", "the neuron's group in the circuit")
    file.add_unit_column("neuron", "its labels within that group")
    for (population, neuron), pieces in units.items():
        times, intervals = zip(*pieces, strict=True)
        file.add_unit(spike_times=np.concatenate(times), obs_intervals=intervals, population=population, neuron=neuron)
    with replacing(path, overwrite) as partial, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The file path provided")  # the temporary name has another suffix
        with pynwb.NWBHDF5IO(partial, "w") as writer:
            writer.write(file)


def _session(result: Result, group: str, subject: int) -> tuple[list[dict[str, Any]], dict[Any, Any], float]:
    """A subject's recorded trials; each unit's spike times and interval in each of its trials; and the finest bin."""
    recorded: dict[tuple[str, int], list[tuple[SpikeTrains, int, int]]] = defaultdict(list)
    phases = list(result.phases_of(group))
    for population, per in timed_recordings(result).items():
        array = result.traces[f"{population}_spikes", per]
        for phase in (phase for phase in phases if group in array["group"] and phase in array["phase"]):
            trains = SpikeTrains(result, population, group, phase)
            for row, column in np.argwhere(trains.chosen & (trains.subjects == subject)[:, None]).tolist():
                recorded[phase, int(trains.trials[column])].append((trains, row, column))
    if not recorded:
        raise InputError(f"to_nwb: no spike times were recorded for subject {subject!r} of {group!r}.")

    table = result.trials
    table = table[(table["group"] == group) & (table["subject"] == subject)].set_index(["phase", "trial"])
    trials, units, clock = [], defaultdict(list), 0.0
    for phase, number in sorted(recorded, key=lambda key: (phases.index(key[0]), key[1])):
        trains, row, column = recorded[phase, number][0]
        starts = trains.starts[~np.isnan(trains.counts[row, column]).all(axis=-1)]
        zero, about = clock - starts[0] / 1000, table.loc[phase, number].astype(object).fillna("")
        interval = clock, zero + (starts[-1] + trains.bin) / 1000
        clock = interval[1]
        trial = {"start_time": interval[0], "stop_time": interval[1], "phase": phase, "trial": number}
        trial |= {name: about[name] for name in ("trial_type", "stimulus", "response", "reward")}
        trials.append(trial | {f"{event}_time": zero + due[row, column] / 1000 for event, due in trains.events.items()})
        for trains, row, column in recorded[phase, number]:
            for labels, times in trains.each_train(row, column):
                neuron = ", ".join(f"{dim} {label}" for dim, label in labels.items())
                units[trains.population, neuron].append((np.maximum(zero + times / 1000, interval[0]), interval))
    return trials, units, min(trains.bin for entries in recorded.values() for trains, _, _ in entries) / 1000
