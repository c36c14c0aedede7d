"""Compiled networks, kept between runs. An entry is checked before use, and rebuilt if anything is amiss."""

import functools
import hashlib
import os
import platform
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from filelock import FileLock

import expectancy
from expectancy.core.errors import EngineError
from expectancy.core.guardian import GUARDIAN, remove
from expectancy.core.spec import Spec
from expectancy.engine.compilers import PROGRAM, Compiler, cache_folder
from expectancy.engine.processes import Processes
from expectancy.engine.tile import CONSTANTS, write_arrays


@functools.cache
def source_version(*packages: str) -> bytes:
    """A hash of the code in some of our packages, at any depth."""
    digest = hashlib.sha256(expectancy.__version__.encode())
    for package in packages:
        folder = Path(str(import_module(f"expectancy.{package}").__file__)).parent
        for path in sorted(path for path in folder.rglob("*") if path.suffix in (".py", ".jinja")):
            digest.update(path.read_bytes())
    return digest.digest()


_libc = functools.cache(platform.libc_ver)


def _checksum(entry: Path) -> bytes:
    content = b"".join((entry / name).read_bytes() for name in (PROGRAM, CONSTANTS))
    return hashlib.sha256(entry.name.encode() + content).hexdigest().encode()


def _sound(entry: Path) -> bool:
    try:
        return os.access(entry / PROGRAM, os.X_OK) and (entry / "checksum").read_bytes() == _checksum(entry)
    except OSError:
        return False


def binary(spec: Spec, lanes: int, compiler: Compiler, processes: Processes, building: Callable[[], object]) -> Path:
    """The program that simulates `spec`, `lanes` subjects at a time. Calls `building` first if it has to be built."""
    machine = f"{lanes} {platform.machine()} {os.name} {_libc()}".encode() + compiler.identity
    key = hashlib.sha256(spec.text + machine + source_version("engine", "core"))
    entry = cache_folder() / key.hexdigest()[:24]
    if _sound(entry):
        return entry / PROGRAM
    building()
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(entry.with_suffix(".lock")):
            if not _sound(entry):  # another process may have built it while we waited
                _build(entry, spec, lanes, compiler, processes)
    except OSError as error:
        raise EngineError(
            f"cannot use the cache {entry.parent}: {error.strerror}. Set EXPECTANCY_CACHE to a writable folder."
        ) from None
    return entry / PROGRAM


def _build(entry: Path, spec: Spec, lanes: int, compiler: Compiler, processes: Processes) -> None:
    from expectancy.engine.lanes import Program

    program = Program(spec, lanes)
    for stale in entry.parent.glob(f"{entry.name}.building*"):  # left by a power cut
        remove(stale)
    work = entry.with_suffix(f".building{os.getpid()}")
    project = work / entry.name
    with GUARDIAN.watching(path=work):
        try:
            project.mkdir(parents=True)
            (project / "main.cpp").write_text(program.source, "utf-8")
            write_arrays(project / CONSTANTS, program.constants.values())
            what = "compiling the network (the numpy target needs no compiler)"
            for command in compiler.steps():
                processes.run(what, command, project, environment=compiler.environment)
            remove(project / "main.o")
            (project / "checksum").write_bytes(_checksum(project))
            if entry.exists():
                entry.rename(work / "damaged")
            project.rename(entry)
        finally:
            remove(work)
