"""The evidence in docs/replication.md: each departure from the printed equations undone, and the controls.

python benchmarks/departures.py
"""

import tomllib

import expectancy as ex
from expectancy.analysis.measures.claims import judge
from expectancy.circuits import AffATP
from expectancy.protocols.schema.files import LIBRARY

CLAIMS = tomllib.loads((LIBRARY / "lowe-billing-claims.toml").read_text())["claims"]
SIMULATIONS = ["omission", "magnitude", "common", "xor-lesion"]

CIRCUITS = ["aff-atp", *(preset.name for preset in AffATP.presets.values())]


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
    print("circuit | checks failed | acquisition in Simulations 1, 3 | dips in 1, 2 | start of transfer in 3")
    for name in CIRCUITS:
        results = {simulation: ex.run(simulation, circuit=name) for simulation in SIMULATIONS}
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
