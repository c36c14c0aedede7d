"""`power`: how many animals a real study needs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from expectancy.analysis.measures import scores
from expectancy.core.errors import InputError, unknown
from expectancy.protocols.files import Source
from expectancy.running import AnyCircuit, read, run

SIZES = (2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 75, 100, 150, 200)
STUDIES = 4000  # drawn at each size


def power(
    design: Source,
    group: str,
    reference: str,
    *,
    phase: str,
    variation: float | Mapping[str, Any],
    measure: str = "correct",
    first: int | None = None,
    last: int | None = None,
    sizes: Sequence[int] = SIZES,
    alpha: float = 0.05,
    wanted: float = 0.8,
    population: int = 2000,
    seed: int | None = None,
    circuit: AnyCircuit = None,
    **engine: Any,
) -> pd.DataFrame:
    """For each number of animals per group, the chance that a study finds the difference: Welch's test, two-sided.

    `variation` says how animals differ: spreads by parameter, or one number, for a standard deviation of that share of
    every parameter. Studies are drawn from a simulated `population`, with different animals in each group. `enough`
    marks the sizes whose power reaches `wanted`. `engine` takes `jobs`, `target` and `progress`.
    """
    loaded, chosen = read(design, population, seed, circuit)
    if not 0 < alpha < 1 or not all(2 <= size <= population for size in sizes):
        raise InputError("power: alpha lies between 0 and 1, and sizes between 2 and the population.")
    if group == reference:
        raise InputError(f"power: both groups are {group!r}.")
    for name in (group, reference):
        if name not in loaded.groups:
            raise unknown("power", "group", name, loaded.groups)

    def varied(values: Mapping[str, Any]) -> dict[str, Any]:
        if isinstance(variation, Mapping):
            return dict(values)
        fixed = {name: value for name, value in values.items() if isinstance(value, int | float) and value * variation}
        return dict(values) | {name: {"mean": value, "sd": variation * abs(value)} for name, value in fixed.items()}

    groups = {}
    for name, own in ((name, loaded.resolved().groups[name]) for name in (group, reference)):
        phases = {key: dict(stage) | {"parameters": varied(stage.parameters)} for key, stage in own.phases.items()}
        groups[name] = dict(own) | {"stream": name, "phases": phases, "parameters": varied(own.parameters)}
    shared = varied(dict(chosen.parameters()) | (loaded.circuit.model_extra or {}))
    shared |= {"name": chosen.name} | (dict(variation) if isinstance(variation, Mapping) else {})
    result = run(loaded.replace(groups=groups, circuit=shared, checks=[]), circuit=type(chosen), **engine)
    table = scores(result, measure, phase=phase, first=first, last=last).dropna(subset="value")
    a, b = (table.loc[table["group"] == name, "value"].to_numpy() for name in (group, reference))
    if not len(a) or not len(b):
        raise InputError(f"power: both groups need {measure!r} in {phase!r}.")

    generator, effect, rows = np.random.default_rng(loaded.seed), a.mean() - b.mean(), []
    for size in sizes:
        x, y = (generator.choice(own, (STUDIES, size)) for own in (a, b))
        vx, vy = x.var(axis=1, ddof=1) / size, y.var(axis=1, ddof=1) / size
        with np.errstate(invalid="ignore"):
            df = np.nan_to_num((vx + vy) ** 2 / (vx**2 + vy**2) * (size - 1), nan=1)
        found = np.sign(effect) * (x.mean(axis=1) - y.mean(axis=1)) > stdtrit(df, 1 - alpha / 2) * np.sqrt(vx + vy)
        rows.append((size, found.mean(), found.mean() >= wanted, effect, np.sqrt((a.var() + b.var()) / 2)))
    return pd.DataFrame(rows, columns=["subjects", "power", "enough", "difference", "sd"])
