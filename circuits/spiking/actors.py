"""The prospective and retrospective actors, and the winner-take-all action layer (equations 6-8 and 13-16)."""

from brian2 import NeuronGroup

from expectancy.circuits.aff_atp.action import choice_code
from expectancy.circuits.spiking.tissue import Population, Tissue
from expectancy.core.blueprint import draw

EACH = ("response",)
GO_TICK = 20  # the millisecond of the response step in which the go signal starts
GO, STOP = 2, -12  # the action pools' drive from then on, and at other times
CONTRAST, RIVALRY = 10, 5  # weights of a response's lead in evidence, and of the other action pools' spikes


def build(tissue: Tissue) -> None:
    """Add both actors, the action layer, and the actors' three-factor rules."""
    _prospective(tissue)
    _retrospective(tissue)
    _action(tissue)
    # The factors are the synapse's own spikes, the tag of the action made, and what the reward neurons release.
    for pathway, weight, hebbian in (
        ("e_r", "omega", "C_pre"),  # eq. 15
        ("s_r", "psi", "eligibility_pre * retained * (habit_left_post + jitter)"),  # eq. 8
    ):
        tissue.net.gain_site(f"{pathway}_learning", "plasticity", f"learning and decay of {weight}")
        change = f"rho1 * {hebbian} * u * reinforcer - rho2 * {weight}"
        gates = {"learns": {weight: f"{pathway}_learning"}, "during": "instrumental"}
        tissue.at_end(f"{pathway}_links", f"{weight} = clip({weight} + ({change}), 0, 1)", **gates)


def _prospective(tissue: Tissue) -> None:
    net = tissue.net
    expectancy = Population(
        "response_expectancy", "er", "the expectancy's support for the response", "e_r * to_er * offered", EACH
    )
    pools = tissue.declare(expectancy, "to_er : 1  # its input from the classes")
    links = tissue.connect("classifier", pools, "omega : 1  # E-R weight", name="e_r_links")
    net.gain_site("e_r", "pathway", "the E-R links")
    net.erasable("e_r", "omega")
    tissue.project(links, "to_er_post = omega * C_now_pre  # eq. 13")
    tissue.add(expectancy)

    net.gain_site("response_classifier", "pathway", "the inhibition of each Cr by the other responses' er")
    lead = "er_now - response_classifier * (total(er_now) - er_now)"  # eq. 14
    tissue.add(Population("prospective", "Cr", "its lead over the other responses", lead, EACH))


def _retrospective(tissue: Tissue) -> None:
    net = tissue.net
    meaning = "the S-R input, less the prospective actor's inhibition"
    pools = tissue.declare(
        Population("retrospective", "habit_left", meaning, "", EACH), "habit : 1  # the S-R links' input"
    )
    links = tissue.connect("working_memory", pools, "psi : 1  # S-R weight", name="s_r_links")
    net.gain_site("s_r", "pathway", "the S-R links")
    net.erasable("s_r", "psi")
    net.gain_site("overshadowing", "pathway", "the inhibition of sr by Cr")
    tissue.project(links, "habit_post = psi * trace_now_pre")
    inhibition = "-overshadowing * zeta * total(Cr_now)"  # eq. 6
    tissue.add(
        Population("retrospective", "habit_left", meaning, "s_r * habit", EACH, drive=inhibition, lesion_on_input=True)
    )


def _action(tissue: Tissue) -> None:
    net = tissue.net
    meaning = "the action pool's firing; the one with most spikes wins"
    pools = tissue.declare(
        Population("action", "firing", meaning, "", EACH),
        """
        cued : 1          # zeta Cr, through synapses that average over the step so far
        remembered : 1    # the retrospective actor's output, likewise
        jitter : 1        # eq. 6's noise, injected for a step
        a : 1             # the sum of these three, eq. 16
        lead : 1          # a, less the mean of the responses on offer
        contest : 1       # the go signal, less inhibition by the other action pools
        largest_term : 1  # in a: 0 for zeta Cr, 1 for the S-R input, 2 for the noise
        u : 1             # the tag of the response made, until the trial ends
        """,
    )
    net.gain_site("prospective_control", "pathway", "Cr's input to the action layer; it still inhibits sr")
    net.run(pools, f"jitter = noise * {draw('sr noise', each_unit=True)}")
    tissue.each_ms(
        pools,
        f"""
        elapsed = (t_in_timesteps % {net.ticks} + 1) / {net.ticks}
        cued = prospective_control * zeta * Cr / elapsed
        remembered = habit_left / elapsed
        a = offered * (cued + remembered + jitter)  # eq. 16
        """,
    )
    tissue.each_ms(
        pools,
        f"""
        lead = {CONTRAST} * (a - total(a) / maximum(total(offered), 1))
        going = choosing * offered * int(t_in_timesteps % {net.ticks} >= {GO_TICK})
        lead *= going
        contest = where(going == 1, {GO}, {STOP}) - {RIVALRY} * (total(firing_now) - firing_now)
        """,
    )
    tissue.add(Population("action", "firing", meaning, "lead", EACH, drive="contest", lesion_on_input=True))

    tissue.at_end(
        pools,
        """
        activation = a
        largest_term = where(cued > maximum(remembered, jitter), 0, where(remembered > jitter, 1, 2))
        """,
    )
    tissue.at_end(net.include(NeuronGroup(1, "", name="selector")), choice_code(net, "firing"))
    tissue.at_end(pools, "u = int(i == choice)")
