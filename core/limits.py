"""Limits on size. They are checked before anything large is allocated; docs/designs.md lists them."""

import os

from expectancy.core.errors import InputError

LIMITS = {
    "subjects in a run": 1_000_000,
    "trials per subject": 200_000,
    "subjects x trials": 200_000_000,
    "steps per trial": 1_000,
    "stimuli in a group": 1_000,
    "stimuli in a group, on a circuit with time within a trial": 64,
    "responses in a group": 32,
    "stimuli x steps": 10_000,
    "trial types x stimuli x steps": 20_000_000,
    "counterbalancing variants": 1_000,
    "outcomes in a mix": 16,
    "trials in a criterion's window": 1_000,
    "signs in a group": 10_000,
    "possible links": 200_000,
    "steps of a maze trial": 1_000_000,
    "maze steps per subject, if every trial ran to its limit": 20_000_000,
    "maze steps in a run, if every trial ran to its limit": 10_000_000_000,
    "trials in a fit": 5_000_000,
    "kinds of outcome in a fit": 32,
    "points in a sweep": 1_000_000,
    "synapses that a subject could have": 2_000_000,
    "values that change in a subject": 20_000_000,
    "units in `total` or `largest`": 128,
    "recorded values": 50_000_000,
}


def check_limit(place: str, what: str, amount: int) -> None:
    """Refuse an amount past its limit."""
    if amount > LIMITS[what]:
        raise InputError(f"{place}: {amount:,} {what} is past the limit of {LIMITS[what]:,}.")


def usable_cores() -> int:
    """Those that this process may use, which on a cluster are fewer than the machine has."""
    return os.process_cpu_count() or 1
