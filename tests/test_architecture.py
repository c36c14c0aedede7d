import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from expectancy.circuits import CIRCUITS
from expectancy.core.ports import Shape
from expectancy.protocols.driver.tables import tables_for
from expectancy.simulation.descriptions import description_of

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("folder", ["core", "protocols", "circuits", "analysis"])
def test_a_package_imports_only_itself_and_core(folder):
    imported = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                imported |= {prefix + alias.name for alias in node.names}
    ours = {name for name in imported if name.startswith("expectancy")}
    allowed = (
        "expectancy.core",
        f"expectancy.{folder}",
        *(["expectancy.protocols.schema"] if folder == "analysis" else []),
    )
    assert ours and not {name for name in ours if not name.startswith(allowed)}


@pytest.mark.parametrize("name", CIRCUITS)
def test_a_circuit_cannot_see_the_drivers_secrets(name):
    network = description_of(CIRCUITS[name](), shape := Shape(box=True, layouts=2))
    tasks = network.spec.tasks[slice(*network.circuit_tasks)]
    assert not {ref.part for task in tasks for ref in task.names.values()} & {"driver", "criterion_window", "levers"}
    text = " ".join(line.value for task in tasks for line in task.code)
    assert set(re.findall(r"(\w+)\(", text)) & set(tables_for(shape)) <= {"settings"}


def test_importing_the_command_loads_nothing_heavy(tmp_path):
    script = "import sys, expectancy.cli; sys.exit(bool({'numpy', 'pandas', 'pydantic', 'brian2'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0


def modules():
    """Each module's name, and its tree."""
    for folder in ("core", "protocols", "circuits", "analysis", "lab"):
        for path in (ROOT / folder).rglob("*.py"):
            parts = [part for part in path.relative_to(ROOT).with_suffix("").parts if part not in ("lab", "__init__")]
            yield ".".join(["expectancy", *parts]), ast.parse(path.read_text("utf-8"))


def imports(node):
    """Those that can run, within functions too."""
    if isinstance(node, ast.ImportFrom):
        yield from ((node.module, alias.name) for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def test_no_modules_import_each_other_in_a_circle():
    trees = dict(modules())
    graph = {
        name: {f"{module}.{item}" if f"{module}.{item}" in trees else module for module, item in imports(tree)}
        for name, tree in trees.items()
    }
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) > len(trees) > 100


def test_only_one_module_reaches_into_brian2():
    inside = {name for name, tree in modules() for module, _ in imports(tree) if module.startswith("brian2.")}
    assert inside == {"expectancy.core.brian"}
