"""Rewrites a task so that only a share of each change that it makes takes effect."""

import ast
from collections.abc import Callable

from expectancy.core.spec import Ref, Spec, Statement, Task


def scale_changes(spec: Spec, task: Task, share: str, affects: Callable[[Ref], bool]) -> None:
    """Multiply the task's changes to some arrays by `share`. Where that is 1, the results stay the same to the bit."""
    for number, line in enumerate(task.code):
        if line.target in task.names and affects(ref := task.names[line.target]):
            graded = spec.dtype(ref).kind == "f"
            task.code[number] = _scaled(line, share) if graded else only_where(line, f"{share} > 0")
    if task.target and affects(task.target):
        task.code[-1] = task.code[-1]._replace(value=f"({share} * {task.code[-1].value})")


def only_where(line: Statement, condition: str) -> Statement:
    """The statement, with no effect where `condition` is false."""
    return line._replace(value=f"where({condition}, {line.value}, {0 if line.adds else line.target})")


def _scaled(line: Statement, share: str) -> Statement:
    target = line.target
    if line.adds:
        return line._replace(value=f"({share} * {line.value})")
    match ast.parse(line.value, mode="eval").body:
        # In the usual bounded rule, the change is scaled before it is clipped.
        case ast.Call(ast.Name("clip"), [ast.BinOp(ast.Name(name), ast.Add(), change), low, high]) if name == target:
            bounds = f"{ast.unparse(low)}, {ast.unparse(high)}"
            return line._replace(value=f"clip({target} + {share} * ({ast.unparse(change)}), {bounds})")
    return line._replace(value=f"where({share} == 1, {line.value}, {target} + {share} * ({line.value} - {target}))")
