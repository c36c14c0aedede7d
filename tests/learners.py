"""Plain NumPy learners: the oracles of the likelihoods, and the makers of lab files."""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.special import softmax


class QLearner:
    def __init__(self, learning_rate=0.3, inverse_temperature=4, **others):
        self.rate, self.sharpness, self.p = learning_rate, inverse_temperature, defaultdict(float, others)
        self.Q, self.V, self.last = defaultdict(float), defaultdict(float), None

    def chances(self, cue, offered):
        p, go = self.p, np.array([name != "withhold" for name in offered])
        worth = [self.value(cue, name) for name in offered] + go * p["pavlovian_bias"] * self.V[cue]
        bias = p["perseveration"] * (np.array(offered) == self.last) + p["go_bias"] * go
        return softmax(self.sharpness * worth + bias + p["side_bias"] * (np.arange(len(offered)) == 0))

    def value(self, cue, response):
        return (1 - self.p["s_r.strength"]) * self.Q[cue, response]

    def learn(self, cue, offered, response, reward):
        self.last = response
        if np.isnan(reward):
            return
        error = reward - self.value(cue, response)
        rate = self.p["loss_rate"] if error < 0 and "loss_rate" in self.p else self.rate
        self.Q[cue, response] += (1 - self.p["s_r_learning.strength"]) * rate * error
        self.V[cue] += self.rate * (reward - self.V[cue])
        for other in set(offered) - {response}:
            self.Q[cue, other] *= 1 - self.p["decay"]


class MemoryLearner:
    """As in docs/fitting.md."""

    def __init__(self, **parameters):
        self.p, self.Q, self.W, self.last = parameters, {}, {}, None

    def chances(self, cue, offered):
        p, start = self.p, np.full(len(offered), 1 / len(offered))
        self.offered, habit = offered, p["perseveration"] * (np.array(offered) == self.last)
        slow, held = (
            softmax(p["inverse_temperature"] * x.setdefault(cue, start.copy()) + habit) for x in (self.Q, self.W)
        )
        reliance = p["memory_weight"] * min(1, p["capacity"] / len(self.Q))
        return (1 - p["lapse"]) * (reliance * held + (1 - reliance) * slow) + p["lapse"] * start

    def value(self, cue, response):
        return self.Q[cue][self.offered.index(response)]

    def learn(self, cue, offered, response, reward):
        p, k, self.last = self.p, offered.index(response), response
        heeded = 1 if reward > 0 else p["loss_weight"]
        self.Q[cue][k] += heeded * p["learning_rate"] * (reward - self.Q[cue][k])
        for held in self.W.values():
            held += p["memory_decay"] * (1 / len(offered) - held)
        self.W[cue][k] += heeded * (reward - self.W[cue][k])


def replayed(rows, offered, learner=QLearner, **parameters):
    """Each row's probability, and the value of its response."""
    found = []
    for _, block in rows.groupby([key for key in ("group", "subject", "reset") if key in rows], sort=False):
        subject = learner(**parameters)
        for cue, response, reward in block[["stimulus", "response", "reward"]].values:
            found.append((subject.chances(cue, offered)[offered.index(response)], subject.value(cue, response)))
            subject.learn(cue, offered, response, reward)
    return np.transpose(found)


def nll(rows, offered, **parameters):
    return -np.log(replayed(rows, offered, **parameters)[0]).sum()


def bandit(subjects, trials=120, seed=0, offered=("left", "right"), cues="A", blocks=1, pays=(1, 0), every=30):
    """A table of Q-learners with these parameters. The best response pays 80%, and moves on `every` so many trials."""
    generator, rows = np.random.default_rng(seed), []
    for number, parameters in enumerate(subjects, 1):
        for block in range(blocks):
            subject = QLearner(**parameters)
            for trial in range(trials):
                cue = generator.integers(len(cues))
                made = generator.choice(len(offered), p=subject.chances(cues[cue], offered))
                won = generator.random() < (0.8 if made == (cue + trial // every) % len(offered) else 0.2)
                subject.learn(cues[cue], offered, offered[made], reward := pays[0] if won else pays[1])
                rows.append((f"r{number}", block + 1, block * trials + trial + 1, cues[cue], offered[made], reward))
    return pd.DataFrame(rows, columns=["subject", "reset", "trial", "stimulus", "response", "reward"])
