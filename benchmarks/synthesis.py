"""The tests of `synthesis` that docs/synthesis.md reports: other amounts of training, and effects that it was not shaped on."""

import pandas as pd

import expectancy as ex
from expectancy.circuits import Synthesis

TEST = "2# A>none"
IN_A, IN_B, IN_C = ({"context": f"room {name}"} for name in "ABC")
# Each effect: the phases of the group that should respond more in its last phase, and of the group that should less.
UNSEEN = {
    "ABC renewal": (
        [("20 A>US", IN_A), ("30 A>none", IN_B), (TEST, IN_C)],
        [("20 A>US", IN_A), ("30 A>none", IN_B), (TEST, IN_B)],
    ),
    "AAB renewal": (
        [("20 A>US", IN_A), ("30 A>none", IN_A), (TEST, IN_B)],
        [("20 A>US", IN_A), ("30 A>none", IN_A), (TEST, IN_A)],
    ),
    "summation": (["20 A>US / 20 B>US", "2# A+B>none"], ["20 A>US / 20 B>US", TEST]),
    "an inhibitor is slow to become an excitor": (
        ["30 B>US / 30 B+C>none", "4 A>US", TEST],
        ["30 B>US / 30 B+A>none", "4 A>US", TEST],
    ),
    "an inhibitor protects from extinction": (
        ["30 A>US / 30 B>US / 30 B+X>none", "10 A+X>none", TEST],
        ["30 A>US / 30 B>US / 30 B+X>none", "10 A>none", TEST],
    ),
    "extinction beside an excitor is deeper": (
        ["20 A>US / 20 B>US", "4 A>none", TEST],
        ["20 A>US / 20 B>US", "4 A+B>none", TEST],
    ),
    "a weak outcome slows learning about a strong one": (["40 B>weak", "3 A>US", TEST], ["40 A>weak", "3 A>US", TEST]),
    "uncorrelated exposure slows learning": (
        ["80 >none", "4 A>US", TEST],
        ["10 A>US / 30 A>none / 10 >US / 30 >none", "4 A>US", TEST],
    ),
    "unsignalled outcomes degrade a contingency": (
        [("20 A>US / 60 >none", IN_A), (TEST, IN_A)],
        [("20 A>US / 60 >US", IN_A), (TEST, IN_A)],
    ),
    "a serial feature sets the occasion": (["60 X>A>US / 60 A>none", "2# X>A>none"], ["60 X>A>US / 60 A>none", TEST]),
    "a gap before the outcome weakens learning": (
        ["10 A>US", TEST],
        [("10 A>US", {"cues": {"A": {"offset": 5}}}), TEST],
    ),
    "a change of outcome unblocks": (["20 B>US", "20 A+B>other", TEST], ["20 B>US", "20 A+B>US", TEST]),
    "preexposure reduces overshadowing by that cue": (
        ["40 B>none", "10 A+B>US", TEST],
        ["40 C>none", "10 A+B>US", TEST],
    ),
    "recovery grows with time": (
        ["20 A>US", "30 A>none", (TEST, {"wait": 100})],
        ["20 A>US", "30 A>none", (TEST, {"wait": 10})],
    ),
}


def unseen():
    def group(phases):
        written = [{"trials": one} if isinstance(one, str) else {"trials": one[0]} | one[1] for one in phases]
        return {"phases": {f"phase {k}": phase for k, phase in enumerate(written[:-1], 1)} | {"test": written[-1]}}

    outcomes = {"US": {}, "weak": {"magnitude": 0.2, "kind": "US"}, "other": {}}
    check = {"measure": "cr", "by": 0.05} | {side: {"group": side, "phase": "test"} for side in ("higher", "lower")}
    designs = [
        ex.Design(
            title=name, outcomes=outcomes, groups={"higher": group(a), "lower": group(b)}, checks=check | {"says": name}
        )
        for name, (a, b) in UNSEEN.items()
    ]
    circuits = ["synthesis", "rescorla-wagner:configural", "pearce-hall", "kalman", "actor-critic"]
    print(ex.phenomena(circuits=circuits, designs=designs))


def other_training():
    passes = {}
    for factor in (0.5, 1, 2):
        designs = []
        for name in Synthesis.tuned_on:
            plain = ex.load_design(name).resolved().plain()
            for trial in (
                t for group in plain["groups"].values() for phase in group["phases"].values() for t in phase["trials"]
            ):
                trial["count"] = max(1, round(trial["count"] * factor))
            designs.append(ex.Design(**plain))
        designs = [design.replace(title=name) for name, design in zip(Synthesis.tuned_on, designs, strict=True)]
        passes[factor] = (ex.phenomena(circuits="synthesis", designs=designs).wide == "pass").sum().item()
    print(pd.Series(passes, name=f"passes of {len(Synthesis.tuned_on)}, by the factor on all trial counts"))


if __name__ == "__main__":
    unseen()
    other_training()
