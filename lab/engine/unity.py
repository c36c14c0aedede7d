"""Joins the C++ that Brian2 generates into one file, which compiles several times faster than the pieces.

This is the only module that knows the layout of a `cpp_standalone` project. The code objects stay as Brian2 wrote
them. Around them go the tables, the skipping of idle tasks, and the writing of the monitors.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
from brian2.codegen.generators.cpp_generator import c_data_type

from expectancy.core import streams
from expectancy.core.spec import Spec
from expectancy.engine.network import Live
from expectancy.engine.tile import SWITCHES

PRELUDE = r"""
static inline double maximum(double a, double b) { return a > b ? a : b; }

static inline long list_events(const bool* met, int size, int32_t* events) {
    long count = 0;
    for (int first = 0; first < size; first += 16) {
        uint64_t any[2];
        std::memcpy(any, met + first, 16);
        if (any[0] | any[1])
            for (int k = first; k < first + 16; k++) { events[count] = k; count += met[k]; }  // without a branch
    }
    return count;
}
static void require(bool fine, const std::string& name) {
    if (!fine) { std::perror(name.c_str()); std::_Exit(3); }
}
static void* load(const std::string& name) {
    FILE* file = std::fopen((brian::results_dir + name).c_str(), "rb");
    require(file && !std::fseek(file, 0, SEEK_END), name);
    const size_t size = std::ftell(file);
    void* data = std::malloc(size + 1);
    std::rewind(file);
    require(data && std::fread(data, 1, size, file) == size && !std::fclose(file), name);
    return data;
}
static void save(const std::string& name, const void* data, size_t size) {
    FILE* file = std::fopen((brian::results_dir + name).c_str(), "wb");
    require(file && std::fwrite(data, 1, size, file) == size && !std::fclose(file), name);
}
static bool finished = false;
"""


def add_hooks(device: Any) -> None:
    """Have Brian2's `main` load the tables first, and write the monitors (and nothing else) last."""
    device.insert_code("before_start", "load_tables();")
    device.insert_code("before_end", "save_monitors_and_exit();")


def write(project: Path, device: Any, spec: Spec, live: Live, subjects: int) -> list[list[str]]:
    """Write the joined sources, and return each with its compiler flags."""
    sources = {path.stem: path.read_text() for path in sorted((project / "code_objects").glob("*.cpp"))}
    includes = dict.fromkeys(re.findall(r'^#include\s*(?:<.*>|"(?!code_objects).*")', "".join(sources.values()), re.M))
    lines = [
        *includes,
        "#include <cstdio>",
        "#include <cstdlib>",
        "#include <cstring>",
        streams.CPP,
        PRELUDE,
        *_tables(spec),
    ]

    def fired(event: tuple[str, str]) -> str:
        space = live.events(event)
        return f"brian::{device.get_array_name(space)}[{space.size - 1}]"

    timestep = device.get_array_name(live.doers[0].clock.variables["timestep"])
    calls, dense = [], set()  # for each task, the C++ that does it unless it is idle
    for task, doer in zip(spec.tasks, live.doers, strict=True):
        names = [code_object.name for code_object in doer._code_objects]
        dense |= set(names) if task.kind in ("run_regularly", "summed", "threshold") else set()
        call = " ".join(f"in_{name}::_run_{name}();" for name in names)
        if task.kind == "threshold" and (task.owner, task.name) == spec.busy:
            call += f" if (!{fired(spec.busy)}) finished = Network::_globally_stopped = true;"
        needs = [fired(event) for event in task.only_on]
        needs += [f"table_{SWITCHES}({spec.switches.index(task.switch)})"] if task.switch else []
        needs += [f"brian::{timestep}[0] % {spec.ticks} == {task.tick}"] * (task.tick is not None)
        calls.append(f"if ({' && '.join(needs) or 'true'}) {{ {call} }}")
    for first, task in enumerate(spec.tasks):
        if task.repeats:
            wave = slice(first, first + task.repeats + 1)
            calls[wave] = [
                f"do {{ {' '.join(calls[wave])} }} while ({fired((task.owner, task.name))});",
                *[""] * task.repeats,
            ]

    # Brian2's network calls each code object. A task's first one now does the whole task, and the others nothing.
    bodies = {
        code_object.name: "" if number else call
        for call, doer in zip(calls, live.doers, strict=True)
        for number, code_object in enumerate(doer._code_objects)
    }
    wrappers = []
    for name, source in sources.items():
        function = f"_{name}" if name.startswith(("before_run_", "after_run_")) else f"_run_{name}"
        source = re.sub(r"^#include.*", "", source, flags=re.M)
        source = _threshold_in_two_passes(source)
        lines += [f"namespace in_{name} {{", _subjects_innermost(source, subjects) if name in dense else source, "}"]
        wrappers.append(f"void {function}() {{ {bodies.get(name, f'in_{name}::{function}();')} }}")
    lines += wrappers
    lines += _saving(device, live.outputs(spec))
    lines += ["#define clock() clock_t(0)", '#include "network.cpp"']  # Brian2 2.9 would ask for the time at every step
    (project / "hot.cpp").write_text("\n".join(lines))

    # Brian2's spike queue resizes for every spike, which costs several times as much as appending.
    queue = project / "brianlib" / "spikequeue.h"
    appending = "for (int k = 0; k < num_indices; k++) homog_queue.push_back(cur_indices[k]);"
    queue.write_text(re.sub(r"const int cur_homog_queue_size\b.*?\}", appending, queue.read_text(), flags=re.S))

    # What runs once is most of the text, and is not worth optimising.
    hooks = "void load_tables(); void save_monitors_and_exit();"
    rest = sorted(name for name in device.writer.source_files if not name.startswith(("code_objects", "network")))
    (project / "cold.cpp").write_text("\n".join([hooks, *(f'#include "{name}"' for name in rest)]))
    return [["hot.cpp", "-O2", "-ftree-vectorize", "-fno-trapping-math"], ["cold.cpp", "-O0"]]


def _threshold_in_two_passes(source: str) -> str:
    """Test all units first, which vectorises, and then list those that passed."""
    listing = r"long _count = 0;(.*?)if\(_cond\) \{\s*(\w+)\[_count\+\+\] = _idx;\s*\}\s*\}"
    passes = r"static bool _met[16 + \3];\1 _met[_idx] = _cond; }\nconst long _count = list_events(_met, N, \2);"
    size = re.search(r"\bN = (\d+);", source)
    return re.sub(listing, passes.replace(r"\3", size[1]), source, flags=re.S) if size else source


def _subjects_innermost(source: str, subjects: int) -> str:
    """Split a loop over all elements in two, in the same order, so that the compiler can vectorise across subjects.

    Subjects never touch each other, and a fixed index grows by one from a subject to the next.
    """
    fixed_index = r"(\w+_(?:link_index_\d+|synaptic_pre|synaptic_post))\[_idx\]"
    firsts = "".join(f", {name}_first = {name}[_first]" for name in dict.fromkeys(re.findall(fixed_index, source)))
    loops = (
        rf"for (int _first = 0; _first < \1; _first += {subjects})\n#pragma GCC ivdep\n"
        rf"for (int _subject = 0, _idx = _first{firsts}; _subject < {subjects}; _subject++, _idx++)"
    )
    source, found = re.subn(r"for\s*\((?:int|size_t) _idx=0; _idx<([\w\[\]]+); _idx\+\+\)", loops, source)
    return re.sub(fixed_index, r"(\1_first + _subject)", source) if found == 1 else source


def _tables(spec: Spec) -> list[str]:
    types = {name: c_data_type(np.dtype(dtype).type) for name, dtype in (spec.tables | {SWITCHES: "int32"}).items()}
    lines = [
        f"static const {kind}* data_{name};\nstatic inline {kind} table_{name}(int64_t k) {{ return data_{name}[k]; }}"
        for name, kind in types.items()
    ]
    loads = [f'data_{name} = (const {kind}*) load("{name}.table");' for name, kind in types.items()]
    return [*lines, "void load_tables() {", *loads, "}"]


def _saving(device: Any, outputs: dict[str, Any]) -> list[str]:
    lines = ["void save_monitors_and_exit() {", "if (!finished) std::_Exit(4);"]
    for name, variable in outputs.items():
        array, item = f"brian::{device.get_array_name(variable, access_data=False)}", np.dtype(variable.dtype).itemsize
        data = f"{array}.data(), {array}.size()" if variable.dynamic else f"{array}, {variable.size}"
        lines.append(f'save("{name}", {data} * {item});')
    dtypes = "".join(rf"{name} {np.dtype(variable.dtype)}\n" for name, variable in outputs.items())
    return [
        *lines,
        f'const char dtypes[] = "{dtypes}";',
        'save("dtypes", dtypes, sizeof dtypes - 1);',
        "std::_Exit(0);",
        "}",
    ]
