"""Finds a C++ compiler that works: the user's own, or else zig, which comes as a Python package."""

import functools
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from platformdirs import user_cache_path

from expectancy.core.errors import EngineError, InputError
from expectancy.core.guardian import GUARDIAN
from expectancy.engine.processes import Processes

PROGRAM = "main.exe" if os.name == "nt" else "main"
FLAGS = ["-std=c++14", "-w", "-O2", "-ftree-vectorize", "-fno-trapping-math", "-fno-math-errno"]
FLAGS += ["-fomit-frame-pointer", "-fno-stack-protector"]  # zig and some distributions turn these on
FLAGS += ["-ffp-contract=off"]  # without fused multiply-adds, NumPy gives the same bits
FIXED_ADDRESSES = ["-fno-pie", "-no-pie"] if sys.platform == "linux" else []  # they free registers, and save a tenth
# Flags for this processor, and for GCC, which vectorises more without these two passes. Each is used if it is known.
TUNINGS = ["-march=native", "-mprefer-vector-width=512", "-fno-thread-jumps", "-fno-tree-pre"]
SAMPLE = '#include <cmath>\n#include <cstdio>\nint main(int n, char**) { std::printf("%g", std::exp(n - 1.0)); }\n'
REMEDY = 'Install g++, or in a clone of expectancy run: pip install ".[compiler]"'


def cache_folder() -> Path:
    """Where binaries are kept. It is safe to delete between runs."""
    return Path(os.environ.get("EXPECTANCY_CACHE") or user_cache_path("expectancy")).resolve()


@dataclass(frozen=True)
class Compiler:
    """A command that compiles C++, with its flags for this processor."""

    command: tuple[str, ...]
    is_zig: bool = False

    @property
    def identity(self) -> bytes:
        """It names the compiler's version and the processor's features, which differ across a cluster."""
        return repr(self.command).encode() + _macros(*self.command)

    @property
    def environment(self) -> dict[str, str]:
        """Variables that its commands need."""
        return _zig_environment() if self.is_zig else {}

    def steps(self) -> list[list[str]]:
        """The commands that turn main.cpp into the program."""
        if not self.is_zig:
            return [[*self.command, *FLAGS, *FIXED_ADDRESSES, "main.cpp", "-o", PROGRAM]]
        # The program needs no C++ library, which zig would take a further minute to build.
        return [
            [*self.command, *FLAGS, "-c", "-fno-exceptions", "-fno-rtti", "main.cpp", "-o", "main.o"],
            [self.command[0], "cc", "main.o", "-lm", "-o", PROGRAM],
        ]


def find_compiler() -> Compiler | None:
    """`CXX` if that is set; or else the first of g++, c++, clang++ and zig that works."""
    if given := os.environ.get("CXX", "").strip():
        return _given(given)
    return next(filter(None, _installed()), None)


def _installed() -> Iterator[Compiler | None]:
    for name in ("g++", "c++", "clang++"):
        if path := shutil.which(name):
            yield _working(path)
    package = importlib.util.find_spec("ziglang")
    if package and package.origin and (path := shutil.which("zig", path=Path(package.origin).parent)):
        command = _tuned(path, "c++", tunings=TUNINGS[:2])
        yield Compiler(command, is_zig=True) if command else None


def _given(given: str) -> Compiler:
    def refused(cause: str) -> InputError:
        return InputError(f"CXX={given}: {cause}. Correct or unset it, or use the target 'numpy'.")

    try:
        name, *flags = shlex.split(given.replace(os.sep, "/"))  # shlex would eat a Windows path's backslashes
    except ValueError as error:
        raise refused(f"cannot read it as a command ({str(error).lower()})") from None
    if not (path := shutil.which(name)):
        raise refused("there is no such program")
    if not (compiler := _working(str(Path(path).absolute()), *flags)):
        raise refused("this is no working C++ compiler")
    return compiler


def _working(*given: str) -> Compiler | None:
    """The compiler, if it can build a program that runs. A lone preprocessor or a missing linker cannot."""
    if not (command := _tuned(*given)):
        return None
    if b"__MINGW32__" in (macros := _macros(*command)) and b"__clang__" not in macros:
        command = (*command, "-mno-avx")  # on Windows, GCC does not align its stack for AVX
    compiler = Compiler(command)
    proof = cache_folder() / f"{sha256(compiler.identity).hexdigest()[:24]}.compiler"
    if not proof.exists():
        if not _builds_the_sample(compiler):
            return None
        with suppress(OSError):  # without a cache, it is tried again
            proof.parent.mkdir(parents=True, exist_ok=True)
            proof.touch()
    return compiler


@functools.cache
def _builds_the_sample(compiler: Compiler) -> bool:
    printed: list[str] = []
    with (
        suppress(OSError, EngineError),
        tempfile.TemporaryDirectory(prefix="expectancy-") as name,
        GUARDIAN.watching(path=(folder := Path(name))),
        Processes() as processes,
    ):
        (folder / "main.cpp").write_text(SAMPLE, "utf-8")
        for command in compiler.steps():
            processes.run("trying the compiler", command, folder)
        processes.run("trying the compiler", [folder / PROGRAM], folder, printed.append)
    return printed == ["1"]


def _tuned(*command: str, tunings: list[str] = TUNINGS) -> tuple[str, ...]:
    """`command` with the tunings that it knows, or nothing if it is no C++ compiler. Its own flags prevail."""
    tunings = [flag for flag in tunings if not any(given.startswith(flag.partition("=")[0]) for given in command)]
    if _macros(*command, *tunings):
        return (*command, *tunings)
    return (*command, *(flag for flag in tunings if _macros(*command, flag))) if _macros(*command) else ()


@functools.cache
def _macros(*command: str) -> bytes:
    """The macros that a compiler defines of itself."""
    line, environment = [*command, "-dM", "-E", "-x", "c++", "-"], os.environ | _zig_environment()
    try:
        answer = subprocess.run(line, input=b"", capture_output=True, check=False, env=environment)
    except OSError:
        return b""
    works = answer.returncode == 0 and b"__cplusplus" in answer.stdout
    return b"".join(sorted(answer.stdout.splitlines())) if works else b""


def _zig_environment() -> dict[str, str]:
    """Zig keeps the C library that it builds in our cache, and writes nowhere else."""
    return dict.fromkeys(["ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"], str(cache_folder() / "zig"))
