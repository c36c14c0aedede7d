"""The differential outcomes critic (equations 1-5): what a stimulus is worth, and how often that is omitted."""

from brian2 import NeuronGroup, Synapses

from expectancy.circuits.parts.critic import delay_line
from expectancy.core.blueprint import Blueprint
from expectancy.core.ports import SIGNED


def build(net: Blueprint, traces: NeuronGroup) -> None:
    """Add the two critics and their plastic S-E links."""
    magnitude = NeuronGroup(
        1,
        """
        Vm : 1         # expected magnitude of reward
        Vm_before : 1  # Vm(t-1)
        delta_m : 1    # magnitude prediction error
        """,
        name="magnitude_critic",
    )
    omission = NeuronGroup(
        1,
        """
        Vo : 1         # expected omission of reward
        Vo_before : 1  # Vo(t-1)
        delta_o : 1    # omission prediction error
        """,
        name="omission_critic",
    )
    cues = NeuronGroup(len(traces), "Vm_own : 1  # what this stimulus adds to the sum of eq. 1", name="cue_values")
    net.include(magnitude, moments={"delta_m": "after outcome"})
    net.include(omission, moments={"delta_o": "after outcome"})
    net.include(cues, per="stimulus")

    # A synapse per trace unit. An onset spike reaches it after `lag` steps to predict, and a step later to learn.
    s_e = Synapses(
        traces,
        magnitude,
        """
        theta_m : 1  # S-E weight to the magnitude critic
        theta_o : 1  # S-E weight to the omission critic
        """,
        on_pre={
            "predict": """
                phi = trace_pre * int(age_pre == lag)  # this synapse's trace unit
                Vm += theta_m * phi                    # eq. 1, the sum
                Vo += theta_o * phi                    # eq. 1, the sum
                Vm_own += theta_m * phi                # the same, stimulus by stimulus
                """,
            "learn": """
                phi = trace_before_pre * int(age_before_pre == lag)            # phi(t-1)
                beta_m = where(delta_m > 0, beta_magnitude, beta_unlearn)      # unlearning is slower
                theta_m = clip(theta_m + beta_m * delta_m * phi, 0, 1)         # eq. 2
                theta_o = clip(theta_o + beta_omission * delta_o * phi, 0, 1)  # eq. 2
                """,
        },
        multisynaptic_index="lag",
        name="s_e",
    )
    delay_line(net, s_e)
    net.gain_site("s_e_magnitude", "pathway", "the S-E links to the magnitude critic")
    net.erasable("s_e_magnitude", "theta_m")
    net.gain_site("s_e_omission", "pathway", "the S-E links to the omission critic")
    net.erasable("s_e_omission", "theta_o")

    # Values
    net.run(magnitude, "Vm_before = ongoing * Vm; Vm = 0")
    net.run(omission, "Vo_before = ongoing * Vo; Vo = 0")
    net.run(cues, "Vm_own = 0")
    net.then(s_e.predict, guarded=True)  # phi is 0 wherever the spike has not arrived
    net.run(magnitude, "Vm = clip(s_e_magnitude * Vm, 0, 1)  # eqs. 1, 3")
    net.population_site("magnitude_critic", "Vm", "Vm, to its error, the comparator and E_opt", (0, 1))
    net.run(omission, "Vo = clip(s_e_omission * Vo, 0, 1)  # eqs. 1, 3")
    net.population_site("omission_critic", "Vo", "Vo, to its error and E_pes", (0, 1))

    # Prediction errors
    net.run(magnitude, "delta_m = reinforcer_before + gamma * Vm - Vm_before  # eq. 4")
    cuts = "the magnitude error, to its learning and the omission error"
    net.population_site("magnitude_error", "delta_m", cuts, SIGNED)
    net.gain_site("error_relay", "pathway", "the magnitude error's input to the omission error")
    net.run(omission, "delta_o = -error_relay * delta_m + gamma * Vo - Vo_before  # eq. 5")
    net.population_site("omission_error", "delta_o", "the omission error, to its learning", SIGNED)

    # Learning
    net.gain_site("magnitude_learning", "plasticity", "learning and unlearning of theta_m")
    net.gain_site("omission_learning", "plasticity", "learning of theta_o")
    net.then(s_e.learn, guarded=True, learns={"theta_m": "magnitude_learning", "theta_o": "omission_learning"})
