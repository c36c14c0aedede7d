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


def conditioned_response(value: str, aversive: str) -> str:
    """Code for the response to a cue that is worth `value` once an expected `aversive` outcome is taken off.

    It follows the stronger of the two expectations, of reward and of punishment. An inhibitor of either evokes none.
    """
    return f"maximum(maximum({value} + {aversive}, {aversive}), 0)"


def td_critic(
    net: Anatomy,
    onset: Event,
    target: str,
    *,
    per: tuple[str, ...] = (),
    bounds: tuple[float, float] = SIGNED,
    aversive: bool = False,
) -> None:
    """A TD(0) critic on the stimulus traces, which learns to expect `target`. Needs `gamma` and `beta_critic`.

    Its variables and lesion sites have the names of Aff-ATP's magnitude critic, so that designs can name them.
    A second, `aversive` one has `Va`, `delta_a` and `theta_a`. Lesions of the first cut it too; stimulation spares it.
    """
    name, expects = ("aversive", "punishment") if aversive else ("magnitude", "reward")
    V, delta, theta = ("Va", "delta_a", "theta_a") if aversive else ("Vm", "delta_m", "theta_m")
    critic = net.group(
        f"{name}_critic",
        f"""
        {V} : 1         # expected {expects}
        {V}_before : 1  # {V}(t-1)
        {delta} : 1     # prediction error
        """,
        per=per,
        moments={delta: "after outcome"},
    )
    net.axes["lag"] = range(net.shape.steps)
    s_e = net.synapses("s_e_aversive" if aversive else "s_e", "traces", critic, f"{theta} : 1  # S-E weight", per="lag")
    lags, clipped = net.parts[s_e].initial["lag"], f"clip({{}}, {bounds[0]}, {bounds[1]})".format
    net.gain_site("s_e_magnitude", "pathway", "the S-E links")
    net.erasable("s_e_magnitude", theta)
    net.gain_site("magnitude_learning", "plasticity", "learning of the S-E links")

    net.run(critic, f"{V}_before = ongoing * {V}; {V} = 0")
    net.on_pre(s_e, "predict", onset, f"{V} += {theta} * trace_pre * int(age_pre == lag)", delay=lags)
    net.run(critic, f"{V} = {clipped(f's_e_magnitude * {V}')}")
    net.population_site("magnitude_critic", V, "Vm, to all its targets", bounds, stimulated=not aversive)
    net.run(critic, f"{delta} = {target} + gamma * {V} - {V}_before")
    cuts = "the prediction error, to all learning from it"
    net.population_site("magnitude_error", delta, cuts, SIGNED, stimulated=not aversive)
    change = f"learning * magnitude_learning * beta_critic * {delta} * trace_before_pre * int(age_before_pre == lag)"
    net.on_pre(s_e, "learn", onset, f"{theta} = {clipped(f'{theta} + {change}')}", delay=[lag + 1 for lag in lags])
