"""What a fitted circuit held on each trial, beside the data's own columns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from expectancy.analysis.io.lab_files import typed
from expectancy.core.errors import unknown
from expectancy.core.limits import check_limit
from expectancy.fitting.likelihood import Likelihood
from expectancy.fitting.replay import Floats, Values
from expectancy.fitting.units import NONE
from expectancy.simulation.assembly import MOMENTS, Probe

IN_FILE = "_in_file"  # is added to a column of the data's that has the name of one of ours


def probes_for(likelihood: Likelihood, record: Sequence[str]) -> dict[str, Probe]:
    """The probe of each variable that the circuit's regressors need, or that is asked for."""
    circuit, network, probes, values = likelihood.circuit, likelihood.network, {}, 0
    for name in [*circuit.regressors.values(), *record]:
        if not (variable := network.variable(name)):
            place = "record" if name in record else f"circuit {circuit.name}: regressors"
            raise unknown(place, f"variable of {circuit.name}", name, network.variables)
        probes[name] = Probe(name, MOMENTS[variable.moment], circuit.ticks, whole_trial=bool(variable.spikes))
        values += len(likelihood.replay.trials) * network.spec.parts[variable.part].size * (name in record)
    check_limit("record", "recorded values", values)
    return probes


def regressors(likelihood: Likelihood, values: Values, record: Sequence[str], usable: np.ndarray) -> pd.DataFrame:
    """Every row of the data, in its order. Ours are empty where a trial was missed, or its subject is not `usable`."""
    rows, probes = likelihood.choices.trials, probes_for(likelihood, record)
    log_p = likelihood.replay.log_p(likelihood.engine, np.arange(len(usable)), values)[0]
    ours = {"p_choice": np.where(rows["scored"], np.exp(log_p), np.nan)}
    readings = (
        replace(likelihood.replay, probes=list(probes.values())).record(likelihood.engine, values) if probes else {}
    )
    scales = likelihood.choices.subjects["reward_scale"].to_numpy()[rows["person"]]
    for column, name in likelihood.circuit.regressors.items():
        ours[column] = scales * _of_choice(likelihood, name, readings[probes[name]])
    if "prediction_error" in ours:
        ours["prediction_error"][rows["reward"].isna() | np.isnan(ours.get("value", 0))] = np.nan
    for name in record:
        for label, some, found in _labelled(likelihood, name, readings[probes[name]]):
            column = f"recorded_{label}" if label in ("p_choice", *likelihood.circuit.regressors) else label
            if column not in ours:
                check_limit("record", "recorded values", len(rows) * (len(ours) - 3))
                ours[column] = np.full(len(rows), np.nan)
            ours[column][some] = found
    own = typed(likelihood.choices.own).reset_index(drop=True)
    own = own.rename(columns=lambda header: header + IN_FILE if header in ours else header)
    return own.join(pd.DataFrame(ours, rows["row"].to_numpy())[usable[rows["person"]]])


def _of_choice(likelihood: Likelihood, name: str, readings: Floats) -> Floats:
    """The sum of a variable's elements; if they belong to responses, of those of the one that was made."""
    variable = likelihood.network.variable(name)
    assert variable
    if (responses := likelihood.network.layouts[variable.part].along("response")) is None:
        return readings.sum(axis=1)
    made = likelihood.units.trials["response"].to_numpy()
    return np.where(made == NONE, np.nan, (readings * (responses == made[:, None])).sum(axis=1))


def _labelled(likelihood: Likelihood, name: str, readings: Floats) -> Iterator[tuple[str, np.ndarray, Floats]]:
    """Each element's column, as in Q:tone:left, with the trials in which it has that name, and its values there."""
    network, variable = likelihood.network, likelihood.network.variable(name)
    assert variable
    axes, casts = network.layouts[variable.part], likelihood.units.casts
    numbers, _ = pd.factorize(np.array([repr([vars(cast).get(dim) for dim in axes.dims]) for cast in casts], object))
    blocks = likelihood.units.trials["block"].to_numpy()
    for trials in pd.Series(blocks).groupby(numbers[blocks]).indices.values():
        names = [vars(casts[blocks[trials[0]]]).get(dim, network.axes[dim]) for dim in axes.dims]
        for element in range(readings.shape[1]):
            points = [(labels, along[element]) for labels, along in zip(names, axes.points, strict=True)]
            if all(point < len(labels) for labels, point in points):
                yield (
                    ":".join([name, *(str(labels[point]) for labels, point in points)]),
                    trials,
                    readings[trials, element],
                )
