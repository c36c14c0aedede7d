"""Compiled networks, kept between runs. An entry is checked before use, and rebuilt if anything is amiss."""

import functools
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from expectancy.core import streams
from expectancy.core.errors import EngineError, InputError
from expectancy.core.guardian import GUARDIAN, remove
from expectancy.core.spec import Spec
from expectancy.engine.processes import CHILD, Processes

PROGRAM = "main.exe" if os.name == "nt" else "main"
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
def _engine_version() -> bytes:
    """All that decides how a specification becomes a binary, short of the compiler."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.*")))
    return sources + f"{streams.CPP} {version('brian2')} {platform.machine()} {os.name} {platform.libc_ver()}".encode()


def _checksum(entry: Path) -> bytes:
    return hashlib.sha256(entry.name.encode() + (entry / PROGRAM).read_bytes()).hexdigest().encode()


def _sound(entry: Path) -> bool:
    try:
        return os.access(entry / PROGRAM, os.X_OK) and (entry / "checksum").read_bytes() == _checksum(entry)
    except OSError:
        return False


def binary(spec: Spec, lanes: int, compiler: list[str], processes: Processes, building: Callable[[], object]) -> Path:
    """The program that simulates `spec`, `lanes` subjects at a time. Calls `building` first if it has to be built."""
    text = spec.model_dump_json().encode()
    key = hashlib.sha256(text + f"{lanes} {compiler}".encode() + _compiler_version(*compiler) + _engine_version())
    entry = cache_folder() / key.hexdigest()[:24]
    if _sound(entry):
        return entry / PROGRAM
    building()
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(entry.with_suffix(".lock")):
            if not _sound(entry):  # another process may have built it while we waited
                _build(entry, text, [str(lanes), *compiler], processes)
    except OSError as error:
        raise EngineError(
            f"cannot use the cache {entry.parent}: {error.strerror}. Set EXPECTANCY_CACHE to a writable folder."
        ) from None
    return entry / PROGRAM


def _build(entry: Path, spec: bytes, arguments: list[str], processes: Processes) -> None:
    for stale in entry.parent.glob(f"{entry.name}.building*"):  # left by a power cut
        remove(stale)
    work = entry.with_suffix(f".building{os.getpid()}")
    project = work / entry.name
    with GUARDIAN.watching(path=work):
        try:
            project.mkdir(parents=True)
            (project / "spec.json").write_bytes(spec)
            what = "compiling the network (the numpy target needs no compiler)"
            processes.run(what, [*CHILD, "compile", project, *arguments], project)
            (project / "checksum").write_bytes(_checksum(project))
            if entry.exists():
                entry.rename(work / "damaged")
            project.rename(entry)
        finally:
            remove(work)
