"""The evidence in docs/replication.md: each departure from the printed equations undone, and the controls.

python benchmarks/departures.py
"""

import tomllib

import expectancy as ex
from expectancy.analysis.claims import judge
from expectancy.circuits import AffATP
from expectancy.protocols.files import LIBRARY

CLAIMS = tomllib.loads((LIBRARY / "lowe-billing-claims.toml").read_text())["claims"]
SIMULATIONS = ["omission", "magnitude", "common", "xor-lesion"]

# Each departure, as the edits to the circuit's code that undo it.
UNDONE = {
    "none": {},
    "1: no rectifying, inhibition inside the sum": {
        "maximum(er_offered - response_classifier * er_offered_other_1, 0)": "er_offered - er_offered_other_1",
        "maximum(habit - overshadowing * zeta * (Cr_0 + Cr_1), 0)": "habit - 2 * zeta * Cr",
        "bid = offered * a": "bid = offered * (a + 100)",  # a can now be negative
    },
    "2: Cr inhibits only its own sr": {"(Cr_0 + Cr_1)": "Cr"},
    "3: S-R learning without u": {"sr_post * u *": "sr_post *"},
    "4: decay in Pavlovian trials": {"learning * instrumental": "learning"},
}


def edited(edits):
    class Edited(AffATP):
        def build(self, net):
            super().build(net)
            for old, new in edits.items():
                (task,) = [task for task in net.tasks if old in task.code]
                task.code = task.code.replace(old, new)

    return Edited


def accuracy(result, phase, group=None, **trials):
    return ex.scores(result, phase=phase, group=group, **trials)["value"].mean()


def failures(results):
    return list(judge(CLAIMS, results)["verdict"]).count("fails")


def with_changes(name, circuit=None, omission=None, lesions=None):
    design = ex.run(name, subjects=1).design
    design["circuit"] |= circuit or {}
    if omission is not None:
        design["outcomes"]["lean"]["omission"] = omission
    for group in design["groups"].values():
        group["lesions"] = group["lesions"] if lesions is None else lesions
    return ex.run(design, subjects=200)


if __name__ == "__main__":
    print("departure undone | checks failed | acquisition in Simulations 1, 3 | dips in 1, 2 | start of transfer in 3")
    for name, edits in UNDONE.items():
        results = {simulation: ex.run(simulation, circuit=edited(edits)) for simulation in SIMULATIONS}
        acquired = [accuracy(results[simulation], "acquisition", last=100) for simulation in ("omission", "common")]
        dip = judge(CLAIMS, results).query("check.str.contains('less lowest')")["value"].round(2).tolist()
        start = accuracy(results["common"], "transfer", "same/original", first=10)
        print(f"{name} | {failures(results)} | {acquired[0]:.2f}, {acquired[1]:.2f} | {dip} | {start:.2f}")

    print("\nbeta_magnitude, beta_omission | checks failed")
    for rates in [(0.1, 0.2), (0.1, 0.3), (0.2, 0.3), (0.5, 0.3), (0.1, 0.1), (0.1, 0.5), (0.02, 0.25)]:
        circuit = dict(zip(("beta_magnitude", "beta_omission"), rates, strict=True))
        print(rates, "|", failures({name: with_changes(name, circuit) for name in SIMULATIONS}))

    print("\nomission, XOR node | end of acquisition | opposite/reversal starts at")
    for omission in (0.5, 0.8):
        for label, lesions in (("intact", []), ("lesioned", [{"site": "xor"}])):
            result = with_changes("omission", omission=omission, lesions=lesions)
            start = accuracy(result, "transfer", "opposite/reversal", first=10)
            print(f"{omission}, {label} | {accuracy(result, 'acquisition', last=100):.2f} | {start:.2f}")
