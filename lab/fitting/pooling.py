"""Pools subjects under a distribution of their parameters, and finds the evidence for a circuit.

A parameter's share of its bounds is the normal distribution function of a `z`, which is normal within a group. The
circuit runs only to fill a `Bank` of importance samples of each subject's `z`. Gibbs sampling then moves among those.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit, logsumexp, ndtr, ndtri, softmax
from scipy.stats import qmc

from expectancy.fitting.objective import Objective
from expectancy.fitting.replay import Floats, Numbers
from expectancy.fitting.search import Optima

# Priors. A group's mean z is standard normal, so its median is uniform within the bounds. Its deviation is log-normal.
USUAL_DEVIATION, DOUBT = 0.5, 0.6
DEVIATIONS = np.geomspace(0.04, 4, 64)  # the grid on which it is drawn
ROUND = 64  # samples of each subject in one round, for each parameter
FEWEST_ROUNDS, MOST_ROUNDS = 4, 12
ENOUGH, TOO_FEW = 100, 20  # effective samples of a subject: sampling stops at the first, and fails below the second
CHAINS, SWEEPS, WARM_UP, THINNING = 32, 400, 100, 10
OFFERS = 3  # that a subject gets in each sweep
TAILS = 0.65  # the scale of the logistic proposals, as a share of the posterior's deviation


@dataclass
class Normal:
    """Independent normal distributions of the parameters' `z`. Leading axes are draws of them."""

    mean: Floats
    deviation: Floats

    def log_density(self, z: Floats) -> Floats:
        """Of points that have its first few parameters."""
        mean, deviation = self.mean[..., : z.shape[-1]], self.deviation[..., : z.shape[-1]]
        apart = (z - mean) / deviation
        return -0.5 * (np.einsum("...k,...k", apart, apart) + np.log(2 * np.pi * deviation**2).sum(axis=-1))

    def predictive(self, widening: float = 1) -> Normal:
        """One distribution for a new subject, over all draws."""
        return Normal(
            self.mean.mean(axis=0), widening * np.sqrt(self.mean.var(axis=0) + (self.deviation**2).mean(axis=0))
        )


def uniform_prior(count: int) -> Normal:
    """Under it, every parameter is uniform within its bounds."""
    return Normal(np.zeros(count), np.ones(count))


@dataclass
class Bank:
    """Samples of each subject's `z`, as (subjects, samples, names), each with its likelihood over its density."""

    z: Floats
    log_weight: Floats

    def log_posterior(self, prior: Normal) -> Floats:
        """Each sample's weight under a prior. Their mean is the evidence."""
        return self.log_weight + prior.log_density(self.z)

    def effective(self, prior: Normal) -> Floats:
        """How many independent samples each subject's are worth."""
        return _effective(softmax(self.log_posterior(prior), axis=1))

    def evidence(self, prior: Normal) -> Floats:
        """The log probability of each subject's choices, with its parameters integrated out."""
        return logsumexp(self.log_posterior(prior), axis=1) - np.log(self.z.shape[1])

    def evidence_from_others(self, groups: Normal) -> Floats:
        """The same, under the distribution that the other subjects imply. `groups` are draws given all subjects."""
        some = slice(None, None, math.ceil(len(groups.mean) / 256))
        mean, deviation = (values[some, : self.z.shape[2]] for values in (groups.mean, groups.deviation))
        at_zero = Normal(mean, deviation).log_density(np.zeros(mean.shape[1]))
        terms = np.hstack([-0.5 / deviation**2, mean / deviation**2]).T  # of z squared, and of z
        each = [
            logsumexp(np.hstack([z**2, z]) @ terms + at_zero + w[:, None], axis=0)
            for z, w in zip(self.z, self.log_weight, strict=True)
        ]
        given_draw = np.array(each) - np.log(self.z.shape[1])
        weights = softmax(-given_draw, axis=1)  # these take the subject's own choices out of the draws
        weights = np.minimum(weights, 1 / np.sqrt(len(mean)))  # and no one draw may decide
        return logsumexp(given_draw, b=weights / weights.sum(axis=1, keepdims=True), axis=1)


def _effective(weights: Floats) -> Floats:
    return 1 / (weights**2).sum(axis=1)


class Sampler:
    """Fills a `bank` in rounds. Each is drawn around where the earlier ones have put the subject's posterior."""

    def __init__(
        self, objective: Objective, optima: Optima, prior: Normal, generator: np.random.Generator, size: int = ROUND
    ) -> None:
        """The first round is drawn around the likeliest parameters."""
        self.objective, self.generator, count = objective, generator, len(objective.names)
        self.size = 2 ** math.floor(math.log2(size * count))
        self.proposals: list[tuple[Floats, Floats]] = []  # each subject's centre, and the root of its covariance
        self.z, self.log_likelihood = np.empty((len(optima.nll), 0, count)), np.empty((len(optima.nll), 0))
        self.log_proposed = self.log_likelihood  # the sum of all proposals' densities
        z = ndtri(optima.place.clip(0.005, 0.995))
        slope = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)  # of a share against its z
        precision = optima.information * slope[:, :, None] * slope[:, None, :]
        mean, deviation = prior.mean[:count], prior.deviation[:count]
        covariance = np.linalg.inv(precision + np.diag(1 / deviation**2))
        centre = covariance @ (precision @ z[..., None] + (mean / deviation**2)[:, None])
        self._draw(centre[..., 0], 1.5 * covariance)

    @property
    def bank(self) -> Bank:
        """All samples so far. Each counts as drawn from the mixture of all proposals."""
        return Bank(self.z, self.log_likelihood - self.log_proposed + np.log(len(self.proposals)))

    def extend(self, prior: Normal) -> None:
        """Add a round. Where few samples carry the weight, it is spread until enough do to give a covariance."""
        log_weights, power = self.bank.log_posterior(prior), np.ones((len(self.z), 1))
        for _ in range(30):
            weights = softmax(power * log_weights, axis=1)
            if not (few := _effective(weights) < 5 * self.z.shape[2]).any():
                break
            power[few] *= 0.7
        centre = (weights[:, None] @ self.z)[:, 0]
        apart = self.z - centre[:, None]
        self._draw(centre, (apart * weights[..., None]).transpose(0, 2, 1) @ apart + 1e-8 * np.eye(self.z.shape[2]))

    def _draw(self, centre: Floats, covariance: Floats) -> None:
        proposal = centre, TAILS * np.linalg.cholesky(covariance)
        even = qmc.Sobol(centre.shape[1], seed=self.generator).random(self.size)
        even = ((even + self.generator.random(centre.shape)[:, None]) % 1).clip(1e-9, 1 - 1e-9)  # each subject's own
        z = centre[:, None] + logit(even) @ proposal[1].transpose(0, 2, 1)
        log_likelihood = self.objective.totals(self.objective.people, ndtr(z).transpose(1, 0, 2)).T
        self.proposals.append(proposal)
        old = np.logaddexp(self.log_proposed, _log_proposal(self.z, *proposal))
        new = logsumexp([_log_proposal(z, *each) for each in self.proposals], axis=0)
        self.z, self.log_proposed = np.hstack([self.z, z]), np.hstack([old, new])
        self.log_likelihood = np.hstack([self.log_likelihood, np.maximum(log_likelihood, -1e12)])


def _log_proposal(z: Floats, centre: Floats, root: Floats) -> Floats:
    distance = abs((z - centre[:, None]) @ np.linalg.inv(root).transpose(0, 2, 1))
    logistic = -distance - 2 * np.log1p(np.exp(-distance))
    return logistic.sum(axis=-1) - np.log(root.diagonal(0, 1, 2)).sum(axis=-1, keepdims=True)


def evidence_alone(objective: Objective, optima: Optima, seed: int) -> Floats:
    """Each subject's log evidence, with every parameter uniform within its bounds."""
    prior = uniform_prior(len(objective.names))
    sampler = Sampler(objective, optima, prior, np.random.default_rng(seed), ROUND // 2)
    for _ in range(2):
        sampler.extend(prior)
    return sampler.bank.evidence(prior)


@dataclass
class Pooled:
    """The posterior of a group. Its subjects are those that were sampled; `evidence` has any others after them."""

    groups: Normal  # draws
    shares: Floats  # of the bounds: (draws, subjects, names)
    evidence: Floats
    converged: NDArray[np.bool_]  # by subject
    bank: Bank


def pool(objective: Objective, optima: Optima, seed: int, others: Sequence[Bank] = ()) -> Pooled:
    """Pool the subjects of `objective` with `others`, who may lack its last parameters."""
    generator, prior = np.random.default_rng(seed), uniform_prior(len(objective.names))
    sampler = Sampler(objective, optima, prior, generator)
    for done in range(1, MOST_ROUNDS):
        groups, _ = _gibbs([sampler.bank, *others], prior, WARM_UP // 3, WARM_UP // 3, generator)
        prior = groups.predictive(widening=1.2)
        if done >= FEWEST_ROUNDS and sampler.bank.effective(groups.predictive()).min() >= ENOUGH:
            break
        sampler.extend(prior)
    banks = [sampler.bank, *others]
    groups, z = _gibbs(banks, prior, WARM_UP, SWEEPS, generator)
    by_chain = groups.mean.reshape(SWEEPS, CHAINS, -1)
    mixed = (by_chain.var(axis=(0, 1)) < 1.5 * by_chain.var(axis=0).mean(axis=0)).all()
    converged = mixed & (banks[0].effective(groups.predictive()) >= TOO_FEW)
    evidence = np.concatenate([bank.evidence_from_others(groups) for bank in banks])
    return Pooled(groups, ndtr(z), evidence, converged, banks[0])


def _pick(log_weights: Floats, generator: np.random.Generator) -> Numbers:
    """Places along the first axis, drawn in proportion to their weights."""
    up_to = np.exp(log_weights - log_weights.max(axis=0)).cumsum(axis=0)
    return (up_to < generator.random(up_to.shape[1:]) * up_to[-1]).sum(axis=0)


class Walk:
    """Where each chain has each subject. Moves are proposed from the subject's posterior under a `reference` prior."""

    def __init__(self, bank: Bank, reference: Normal, generator: np.random.Generator) -> None:
        self.generator, (people, size, _) = generator, bank.z.shape
        up_to = softmax(bank.log_posterior(reference), axis=1).cumsum(axis=1)
        picks = [np.searchsorted(row, (np.arange(size) + 0.5) / size * row[-1]) for row in up_to]
        offers = np.take_along_axis(bank.z, np.array(picks)[..., None], axis=1).reshape(people * size, -1)
        self.offers, self.log_offered, self.size = offers, reference.log_density(offers), size
        self.first = np.arange(people) * size  # of each subject's offers
        self.picks = self._offer(CHAINS)
        self.z = offers.take(self.picks, axis=0)

    def _offer(self, *shape: int) -> Numbers:
        return self.first + self.generator.integers(self.size, size=(*shape, len(self.first)))

    def move(self, group: Normal) -> None:
        """Each subject stays, or takes one of a few offers, in proportion to their weights in its chain's group."""
        picks = np.concatenate([self.picks[None], self._offer(OFFERS, CHAINS)])
        log_weights = group.log_density(self.offers.take(picks, axis=0)) - self.log_offered.take(picks)
        taken = _pick(log_weights, self.generator)
        self.picks = np.take_along_axis(picks, taken[None], axis=0)[0]
        self.z = self.offers.take(self.picks, axis=0)


def _gibbs(
    banks: Sequence[Bank], reference: Normal, warm_up: int, sweeps: int, generator: np.random.Generator
) -> tuple[Normal, Floats]:
    """Draws of the group, and of the `z` of the first bank's subjects."""
    walks, count = [Walk(bank, reference, generator) for bank in banks], len(reference.mean)
    deviation, means, deviations, kept = np.tile(reference.deviation, (CHAINS, 1)), [], [], []
    log_prior = -0.5 * (np.log(DEVIATIONS / USUAL_DEVIATION) / DOUBT) ** 2
    for sweep in range(-warm_up, sweeps):
        people, sums, squares = np.zeros((3, CHAINS, count))
        for z in (walk.z for walk in walks):
            for total, added in ((people, z.shape[1]), (sums, z.sum(axis=1)), (squares, (z**2).sum(axis=1))):
                total[:, : z.shape[2]] += added
        precision = 1 + people / deviation**2
        mean = generator.normal(sums / deviation**2 / precision, 1 / np.sqrt(precision))
        scatter = squares - 2 * mean * sums + people * mean**2
        log_odds = log_prior - people[..., None] * np.log(DEVIATIONS) - scatter[..., None] / (2 * DEVIATIONS**2)
        deviation = DEVIATIONS[_pick(np.moveaxis(log_odds, -1, 0), generator)]
        for walk in walks:
            walk.move(Normal(mean[:, None], deviation[:, None]))
        if sweep >= 0:
            means.append(mean)
            deviations.append(deviation)
            if sweep % THINNING == 0:
                kept.append(walks[0].z.copy())
    return Normal(np.concatenate(means), np.concatenate(deviations)), np.concatenate(kept)


def share_moments(groups: Normal) -> tuple[Floats, Floats]:
    """For each draw, the mean and the deviation among subjects of each parameter's share of its bounds."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(31)
    shares, weights = ndtr(groups.mean[..., None] + groups.deviation[..., None] * nodes), weights / weights.sum()
    mean = shares @ weights
    return mean, np.sqrt((shares - mean[..., None]) ** 2 @ weights)
