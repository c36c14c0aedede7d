"""The tables in docs/fitting.md: python benchmarks/fits.py [COLLINS_FRANK.csv]

With no file, it measures recovery. With the data of Collins & Frank (2012), it fits each circuit to them.
"""

import sys
import time

import expectancy as ex

COLUMNS = "subject=subno,response=choice,reset=block,stimulus=stimseq,reward=rew"
RANGES = {"inverse_temperature": (2, 10), "noise": (0.05, 1), "epsilon": (0.01, 0.2), "rho2": (0, 0.01)}


def recovery():
    """Two stimuli and two responses, paid with probability 0.8 or 0.2; 480 trials with five reversals."""
    pairs = [("good", "poor"), ("poor", "good")] * 3
    phases = {str(k): f"40 a:x>{one}, y>{two} / 40 b:x>{two}, y>{one}" for k, (one, two) in enumerate(pairs)}
    design = ex.Design(
        outcomes={"good": {"omission": 0.2}, "poor": {"omission": 0.8}}, groups={"g": {"phases": phases}}
    )
    found = ex.recover(design, ["rescorla-wagner", "actor-critic", "aff-atp"], ranges=RANGES, subjects=20)
    print(found.parameters.round(2), found.models, sep="\n")


def people(path):
    for circuit in ("rescorla-wagner", "actor-critic", "atp", "aff-atp"):
        start = time.perf_counter()
        print(ex.fit(path, circuit, columns=COLUMNS, missing=-1), f"{time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    people(sys.argv[1]) if sys.argv[1:] else recovery()
