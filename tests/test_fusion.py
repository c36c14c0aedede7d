"""Tasks that are moved into shared loops compute what they would have in their own order."""

import itertools
import random

import numpy as np
import pytest

from expectancy.core.spec import RESULT, Spec
from expectancy.engine.fusion import blocks

ARRAYS, EVENTS, SWITCHES = "abcdefgh", [("cells", name) for name in "xy"], ["one", "two"]


def random_tasks(generator):
    spec = Spec(dt=1, ticks=1)
    spec.add_part("cells", 1, dict.fromkeys(ARRAYS, 0.0))
    tasks = []
    for _ in range(14):
        kind, (target, source) = generator.choice(["run"] * 3 + ["threshold", "on_event"]), generator.sample(ARRAYS, 2)
        fields = {
            "event": None if kind == "run" else generator.choice(EVENTS),
            "only_on": generator.choice([[], [], EVENTS[:1], EVENTS[1:]]),
            "switch": generator.choice([None] * 5 + SWITCHES),
            "period": generator.choice([1, 1, 1, 2]),
        }
        tasks.append(spec.make_task(kind, "cells", f"{RESULT if kind == 'threshold' else target} = {source}", **fields))
    return tasks


def simulate(tasks, schedule, switched_on):
    """Each value is a hash of all that led to it, so any change of order that matters shows."""
    state = {name: k for k, name in enumerate(ARRAYS)} | dict.fromkeys(EVENTS, 0)

    def due(task, tick):
        waits = tick % task.period or task.switch not in (None, *switched_on)
        return not waits and all(state[event] % 3 for event in task.only_on)

    def run(number):
        task = tasks[number]
        (read,), heard = task.reads, state[task.event] if task.kind == "on_event" else 0
        written = task.event if task.kind == "threshold" else next(iter(task.writes)).array
        state[written] = hash((number, state[written], state[read.array], heard))

    for tick, (numbers, fused) in itertools.product(range(6), schedule):
        if len(fused) > 1 and not any(tasks[number].switch in switched_on for number in numbers):
            for number in fused if due(tasks[fused[0]], tick) else ():
                run(number)
        else:
            for number in numbers:
                if due(tasks[number], tick):
                    run(number)
    return state


@pytest.mark.parametrize("switched_on", [[], ["one"], SWITCHES])
def test_any_schedule_computes_the_same_in_blocks(switched_on):
    generator, moved, shared = random.Random(1), 0, 0
    for _ in range(400):
        tasks = random_tasks(generator)
        found = blocks(tasks, [task.kind != "on_event" and generator.random() < 0.9 for task in tasks])
        schedule = [(block.numbers, block.fused) for block in found]
        plain = [([number], []) for number in range(len(tasks))]
        assert simulate(tasks, schedule, switched_on) == simulate(tasks, plain, switched_on)
        moved += (np.diff([number for block in found for number in block.numbers]) < 0).any()
        shared += any(block.is_loop and block.numbers != block.fused for block in found)
    assert moved > 200 and shared > 20


def test_nothing_moves_into_or_past_a_wave():
    spec = Spec(dt=1, ticks=1)
    spec.add_part("cells", 1, dict.fromkeys(ARRAYS, 0.0))
    tasks = [spec.make_task("run", "cells", f"{name} = 1.0") for name in "abcd"]
    assert [block.fused for block in blocks(tasks, [True] * 4)] == [[0, 1, 2, 3]]
    tasks[1] = spec.make_task("threshold", "cells", f"{RESULT} = b > 0", event=EVENTS[0], repeats=1)
    assert [block.numbers for block in blocks(tasks, [True] * 4)] == [[0], [1], [2], [3]]
