"""Writes a specification as one C++ program, which runs subjects in the lanes of the processor's vector registers.

Every array that changes gains a last index, the lane. `program.cpp.jinja` has the loops around the statements.
"""

import ast
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import StrictUndefined, Template
from numpy.typing import NDArray

from expectancy.core import streams
from expectancy.core.spec import IDENTIFIER, RESULT, Ref, Spec, Task
from expectancy.engine import tile
from expectancy.engine.fusion import blocks

C_TYPES = {"float64": "double", "float32": "float", "bool": "bool"}  # whole numbers are as int32_t
LONGEST_LITERAL = 256  # elements; longer arrays are read from a file, which spares the compiler
FEW = 4  # elements; with no more, the loop over lanes goes outside, so that they share what they all read
QUICK = {"int", "clip", "maximum", "minimum", "abs", "floor", "where"}  # and cannot fault, whatever their arguments
RENAMED = {"abs": "std::abs", "power": "std::pow", "arcsin": "asin", "arccos": "acos", "arctan": "atan"}
SYMBOLS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.And: "&", ast.Or: "|"}
SYMBOLS |= {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
AS_FUNCTIONS: dict[type, str] = {ast.Div: "divide", ast.FloorDiv: "floor_divide", ast.Mod: "modulo"}  # as in Python
BUILT_IN = {"inf": "INFINITY", "_element": "_idx"}


def c_type(dtype: Any) -> str:
    """The C++ name of a NumPy type."""
    name = np.dtype(dtype).name
    return C_TYPES.get(name, f"{name}_t")


def literal(value: Any) -> str:
    """A number in C++."""
    return repr(np.asarray(value).item()).lower().replace("inf", "INFINITY").replace("nan", "NAN")


@dataclass
class Snippet:
    """The C++ of one task."""

    draws: list[str] = field(default_factory=list)  # the site of each `normal` that is drawn ahead
    per_element: list[str] = field(default_factory=list)  # reads what is alike in all subjects
    moving: list[tuple[str, str, int]] = field(default_factory=list)  # an index, how to read it, and its bound
    per_lane: list[str] = field(default_factory=list)
    stores: list[tuple[str, str]] = field(default_factory=list)  # where to, and what
    cheap: bool = True  # whether it calls only functions that are QUICK
    quick: bool = True  # whether it does no harm to compute it in lanes that do not need it


class Program:
    """The `source`, and the `constants` that it reads from a file, in this order."""

    def __init__(self, spec: Spec, lanes: int) -> None:
        self.spec, self._written = spec, spec.written
        self._read = spec.read
        self.shared: dict[str, NDArray[Any]] = {}  # constant arrays, by their names in the program
        self.own: dict[
            str, tuple[int, str, str]
        ] = {}  # for those that change: size, type, and code for the first value
        self.tick_key = ""  # code that sets a lane's key for the normal deviates of this tick
        self._tables = {*spec.tables, *spec.curves}
        self.shared |= {f"data_{name}": values for name, values in spec.curves.items()}
        seat = self._array(Ref(*spec.seat))
        entries = [self._entry(number, task) for number, task in enumerate(spec.tasks)]
        for number, task in enumerate(spec.tasks):
            if task.repeats:
                self._follow_changes(entries[number : number + task.repeats + 1])
        template = Template(Path(__file__).with_name("program.cpp.jinja").read_text("utf-8"), undefined=StrictUndefined)
        self.constants = {name: values for name, values in self.shared.items() if len(values) > LONGEST_LITERAL}
        self.source = template.render(
            spec=spec,
            lanes=lanes,
            entries=entries,
            schedule=blocks(spec.tasks, [entry["small"] for entry in entries]),
            program=self,
            seat=seat,
            tile=tile,
            streams=streams.CPP,
            c_type=c_type,
            listed=lambda values: ", ".join(map(literal, values)),
        )

    def _constant(self, name: str, values: NDArray[Any], index: str) -> str:
        if (values == values[0]).all():
            return literal(values[0])
        self.shared[name] = values
        return f"{name}[{index}]"

    def _array(self, ref: Ref) -> str:
        """Declare an array that changes, and return its name."""
        name, part = f"own_{ref.part}__{ref.array}", self.spec.parts[ref.part]
        if name not in self.own:
            values = part.arrays[ref.array]
            self.own[name] = part.size, c_type(values.dtype), self._constant(f"first_{name}", values, "k")
        return name

    def _index(self, ref: Ref) -> str:
        if ref.moving:
            return f"moved_{ref.moving}"
        if isinstance(ref.at, str):
            return self._constant(ref.at, self.spec.indices[ref.at], "_idx")
        return "_idx" if ref.at is None else str(ref.at)

    def _place(self, ref: Ref) -> str:
        """Code for the element that a reference means."""
        if ref[:2] in self._written:
            return f"{self._array(ref)}[{self._index(ref)}][_lane]"
        return self._constant(
            f"shared_{ref.part}__{ref.array}", self.spec.parts[ref.part].arrays[ref.array], self._index(ref)
        )

    def _entry(self, number: int, task: Task) -> dict[str, Any]:
        """All that the template needs to know of a task."""
        part = self.spec.parts[task.part]
        entry: dict[str, Any] = {"task": task, "number": number, "size": part.size, "follows": False, "touches": []}
        entry |= {"event": "events_" + "__".join(task.event or ()), "small": False}
        if task.kind == "monitor":
            return entry | {
                "columns": [self._place(ref) for ref in task.names.values()],
                "row": tile.row_type(self.spec, task),
            }
        entry["code"] = code = self._snippet(task)
        entry["few"] = part.size <= FEW and not code.moving and not code.draws
        # One call or remainder that does not vectorise would slow all that shares its loop.
        plain = code.cheap and not any(sign in line.value for line in task.code for sign in ("%", "//"))
        in_all = task.kind in ("run", "summed", "threshold") and task.span[1] - task.span[0] <= FEW
        entry["small"] = self.spec.ticks == 1 and in_all and entry["few"] and plain and task.event != self.spec.busy
        if task.target:
            entry |= {"target": self._array(task.target), "into": self._place(task.target)}
        if task.delays is not None and part.ends:
            end = part.ends[task.side]
            emitters = self.spec.elements(end, part.size)
            first = np.searchsorted(np.sort(emitters), np.arange(self.spec.parts[end.part].size + 1)).astype(np.int32)
            order = np.argsort(emitters, kind="stable").astype(
                np.int32
            )  # by emitter, whose run of them begins at `first`
            self.shared[f"first_{number}"] = first
            entry |= {
                "synapse": self._constant(f"synapses_{number}", order, "_s"),
                "delay": self._constant(f"delays_{number}", task.delays, "_synapse"),
                "slots": int(task.delays.max()) + 1,
            }
        return entry

    def _follow_changes(self, wave: list[dict[str, Any]]) -> None:
        """After a wave's first round, let its threshold test only the elements that fired, or that were written to."""
        test, *rest = wave
        part, writes = test["task"].part, [(entry, ref) for entry in rest for ref in entry["task"].writes]
        changing = {ref for ref in test["task"].reads if any(ref[:2] == written[:2] for _, written in writes)}
        touches = [(entry, ref) for entry, ref in writes if Ref(*ref[:2]) in changing]
        reads_only_itself = all(ref == Ref(part, ref.array) for ref in changing) and not test["code"].moving
        if reads_only_itself and not test["code"].draws and not any(ref.moving for _, ref in touches):
            test["follows"] = True
            for entry, ref in touches:
                entry["touches"].append(f"touch(changed_{test['number']}, {self._index(ref)});")

    def _snippet(self, task: Task) -> Snippet:
        snippet, assigned = Snippet(), {line.target for line in task.code}
        used = assigned | {name for line in task.code for name in IDENTIFIER.findall(line.value)}
        for name, ref in task.names.items():
            if name not in used:
                continue
            index = ref.moving and (
                self._index(ref),
                self._place(Ref(task.part, ref.moving)),
                self.spec.parts[ref.part].size,
            )
            if index and index not in snippet.moving:
                snippet.moving.append(index)
            read = f"{'' if name in assigned else 'const '}{c_type(self.spec.dtype(ref))} {name} = {self._place(ref)};"
            (snippet.per_lane if ref[:2] in self._written or ref.moving else snippet.per_element).append(read)
            if name in assigned and ref[:2] in self._read:  # the compiler then drops what only this needed
                snippet.stores.append((self._place(ref), name))
        for line in task.code:
            tree = ast.parse(line.value, mode="eval").body
            if task.kind in ("run", "threshold", "summed"):
                self._draw_ahead(tree, task, snippet)
            declared = "" if line.target in task.names else "const auto "
            may_stay = line.value.startswith("where(") and line.value.endswith(f", {line.target})")
            value = f"whole({self._cpp(tree)})" if may_stay else self._cpp(tree)
            snippet.per_lane.append(f"{declared}{line.target} {'+=' if line.adds else '='} {value};")
            calls = {ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
            snippet.cheap &= calls <= QUICK
        snippet.quick = snippet.cheap and not snippet.moving and RESULT not in assigned
        return snippet

    def _draw_ahead(self, tree: Any, task: Task, snippet: Snippet) -> None:
        """Have each element's `normal` come from a block of them. All have the same key, which reads only ports."""
        for node in ast.walk(tree):
            match node:
                case ast.Call(ast.Name("normal"), [key, ast.Constant(site), ast.Name("_element")]):
                    reads = sorted({*IDENTIFIER.findall(ast.unparse(key))} & task.names.keys())
                    loads = "".join(f"const auto {name} = {self._place(task.names[name])}; " for name in reads)
                    self.tick_key = f"const int _idx = 0; {loads}tick_keys[_lane] = {self._cpp(key)};"
                    snippet.draws.append(str(site))
                    block, size = f"_normals_{len(snippet.draws)}", self.spec.parts[task.part].size
                    snippet.per_element.append(f"if (_idx % Normals::BLOCK == 0) {block}.draw(_idx, {size});")
                    node.func = ast.Name("double")
                    node.args = [ast.Name(f"{block}.values[_idx % Normals::BLOCK * LANES + _lane]")]

    def _cpp(self, node: Any) -> str:
        """An expression. Its types are explicit already, and `and` and `or` join only truth values."""
        match node:
            case ast.Constant(value):
                return literal(value)
            case ast.Name(name):
                return BUILT_IN.get(name, name)
            case ast.UnaryOp(operator, operand):
                return f"({'!' if isinstance(operator, ast.Not) else '-'}{self._cpp(operand)})"
            case ast.BinOp(left, operator, right) if type(operator) in AS_FUNCTIONS:
                return f"{AS_FUNCTIONS[type(operator)]}({self._cpp(left)}, {self._cpp(right)})"
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return f"({self._cpp(left)} {SYMBOLS[type(operator)]} {self._cpp(right)})"
            case ast.BoolOp(operator, values):
                return f"bool({f' {SYMBOLS[type(operator)]} '.join(map(self._cpp, values))})"
            case ast.Call(ast.Name(name), arguments):
                function = f"table_{name}" if name in self._tables else RENAMED.get(name, name)
                return f"{function}({', '.join(map(self._cpp, arguments))})"
        raise AssertionError(ast.dump(node))
