"""The comparator and the XOR affective classifier (equations 10-12 and 17-20)."""

from expectancy.circuits.aff_atp.comparator import OWN_SHARE
from expectancy.circuits.spiking.tissue import HEARD, Population, Tissue


def build(tissue: Tissue) -> None:
    """Add the comparator, the two relays, the XOR neurons and the two classes."""
    net = tissue.net
    _comparator(tissue)
    net.gain_site("omission_relay", "pathway", "Vo's input to E_pes; the critic itself goes on learning")
    net.gain_site("magnitude_relay", "pathway", "Vm's input to E_opt; the critic itself goes on learning")
    net.gain_site("pessimism_inhibition", "pathway", "the inhibition of E_opt by E_pes")
    pessimism = "total(d_now) + omission_relay * Vo_now"  # eq. 20
    tissue.add(Population("pessimism", "E_pes", "pessimistic expectation", pessimism))
    optimism = "magnitude_relay * Vm_now - pessimism_inhibition * E_pes_now"  # eq. 10
    tissue.add(Population("optimism", "E_opt", "optimistic expectation; the conditioned response", optimism))
    tissue.at_end("optimism_pools", "cr = E_opt; value = Vm - Vo")

    # Eq. 12 is twice the smaller of the two relays, which two rectifying pools compute.
    tissue.add(Population("imbalance", "H", "the excess of E_pes over E_opt", "E_pes_now - E_opt_now"))
    tissue.add(Population("xor", "X", "inhibition of both classes", "2 * (E_pes_now - H_now)"))
    net.axes["affect"] = ("optimistic", "pessimistic")
    classes = "where(i == 0, E_opt_now, E_pes_now) - X_now"  # eq. 11
    tissue.add(Population("classifier", "C", "the affective class of the stimulus", classes, ("affect",)))


def _comparator(tissue: Tissue) -> None:
    """Eqs. 17-19. A pool for each stimulus recalls its Vm. They inhibit each other, so their sum is the largest."""
    net = tissue.net
    given = "recalled - Vm_now - 2 * traced - rivals"
    comparator = Population("comparator", "d", "shortfall of Vm from this stimulus's", given, ("stimulus",))
    pools = tissue.declare(
        comparator,
        """
        recalled : 1   # Vm' at this time
        rivals : 1     # the other pools' output
        Vm_own : 1     # what this stimulus added to the magnitude critic's input in this step
        own_share : 1  # of Vm
        storing : 1    # its stimulus's mean trace in this step
        """,
    )
    memory = tissue.connect("time_cells", pools, "Vm_memory : 1  # Vm' at this lag", name="comparator_memory")
    tissue.project(memory, "recalled_post = Vm_memory * time_now_pre")
    tissue.each_ms(pools, "rivals = total(d_now) - d_now")
    tissue.add(comparator)
    net.erasable("comparator", "Vm_memory")
    net.run(pools, "storing = 0")
    tissue.each_ms(pools, f"storing += traced / {net.ticks}")

    # Each stimulus is remembered with its own part of Vm, which it reads through the critic's S-E weights.
    own_input = tissue.gather(net["stimulus_traces_pools"], pools, "own_value_links")
    tissue.project_at_end(own_input, "Vm_own_post = theta_m * phi_pre")
    tissue.at_end(pools, f"Vm_together = total(Vm_own)\nown_share = {OWN_SHARE}")
    tissue.at_end(
        memory,
        f"""
        rate = learning * int(storing_post > {HEARD}) * clip(time_pre, 0, 1)
        Vm_memory += rate * (own_share_post * Vm - Vm_memory)  # eq. 17
        """,
    )
