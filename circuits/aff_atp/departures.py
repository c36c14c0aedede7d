"""Where we depart from the equations as Lowe & Billing (2017) print them. docs/replication.md gives the reasons."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Departures:
    """Each is true where we depart, and false where the circuit is as printed."""

    rectified: bool = True  # 1: Cr and sr are rectified, and the inhibition stands outside the sum over stimuli
    inhibits_all: bool = True  # 2: Cr inhibits all of sr, and not only the matching unit
    gated_by_response: bool = True  # 3: S-R learning is gated by the response made
    rests_when_pavlovian: bool = True  # 4: actor weights neither learn nor decay in trials that offer no response

    @property
    def plastic(self) -> str | None:
        """The port that must be 1 for the actors' weights to change, beside `learning`."""
        return "instrumental" if self.rests_when_pavlovian else None


OURS = Departures()
PRESETS = {
    "printed": Departures(False, False, False, False),
    "undo-1": Departures(rectified=False),
    "undo-2": Departures(inhibits_all=False),
    "undo-3": Departures(gated_by_response=False),
    "undo-4": Departures(rests_when_pavlovian=False),
}
