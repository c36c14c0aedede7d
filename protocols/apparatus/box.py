"""The operant box: each response is a lever, which pays only when its schedule is due."""

from brian2 import NeuronGroup

from expectancy.core.blueprint import Blueprint, draw
from expectancy.core.spec import Event
from expectancy.protocols.apparatus.base import Apparatus


class BoxApparatus(Apparatus):
    """For designs in which some lever has a schedule."""

    def paid_response(self, net: Blueprint, responded: Event, usual: str) -> str:
        """A press that its schedule does not pay counts as no response."""
        count = self.shape.responses
        levers = NeuronGroup(
            count,
            """
            tally : 1  # presses, or trials, since it last paid
            armed : 1  # 1 if its next press will pay
            pays : 1   # 1 if this press does
            """,
            name="levers",
        )
        net.run(
            net.include(levers, per="response"),
            f"""
            now = int(step == response_step)
            kept = 1 - now * opening  # each phase starts afresh
            pressed = now * int(choice == i) * type_live(trial_type * {count} + i)
            row = epoch * {count} + i
            counted = where(schedule_ratio(row) == 1, pressed, now)  # a press, or else a trial
            tally = kept * tally + counted
            lucky = {draw("schedule", each_unit=True)} * schedule_size(row) < 1
            ripe = where(schedule_variable(row) == 1, lucky, tally >= schedule_size(row))
            armed = maximum(kept * armed, counted * int(ripe))
            pays = pressed * armed
            armed -= pays
            tally *= 1 - pays
            """,
            only_on=responded,
        )
        return f"where(total(pays) > 0, {usual}, -1)"
