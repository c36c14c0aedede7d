"""`replicate`: the four simulations of Lowe & Billing (2017)."""

import tomllib
from os import PathLike

from expectancy.analysis.folders import publishing
from expectancy.analysis.replication import Replication
from expectancy.assembly import find_circuit
from expectancy.core.errors import unknown
from expectancy.engine.runner import Engine
from expectancy.experiment import Experiment
from expectancy.protocols.design import Design, Record
from expectancy.protocols.files import LIBRARY, bundled, load_design
from expectancy.running import AnyCircuit, for_circuit, override

SIMULATIONS = ("omission", "magnitude", "common", "xor-lesion")


def replicate(
    *,
    simulation: str | None = None,
    subjects: int | None = None,
    seed: int = 1,
    circuit: AnyCircuit = None,
    out: str | PathLike[str] | None = None,
    csv: bool = False,
    overwrite: bool = False,
    jobs: int | None = None,
    target: str = "auto",
    progress: bool | None = None,
) -> Replication:
    """Run Simulations 1-4, or the one named, and judge the paper's claims.

    `subjects` is 200 a group, or fewer on a spiking circuit. The other arguments are those of `run`.
    """
    if simulation not in (None, *SIMULATIONS):
        raise unknown("simulation", "simulation", simulation, SIMULATIONS)
    names = [simulation] if simulation else list(SIMULATIONS)
    engine, chosen = Engine(target, jobs, progress), find_circuit(circuit or "aff-atp")
    subjects = chosen.subjects if subjects is None else subjects
    designs = [_recorded(name, override(load_design(bundled()[name]), subjects, seed)) for name in names]
    experiment = Experiment([for_circuit(design, chosen) for design in designs], chosen)
    checks = tomllib.loads((LIBRARY / "lowe-billing-claims.toml").read_text("utf-8"))["claims"]
    with publishing(out, overwrite) as folder:
        replication = Replication(dict(zip(names, experiment.run(engine), strict=True)), checks)
        if folder:
            replication.write_files(folder, csv=csv)
    return replication


def _recorded(name: str, design: Design) -> Design:
    """`design` with the recordings that the paper's figures need."""
    if name == "omission":  # Figures 14 and 15
        links = Record(
            ["theta_m", "theta_o", "omega", "psi"], subjects=1, groups=["same/original", "opposite/reversal"]
        )
        return design.replace(record=links)
    if name == "xor-lesion":  # Figure 4
        some = range(1, min(20, design.subjects) + 1)
        critic = ["Vm", "Vo", "delta_m", "delta_o"]
        return design.replace(
            record=Record(critic, per="step", subjects=some, groups="same/original", phases="pavlovian")
        )
    return design
