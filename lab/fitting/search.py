"""Finds each subject's likeliest parameters. All subjects take each step together, in one call of the engine.

Damped Gauss-Newton steps start from the best of some Sobol points. Where those do not agree on an optimum, the
likelihood is rough, and a global search goes on from the best. No subject's search depends on another's.
"""

import math
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray
from scipy.stats import qmc

from expectancy.fitting.objective import Objective
from expectancy.fitting.parameters import STRENGTH
from expectancy.fitting.replay import Floats, Numbers

SIMILAR = 1.92  # nats: a likelihood within this of the best is inside the 95% profile interval
TOLERANCE = 3e-5  # nats, times the square of the number of parameters: a step that promises less ends a descent
AGREEING = 0.1  # nats: two descents that end this close have found one optimum
HOPELESS = 10  # a descent is given up once it lies behind the best by this many times what its next step promises
MOST_STEPS, MOST_HOPS = 100, 10
NUDGE = 1e-6  # for finite differences
STRETCH = 3.0  # how much of the search's cube goes to the low values of a rate or a gain
JUMPS = 8  # that a hop tries along each axis, and as many around its start
FAR = 0.3  # of the cube: a shorter jump along an axis would lead back to the same optimum


@dataclass
class Optima:
    """A point for each of some searches, with the slope and curvature there of the negative log likelihood."""

    place: Floats  # (searches, names)
    nll: Floats
    gradient: Floats
    information: Floats  # the outer product of each trial's scores: (searches, names, names)
    converged: NDArray[np.bool_]

    def __getitem__(self, which: NDArray[np.bool_] | Numbers) -> Optima:
        return Optima(*(getattr(self, field.name)[which] for field in fields(self)))

    def __setitem__(self, which: NDArray[np.bool_] | Numbers, other: Optima) -> None:
        for field in fields(self):
            getattr(self, field.name)[which] = getattr(other, field.name)

    @property
    def at_bound(self) -> NDArray[np.bool_]:
        """Whether each parameter lies at one of its bounds."""
        return np.minimum(self.place, 1 - self.place) < 1e-9

    @property
    def unidentified(self) -> NDArray[np.bool_]:
        """Whether each parameter could range over more than half of its bounds, with a likelihood that is similar."""
        bounded = self.information + 4 * np.eye(self.place.shape[1])  # with no information, a deviation of a half
        reach = np.sqrt(2 * SIMILAR * np.linalg.inv(bounded).diagonal(0, 1, 2))
        pressed = abs(self.gradient) * self.at_bound
        reach = np.minimum(reach, SIMILAR / np.maximum(pressed, 1e-9))
        return np.minimum(self.place + reach, 1) - np.maximum(self.place - reach, 0) > 0.5


class Cube:
    """The search's own coordinates. They stretch the low end of what cannot be negative, much as a logarithm would."""

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.stretched = (objective.low[0] >= 0) & [not name.endswith(STRENGTH) for name in objective.names]

    def shares(self, places: Floats) -> Floats:
        """Of the bounds."""
        return np.where(self.stretched, np.expm1(STRETCH * places) / np.expm1(STRETCH), places).clip(0, 1)

    def places(self, shares: Floats) -> Floats:
        """The reverse."""
        return np.where(self.stretched, np.log1p(shares * np.expm1(STRETCH)) / STRETCH, shares)

    def in_shares(self, optima: Optima) -> Optima:
        """Optima of this cube, in shares of the bounds."""
        slope = np.where(self.stretched, STRETCH * np.exp(STRETCH * optima.place) / np.expm1(STRETCH), 1)
        information = optima.information / (slope[:, :, None] * slope[:, None, :])
        return Optima(self.shares(optima.place), optima.nll, optima.gradient / slope, information, optima.converged)

    def nll(self, people: Numbers, places: Floats) -> Floats:
        """As (candidates, subjects)."""
        return -self.objective.totals(people, self.shares(places))

    def examine(self, people: Numbers, places: Floats) -> Optima:
        """One place for each subject, with a nudge along each axis."""
        count = places.shape[1]
        nudges = np.where(places > 0.5, -NUDGE, NUDGE)
        log_p = self.objective.log_p(people, self.shares(places + np.eye(count + 1, count, -1)[:, None] * nudges))
        stops = np.cumsum(lengths := self.objective.replay.lengths[people])
        nll = -np.add.reduceat(log_p[0], stops - lengths)
        with np.errstate(invalid="ignore"):
            changes = log_p[1:] - log_p[0]
        changes[~np.isfinite(changes)] = 0
        gradient = -np.add.reduceat(changes, stops - lengths, axis=1).T / nudges
        products = np.array([own @ own.T for own in np.split(changes, stops[:-1], axis=1)])
        information = products / (nudges[:, :, None] * nudges[:, None, :])
        return Optima(places.copy(), nll, gradient, information, np.zeros(len(people), bool))


def search(objective: Objective, seed: int) -> Optima:
    """Each subject's optimum, in shares of the bounds. Its `nll` is infinite if every candidate diverged."""
    cube, people, count = Cube(objective), objective.people, len(objective.names)
    sobol = qmc.Sobol(count, seed=seed).random(2 ** math.ceil(math.log2(16 * count)))
    points = np.repeat(sobol[:, None], len(people), axis=1)
    points[-1] = cube.places(objective.usual)
    starts = _likeliest(cube.nll(people, points), points, 2 if count <= 2 else count + 2)
    best, ends = _best_descent(cube, people, starts)
    lowest, next_lowest = np.sort(ends, axis=0)[:2]
    rough, generator = people[next_lowest > lowest + AGREEING], np.random.default_rng(seed)
    for _ in range(MOST_HOPS):
        if not len(rough):
            break
        before = best.nll[rough]
        best[rough] = _best_descent(cube, rough, _hop(cube, rough, best.place[rough], generator))[0]
        rough = rough[best.nll[rough] < before - AGREEING]
    best.converged[rough] = False
    return cube.in_shares(best)


def _likeliest(nll: Floats, points: Floats, count: int) -> Floats:
    """For each subject, so many of the `points`, which are (candidates, subjects, names)."""
    return np.take_along_axis(points, np.argsort(nll, axis=0, kind="stable")[:count, :, None], axis=0)


def _hop(cube: Cube, people: Numbers, places: Floats, generator: np.random.Generator) -> Floats:
    """New starts: the best far jump along each axis, and the best of `places` and of points around, near and far."""
    count = places.shape[1]
    jumps = generator.uniform(FAR, 1 - FAR, (count, JUMPS, 1, 1))
    along = np.where(np.eye(count, dtype=bool)[:, None, None], (places + jumps) % 1, places).reshape(-1, *places.shape)
    distances = np.append(0, np.geomspace(0.003, FAR, JUMPS * count - 1))[:, None, None]
    around = (places + distances * generator.normal(size=(len(distances), 1, count))).clip(0, 1)
    points = np.concatenate([along, around])
    nll, sets = cube.nll(people, points), JUMPS * np.arange(1, count + 1)
    return np.concatenate(
        [_likeliest(*one, 1) for one in zip(np.split(nll, sets), np.split(points, sets), strict=True)]
    )


def _best_descent(cube: Cube, people: Numbers, starts: Floats) -> tuple[Optima, Floats]:
    """From starts given as (starts, subjects, names): each subject's best optimum, and the `nll` of all."""
    found = _descend(cube, np.tile(people, len(starts)), starts.reshape(-1, starts.shape[-1]))
    ends = found.nll.reshape(len(starts), -1).copy()
    return found[ends.argmin(axis=0) * len(people) + np.arange(len(people))], ends


def _descend(cube: Cube, people: Numbers, starts: Floats) -> Optima:
    """Levenberg-Marquardt steps within the cube, until none promises a gain."""
    now = cube.examine(people, starts)
    curvature, damping = now.information.copy(), np.full(len(people), 10.0)
    going = np.flatnonzero(np.isfinite(now.nll))
    for taken in range(MOST_STEPS):
        step = _step(now[going], curvature[going], damping[going])
        promised = -_dot(step, now.gradient[going] + _times(curvature[going], step) / 2)
        done = promised < TOLERANCE * starts.shape[1] ** 2
        now.converged[going[done]] = True
        best = np.full(people.max() + 1, np.inf)
        np.minimum.at(best, people, now.nll)
        behind = now.nll[going] - best[people[going]]
        done |= (taken >= 3) & (behind > HOPELESS * promised)
        going, step, promised = going[~done], step[~done], promised[~done]
        if not len(going):
            break
        new = cube.examine(people[going], (now.place[going] + step).clip(0, 1))
        gained = now.nll[going] - new.nll
        kept = gained > 0
        change = new.gradient - now.gradient[going]
        curvature[going[kept]] = _with_secant(new.information, step, change)[kept]
        now[going[kept]] = new[kept]
        shortening = np.maximum(4 * damping[going], 2 * promised / _dot(step, step))  # enough to halve the step
        damping[going] = np.select([gained > promised / 2, kept], [damping[going] / 5, damping[going]], shortening)
    return now


def _step(now: Optima, curvature: Floats, damping: Floats) -> Floats:
    """The Newton step. A parameter that it would take out of the cube stops at the wall, and the others adapt."""
    identity = np.eye(now.place.shape[1])
    damped = curvature + np.maximum(damping, 1e-9 * curvature.trace(0, 1, 2) + 1e-6)[:, None, None] * identity
    held = ((now.place < 1e-9) & (now.gradient > 0)) | ((now.place > 1 - 1e-9) & (now.gradient < 0))
    step = np.zeros_like(now.place)
    for _ in identity:  # each pass goes as far as the first wall
        both_free = ~held[:, :, None] & ~held[:, None, :]
        slope = np.where(held, 0, now.gradient + _times(damped, step))
        move = -np.linalg.solve(np.where(both_free, damped, identity), slope[..., None])[..., 0]
        wall = (move > 0) - now.place - step
        room = np.divide(wall, move, out=np.full_like(move, np.inf), where=move != 0)
        share = np.minimum(room.min(axis=1, keepdims=True), 1)
        step = np.where(room <= share, (move > 0) - now.place, step + share * move)
        held |= room <= share
    return step


def _with_secant(curvature: Floats, step: Floats, change: Floats) -> Floats:
    """The BFGS update: along the last step, the curvature becomes what the change in the gradient showed."""
    expected = _times(curvature, step)
    seen, assumed = _dot(step, change), _dot(step, expected)
    usable = (seen > 0.05 * assumed) & (assumed > 1e-12)
    with np.errstate(all="ignore"):
        update = _outer(change) / seen[:, None, None] - _outer(expected) / assumed[:, None, None]
    return np.where(usable[:, None, None], curvature + update, curvature)


def _dot(a: Floats, b: Floats) -> Floats:
    return (a * b).sum(axis=1)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[..., None])[..., 0]


def _outer(vectors: Floats) -> Floats:
    return vectors[:, :, None] * vectors[:, None, :]
