"""Turns the Brian2 objects of a blueprint into a description: a specification, and what users can name in it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import brian2 as b2
import numpy as np
from numpy.typing import NDArray

from expectancy.core import brian, ports
from expectancy.core.blueprint import EVERY, Blueprint, Member, Turn, declaration
from expectancy.core.builder.births import Birth, Births
from expectancy.core.builder.gating import only_where, scale_changes
from expectancy.core.builder.integration import lighten
from expectancy.core.builder.labelling import label, matching
from expectancy.core.builder.scope import Directory, Scope
from expectancy.core.builder.translation import Term, Translator, parse, target_of
from expectancy.core.description import Axes, Variable
from expectancy.core.errors import InputError
from expectancy.core.spec import IDENTIFIER, RESULT, Part, Ref, Spec, Statement, Task

EXISTS = "_exists"  # the mask of synapses whose connections differ between subjects


@contextmanager
def blaming(member: Member) -> Iterator[None]:
    """Begin the message of any error with the part, and with where it was made."""
    try:
        yield
    except Exception as error:
        cause = str(error.args[0] if isinstance(error, KeyError) else error) or type(error).__name__
        made_at = brian.made_at(member.thing)
        place = f" ({made_at})" if member.frame and made_at else ""
        raise InputError(f"in {member.name}{place}: {' '.join(cause.split())}") from None


class Lowering:
    """Builds the specification. `tasks_of` and `births` give its tasks, which the caller puts in order."""

    def __init__(self, net: Blueprint, births: Births, dt: float) -> None:
        self.net, self._births, self.directory = net, births, Directory(net)
        self.spec = Spec(dt=dt, ticks=net.ticks, tables=net.tables)
        self.groups = [member for member in net.members.values() if isinstance(member.thing, b2.Group)]
        self.layouts: dict[str, Axes] = {}
        self.curves: dict[Any, str] = {}  # the table of each `TimedArray`
        self.equations: list[tuple[str, str]] = []
        self._counting: list[Task] = []  # sums over masks that the next task needs
        self._counts: dict[tuple[str, str], tuple[str, str]] = {}
        for member in sorted(self.groups, key=lambda member: isinstance(member.thing, b2.Synapses)):
            with blaming(member):
                self._add_part(member)
        for member in self.groups:
            with blaming(member):
                self._check(member)
        for variable in (net.ports.variables[name] for name in brian.declared(net.ports)):
            self.array_of(variable)  # instruments may read any of them

    # Parts

    def _add_part(self, member: Member) -> None:
        group = member.thing
        if isinstance(group, b2.Synapses):
            if not brian.is_connected(group):
                raise InputError("`connect` was never called.")
            if isinstance(group.source, b2.Synapses) or isinstance(group.target, b2.Synapses):
                raise InputError("synapses onto synapses are not supported.")
        part = self.spec.parts[member.name] = Part(size=len(group))
        if isinstance(group, b2.Synapses) and len(group):
            names = self.net.member(group.source).name, self.net.member(group.target).name
            source, target = (self.spec.ref(name, "", end) for name, end in zip(names, brian.ends(group), strict=True))
            part.ends = source, target
            if group.id in self._births.masked:
                part.arrays[EXISTS] = np.ones(1, np.int8)
        self.layouts[member.name] = label(self.net, member, self.layouts)

    def _check(self, member: Member) -> None:
        group, scope = member.thing, Scope(self.directory, member.thing)
        if unlinked := brian.unlinked(group):
            raise InputError(f"{unlinked[0]!r} is declared as linked, but `linked_var` was never assigned to it.")
        equations = getattr(group, "equations", None) or {}
        for equation in [*equations.values(), *brian.differential_equations(group).values()]:
            for name in sorted(equation.identifiers):
                try:
                    scope.require(name)
                except InputError as error:
                    raise InputError(f"`{equation}`: {error}") from None
        brian.check_equations(group, scope)

    def array_of(self, variable: Any) -> tuple[str, str]:
        """The part and the name of the array that holds a Brian2 variable."""
        member, name = self.net.member(variable.owner), variable.name
        if name in ("N_incoming", "N_outgoing"):
            return self._count_of(member, variable)
        owner = member.name
        if variable.scalar:
            owner = f"{member.name}_shared"
            self.spec.parts.setdefault(owner, Part(size=1, of=member.name))
        part = self.spec.parts[owner]
        if name not in part.arrays:
            values = np.array(variable.get_value(), ndmin=1)
            part.arrays[name] = values[:1] if (values == values[0]).all() else values
            if powers := brian.dimensions(variable):
                part.dimensions[name] = powers
        return owner, name

    def _count_of(self, member: Member, variable: Any) -> tuple[str, str]:
        """How many synapses each neuron has. It is kept with the neurons and, under a mask, counted at birth."""
        if (key := (member.name, variable.name)) not in self._counts:
            part = self.spec.parts[member.name]
            assert part.ends
            end = part.ends[variable.name == "N_incoming"]
            name, neurons = (
                f"_{member.name}_{variable.name}{len(self.spec.parts[end.part].arrays)}",
                self.spec.parts[end.part],
            )
            counts = np.bincount(self.spec.elements(end, part.size), minlength=neurons.size)
            neurons.arrays[name] = counts.astype(float if EXISTS in part.arrays else np.int32)
            if EXISTS in part.arrays:
                fields: dict[str, Any] = {"target": end._replace(array=name), "span": (0, neurons.size), "period": 0}
                self._counting.append(
                    self.spec.make_task("summed", member.name, f"{RESULT} = 1.0 * {EXISTS}", **fields)
                )
            self._counts[key] = end.part, name
        return self._counts[key]

    def beside(self, ref: Ref, variable: Any) -> Ref:
        """The same elements of another variable of the same part."""
        return ref._replace(array=self.array_of(variable)[1])

    def varies(self, index: Any) -> bool:
        """Whether an index can change, or differ between subjects."""
        return not index.constant or any(
            b.variable and b.group.variables[b.variable] is index for b in self._births.pending
        )

    def count(self, variable: Any) -> int:
        """`N` of some synapses."""
        if variable.owner.id in self._births.masked:
            raise InputError("`N` of random connections is not supported. Use N_incoming, N_outgoing or a constant.")
        return int(variable.get_value().item())

    def matching(self, reader: Any, owner: Any, name: str) -> NDArray[np.int32]:
        """For each element of `reader`, the element of `owner` that a bare name means."""
        return matching(self.net, self.layouts, reader, owner, name)

    def curve_of(self, array: Any) -> str:
        """The table that holds a `TimedArray`."""
        name = self.curves.setdefault(array.id, f"curve{len(self.curves)}")
        self.spec.curves[name] = np.array(array.values, float).ravel()
        return name

    def period_of(self, clock: Any) -> int:
        """The ticks in one step of a clock."""
        period = float(clock.dt_) / self.spec.dt if hasattr(clock, "dt_") else 0
        if round(period) < 1 or abs(period - round(period)) > 1e-9 * period:
            raise InputError(
                f"its dt is not a whole number of the circuit's ticks, which last {1000 * self.spec.dt:g} ms. "
                "Set the circuit's `step` and `ticks` so that it is."
            )
        return round(period)

    def _part_of(self, group: Any) -> str:
        name = self.net.member(group).name
        if isinstance(group, b2.Subgroup):
            whole, name = name, f"{name}_{group.start}_to_{group.stop}"
            self.spec.parts.setdefault(name, Part(size=len(group), of=whole))
        return name

    # Tasks

    def schedule(self) -> list[Turn]:
        """Our sequence, with all other runners in Brian2's order at the point where the first of them was added."""
        turns, sequenced = self.net.turns, {turn.runner.id for turn in self.net.turns}
        free: dict[Any, Turn] = {}
        for number, member in enumerate(self.net.members.values(), 1):
            for runner in brian.contents(member.thing) if hasattr(member.thing, "active") else ():
                idle = runner.name.endswith("_stateupdater") and not _integrates(runner.group)
                if isinstance(runner, brian.CodeRunner) and runner.id not in sequenced and not idle and runner.active:
                    free[runner.id] = Turn(runner, number, EVERY)

        first_free = min((turn.members_before for turn in free.values()), default=len(self.net.members) + 1)
        later = range(self.net.first_of_circuit, len(turns))
        split = next(k for k in later if turns[k].members_before >= first_free or turns[k].internal)
        scheduled = sorted(free.values(), key=lambda turn: brian.schedule_key(turn.runner))
        ordered, tick = [*turns[:split], *scheduled, *turns[split:]], 0
        for turn in ordered:
            if turn.tick == EVERY:
                tick = self.net.ticks - 1
            elif turn.tick is None:  # once a step: before all that runs in every tick, or after it
                turn.tick = tick
        return [turn for turn in ordered if turn.runner.active]

    def tasks_of(self, turn: Turn, earlier: list[Task]) -> list[Task]:
        """What the engine must do for one runner. `earlier` are the tasks before it."""
        runner, group = turn.runner, brian.unproxied(turn.runner.group)
        member = self.net.member(runner if isinstance(runner, b2.PoissonInput) else group)
        with blaming(member):
            scope = Scope(self.directory, group)
            if (work := brian.work_of(runner, scope)) is None:
                raise InputError(f"{runner.name} is not supported. If it has a GSL `method`, use another.")
            period = self.period_of(runner.clock)
            if not len(group):
                return self._empty_sum(group, work, period)
            task = Task(kind=work.kind, part=self._part_of(group), name=runner.name, period=period)  # type: ignore[arg-type]
            task.internal, task.switch, task.repeats = turn.internal, turn.switch, turn.repeats
            if isinstance(turn.tick, int):
                if period > 1:
                    raise InputError(f"{runner.name} has a dt of its own, so it cannot take a turn in the sequence.")
                task.period, task.offset = self.net.ticks, turn.tick
            self._place_events(task, work, turn, earlier)
            tasks = self._translate(task, work, scope)
            for weight, site in turn.learns.items():
                self.gate_learning(task, weight, site, turn.during)
            if turn.logs:
                columns = {name: Ref(*self.array_of(group.variables[name])) for name in turn.logs}
                tasks.append(task.model_copy(update={"kind": "monitor", "code": [], "names": columns}))
                tasks[-1].only_on = [*task.only_on, task.event]  # type: ignore[list-item]
        if not turn.internal and turn.switch not in self.net.sites:
            self.equations.append(_as_written(member, work, turn))
        return tasks

    def _empty_sum(self, synapses: Any, work: brian.AbstractCode, period: int) -> list[Task]:
        """A sum over no synapses still sets its target to 0."""
        if not work.target:
            return []
        neurons, total = work.target[0], Ref(*self.array_of(synapses.variables[work.target[1]]))
        code = f"total = where(_element >= {neurons.start} and _element < {neurons.stop}, 0.0, total)"
        return [self.spec.make_task("run", total.part, code, {"total": total}, period=period)]

    def _place_events(self, task: Task, work: brian.AbstractCode, turn: Turn, earlier: list[Task]) -> None:
        conditions = [turn.only_on] if turn.only_on else []
        if work.event:
            task.event, task.side = (self.net.member(work.event[0]).name, work.event[1]), work.side
        if work.kind == "pathway":
            steps = np.round(work.delays / float(turn.runner.clock.dt_)).astype(np.int32)
            task.guarded = turn.guarded
            task.delays = np.broadcast_to(steps, self.spec.parts[task.part].size).copy()
            if task.delays.min() < 0:
                raise InputError("a delay is negative.")
        if task.event and work.kind != "threshold" and (task.delays is None or not task.delays.any()):
            conditions.append(task.event)
        # An event whose own test was skipped is stale, so that test's conditions are ours too.
        tests = [test for test in earlier if test.kind == "threshold" and test.event in conditions]
        task.only_on = list(dict.fromkeys([*(event for test in tests for event in test.only_on), *conditions]))

    def _translate(self, task: Task, work: brian.AbstractCode, scope: Scope) -> list[Task]:
        translator, tasks = Translator(self, scope, task), [task]
        translator.binomials, translator.ignores_refractoriness = work.binomials, work.ignores_refractoriness
        if work.kind == "threshold":
            condition = translator.expression(work.code)
            if condition.kind != "b":
                raise InputError(f"`{work.code}`: it is not true or false.")
            translator.check_units([f"_condition = {' '.join(work.code.split())}"], {"_condition"})
            task.code.append(Statement(RESULT, condition.code))
            if work.epilogue:
                tasks.append(task.model_copy(update={"kind": "on_event", "code": [], "names": {}, "repeats": 0}))
                tasks[-1].only_on = [*task.only_on, task.event]  # type: ignore[list-item]
                Translator(self, scope, tasks[-1]).add(work.epilogue, checked=False)
        elif work.target:
            self._translate_sum(translator, work)
        else:
            code = work.code
            if work.kind == "run":
                shared, code = self._split_off_shared(task, scope, code)
                tasks[:0] = shared
            translator.add(work.preamble, checked=False)
            translator.add(code, checked=not work.integrates)
            translator.add(work.epilogue, checked=False)
            if work.integrates:
                lighten(task)
        if EXISTS in self.spec.parts[task.part].arrays:
            self._mask(task)
        return [filled for filled in tasks if filled.code]

    def _translate_sum(self, translator: Translator, work: brian.AbstractCode) -> None:
        assert work.target
        task, (neurons, name) = translator.task, work.target
        value = translator.expression(work.code)
        translator.check_units([f"{name} = {' '.join(work.code.split())}"], set())
        task.target = translator.target(translator.scope.require(name))
        if self.spec.dtype(task.target).kind != "f":
            raise InputError(f"a sum into {name}, which holds whole numbers, is not supported.")
        task.span = neurons.start, neurons.stop
        task.code.append(Statement(RESULT, value.as_kind("f").code))

    def _split_off_shared(self, task: Task, scope: Scope, code: str) -> tuple[list[Task], str]:
        """Statements that set shared variables come first, and run once and not in each element."""
        statements = parse(code)
        variables = [scope.group.variables.get(target_of(node)) for _, node in statements]
        count = max((k for k, variable in enumerate(variables, 1) if getattr(variable, "scalar", False)), default=0)
        if not count:
            return [], code
        part, _ = self.array_of(variables[count - 1])
        shared = task.model_copy(update={"part": part, "name": f"{task.name}_shared", "code": [], "names": {}})
        Translator(self, scope, shared).add("\n".join(text for text, _ in statements[:count]))
        return [shared], "\n".join(text for text, _ in statements[count:])

    def _mask(self, task: Task) -> None:
        """A synapse that does not exist changes nothing outside itself."""
        exists = f"({task.name_for(Ref(task.part, EXISTS))} != 0)"
        for number, line in enumerate(task.code):
            if line.target == RESULT:
                task.code[number] = Statement(RESULT, f"where({exists}, {line.value}, 0.0)")
            elif line.target in task.names and task.names[line.target].part != task.part:
                task.code[number] = only_where(line, exists)

    def gate_learning(self, task: Task, weight: str, site: str, during: str | None = None) -> None:
        """Stop a task's changes to a weight on probe trials, and scale them by a site's gain."""
        if site not in self.net.gains:
            raise InputError(f"{weight} is learned at {site!r}, which is no site of `gain_site`.")
        everywhere = [0] * self.spec.parts[task.part].size
        gates = [self.spec.ref("ports", port, everywhere) for port in ("learning", during) if port]
        share = " * ".join(task.name_for(ref) for ref in [self.gain_ref(site, everywhere), *gates])
        scale_changes(self.spec, task, f"({share})", lambda ref: ref[:2] == (task.part, weight))

    def gain_ref(self, site: str, elements: Any) -> Ref:
        """A reference to the factor of a site."""
        return self.spec.ref(*self.array_of(self.net["parameters"].variables[self.net.gains[site]]), elements)

    # Births

    def births(self) -> list[Task]:
        """The tasks of the very first tick. Call it last, since other tasks may need synapses counted."""
        needed_later, self._counting, self._counts, tasks = self._counting, [], {}, []
        for number, birth in enumerate(self._births.pending):
            if len(birth.elements):
                with blaming(self.net.member(birth.group)):
                    task = self._birth(birth, number)
                tasks += [*self._counting, task]
                self._counting, self._counts = [], {}
        return tasks + needed_later

    def _birth(self, birth: Birth, number: int) -> Task:
        name = self._part_of(birth.group)
        if birth.variable and birth.group.variables[birth.variable].scalar:
            name, birth.elements = self.array_of(birth.group.variables[birth.variable])[0], np.zeros(1, int)
        alike = sum(
            (earlier.group.id, earlier.variable) == (birth.group.id, birth.variable)
            for earlier in self._births.pending[:number]
        )
        task, part = (
            Task(kind="run", part=name, name=f"birth_{birth.variable}_{alike}", period=0),
            self.spec.parts[name],
        )
        translator = Translator(self, Scope(self.directory, birth.group, birth.namespace), task)

        def constant(key: str, values: Any) -> Term:
            """A value for each element that the birth is for."""
            array = part.arrays[f"{key}{number}"] = np.zeros(part.size, np.asarray(values).dtype)
            array[birth.elements] = values
            return Term(task.name_for(Ref(name, f"{key}{number}")), array.dtype.kind)

        translator.terms |= {key: constant(key, values) for key, values in birth.arrays.items()}
        if birth.variable:
            translator.ignores_refractoriness = True
            condition = translator.keep("chosen", translator.expression(birth.condition).as_kind("b")).code
            translator.add(f"{birth.variable} = {' '.join(birth.value.split())}", checked=not birth.arrays)
            task.code[-1] = only_where(task.code[-1], condition)
        else:
            self._draw_mask(birth, translator, constant)
        if len(birth.elements) < part.size:
            within = constant("_within", True).code
            task.code = [only_where(line, within) if line.target in task.names else line for line in task.code]
        return task

    def _draw_mask(self, birth: Birth, translator: Translator, constant: Any) -> None:
        task, part = translator.task, self.spec.parts[translator.task.part]
        sources, targets = (end[birth.elements].astype(np.int64) for end in brian.ends(birth.group))
        # Several synapses of one pair share their draw, as in Brian2.
        drawers = sources * (targets.max() + 1) + targets
        if birth.drawn_by is not None and not birth.sample:
            drawers = (sources, targets)[birth.drawn_by]
        translator.drawer = constant("_drawer", drawers.astype(np.int32)).code
        exists = translator.expression(f"({birth.value}) and ({birth.condition})").code
        translator.check_units([f"_exists = ({birth.value}) and ({birth.condition})"], {"_exists"})
        if birth.sample:  # each candidate in turn is taken with the chance (still wanted) / (still left)
            assert part.ends and birth.drawn_by is not None
            end, pickers = part.ends[birth.drawn_by], (sources, targets)[birth.drawn_by]
            left = np.searchsorted(pickers, pickers, "right") - np.arange(len(pickers))
            counter = f"_taken_{task.part}_{task.name}"
            self.spec.parts[end.part].arrays[counter] = np.zeros(1, np.int32)
            taken, wanted = task.name_for(end._replace(array=counter)), translator.expression(birth.sample).code
            chosen = f"({translator.uniform().code} * {constant('_left', left).code} < {wanted} - {taken})"
            took = translator.keep("took", Term(chosen, "b")).code
            task.code.append(Statement(taken, f"int({took})", adds=True))
            exists = f"({exists} and {took})"
        task.code.append(Statement(task.name_for(Ref(task.part, EXISTS)), f"int({exists})"))

    # What can be recorded

    def variables(self, hidden: set[str]) -> dict[str, Variable]:
        """The variables of the circuit and the ports, but for those ports that are `hidden`."""
        found = []
        for member in self.groups:
            if len(member.thing) and (not member.private or member.name in ports.GROUPS[:-1]):
                with blaming(member):
                    found += [v for v in self._variables_of(member) if not (member.private and v.name in hidden)]
        counts = Counter(variable.name for variable in found)

        def key(variable: Variable) -> str:
            if variable.spikes:
                return f"{variable.part}_spikes"
            shadows_a_port = variable.name in ports.OPTIONAL - hidden and variable.part != "ports"
            unique = counts[variable.name] == (2 if shadows_a_port else 1)
            return variable.name if unique else f"{variable.part}.{variable.name}"

        return {key(variable): variable for variable in found}

    def _variables_of(self, member: Member) -> Iterator[Variable]:
        group = member.thing
        for name in brian.declared(group):
            if name in ("lastspike", "not_refractory", *member.per, *member.hidden):
                continue
            task = Task(kind="run", part=member.name, name=name)
            value = Translator(self, Scope(self.directory, group), task).expression(name).as_kind("f").code
            if any(ref.moving for ref in task.names.values()) or {"random", "normal"} & {*IDENTIFIER.findall(value)}:
                continue
            if EXISTS in self.spec.parts[member.name].arrays:
                value = f"where({task.name_for(Ref(member.name, EXISTS))} != 0, {value}, inf - inf)"
            line = declaration(member.model, name)
            yield Variable(
                part=member.name,
                name=name,
                value=value,
                names=task.names,
                meaning=(line and line["meaning"]) or "",
                moment=member.moments.get(name, "end" if isinstance(group, b2.Synapses) else "choice"),
                names_axis=member.names.get(name),
            )
        if "spike" in getattr(group, "thresholder", ()):
            meaning = "spikes in this millisecond, step or trial"
            yield Variable(
                part=member.name, name="spikes", value="", spikes=(member.name, "spike"), meaning=meaning, moment="end"
            )


def _as_written(member: Member, work: brian.AbstractCode, turn: Turn) -> tuple[str, str]:
    """A heading and the text of a runner, for `describe`."""
    event = work.event[1] if work.event else ""
    kind = {"run": "", "summed": ", summed", "threshold": f", {event} if"}.get(work.kind, f", on {event}")
    text = member.model if work.integrates else f"{work.target[1]} = {work.code}" if work.target else work.code
    return member.name + kind, "\n".join(line.strip() for line in (turn.text or text).strip().splitlines())


def _integrates(group: Any) -> bool:
    """Whether a group's state updater has anything to do."""
    return bool(group.equations.diff_eq_names) or "not_refractory" in brian.declared(group)
