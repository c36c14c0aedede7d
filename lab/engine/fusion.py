"""Groups a network's small tasks, so that each group can run as one loop over the subjects.

Many short loops spend their time on starting, and on reloading what the last one stored. A task moves up to join a
group only past tasks that it does not affect and that do not affect it, so no result changes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from expectancy.core.spec import Task

Names = set[tuple[str, ...]]  # of arrays and events


@dataclass
class Block:
    """Tasks that run one after another, by their numbers.

    If some are `fused` into one loop, the others wait for a switch. Where one of those is on, all run singly.
    """

    numbers: list[int]
    fused: list[int]

    @property
    def is_loop(self) -> bool:
        """Whether several tasks share a loop."""
        return len(self.fused) > 1


def blocks(tasks: Sequence[Task], small: Sequence[bool]) -> list[Block]:
    """The schedule, in blocks. `small` says of each task whether it is fit to share a loop."""
    written, used = [_written(task) for task in tasks], [_used(task) for task in tasks]
    in_wave = {k for first, task in enumerate(tasks) if task.repeats for k in range(first, first + task.repeats + 1)}
    optional = [bool(task.switch) and not task.repeats_event and k not in in_wave for k, task in enumerate(tasks)]
    schedule: list[Block] = []

    def join(number: int) -> bool:
        """Add a task to the latest group with its timing, if it can get there."""
        taken: list[Block] = []  # optional tasks that it cannot pass, and which so go into the group too
        for place, block in reversed(list(enumerate(schedule))):
            if block.fused and _timing(tasks[block.fused[0]]) == _timing(tasks[number]):
                block.numbers += [*(other.numbers[0] for other in reversed(taken)), number]
                block.fused.append(number)
                del schedule[place + 1 : place + 1 + len(taken)]
                return True
            if taken or any(
                k in in_wave or written[k] & used[number] or used[k] & written[number] for k in block.numbers
            ):
                if not optional[block.numbers[0]]:
                    break
                taken.append(block)
        return False

    for number, task in enumerate(tasks):
        fit = small[number] and not task.switch and number not in in_wave and not written[number] & _awaited(task)
        if not (fit and join(number)):
            schedule.append(Block([number], [number] if fit else []))
    return schedule


def _timing(task: Task) -> tuple[int, int, Names]:
    return task.period, task.offset, _awaited(task)


def _awaited(task: Task) -> Names:
    return {("event", *event) for event in task.only_on}


def _written(task: Task) -> Names:
    """The arrays that a task sets, and the event that it emits."""
    emitted: Names = {("event", *task.event)} if task.kind == "threshold" and task.event else set()
    return emitted | {ref[:2] for ref in task.writes}


def _used(task: Task) -> Names:
    """The same, with all that it may read."""
    arrays = {ref[:2] for ref in task.names.values()}
    indices = {(task.part, ref.moving) for ref in task.names.values() if ref.moving}
    heard = {("event", *event) for event in (task.event, task.repeats_event) if event}
    return _written(task) | _awaited(task) | arrays | indices | heard
