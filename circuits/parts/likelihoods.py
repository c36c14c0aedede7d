"""Choice rules as probabilities, for fitting. Each puts that of the forced response in `cr`, in the response step."""

from brian2 import NeuronGroup

from expectancy.core.blueprint import Blueprint

NODES = 16  # at which the integral over the noise is taken


def softmax(net: Blueprint) -> None:
    """The `activation` of each response is its log odds."""
    group = net.include(NeuronGroup(1, "", name="likelihood"))
    odds = "where(offered == 1, activation, -1e300)"
    code = f"""
        top = largest({odds})
        made = {_of_forced(net, odds)}
        cr = instrumental * exp(clip(made - top, -700, 0)) / total(exp(clip({odds} - top, -700, 0)))
        """
    net.run(group, code, only_on=net.event(group, "scoring", "choosing == 1"))


def in_proportion(net: Blueprint) -> None:
    """The `activation` of each response is its probability."""
    group = net.include(NeuronGroup(1, "", name="likelihood"))
    net.run(group, f"cr = {_of_forced(net, 'activation')}", only_on=net.event(group, "scoring", "choosing == 1"))


def noisy_maximum(net: Blueprint) -> None:
    """Aff-ATP's own rule: the largest activation wins once uniform noise is added, but epsilon picks another."""
    group, units = net.include(NeuronGroup(1, "", name="likelihood")), range(net.shape.responses)
    plain = "prospective_control * zeta * Cr + habit_left"  # the activation, without its noise
    lines = [f"made = {_of_forced(net, plain)}"]
    for k in units:  # a lead of 1 cannot be lost
        lead = f"(made - element({plain}, {k})) / maximum(noise, 1e-12)"
        lines.append(f"lead_{k} = where(element(offered, {k}) == 1 and forced != {k}, {lead}, 1)")
    beats = [" * ".join(f"clip(lead_{k} + {(node + 0.5) / NODES}, 0, 1)" for k in units) for node in range(NODES)]
    lines.append(f"wins = ({' + '.join(beats)}) / {NODES}")
    lines.append("cr = (1 - epsilon) * wins + epsilon * (1 - wins) / maximum(total(offered) - 1, 1)")
    net.run(group, "\n".join(lines), only_on=net.event(group, "scoring", "choosing == 1"))


def _of_forced(net: Blueprint, expression: str) -> str:
    return " + ".join(f"int(forced == {k}) * element({expression}, {k})" for k in range(net.shape.responses))
