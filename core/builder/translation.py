"""Translates Brian2's abstract code into the statements of a task.

Names become references to arrays, and constants become numbers. Subexpressions, refractoriness and random numbers are
spelled out, and types are made explicit, so that C++ and NumPy compute the same.
"""

import ast
import math
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import brian2 as b2
import numpy as np
from numpy.typing import NDArray

from expectancy.core import brian, ports
from expectancy.core.builder import functions
from expectancy.core.builder.gating import only_where
from expectancy.core.builder.scope import NUMBER, Found, Scope
from expectancy.core.errors import InputError
from expectancy.core.limits import check_limit
from expectancy.core.spec import IDENTIFIER, Ref, Statement, Task
from expectancy.core.streams import named_key

if TYPE_CHECKING:
    from expectancy.core.builder.lowering import Lowering

Elements = NDArray[np.int32] | None  # for each element of the task, that of another group; None for one to one
SYMBOLS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"}
SYMBOLS |= {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
SYMBOLS |= {ast.And: "and", ast.Or: "or", ast.Pow: "**"}
KEEP_TYPE = {"abs", "sign", "clip", "maximum", "minimum"}
LONGEST_FACTOR = 400  # characters; a small power of shorter code is written as a product, which vectorises
GIVE_INTEGERS = {"int", "timestep", "subkey"}


class Term(NamedTuple):
    """Code, and its type: b, i or f."""

    code: str
    kind: str

    def as_kind(self, kind: str) -> Term:
        """The same value in another type."""
        if kind == self.kind:
            return self
        if kind == "b":
            return Term(f"({self.code} != 0)", kind)
        whole = f"int({self.code})" if "b" in self.kind or kind == "i" else self.code
        return Term(f"(1.0 * {whole})" if kind == "f" else whole, kind)

    @property
    def number(self) -> Term:
        """For arithmetic, in which NumPy would treat truth values as such."""
        return self.as_kind("i") if self.kind == "b" else self


def literal(value: Any) -> Term:
    """A number as code."""
    number = np.asarray(value).item()
    text = repr(number) if number == number else "(inf - inf)"
    return Term(f"({text})" if text.startswith("-") else text, _kind(np.asarray(value).dtype))


def _kind(dtype: Any) -> str:
    return str(np.dtype(dtype).kind).replace("u", "i")


def _common(terms: Sequence[Term]) -> str:
    return "f" if any(term.kind == "f" for term in terms) else "i"


def parse(code: str) -> list[tuple[str, Any]]:
    """Each statement, as it was written and as a tree."""
    texts = [text.strip() for line in code.splitlines() for text in line.partition("#")[0].split(";") if text.strip()]
    statements = []
    for text in texts:
        try:
            (node,) = ast.parse(text).body
        except SyntaxError as error:
            raise InputError(f"`{text}`: cannot read it ({error.msg}).") from None
        match node:
            case ast.Assign([ast.Name()]) | ast.AugAssign(ast.Name()):
                statements.append((text, node))
            case _:
                raise InputError(f"`{text}`: it is no assignment to a name.")
    return statements


def target_of(node: Any) -> str:
    """The name that a statement sets."""
    return ast.unparse(node.target if isinstance(node, ast.AugAssign) else node.targets[0])


class Translator:
    """Fills one task, whose code belongs to the group of `scope`."""

    def __init__(self, lowering: Lowering, scope: Scope, task: Task) -> None:
        self.lowering, self.spec, self.scope, self.task = lowering, lowering.spec, scope, task
        self.size = self.spec.parts[task.part].size
        self.terms: dict[str, Term] = {}  # temporaries, and names that the caller gives
        self.binomials: Mapping[str, tuple[int, float]] = {}
        self.ignores_refractoriness = False
        self.drawer = "_element"  # code for the number under which an element draws
        self._draws = 0

    # Statements

    def add(self, code: str, *, checked: bool = True) -> None:
        """Add some statements. Unless Brian2 wrote them, they are `checked` for units and for typos."""
        statements = parse(code)
        temporaries = self._temporaries(statements, checked)
        for text, node in statements:
            try:
                self._statement(node, temporaries)
            except InputError as error:
                raise InputError(f"`{text}`: {error}") from None
        if checked:
            self.check_units([text for text, _ in statements], temporaries)

    def check_units(self, lines: list[str], temporaries: set[str]) -> None:
        """Have Brian2 check the lines, and raise with the first that is wrong."""
        names = {name for line in lines for name in IDENTIFIER.findall(line)} - {"and", "or", "not"} - temporaries
        known = {name: found.thing for name in names - self.binomials.keys() if (found := self.scope.find(name))}
        known |= dict.fromkeys(self.binomials, brian.DEFAULT_FUNCTIONS["rand"])
        known |= {name: brian.Constant(name, 0) for name in names & self.terms.keys() - known.keys()}

        def fault(count: int) -> Exception | None:
            try:
                brian.check_units("\n".join(lines[:count]), known)
            except Exception as error:
                return error
            return None

        if fault(len(lines)):
            count = next(count for count in range(1, len(lines) + 1) if fault(count))
            raise InputError(f"`{lines[count - 1]}`: {fault(count)}")

    def _temporaries(self, statements: list[tuple[str, Any]], checked: bool) -> set[str]:
        """The names that are set and then read. They hide any parameter, input port or variable of another part."""
        temporaries = set()
        reads = [{used.id for used in ast.walk(node.value) if isinstance(used, ast.Name)} for _, node in statements]
        for number, (text, node) in enumerate(statements):
            name = target_of(node)
            if isinstance(node, ast.AugAssign) or any(name in read for read in reads[: number + 1]):
                continue
            is_variable = name in self.scope.group.variables and not brian.is_noise(self.scope.group.variables[name])
            if is_variable or name in temporaries or self.scope.may_set_port(name):
                continue
            if not checked or any(name in read for read in reads[number + 1 :]):
                temporaries.add(name)
            elif not (found := self.scope.find(name)) or found.group is None:
                raise InputError(f"`{text}`: {name!r} is assigned and never read.{self.scope.hint(name)}")
        return temporaries

    def _statement(self, node: Any, temporaries: set[str]) -> None:
        name, value = target_of(node), node.value
        adds = isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Add | ast.Sub) and name not in temporaries
        if adds and isinstance(node.op, ast.Sub):
            value = ast.UnaryOp(ast.USub(), value)
        elif isinstance(node, ast.AugAssign) and not adds:
            value = ast.BinOp(ast.Name(name), node.op, value)
        term = self.term(value)
        if name in temporaries:
            self.terms[name] = self.keep(name, term)
            return
        found = self.scope.require(name)
        ref = self.target(found)
        kind, target = _kind(self.spec.dtype(ref)), self.task.name_for(ref)
        if adds and kind != "f" and (kind, term.number.kind) != ("i", "i"):
            adds, term = False, Term(f"({Term(target, kind).number.code} + {term.number.code})", _common([term]))
        line = Statement(target, (term.number if adds else term.as_kind(kind)).code, adds)
        if found.thing.conditional_write is not None and not self.ignores_refractoriness:
            line = only_where(line, self.task.name_for(self.lowering.beside(ref, found.thing.conditional_write)))
        self.task.code.append(line)
        self._refuse_races(name, ref, line)

    def keep(self, name: str, term: Term) -> Term:
        """Put a value in a new temporary."""
        target = f"{name}__{len(self.task.code)}t"
        if term.code.isidentifier():  # NumPy would give the same array a second name
            term = Term(f"({term.code} and True)" if term.kind == "b" else f"(1 * {term.code})", term.kind)
        self.task.code.append(Statement(target, term.code))
        return Term(target, term.kind)

    def target(self, found: Found) -> Ref:
        """The array that an assignment sets. Raises if it may not."""
        variable = found.thing
        if not isinstance(variable, brian.ArrayVariable) or variable.read_only or isinstance(variable.owner, b2.Clock):
            raise InputError(f"{found.name!r} is no variable that can be set.")
        if variable.constant and self.task.period:
            raise InputError(f"{found.name!r} is constant.")
        ref = self._reference(found, self._elements(found, self.scope, None))
        owner = self.lowering.net.member(variable.owner)
        if owner.private and not self.scope.member.private and ref.array not in ports.SET_BY_CIRCUITS:
            raise InputError(f"{found.name!r} is a parameter or an input port, which a circuit cannot set.")
        return ref

    def _refuse_races(self, name: str, ref: Ref, line: Statement) -> None:
        """Raise if many elements would set one value, each to something else, so that only the last counts."""
        if self.task.kind != "run" or line.adds or ref.moving or ref.at is None:
            return
        if len(np.unique(self.spec.elements(ref, self.size))) < self.size:
            reads = self.task.reads
            if any(read.moving or (not isinstance(read.at, int) and read.at != ref.at) for read in reads):
                raise InputError(
                    f"all {self.size} elements would set the same {name}. Use `total`, or a summed variable."
                )

    # Expressions

    def expression(self, code: str) -> Term:
        """Translate an expression."""
        ((text, node),) = parse(f"_ = {' '.join(code.split())}")
        try:
            return self.term(node.value)
        except InputError as error:
            raise InputError(f"`{text.removeprefix('_ = ')}`: {error}") from None

    def term(self, node: Any, scope: Scope | None = None, via: Elements = None, across: Elements = None) -> Term:
        """Translate a tree of the names of `scope`, whose elements are `via`. In `total`, `across` is the unit."""
        scope = self.scope if scope is None else scope

        def inner(child: Any) -> Term:
            return self.term(child, scope, via, across)

        match node:
            case ast.Constant(bool() | int() | float() as value):
                return literal(value)
            case ast.Name(name):
                return self._name(name, scope, via, across)
            case ast.UnaryOp(ast.Not(), operand):
                return Term(f"(not {inner(operand).as_kind('b').code})", "b")
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                term = inner(operand).number
                return Term(f"(-{term.code})", term.kind) if isinstance(sign, ast.USub) else term
            case ast.BinOp(left, operator, right) if type(operator) in SYMBOLS:
                return self._arithmetic(inner(left).number, SYMBOLS[type(operator)], inner(right).number)
            case ast.Compare(left, [operator], [right]) if type(operator) in SYMBOLS:
                return Term(f"({inner(left).code} {SYMBOLS[type(operator)]} {inner(right).code})", "b")
            case ast.BoolOp(operator, values):
                joined = f" {SYMBOLS[type(operator)]} ".join(inner(value).as_kind("b").code for value in values)
                return Term(f"({joined})", "b")
            case ast.Call(ast.Name(name), arguments, []):
                if name in self.binomials:
                    return self._binomial(*self.binomials[name])
                function = scope.require(name).thing
                if name in functions.OVER_AN_AXIS and function is functions.FUNCTIONS[name]:
                    return self._over_an_axis(name, arguments, scope, via)
                return self._call(name, function, [inner(argument) for argument in arguments])
        raise InputError(f"{ast.unparse(node)!r} is not something that Brian2's code can say.")

    def _arithmetic(self, a: Term, symbol: str, b: Term) -> Term:
        if symbol == "**":
            if b.code in ("2", "3", "4") and len(a.code) < LONGEST_FACTOR:
                factor = a if a.code.isidentifier() else a.as_kind("f")  # (i - j)**4 would soon overflow 32 bits
                return Term(f"({' * '.join([factor.code] * int(b.code))})", factor.kind)
            return Term(f"power({a.as_kind('f').code}, {b.code})", "f")
        if symbol in ("/", "//", "%") and b.code.strip("(-0.)") == "":
            raise InputError("it divides by zero.")
        return Term(f"({a.code} {symbol} {b.code})", "f" if symbol == "/" else _common([a, b]))

    def _name(self, name: str, scope: Scope, via: Elements, across: Elements) -> Term:
        if name in self.terms and scope is self.scope:
            return self.terms[name]
        if name == NUMBER:
            return Term("_element", "i")
        found = scope.require(name)
        variable = found.thing
        if isinstance(variable, brian.Constant):
            return literal(variable.value)
        if isinstance(variable, b2.Function):
            raise InputError(f"{name!r} is a function.")
        if isinstance(variable.owner, b2.Clock):
            return self._clock(variable)
        if not isinstance(variable, brian.ArrayVariable | brian.Subexpression):
            raise InputError(f"{name!r} can stand only in a differential equation.")
        if across is not None:
            via = across if len(found.group) > 1 and not variable.scalar else 0 * across
        else:
            via = self._elements(found, scope, via)
        if isinstance(variable, brian.Subexpression):
            home = Scope(scope.directory, found.group) if found.group.id != scope.group.id else scope
            ((_, node),) = parse(f"_ = {' '.join(variable.expr.split())}")
            hidden, self.terms = self.terms, {}  # its names are not those of our temporaries
            term, self.terms = self.term(node.value, home, via), hidden
            return term.as_kind(_kind(variable.dtype))
        if variable.scalar and variable.read_only:
            return literal(self.lowering.count(variable))
        ref = self._reference(found, via)
        return Term(self.task.name_for(ref), _kind(self.spec.dtype(ref)))

    def _elements(self, found: Found, scope: Scope, via: Elements) -> Elements:
        """For each of the task's elements, that of the group which has what was found."""
        if found.group.id == scope.group.id:
            return via
        elements = np.zeros(len(scope.group), np.int32)
        if not found.thing.scalar:
            elements = self.lowering.matching(scope.group, found.group, found.name)
        return elements[: self.size] if via is None else elements[via]

    def _reference(self, found: Found, via: Elements) -> Ref:
        part, array = self.lowering.array_of(found.thing)
        if (
            self.lowering.net.member(found.thing.owner).private
            and part not in ports.GROUPS
            and not self.scope.member.private
        ):
            raise InputError(f"{found.name!r} belongs to the driver. A circuit sees only the ports.")
        index = brian.index_of(found.group, found.name)
        if found.thing.scalar or isinstance(index, int):
            return self.spec.ref(part, array, np.zeros(self.size, int))
        if self.spec.parts[self.task.part].of and self.task.part.endswith("_shared") and len(found.group) > 1:
            raise InputError(f"a shared variable cannot follow from {found.name!r}, which each element has of its own.")
        if index is None:
            return self.spec.ref(part, array, via)
        if not self.lowering.varies(index):
            return self.spec.ref(part, array, index.get_value() if via is None else index.get_value()[via])
        if via is not None or self.lowering.array_of(index)[0] != self.task.part:
            raise InputError(
                f"{found.name!r} is linked through an index that changes, so only its own group can use it."
            )
        return Ref(part, array, moving=index.name)

    def _clock(self, variable: Any) -> Term:
        period = self.lowering.period_of(variable.owner)
        if variable.name == "dt":
            return literal(float(variable.owner.dt_))
        if period > 1 and (self.task.period % period or self.task.offset % period):
            raise InputError("it reads the time of a slower clock, which is not supported.")
        if variable.name == "t":
            return Term("t", "f")
        return Term("t_in_timesteps" if period == 1 else f"(t_in_timesteps // {period})", "i")

    # Functions

    def _call(self, name: str, function: Any, arguments: list[Term]) -> Term:
        if isinstance(function, b2.TimedArray):
            return self._timed(function, arguments)
        if not isinstance(function, b2.Function):
            raise InputError(f"{name!r} is no function.")
        if name == "rand":
            return self.uniform()
        if name == "randn":
            return self._normal()
        table = self.lowering.net.tables.get(name)
        ours = function is functions.FUNCTIONS.get(name) or function is brian.DEFAULT_FUNCTIONS.get(name) or table
        if not ours or name == "poisson":
            raise InputError(f"the function {name!r} is not supported. Write it out in the equations.")
        if name == "where" and len(arguments) == 3:
            options = (
                arguments[1:] if {term.kind for term in arguments[1:]} == {"b"} else [a.number for a in arguments[1:]]
            )
            kind = "b" if options[0].kind == "b" else _common(options)
            return Term(f"where({arguments[0].as_kind('b').code}, {options[0].code}, {options[1].code})", kind)
        if table or name in ("uniform", "subkey"):
            arguments = [term.as_kind("i") for term in arguments]
        elif name != "int":
            arguments = [term.number for term in arguments]
        kind = (
            _common(arguments)
            if name in KEEP_TYPE
            else _kind(table)
            if table
            else "i"
            if name in GIVE_INTEGERS
            else "f"
        )
        if name in ("floor", "ceil", "exprel"):
            arguments = [term.as_kind("f") for term in arguments]
        return Term(f"{name}({', '.join(term.code for term in arguments)})", kind)

    def _over_an_axis(self, name: str, arguments: list[Any], scope: Scope, via: Elements) -> Term:
        names = {node.id for node in ast.walk(arguments[0]) if isinstance(node, ast.Name)} if arguments else set()
        if any(self.terms.get(key, Term("", "")).code.endswith("t") for key in names) and self.size > 1:
            raise InputError(f"`{name}` cannot reach a temporary of the other units. Declare it as a variable.")
        groups = [found.group for key in names - self.terms.keys() if (found := scope.require(key)).group is not None]
        sizes = {len(group) for group in groups} - {1} or {1}
        if len(sizes) > 1:
            raise InputError(f"the variables in `{name}` belong to populations of different sizes.")
        (size,) = sizes
        readers = np.arange(self.size) if via is None else via
        if name == "element":
            units = [np.full(self.size, ast.literal_eval(arguments[1]))]
        elif name == "largest_other":
            units = [(readers + k) % size for k in range(1, size)]
        else:
            units = [np.full(self.size, k) for k in range(size)]
        check_limit(name, "units in `total` or `largest`", len(units))
        terms = [self.term(arguments[0], scope, via, unit).number for unit in units] or [literal(0.0)]
        join = "({} + {})" if name == "total" else "maximum({}, {})"
        return Term(reduce(join.format, (term.code for term in terms)), _common(terms))

    def uniform(self) -> Term:
        """A new draw from the subject's own stream, for each element and tick."""
        key, site, tick = self._new_draw()
        return Term(f"random({key}, {site}, {tick}, {self.drawer})", "f")

    def _normal(self) -> Term:
        key, site, tick = self._new_draw()
        return Term(f"normal(subkey({key}, {tick}), {site}, {self.drawer})", "f")

    def _new_draw(self) -> tuple[str, int, str]:
        """Code for the subject's key, a number for this place in the code, and the tick."""
        self._draws += 1
        key, step = (
            self.task.name_for(self.spec.ref("ports", name, [0] * self.size)) for name in ("trial_key", "step")
        )
        ticks, site = self.spec.ticks, named_key(self.task.part, self.task.name, self._draws) % 2**31
        return key, site, step if ticks == 1 else f"({step} * {ticks} + t_in_timesteps % {ticks})"

    def _binomial(self, count: int, chance: float) -> Term:
        """As in Brian2, a normal distribution stands in where more than 5 of either outcome are expected."""
        if chance > 1:
            raise InputError("its rate is more than one spike in each tick. Give the circuit more `ticks`.")
        if min(chance, 1 - chance) * count > 5:
            return Term(f"({self._normal().code} * {math.sqrt(count * chance * (1 - chance))} + {count * chance})", "f")
        rare = min(chance, 1 - chance)
        drawn = f"binomial({self.uniform().code}, {count}, {rare / (1 - rare)}, {(1 - rare) ** count})"
        return Term(drawn if chance <= 0.5 else f"({count} - {drawn})", "i")

    def _timed(self, array: Any, arguments: list[Term]) -> Term:
        """The value of a `TimedArray`, with Brian2's guard against rounding at the edges of its bins."""
        if len(arguments) != array.values.ndim:
            raise InputError(f"this TimedArray takes {array.values.ndim} argument(s).")
        parts = max(int(2 ** math.ceil(math.log2(8 * array.dt / float(self.scope.group.clock.dt_)))), 1)
        row = f"int(clip(({arguments[0].code} / {array.dt / parts} + 0.5) / {parts}, 0, {len(array.values) - 1}))"
        name = self.lowering.curve_of(array)
        if array.values.ndim == 1:
            return Term(f"({name}({row}))", "f")
        column, last = arguments[1].as_kind("i").code, array.values.shape[1] - 1
        inside = f"({name}({row} * {last + 1} + clip({column}, 0, {last})))"
        return Term(f"where(({column} >= 0) and ({column} <= {last}), {inside}, inf - inf)", "f")
