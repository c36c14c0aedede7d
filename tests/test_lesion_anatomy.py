"""What each site's lesion changes, and what it spares. Choices are forced, so that nothing feeds back through them."""

import numpy as np
import pytest
from designs import paired

import expectancy as ex
from expectancy.simulation.descriptions import description_of
from expectancy.simulation.finding import find_circuit

# Each circuit's variables, as the stages of its equations. A lesion changes its own stage and those that read it.
ACTORS = {"omega": "C", "er": "omega C", "Cr": "er", "sr": "Cr habit", "psi": "sr", "habit": "psi", "a": "Cr sr"}
ACTOR_SITES = {
    "classifier": "C",
    "e_r": "er",
    "e_r_learning": "omega",
    "response_expectancy": "er",
    "response_classifier": "Cr",
    "prospective": "Cr",
    "overshadowing": "sr",
    "retrospective": "habit",
    "s_r": "habit",
    "s_r_learning": "psi",
    "prospective_control": "a",
    "action": "a",
}
TD = {"Vm": "theta_m", "delta_m": "Vm", "theta_m": "delta_m"}
TD_SITES = dict.fromkeys(["s_e_magnitude", "magnitude_critic", "magnitude_error", "magnitude_learning"], "Vm")
AFFECT = {"Vo": "theta_o", "delta_o": "Vo delta_m", "theta_o": "delta_o", "d": "Vm", "E_pes": "d Vo"}
AFFECT |= {"E_opt": "Vm E_pes", "X": "E_opt E_pes", "C": "X E_opt E_pes", "cr": "E_opt", "value": "Vm Vo"}
AFFECT_SITES = dict.fromkeys(
    ["s_e_omission", "omission_critic", "omission_error", "omission_learning", "error_relay"], "Vo"
)
AFFECT_SITES |= {"comparator": "d", "omission_relay": "E_pes", "pessimism": "E_pes", "xor": "X"}
AFFECT_SITES |= dict.fromkeys(["magnitude_relay", "pessimism_inhibition", "optimism"], "E_opt")
INPUT_SITES = {"reinforcer": "Vm", "stimulus_traces": "Vm"}
ANATOMY = {
    "aff-atp": (TD | AFFECT | ACTORS, TD_SITES | AFFECT_SITES | ACTOR_SITES | INPUT_SITES),
    "atp": (
        TD | {"cr": "Vm", "C": "Vm"} | ACTORS,
        TD_SITES | ACTOR_SITES | INPUT_SITES | {"rivalry": "C", "reinforcer": "omega"},
    ),
    "actor-critic": (
        TD | {"cr": "Vm", "psi": "delta_m", "preference": "psi"},
        TD_SITES | INPUT_SITES | {"s_r": "preference", "s_r_learning": "psi"},
    ),
    "rescorla-wagner": (
        {"V": "delta_m", "delta_m": "V", "cr": "V", "Q": "delta_q", "delta_q": "Q", "activation": "Q"},
        {"s_o": "V", "s_o_learning": "V", "s_r": "Q", "s_r_learning": "Q", "magnitude_error": "V Q"},
    ),
    "moren": (
        {"V": "A", "A": "V", "W": "A O", "O": "W", "cr": "A O"},
        {"magnitude_critic": "A", "omission_critic": "O"},
    ),
}


def downstream(reads, start):
    found = set(start.split())
    while more := {name for name, sources in reads.items() if found & set(sources.split())} - found:
        found |= more
    return found


@pytest.mark.parametrize("circuit", ANATOMY)
def test_a_lesion_changes_what_lies_downstream_and_spares_the_rest(circuit):
    reads, sites = ANATOMY[circuit]
    assert sites.keys() == description_of(find_circuit(circuit)).sites.keys()
    trials = "20 red:left!>rich / 10 red:right!>rich / 30 green:right!>small / 20 green:left!>lean"
    trials = "20 red>rich / 20 green>small / 20 green>none" if circuit == "moren" else trials
    cuts = {site: {"lesions": ex.Lesion(site, strength=0.8)} for site in sites}
    study = paired(cuts, {"p": trials}, subjects=2, circuit=circuit, record=ex.Record(list(reads), per="step"))
    result = ex.run(study)
    for site, start in sites.items():
        traces = {name: [result.trace(name, group=group).values for group in ("sham", site)] for name in reads}
        assert {name for name, pair in traces.items() if not np.array_equal(*pair)} == downstream(reads, start), site
