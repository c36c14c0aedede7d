"""What fitted circuits would do if left to choose, on each subject's own schedule as the data show it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from expectancy.analysis.measures.payoffs import stretches
from expectancy.fitting.likelihood import Likelihood
from expectancy.fitting.replay import AT_A_TIME, Numbers, Values
from expectancy.fitting.units import NONE, Payoff, UnitTrial, distinct

RUNS = 32  # simulations of each subject; fewer for very many trials


def predictions(likelihood: Likelihood, values: Values) -> pd.DataFrame:
    """A row per scored trial: where it stands, and each measure as `observed_MEASURE` and `simulated_MEASURE`.

    `best` and `first` are choices of the best-paying and the first response. `won` and `lost` say how the last trial
    with this stimulus went, and `won_stay` and `lost_stay` that its response was then repeated.
    """
    trials = likelihood.units.trials.reset_index(drop=True)
    told = likelihood.choices.trials["reward"].notna().to_numpy() & (trials["response"] != NONE)
    trials["series"] = distinct(trials[["situation"]].assign(phase=likelihood.choices.trials["phase"].to_numpy()))[0]
    trials["stretch"] = stretches(trials.assign(response=trials["response"].where(told, NONE)))
    types, order, best = _free_choices(likelihood, trials, trials[told])
    replay = likelihood.replay
    free = replace(replay, shape=replace(replay.shape, chances=3), types=types, probes=())
    free.trials = replay.trials.assign(type=order)
    runs = int(np.clip(AT_A_TIME // len(trials), 2, RUNS))
    simulated = free.simulate(likelihood.engine, {name: np.repeat(one, runs, axis=0) for name, one in values.items()})

    rows = trials[trials["scored"]].assign(best=best[trials["stretch"]][trials["scored"]])
    table = pd.DataFrame({"person": rows["person"], "showing": rows.groupby("series").cumcount() + 1})
    table["since_change"], table["until_change"] = _around_changes(rows)
    before = pd.Series(rows.index, rows.index).groupby(rows["situation"]).shift(fill_value=-1).to_numpy()
    follows = (before >= 0) & told.to_numpy()[before]
    usual = trials["magnitude"].where(told).groupby(trials["person"]).transform("mean").to_numpy()[before]
    first = np.array([offered[0] if offered else NONE for _, _, offered, _ in likelihood.units.situations])
    observed = trials["response"].to_numpy()[None], trials["magnitude"].to_numpy()[None]
    for source, (responses, rewards) in {"observed": observed, "simulated": simulated}.items():
        made, won = responses[:, rows.index], rewards[:, before] > usual
        stayed = made == responses[:, before]
        table[f"{source}_best"] = np.where(rows["best"] == NONE, np.nan, (made == rows["best"].to_numpy()).mean(axis=0))
        table[f"{source}_first"] = (made == first[rows["situation"]]).mean(axis=0)
        for name, happened in {"won": won & follows, "lost": ~won & follows}.items():
            table[f"{source}_{name}"] = happened.mean(axis=0)
            table[f"{source}_{name}_stay"] = (happened & stayed).mean(axis=0)
    return table.reset_index(drop=True)


def _free_choices(
    likelihood: Likelihood, trials: pd.DataFrame, told: pd.DataFrame
) -> tuple[list[UnitTrial], Numbers, Numbers]:
    """The types of trial to simulate, each trial's, and each stretch's best response, if one is best.

    In a stretch, a response gains and loses as often and as much as it did. One that was not tried pays the worst.
    """
    keys = ["stretch", "response"]
    outcomes = told.assign(sign=np.sign(told["magnitude"])).groupby([*keys, "sign"])
    paid = outcomes.agg(count=("kind", "size"), kind=("kind", "first"), magnitude=("magnitude", "mean"))
    paid["count"] = paid["count"] / paid.groupby(keys)["count"].transform("sum")
    seen: dict[tuple[int, int], list[tuple[float, int, float]]] = {}
    for (stretch, response, _), *outcome in paid.itertuples():
        seen.setdefault((stretch, response), []).append(tuple(outcome))
    worst = trials["magnitude"].groupby(trials["person"]).min().tolist()
    numbers, cases = distinct(trials.loc[trials["scored"], ["stretch", "person", "situation", "probe", "retention"]])
    types = {kind: k for k, kind in enumerate(likelihood.replay.types)}
    best, free = np.full(trials["stretch"].max() + 1, NONE), []
    for stretch, person, situation, probe, retention in cases.itertuples(index=False):
        stimuli, context, offered, no_go = likelihood.units.situations[situation]
        untried = [(1.0, 0, worst[person])]
        payoffs: tuple[Payoff, ...] = tuple((unit, tuple(seen.get((stretch, unit), untried))) for unit in offered)
        worths = [sum(chance * magnitude for chance, _, magnitude in chances) for _, chances in payoffs]
        if worths.count(max(worths)) == 1:
            best[stretch] = offered[worths.index(max(worths))]
        kind = UnitTrial(stimuli, context, offered, no_go, NONE, payoffs, probe, retention)
        free.append(types.setdefault(kind, len(types)))
    order = likelihood.replay.trials["type"].to_numpy().copy()
    order[trials["scored"]] = np.array(free)[numbers]
    order, used = pd.factorize(order)
    return np.fromiter(types, object, len(types))[used].tolist(), order, best


def _around_changes(rows: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Showings since the best response to the stimulus last changed, and until it next does. Both count from 1."""
    best = rows["best"].where(rows["best"] != NONE).groupby(rows["situation"]).ffill()
    changed = best.groupby(rows["situation"]).diff().fillna(0) != 0
    spell = changed.groupby(rows["situation"]).cumsum()
    spells, last = rows.groupby([rows["situation"], spell]), spell.groupby(rows["situation"]).transform("max")
    return (spells.cumcount() + 1).where(spell > 0), (spells.cumcount(ascending=False) + 1).where(spell < last)
