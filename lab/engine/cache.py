"""Compiled networks, kept between runs. An entry is checked before use, and rebuilt if anything is amiss."""

import functools
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

import expectancy
from expectancy.core.errors import EngineError, InputError
from expectancy.core.guardian import GUARDIAN, remove
from expectancy.core.spec import Spec
from expectancy.engine.processes import Processes
from expectancy.engine.tile import write_arrays

PROGRAM = "main.exe" if os.name == "nt" else "main"
CONSTANTS = "constants"  # the file beside it that holds its large arrays
FLAGS = ["-std=c++14", "-w", "-O2", "-ftree-vectorize", "-fno-trapping-math", "-fno-math-errno"]
FLAGS += ["-ffp-contract=off"]  # without fused multiply-adds, NumPy gives the same bits
# Flags for this processor, and for GCC, which vectorises more without these two passes. Each is used if it is known.
TUNINGS = ["-march=native", "-mprefer-vector-width=512", "-fno-thread-jumps", "-fno-tree-pre"]


def cache_folder() -> Path:
    """Where binaries are kept. It is safe to delete between runs."""
    return Path(os.environ.get("EXPECTANCY_CACHE") or user_cache_path("expectancy")).resolve()


def find_compiler() -> list[str] | None:
    """The command of a working C++ compiler: `CXX` if that is set, else g++, c++ or clang++."""
    if given := os.environ.get("CXX", "").strip():
        return _given_compiler(given)
    found = (_tuned([path]) for name in ("g++", "c++", "clang++") if (path := shutil.which(name)))
    return next(filter(None, found), None)


def _given_compiler(given: str) -> list[str]:
    def refused(cause: str) -> InputError:
        return InputError(f"CXX={given}: {cause}. Correct or unset it, or use the target 'numpy'.")

    try:
        name, *flags = shlex.split(given.replace(os.sep, "/"))  # shlex would eat a Windows path's backslashes
    except ValueError as error:
        raise refused(f"cannot read it as a command ({str(error).lower()})") from None
    if not (path := shutil.which(name)):
        raise refused("there is no such program")
    if not (command := _tuned([str(Path(path).absolute()), *flags])):
        raise refused("this is no working C++ compiler")
    return command


def _tuned(command: list[str]) -> list[str] | None:
    """`command` with the tunings that it knows, or None if it is no C++ compiler."""
    if _compiler_version(*command, *TUNINGS):
        return [*command, *TUNINGS]
    if _compiler_version(*command):
        return [*command, *(flag for flag in TUNINGS if _compiler_version(*command, flag))]
    return None


@functools.cache
def _compiler_version(*command: str) -> bytes:
    """The compiler's own macros. They name its version and the processor's features, which differ across a cluster."""
    try:
        answer = subprocess.run([*command, "-dM", "-E", "-x", "c++", "-"], input=b"", capture_output=True, check=False)
    except OSError:
        return b""
    works = answer.returncode == 0 and b"__cplusplus" in answer.stdout
    return b"".join(sorted(answer.stdout.splitlines())) if works else b""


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


def binary(spec: Spec, lanes: int, compiler: list[str], processes: Processes, building: Callable[[], object]) -> Path:
    """The program that simulates `spec`, `lanes` subjects at a time. Calls `building` first if it has to be built."""
    machine = f"{lanes} {compiler} {platform.machine()} {os.name} {_libc()}".encode() + _compiler_version(*compiler)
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


def _build(entry: Path, spec: Spec, lanes: int, compiler: list[str], processes: Processes) -> None:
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
            processes.run(what, [*compiler, *FLAGS, "main.cpp", "-o", "main"], project)
            (project / "checksum").write_bytes(_checksum(project))
            if entry.exists():
                entry.rename(work / "damaged")
            project.rename(entry)
        finally:
            remove(work)
