import ast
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
                imported |= {".".join((prefix + alias.name).split(".")[:2]) for alias in node.names}
    ours = {name for name in imported if name.startswith("expectancy")}
    assert ours == {"expectancy.core", f"expectancy.{folder}"}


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


def test_only_the_engine_imports_brian2():
    assert [
        path.name for path in (ROOT / "lab").glob("*.py") if re.search("(import|from) brian2", path.read_text("utf-8"))
    ] == []
