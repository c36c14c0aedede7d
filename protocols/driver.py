"""The Brian2 driver: it presents stimuli, reads the choice and pays for it, all inside the network.

Each subject has its own position in its course and its own step counter. Names called like functions are the tables
that `tables.py` fills.
"""

from expectancy.core import ports
from expectancy.core.blueprint import Event, draw
from expectancy.core.limits import LIMITS
from expectancy.core.sites import Anatomy
from expectancy.protocols import apparatus
from expectancy.protocols.tables import tables_for

TRIAL_OVER: Event = ("driver", "trial_over")
BUSY: Event = ("driver", "busy")
SEAT = ("driver", "seat")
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
delivery : integer       # how this trial turns out
response : integer       # the choice, `cr`, `value` and `route`, as they were at the response step
conditioned : 1
valued : 1
control : integer
scored : integer         # free choices so far in this phase
hits : integer           # correct ones within the criterion's window
met : integer            # 1 once the criterion is met
window_slot : integer
"""
SETTINGS = """
setting : integer         # where this step's row of the settings table starts
setting_before : integer  # the same, a step ago
"""


def present(net: Anatomy, senses: ports.Senses) -> dict[str, slice]:
    """Add what happens before the circuit's step. Returns the settings columns of the drives, if it senses any."""
    shape = net.shape
    net.tables |= tables_for(shape)
    net.group(
        "ports",
        ports.INPUTS + ports.OUTPUTS + SETTINGS,
        dtype={"trial_key": "int64"},
        initial={"outcome_kind": -1, "place": -1},
        moments={"reward": "outcome"},
    )
    state = STATE + apparatus.MAZE_STATE * bool(shape.layouts)
    singles = {"conditioned": "float32", "valued": "float32"}
    driver = net.group("driver", state, private=True, dtype=singles, initial={"position": -1})
    net.link(driver, "value", "ports", "value")
    stimuli = net.group(
        "stimuli", ports.STIMULUS_INPUTS + f"\n{ports.CONTEXT_INPUTS}" * senses.contexts, per="stimulus"
    )
    responses = net.group("responses", f"{ports.RESPONSE_INPUTS}\n{ports.RESPONSE_OUTPUTS}", per="response")
    net.link(stimuli, "cell", driver, "cell", [0] * shape.stimuli)
    net.link(responses, "trial_type", driver, "trial_type", [0] * shape.responses)

    # Between trials. The very first event ends an empty trial at position -1.
    over = net.event(*TRIAL_OVER, "step == length")
    net.monitor(over, LOG + apparatus.MAZE_LOG * bool(shape.layouts))
    _criterion(net, over)
    net.on_event(
        over,
        """
        position += 1 + met * (phase_stop(epoch) - position - 1)  # the next trial or, at criterion, the next phase
        opening = int(position >= phase_stop(epoch))
        scored *= 1 - opening
        hits *= 1 - opening
        met = 0
        trial_type = scheduled(schedule_start(seat) + position)
        active = int(trial_type > 0)
        epoch = epoch_at(course_start(seat) + position)
        trial_setting = active * (subject_setting(seat) + epoch_setting(epoch))
        trial_key = subkey(subject_key(seat), position)
        length = type_length(trial_type)
        response_step = type_response_step(trial_type)
        instrumental = type_instrumental(trial_type)
        forced = type_forced(trial_type)
        learning = type_learning(trial_type)
        retention = type_retention(trial_type)
        step = 0
        choice = -1
        """
        + _pay(net, "-1")
        + (apparatus.enter_maze(net) if shape.layouts else ""),
    )
    net.event(*BUSY, "active == 1", only_on=over)
    net.run(responses, f"offered = type_offered(trial_type * {shape.responses} + unit)", only_on=over)
    if senses.contexts:
        net.link(stimuli, "trial_type", driver, "trial_type", [0] * shape.stimuli)
        net.run(stimuli, "is_context = int(unit == type_context(trial_type))", only_on=over)

    # Every step. A maze trial outlasts the tables, whose last column then holds.
    column = "int(clip(step, 1, type_steps(trial_type))) - 1" if shape.layouts else "step - 1"
    net.run(
        driver,
        f"""
        step = active * step + 1
        column = {column}
        cell = trial_type * {shape.steps} + column
        choosing = int(step == response_step)
        ending = int(step == length)
        reward = reward_at(delivery * {shape.steps} + column)
        {f"outcome_kind = kind_at(delivery * {shape.steps} + column)" * (senses.kinds or senses.devaluation)}
        setting_before = setting
        setting = trial_setting + pattern_setting(cell)
        """,
    )
    net.run(stimuli, f"intensity = intensity_at(cell * {shape.stimuli} + unit)")
    if shape.layouts:
        apparatus.sense_maze(net)
    return apparatus.drives(net) if senses.devaluation else {}


def collect(net: Anatomy) -> None:
    """Add what happens after the circuit's step: the response is read, and decides what the trial pays."""
    responded = net.event("driver", "responded", "step == response_step")
    code = f"""
        response = instrumental * (int(clip(choice, -1, {net.shape.responses - 1})) + 1) - 1
        conditioned = cr + 0  # which turns a -0 into 0
        valued = value + 0
        control = instrumental * (route + 1) - 1
        """
    paid = f"(response + 1) * {apparatus.levers(net, responded)} - 1" if net.shape.box else "response"
    net.on_event(responded, code + _pay(net, paid))
    if net.shape.layouts:
        apparatus.move(net)


def _pay(net: Anatomy, response: str) -> str:
    """Code that draws what `response` earns. Response -1 is the Pavlovian case, and gives the same draw twice."""
    shape = net.shape
    return f"""
        luck = {draw("outcome", each_step=False)}
        first = (trial_type * {shape.responses + 1} + {response} + 1) * {shape.chances}
        delivery = {apparatus.drawn_chance(net, "chance")}
        outcome_step = delivery_step(delivery) + int(delivery_step(delivery) == 0) * type_outcome_step(trial_type)
        """


def _criterion(net: Anatomy, over: Event) -> None:
    """Score the trial that has just ended against the phase's criterion, in a sliding window."""
    net.axes["window"] = range(LIMITS["trials in a criterion's window"])
    window = net.group(
        "criterion_window", "was_correct : integer", per="window", private=True, dtype={"was_correct": "int8"}
    )
    net.link("driver", "oldest", window, "was_correct", index="window_slot")
    net.run("driver", "window_slot = (scored % criterion_window(epoch)) * N + i", only_on=over, switch="criterion")
    net.run(
        "driver",
        f"""
        ended = int(step == length)
        counts = ended * type_scored(trial_type)
        correct = type_correct(trial_type * {net.shape.responses + 1} + response + 1)
        hits += counts * (correct - oldest * int(scored >= criterion_window(epoch)))
        oldest += counts * (correct - oldest)
        scored += counts
        due = int((position + 1 - phase_start(epoch)) % criterion_every(epoch) == 0)
        met = ended * due * int(scored >= criterion_window(epoch)) * int(hits >= criterion_hits(epoch))
        """,
        only_on=over,
        switch="criterion",
    )
