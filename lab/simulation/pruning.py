"""Cuts a network down to what its likelihood depends on. No value that stays is changed by it."""

from expectancy.core.description import CHANGED, Description
from expectancy.core.ports import TRIAL_OVER
from expectancy.core.spec import IDENTIFIER, RESULT, Event, Statement, Task

Array = tuple[str, str]  # a part, and one of its arrays
CR, LOGGED = ("ports", "cr"), ("driver", "conditioned")
CLOCK = {("driver", "position"), ("driver", "active"), ("ports", "ending"), ("ports", "setting")}  # instruments read it


def for_likelihood(network: Description) -> Description:
    """The network with only the statements that can reach the `cr` of a trial, and a log of nothing else."""
    tasks = _without_overwritten_cr([_logging_cr(task) for task in network.spec.tasks])
    if any(task.repeats for task in tasks):  # a wave counts the tasks in it, so all stay
        return network.model_copy(update={"spec": network.spec.model_copy(update={"tasks": tasks})})
    arrays, events, found = {LOGGED, *CLOCK}, {network.spec.busy, TRIAL_OVER, CHANGED}, 0
    while len(arrays) + len(events) > found:
        found = len(arrays) + len(events)
        kept = [_needed(task, arrays, events) for task in tasks]
        for task in filter(None, kept):
            refs = [*task.reads, *task.writes]
            arrays |= {ref[:2] for ref in task.reads} | {(task.part, ref.moving) for ref in refs if ref.moving}
            events |= {*task.only_on, *filter(None, [task.event])}
    start, stop = (sum(map(bool, kept[:end])) for end in network.circuit_tasks)
    spec = network.spec.model_copy(update={"tasks": list(filter(None, kept))})
    return network.model_copy(update={"spec": spec, "circuit_tasks": (start, stop)})


def _logging_cr(task: Task) -> Task:
    if task.kind != "monitor" or task.event != TRIAL_OVER:
        return task
    return task.model_copy(update={"names": {name: ref for name, ref in task.names.items() if ref[:2] == LOGGED}})


def _without_overwritten_cr(tasks: list[Task]) -> list[Task]:
    """The conditioned response is not needed where the likelihood replaces it unread."""
    *earlier, last = [k for k, task in enumerate(tasks) if any(ref[:2] == CR for ref in task.writes)] or [0]
    adds = any(line.adds for line in tasks[last].code)
    read = any(ref[:2] == CR for task in tasks[: last + 1] for ref in task.reads)
    if tasks[last].kind != "run" or tasks[last].switch or adds or read:
        return tasks

    def without(task: Task) -> Task:
        code = [line for line in task.code if task.names.get(line.target, ())[:2] != CR]
        return task.model_copy(update={"code": code})

    return [
        without(task) if k in earlier and task.period == tasks[last].period else task for k, task in enumerate(tasks)
    ]


def _needed(task: Task, arrays: set[Array], events: set[Event]) -> Task | None:
    """The task with the statements that these arrays and events depend on, if it has any."""
    if task.kind == "monitor":
        return task if task.event == TRIAL_OVER else None
    has_result = task.event in events if task.kind == "threshold" else task.target and task.target[:2] in arrays
    read_later, code = {RESULT} if has_result else set(), list[Statement]()
    for line in reversed(task.code):
        if line.target in read_later or task.names.get(line.target, ())[:2] in arrays:
            code.insert(0, line)
            read_later |= set(IDENTIFIER.findall(line.value))
    if code and not has_result and (task.kind == "threshold" or task.target):
        return task  # it has a side effect, and cannot run without its result
    return task.model_copy(update={"code": code}) if code else None
