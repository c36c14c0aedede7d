"""Choice rules as probabilities, for fitting. Each puts that of the forced response in `cr`, in the response step."""

from expectancy.core.blueprint import largest
from expectancy.core.sites import Anatomy

NODES = 16  # at which the integral over the noise is taken


def softmax(net: Anatomy) -> None:
    """The `activation` of each response is its log odds."""
    group = net.group("likelihood")
    odds = [
        f"({a} - (1 - {o}) * 1e300)"
        for a, o in zip(net.each(group, "activation"), net.each(group, "offered"), strict=True)
    ]
    code = f"""
        top = {largest(odds)}
        made = {" + ".join(f"int(forced == {k}) * {own}" for k, own in enumerate(odds))}
        whole = {" + ".join(f"exp(clip({own} - top, -700, 0))" for own in odds)}
        cr = instrumental * exp(clip(made - top, -700, 0)) / whole
        """
    net.run(group, code, only_on=net.event(group, "scoring", "choosing == 1"))


def noisy_maximum(net: Anatomy) -> None:
    """Aff-ATP's own rule: the largest activation wins once uniform noise is added, but epsilon picks another."""
    group = net.group("likelihood")
    habits, cues, offers = (net.each(group, name) for name in ("habit_left", "Cr", "offered"))
    plain = [f"(prospective_control * zeta * {cue} + {habit})" for cue, habit in zip(cues, habits, strict=True)]
    lines = [f"made = {' + '.join(f'int(forced == {k}) * {own}' for k, own in enumerate(plain))}"]
    for k, (own, offer) in enumerate(zip(plain, offers, strict=True)):  # a lead of 1 cannot be lost
        lines.append(f"lead_{k} = (made - {own}) / maximum(noise, 1e-12) + 1e30 * (1 - {offer} * int(forced != {k}))")
    beats = [
        " * ".join(f"clip(lead_{k} + {(node + 0.5) / NODES}, 0, 1)" for k in range(len(plain))) for node in range(NODES)
    ]
    lines.append(f"wins = ({' + '.join(beats)}) / {NODES}")
    lines.append(f"cr = (1 - epsilon) * wins + epsilon * (1 - wins) / maximum({' + '.join(offers)} - 1, 1)")
    net.run(group, "\n".join(lines), only_on=net.event(group, "scoring", "choosing == 1"))
