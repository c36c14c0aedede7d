"""`replicate`: the four simulations of Lowe & Billing (2017)."""

import tomllib
import warnings
from os import PathLike

from expectancy.analysis.io.folders import PAPER_FIGURES, Destination, result_files
from expectancy.analysis.results.replication import Replication
from expectancy.core.errors import unknown
from expectancy.engine.runner import Engine
from expectancy.protocols.schema.design import Design, Record
from expectancy.protocols.schema.files import LIBRARY, bundled, load_design
from expectancy.simulation.experiment import Experiment
from expectancy.simulation.finding import AnyCircuit, find_circuit
from expectancy.simulation.run import for_circuit, override

SIMULATIONS = ("omission", "magnitude", "common", "xor-lesion")
LINKS, CRITIC = ["theta_m", "theta_o", "omega", "psi"], ["Vm", "Vo", "delta_m", "delta_o"]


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
    """Run the four simulations of Lowe & Billing (2017), and judge the paper's claims.

    On a circuit without an XOR node to lesion, Simulation 4 is left out, with a warning.

    Parameters
    ----------
    simulation : {"omission", "magnitude", "common", "xor-lesion"}, optional
        Run only this one.
    subjects : int, optional
        Subjects in each group; by default 200, or fewer on a spiking circuit.
    seed : int
        The random seed.
    circuit : str or Circuit subclass, optional
        A name, a class, or `FILE.py:Class`; by default `aff-atp`.
    out : str or path, optional
        A folder for `report.html`, `result.nc` and the figures.
    csv : bool
        Also write `trials.csv`.
    overwrite : bool
        Replace files that are in the way. Without it, they are an error.
    jobs : int, optional
        Processes to use; by default one per core. It never changes the result.
    target : {"auto", "cpp", "numpy"}
        How to run the network. `auto` is `cpp` if there is a compiler.
    progress : bool, optional
        Force the progress bar on or off.

    Returns
    -------
    Replication
        The simulations, and the verdicts.

    Examples
    --------
    >>> import expectancy as ex
    >>> replication = ex.replicate(simulation="magnitude", subjects=10)
    >>> replication.claims["claim"].iloc[0]
    'The task is acquired'
    """
    if simulation not in (None, *SIMULATIONS):
        raise unknown("simulation", "simulation", simulation, SIMULATIONS)
    engine, chosen = Engine(target, jobs, progress), find_circuit(circuit or "aff-atp")
    names = [simulation] if simulation else list(SIMULATIONS)
    pilot = override(load_design(bundled()[names[0]]), 1, seed).replace(circuit=chosen.name)
    network = Experiment([pilot], chosen).assembly.network
    if not simulation and "xor" not in network.sites:
        warnings.warn(f"{chosen.name} has no xor to lesion, so Simulation 4 is left out.", stacklevel=2)
        names.remove("xor-lesion")
    subjects = chosen.subjects if subjects is None else subjects
    designs = [override(load_design(bundled()[name]), subjects, seed) for name in names]
    if {*LINKS, *CRITIC} <= network.variables.keys() and "lag" in network.axes:  # the figures show one trace unit
        designs = list(map(_recorded, names, designs, strict=True))
    experiment = Experiment([for_circuit(design, chosen) for design in designs], chosen)
    checks = tomllib.loads((LIBRARY / "lowe-billing-claims.toml").read_text("utf-8"))["claims"]
    destination = Destination(out, overwrite, result_files(PAPER_FIGURES, csv))
    replication = Replication(dict(zip(names, experiment.run(engine), strict=True)), checks)
    destination.publish(lambda folder: replication.write_files(folder, csv=csv))
    return replication


def _recorded(name: str, design: Design) -> Design:
    """`design` with the recordings that the paper's figures need."""
    if name == "omission":  # Figures 14 and 15
        links = Record(LINKS, subjects=1, groups=["same/original", "opposite/reversal"])
        return design.replace(record=links)
    if name == "xor-lesion":  # Figure 4
        some = range(1, min(20, design.subjects) + 1)
        return design.replace(
            record=Record(CRITIC, per="step", subjects=some, groups="same/original", phases="pavlovian")
        )
    return design
