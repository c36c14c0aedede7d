"""The last stage of any circuit that acts: one response from among the candidates."""

from expectancy.core.blueprint import draw


def choose(candidates: list[str]) -> str:
    """Code that sets the `choice` port: to the forced response, or else at random among those whose term is 1.

    It leaves the number drawn in `picked`, and whether that counted in `free`.
    """
    units = range(len(candidates))
    counting = "\n".join(f"up_to_{k} = {f'up_to_{k - 1} + ' * (k > 0)}{candidates[k]}" for k in units)
    return f"""{counting}
lot = {draw("lot")} * up_to_{units[-1]}
picked = {" + ".join(f"int(up_to_{k} <= lot)" for k in units)}
free = int(forced < 0)
choice += choosing * instrumental * (free * picked + (1 - free) * forced - choice)"""
