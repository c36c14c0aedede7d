"""The driver: Brian2 groups that present stimuli, read the choice and pay for it, all inside the network.

Each subject has its own position in its course and its own step counter. Names called like functions are the tables
that `tables.py` fills.
"""

import numpy as np
from brian2 import NeuronGroup, linked_var

from expectancy.core import ports
from expectancy.core.blueprint import Blueprint, draw
from expectancy.core.limits import LIMITS
from expectancy.core.spec import Event
from expectancy.protocols.apparatus import Apparatus, apparatus_for, drawn_delivery
from expectancy.protocols.driver.tables import tables_for
from expectancy.protocols.schema.links import GIVEN, WIRING

LOG = ["position", "response", "delivery", "conditioned", "valued", "control"]  # what is kept of every trial

STATE = """
seat : integer           # the subject's row in the tables
active : integer         # 1 until the course is over
position : integer       # in the course, from 0
opening : integer        # 1 in a phase's first trial
trial_type : integer
epoch : integer
length : integer         # of this trial, in steps
response_step : integer
outcome_step : integer   # when the outcome arrives, or would have
trial_setting : integer  # where this trial's settings start
cell : integer           # this trial type and step, in the tables
next_change : integer    # the next step in which the stimuli may change
delivery : integer       # how this trial turns out
fortune : 1              # the random number that decides it
response : integer       # the choice, `cr`, `value` and `route`, as they were at the response step
conditioned : 1
valued : 1
control : integer
scored : integer         # choices that count for the criterion, so far in this phase
hits : integer           # correct ones within the criterion's window
met : integer            # 1 once the criterion is met
window_slot : integer
oldest : integer (linked)  # whether the choice that is about to leave the window was correct
"""
SETTINGS = """
setting : integer         # where this step's row of the settings table starts
setting_before : integer  # the same, a step ago
"""


class Driver:
    """Runs the trials of designs of one shape, for a circuit with these senses."""

    def __init__(self, shape: ports.Shape, senses: ports.Senses, *, replaying: bool = False) -> None:
        """If `replaying`, it logs `cr` in double precision, or DISOBEYED if the forced response was not made."""
        self.shape, self.senses, self.replaying = shape, senses, replaying
        self.rest_before, self.rest_after = senses.rest
        self.apparatus: list[Apparatus] = apparatus_for(shape, senses)

    def present(self, net: Blueprint) -> None:
        """Add what happens before the circuit's step."""
        net.tables |= tables_for(self.shape)
        self._add_signs(net)
        self._add_groups(net)
        self._begin_trial(net)
        self._begin_step(net)
        for apparatus in self.apparatus:
            apparatus.sense(net)

    def _add_signs(self, net: Blueprint) -> None:
        """The axes of signs and their links. A sort of link that the design never needs gets a silent one."""
        net.link_axes |= WIRING
        net.gifts |= GIVEN
        net.axes["sign"] = range(self.shape.signs)
        net.axes |= {name: self.shape.wiring.get(name) or [(0,) * len(dims)] for name, dims in WIRING.items()}

    def _add_groups(self, net: Blueprint) -> None:
        shape = self.shape
        optional = {ports.ROOM_INPUTS: self.senses.contexts, ports.TIME_INPUTS: self.senses.time}
        optional[ports.REST_INPUTS] = any(self.senses.rest)
        inputs = ports.INPUTS + "".join(model for model, sensed in optional.items() if sensed)
        net.ports = NeuronGroup(1, inputs + ports.OUTPUTS + SETTINGS, dtype={"trial_key": np.int64}, name="ports")
        net.ports.outcome_kind = net.ports.place = net.ports.forced = -1
        net.ports.learning = 1
        net.include(net.ports, moments={"reward": "outcome"})

        state = STATE + "".join(apparatus.state for apparatus in self.apparatus)
        logged = {"conditioned": np.float64 if self.replaying else np.float32, "valued": np.float32}
        driver = NeuronGroup(1, state, dtype=logged, name="driver")
        driver.position = -1
        net.include(driver)

        optional = {ports.CONTEXT_INPUTS: self.senses.contexts, ports.SALIENCE_INPUTS: self.senses.salience}
        inputs = "\n".join([ports.STIMULUS_INPUTS, *(model for model, sensed in optional.items() if sensed)])
        net.stimuli = net.include(NeuronGroup(shape.stimuli, inputs, name="stimuli"), per="stimulus")
        if self.senses.salience:
            net.stimuli.cue_salience = 1
        model = f"{ports.RESPONSE_INPUTS}\n{ports.RESPONSE_OUTPUTS}\n{ports.NO_GO_INPUTS if self.senses.no_go else ''}"
        net.responses = net.include(NeuronGroup(shape.responses, model, name="responses"), per="response")

    def _begin_trial(self, net: Blueprint) -> None:
        """The very first event ends an empty trial at position -1."""
        logs = LOG + [name for apparatus in self.apparatus for name in apparatus.log]
        over = net.event(*ports.TRIAL_OVER, "step == length", logs=logs)
        self._criterion(net, over)
        net.on_event(
            over,
            f"""
            position = where(met == 1, phase_stop(epoch), position + 1)  # at criterion, on to the next phase
            opening = int(position >= phase_stop(epoch))
            scored *= 1 - opening
            hits *= 1 - opening
            met = 0
            trial_type = scheduled(schedule_start(seat) + position)
            active = int(trial_type > 0)
            epoch = epoch_at(course_start(seat) + position)
            trial_setting = active * (subject_setting(seat) + epoch_setting(epoch))
            trial_key = subkey(subject_key(seat), position)
            length = type_length(trial_type) + {self.rest_after}
            response_step = type_response_step(trial_type)
            instrumental = type_instrumental(trial_type)
            step = {-self.rest_before}
            next_change = step
            choice = -1
            fortune = {draw("outcome", each_step=False)}
            """
            + self._pay("-1")
            + "".join(apparatus.begin_trial() for apparatus in self.apparatus),
        )
        net.run("driver", "forced = type_forced(trial_type)", only_on=over, switch="forced trials")
        net.run("driver", "learning = type_learning(trial_type)", only_on=over, switch="probe trials")
        net.run("driver", "retention = type_retention(trial_type)", only_on=over, switch="retention")
        net.event(*ports.BUSY, "active == 1", only_on=over)
        net.run(net.responses, f"offered = type_offered(trial_type * {self.shape.responses} + i)", only_on=over)
        if self.senses.no_go:
            net.run(net.responses, "withholding = int(i == type_no_go(trial_type))", only_on=over)
        if self.senses.contexts:
            net.run(net.stimuli, "is_context = int(i == type_context(trial_type))", only_on=over)
            net.run("driver", "room_number = type_room(trial_type)", only_on=over)
        if self.senses.salience:
            reading = f"cue_salience = salience_of(trial_type * {self.shape.stimuli} + i)"
            net.run(net.stimuli, reading, only_on=over, switch="cue_salience")

    def _begin_step(self, net: Blueprint) -> None:
        rest = self.rest_before + self.rest_after
        steps = self.shape.steps + rest
        column = f"(step - 1) % {steps}" if self.rest_before else "step - 1"  # the rest before has the last columns
        for apparatus in self.apparatus:
            column = apparatus.column(column)
        senses_kinds = self.senses.kinds or self.senses.devaluation
        net.run(
            "driver",
            f"""
            step = active * step + 1
            column = {column}
            cell = trial_type * {steps} + column
            choosing = int(step == response_step)
            ending = int(step == length)
            {f"resting = int(step < 1 or step > length - {self.rest_after})" if rest else ""}
            reward = reward_at(delivery * {steps} + column)
            {f"outcome_kind = kind_at(delivery * {steps} + column)" if senses_kinds else ""}
            {"elapsed = opening * int(step == 1) * phase_wait(epoch)" if self.senses.time else ""}
            setting_before = setting
            setting = trial_setting
            """,
        )
        net.run("driver", "setting += pattern_setting(cell)", switch="timed lesions")
        changing = net.event("driver", "stimuli_change", "step >= next_change")
        net.run(net.stimuli, f"intensity = intensity_at(cell * {self.shape.stimuli} + i)", only_on=changing)
        net.run("driver", "next_change = step + steady_for(cell)", only_on=changing)

    def collect(self, net: Blueprint) -> None:
        """Add what happens after the circuit's step: the response is read, and decides what the trial pays."""
        responded, paid = net.event("driver", "responded", "step == response_step"), "response"
        for apparatus in self.apparatus:
            paid = apparatus.paid_response(net, responded, paid)
        logged = f"where(choice == forced, cr, {ports.DISOBEYED})" if self.replaying else "cr"
        net.on_event(
            responded,
            f"""
            response = where(instrumental == 1, clip(choice, -1, {self.shape.responses - 1}), -1)
            conditioned = {logged} + 0  # which turns a -0 into 0
            valued = value + 0
            control = where(instrumental == 1, route, -1)
            """
            + self._pay(paid),
        )
        for apparatus in self.apparatus:
            apparatus.act(net)

    def _pay(self, response: str) -> str:
        """Code that finds what `response` earns. Response -1 is the Pavlovian case."""
        shape = self.shape
        return f"""
            luck = fortune
            first = (trial_type * {shape.responses + 1} + {response} + 1) * {shape.chances}
            delivery = {drawn_delivery(shape, "chance")}
            outcome_step = where(delivery_step(delivery) > 0, delivery_step(delivery), type_outcome_step(trial_type))
            """

    def _criterion(self, net: Blueprint, over: Event) -> None:
        """Score the trial that has just ended against the phase's criterion, in a sliding window."""
        longest = LIMITS["trials in a criterion's window"]
        window = net.include(
            NeuronGroup(longest, "was_correct : integer", dtype={"was_correct": np.int8}, name="criterion_window")
        )
        net["driver"].oldest = linked_var(window, "was_correct", index="window_slot")
        net.run("driver", "window_slot = scored % criterion_window(epoch)", only_on=over, switch="criterion")
        net.run(
            "driver",
            f"""
            ended = int(step == length)
            counts = ended * type_scored(trial_type)
            correct = type_correct(trial_type * {self.shape.responses + 1} + response + 1)
            hits += counts * (correct - oldest * int(scored >= criterion_window(epoch)))
            oldest = where(counts == 1, correct, oldest)
            scored += counts
            due = int((position + 1 - phase_start(epoch)) % criterion_every(epoch) == 0)
            met = ended * due * int(scored >= criterion_window(epoch)) * int(hits >= criterion_hits(epoch))
            """,
            only_on=over,
            switch="criterion",
        )
