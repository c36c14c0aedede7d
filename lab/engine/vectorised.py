"""Lets Brian2's numpy target run `x_post = maximum(x_post, ...)` without a Python loop over synapses."""

from typing import Any

from brian2 import NumpyCodeObject
from brian2.codegen.generators.numpy_generator import NumpyCodeGenerator
from brian2.codegen.statements import Statement
from brian2.devices import device


class Generator(NumpyCodeGenerator):
    """Brian2 turns `+=` into `add.at`. This has it do so for a maximum, and then swaps in `maximum.at`."""

    def vectorise_code(self, statements: list[Any], variables: Any, variable_indices: Any, **options: Any) -> list[str]:
        """The Python lines for statements that may write to one element several times."""
        rewritten, arrays = [], []
        for statement in statements:
            start = f"maximum({statement.var}, "
            if variable_indices[statement.var] != "_idx" and statement.expr.startswith(start):
                arrays.append(device.get_array_name(variables[statement.var]))
                statement = Statement(statement.var, "+=", statement.expr[len(start) : -1], "", statement.dtype)
            rewritten.append(statement)
        lines = super().vectorise_code(rewritten, variables, variable_indices, **options)
        for array in arrays:
            added = f"_numpy.add.at({array},"
            assert any(added in line for line in lines), "a maximum must not read the variable that it raises"
            lines = [line.replace(added, f"_numpy.maximum.at({array},") for line in lines]
        return lines


class Vectorised(NumpyCodeObject):
    """The numpy target, with that generator."""

    generator_class = Generator
