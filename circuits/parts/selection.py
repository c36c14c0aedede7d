"""The last stage of any circuit that acts: one response from among the candidates."""

from brian2 import NeuronGroup

from expectancy.core.blueprint import Blueprint, draw


def choose(net: Blueprint, candidate: str) -> str:
    """Code that sets the port `choice`: to the forced response, or else at random among those that are `candidate`s.

    It leaves the number drawn in `picked`.
    """
    units = range(net.shape.responses)
    counting = [f"up_to_{k} = {f'up_to_{k - 1} + ' if k else ''}int(element({candidate}, {k}))" for k in units]
    return "\n".join(
        [
            *counting,
            f"lot = {draw('lot')} * up_to_{units[-1]}",
            f"picked = {' + '.join(f'int(up_to_{k} <= lot)' for k in units)}",
            "choice = where(choosing == 1 and instrumental == 1, where(forced < 0, picked, forced), choice)",
        ]
    )


def softmax(net: Blueprint, value: str) -> None:
    """Choose with probability proportional to exp(`inverse_temperature` * `value`). `u` is 1 for the response made."""
    actions = NeuronGroup(
        net.shape.responses,
        """
        bid : 1  # the response's log odds, with noise
        u : 1    # 1 for the response made, until the trial ends
        """,
        name="action_layer",
    )
    net.include(actions, per="response")
    selector = net.include(NeuronGroup(1, "", name="selector"))
    due = net.event(selector, "due", "choosing == 1 or sampled == 1")
    net.run(
        actions,
        f"""
        activation = inverse_temperature * ({value})
        gumbel = -log(-log(maximum({draw("softmax", each_unit=True)}, 1e-300)))  # the largest sum is a softmax draw
        bid = where(offered == 1, activation + gumbel, -1e300)
        """,
        only_on=due,
    )
    net.run(selector, f"best = largest(bid)\n{choose(net, 'bid == best')}\nroute = int(forced >= 0)", only_on=due)
    net.run(actions, "u = int(i == choice)")
