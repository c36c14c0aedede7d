"""The differential outcomes critic (equations 1-5): what a stimulus is worth, and how often that is omitted."""

from expectancy.circuits.parts import SIGNED
from expectancy.core.blueprint import Event
from expectancy.core.sites import Anatomy


def build(net: Anatomy, onset: Event) -> None:
    """Add the two critics and their plastic S-E links."""
    magnitude = net.group(
        "magnitude_critic",
        """
        Vm : 1         # expected magnitude of reward
        Vm_before : 1  # Vm(t-1)
        delta_m : 1    # magnitude prediction error
        """,
        moments={"delta_m": "after outcome"},
    )
    omission = net.group(
        "omission_critic",
        """
        Vo : 1         # expected omission of reward
        Vo_before : 1  # Vo(t-1)
        delta_o : 1    # omission prediction error
        """,
        moments={"delta_o": "after outcome"},
    )
    cues = net.group("cue_values", "Vm_own : 1  # what this stimulus adds to the sum of eq. 1", per="stimulus")
    # A synapse per trace unit: the onset spike reaches it after `lag` steps. Both critics share the delay line.
    net.axes["lag"] = range(net.shape.steps)
    s_e = net.synapses(
        "s_e",
        "traces",
        magnitude,
        """
        theta_m : 1  # S-E weight to the magnitude critic
        theta_o : 1  # S-E weight to the omission critic
        """,
        per="lag",
    )
    lags = net.parts[s_e].initial["lag"]
    net.gain_site("s_e_magnitude", "pathway", "the S-E links to the magnitude critic")
    net.erasable("s_e_magnitude", "theta_m")
    net.gain_site("s_e_omission", "pathway", "the S-E links to the omission critic")
    net.erasable("s_e_omission", "theta_o")

    # Values
    net.run(magnitude, "Vm_before = ongoing * Vm; Vm = 0")
    net.run(omission, "Vo_before = ongoing * Vo; Vo = 0")
    net.run(cues, "Vm_own = 0")
    net.on_pre(
        s_e,
        "predict",
        onset,
        """
        phi = trace_pre * int(age_pre == lag)  # this synapse's trace unit
        Vm += theta_m * phi                    # eq. 1, the sum
        Vo += theta_o * phi                    # eq. 1, the sum
        Vm_own += theta_m * phi                # the same, stimulus by stimulus
        """,
        delay=lags,
    )
    net.run(magnitude, "Vm = clip(s_e_magnitude * Vm, 0, 1)  # eqs. 1, 3")
    net.population_site("magnitude_critic", "Vm", "Vm, to its error, the comparator and E_opt", (0, 1))
    net.run(omission, "Vo = clip(s_e_omission * Vo, 0, 1)  # eqs. 1, 3")
    net.population_site("omission_critic", "Vo", "Vo, to its error and E_pes", (0, 1))

    # Prediction errors
    net.run(magnitude, "delta_m = reinforcer_before + gamma * Vm - Vm_before  # eq. 4")
    net.population_site(
        "magnitude_error", "delta_m", "the magnitude error, to its learning and the omission error", SIGNED
    )
    net.gain_site("error_relay", "pathway", "the magnitude error's input to the omission error")
    net.run(omission, "delta_o = -error_relay * delta_m + gamma * Vo - Vo_before  # eq. 5")
    net.population_site("omission_error", "delta_o", "the omission error, to its learning", SIGNED)

    # Learning, at the synapse that the spike reached a step ago
    net.gain_site("magnitude_learning", "plasticity", "learning and unlearning of theta_m")
    net.gain_site("omission_learning", "plasticity", "learning of theta_o")
    net.on_pre(
        s_e,
        "learn",
        onset,
        """
        phi = learning * trace_before_pre * int(age_before_pre == lag)                     # phi(t-1)
        beta_m = beta_magnitude * int(delta_m > 0) + beta_unlearn * int(delta_m <= 0)      # unlearning is slower
        theta_m = clip(theta_m + magnitude_learning * beta_m * delta_m * phi, 0, 1)        # eq. 2
        theta_o = clip(theta_o + omission_learning * beta_omission * delta_o * phi, 0, 1)  # eq. 2
        """,
        delay=[lag + 1 for lag in lags],
    )
