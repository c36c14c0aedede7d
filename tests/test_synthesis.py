"""`synthesis` against a plain NumPy version of its Pavlovian rules; and what its mechanisms are for."""

import numpy as np

import expectancy as ex
from expectancy.circuits import Synthesis

P = Synthesis.parameters()
OUTCOMES = {"US": {}, "half": {"magnitude": 0.5, "omission": 0.3, "kind": "US"}}
TRIALS = "9 A>US / 9 A+B>none / 9 B+C>half / 3 A+B+C>US / 3 C>none / 3# A+C>US"
PHASES = {
    "one": {"trials": TRIALS, "context": "box"},
    "two": TRIALS,
    "three": {"trials": TRIALS, "context": "box", "wait": 7},
}


def study(phases, **keys):
    return ex.run(
        ex.Design(circuit="synthesis", outcomes=OUTCOMES, groups={"g": {"phases": phases}}, subjects=2, **keys)
    )


def plain(rows):
    """Each trial's value, where its cues last until the outcome. Pairs are (partner, cue)."""
    w, o, link, values = np.zeros((3, 3)), np.zeros((2, 3, 3)), np.zeros((3, 3)), []
    familiar, background, unreliable, size, own = np.zeros((2, 3)), np.zeros(2), np.zeros(3), 0, np.eye(3)
    for row in rows.itertuples():
        x, room, r = np.isin(list("ABC"), row.stimulus.split("+")) * 1.0, int(row.context == "box"), row.reward
        o *= (1 - P.omission_decay) ** (7 * (row.phase == "three" and row.trial == 1))
        alone = x * (1 - P.habituation * familiar[room]) / x.sum() ** P.competition
        f, image = alone * np.where(own, 1, P.conjunction_gain * x[:, None]), (x @ link).clip(0, 1) * (1 - x)
        values.append(V := ((f + own * P.image_gain * image) * (w - o[room])).sum())
        if row.probe:
            continue
        delta = (r - P.background_share * background[room] - V) * (size + r > 0)
        heed, surprise = 1 - P.inattention * familiar[room], np.clip(delta / r, 0, 1) if r else 0
        lesson = heed * f * delta / max((P.learning_rate + P.omission_rate) * (heed * f**2).sum(), 1)
        lesson /= 1 + (delta < 0) * P.persistence_gain * unreliable
        stake = (w / max(size, 1e-12)).clip(0, 1)
        reverse = P.revaluation_rate * own * image * stake * (1 - (delta < 0) * stake) * delta
        w += P.learning_rate * lesson - np.minimum(reverse, w.clip(0))
        o[room] = (o[room] - P.omission_rate * lesson).clip(0) * (1 - P.unmasking_rate * surprise)
        o *= 1 - P.omission_decay * (1 - (np.arange(2) == room)[:, None, None] * x)
        unreliable += (r > 0) * x * P.persistence_rate * (surprise**2 - unreliable)
        missed = x - x @ link
        link += (
            (1 - own)
            * x[:, None]
            * np.minimum(np.where(missed > 0, P.linking_rate, P.unlinking_rate), 1 / x.sum())
            * missed
        )
        familiar[room] += P.familiarity_rate * (x - familiar[room])
        background[room] += P.background_rate * (r - background[room])
        size += (r > 0) * (0.1 if size else 1) * (r - size)
    return values


def test_it_equals_its_rules_on_trials_of_any_length():
    trials = study(PHASES).trials
    for _, rows in trials.groupby("subject"):
        np.testing.assert_allclose(rows["value"], plain(rows), atol=1e-6)
    np.testing.assert_allclose(study(PHASES, steps=37, reward_step=20).trials["value"], trials["value"], atol=1e-6)


def test_a_compound_of_many_cues_does_not_run_away():
    values = study({"p": f"60 {'+'.join('ABCDEFGHIJKL')}>US"}).trials["value"]
    assert values.max() < 1.05 and values.iloc[-1] > 0.6


NEEDS = {
    "context_gate": "renewal",
    "omission_fading": "spontaneous-recovery",
    "unmasking": "reinstatement",
    "conjunctions": "biconditional",
    "images": "sensory-preconditioning",
    "revaluation": "backward-blocking",
    "background": "outcome-preexposure",
    "familiarity": "latent-inhibition",
    "persistence": "partial-reinforcement-of-responses",
    "punishment_critic": "fear-conditioning",
    "prospective": "specific-transfer",
    "goals": "devaluation",
}


def test_each_mechanism_is_needed_for_its_own_phenomenon_and_spares_the_others():
    grid = ex.phenomena(circuits="synthesis", designs=list(NEEDS.values()), lesions=list(NEEDS), seeds=1)
    assert {column: list(lost.index[lost]) for column, lost in (grid.wide != "pass").items()} == {"synthesis": []} | {
        f"without {site}": [phenomenon] for site, phenomenon in NEEDS.items()
    }
    assert len(grid.figure().axes[0].get_xticklabels()) == 13
