"""Parts that several circuits share, and that yours can too."""

from expectancy.circuits.selection import choose
from expectancy.core.blueprint import Event, draw, largest
from expectancy.core.sites import Anatomy

SIGNED = (-float("inf"), float("inf"))


def whole_trial(net: Anatomy) -> None:
    """For models without time: `seen`, each stimulus's highest intensity so far in the trial, and `received` reward."""
    cues = net.group("trial_cues", "seen : 1  # the stimulus's highest intensity so far in this trial", per="stimulus")
    net.run(cues, "seen = maximum(seen * int(step > 1), intensity)")
    total = net.group("trial_outcome", "received : 1  # reward so far in this trial", moment="end")
    net.run(total, "received = received * int(step > 1) + reward")


def working_memory(net: Anatomy, only_on: Event | None = None) -> None:
    """`retained` is 1 if the stimulus outlasts the trial's retention delay. Needs the parameter `forgetting`."""
    memory = net.group("working_memory", "retained : 1  # 1 if the stimulus outlasted the retention delay; else 0")
    net.run(
        memory, f"retained = int({draw('retention', each_step=False)} < exp(-forgetting * retention))", only_on=only_on
    )


def softmax(net: Anatomy, value: str) -> None:
    """Choose with probability proportional to exp(`inverse_temperature` * `value`). `u` is 1 for the response made."""
    model = "bid : 1  # the response's log odds, with noise\nu : 1  # 1 for the response made, until the trial ends"
    actions, selector = net.group("action_layer", model, per="response"), net.group("selector")
    due = net.event(selector, "due", "choosing == 1 or sampled == 1")
    net.run(
        actions,
        f"""
        activation = inverse_temperature * {value}
        gumbel = -log(-log(maximum({draw("softmax", each_unit=True)}, 1e-300)))  # the largest sum is a softmax draw
        bid = offered * (activation + gumbel) - (1 - offered) * 1e300
        """,
        only_on=due,
    )
    bids = net.each(selector, "bid")
    picking = choose([f"int({bid} == best)" for bid in bids])
    net.run(selector, f"best = {largest(bids)}\n{picking}\nroute = 1 - free", only_on=due)
    net.run(actions, "u = int(unit == choice)")


def td_critic(
    net: Anatomy, onset: Event, target: str, *, per: tuple[str, ...] = (), bounds: tuple[float, float] = SIGNED
) -> None:
    """A TD(0) critic on the stimulus traces, which learns to expect `target`. Needs `gamma` and `beta_critic`.

    Its variables and lesion sites have the names of Aff-ATP's magnitude critic, so that designs can name them.
    """
    critic = net.group(
        "magnitude_critic",
        """
        Vm : 1         # expected reward
        Vm_before : 1  # Vm(t-1)
        delta_m : 1    # prediction error
        """,
        per=per,
        moments={"delta_m": "after outcome"},
    )
    net.axes["lag"] = range(net.shape.steps)
    s_e = net.synapses("s_e", "traces", critic, "theta_m : 1  # S-E weight", per="lag")
    lags, clipped = net.parts[s_e].initial["lag"], f"clip({{}}, {bounds[0]}, {bounds[1]})".format
    net.gain_site("s_e_magnitude", "pathway", "the S-E links")
    net.erasable("s_e_magnitude", "theta_m")
    net.gain_site("magnitude_learning", "plasticity", "learning of theta_m")

    net.run(critic, "Vm_before = ongoing * Vm; Vm = 0")
    net.on_pre(s_e, "predict", onset, "Vm += theta_m * trace_pre * int(age_pre == lag)", delay=lags)
    net.run(critic, f"Vm = {clipped('s_e_magnitude * Vm')}")
    net.population_site("magnitude_critic", "Vm", "Vm, to all its targets", bounds)
    net.run(critic, f"delta_m = {target} + gamma * Vm - Vm_before")
    net.population_site("magnitude_error", "delta_m", "the prediction error, to all learning from it", SIGNED)
    change = "learning * magnitude_learning * beta_critic * delta_m * trace_before_pre * int(age_before_pre == lag)"
    net.on_pre(s_e, "learn", onset, f"theta_m = {clipped(f'theta_m + {change}')}", delay=[lag + 1 for lag in lags])
