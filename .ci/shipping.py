"""Runs `replicate` from read-only installs of the wheel, the sdist and the git URL: with g++, zig and neither.

python .ci/shipping.py PYTHON...    It ships what is committed. Every run must print the same claims.
"""

import os
import stat
import subprocess
import sys
import tempfile
import tomllib
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SCRIPTS = "Scripts" if os.name == "nt" else "bin"
# Root writes anywhere, unless it gives that up.
AS_USER = ["/usr/bin/setpriv", "--bounding-set=-dac_override"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []


def call(*line, **options):
    return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def environment(python, folder, *packages):
    call(python, "-m", "venv", folder)
    call(folder / SCRIPTS / "python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *packages)
    return folder / SCRIPTS


@contextmanager
def read_only(folder):
    modes = {path: path.stat().st_mode for path in [folder, *folder.rglob("*")] if not path.is_symlink()}
    for path, mode in modes.items():
        path.chmod(mode & ~(stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))
    try:
        writing = "import expectancy; open(expectancy.__file__, 'a')"
        tried = subprocess.run([*AS_USER, folder / SCRIPTS / "python", "-c", writing], capture_output=True, check=False)
        assert b"PermissionError" in tried.stderr, "the install can still be written to"
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def replicate(folder, compiler):
    """The claims that the install in `folder` prints, with only this compiler in sight."""
    scripts, search = folder / "venv" / SCRIPTS, os.environ["PATH"] if compiler == "g++" else ""
    if compiler == "zig":
        call(scripts / "python", "-m", "pip", "install", "--quiet", "ziglang")
    env = os.environ | {"PATH": search, "CXX": "", "EXPECTANCY_CACHE": str(folder / f"cache of {compiler}")}
    with read_only(folder / "venv"):
        out = call(
            *AS_USER, scripts / "expectancy", "replicate", "--subjects=20", "--out", compiler, cwd=folder, env=env
        )
    asking = f"import expectancy as ex; print(ex.load('{compiler}')['common'].provenance['target'])"
    assert call(scripts / "python", "-c", asking, cwd=folder).strip() == ("numpy" if compiler == "none" else "cpp")
    return out.partition("\n\nWrote")[0]


def main(pythons, scratch):
    call("git", "clone", "--quiet", ROOT, scratch / "clone")
    builder = environment(sys.executable, scratch / "builder", "build") / "python"
    call(builder, "-m", "build", "--outdir", scratch / "dist", scratch / "clone")
    sources = {kind: next((scratch / "dist").glob(name)) for kind, name in (("wheel", "*.whl"), ("sdist", "*.tar.gz"))}
    extras = ",".join(tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"])
    call(builder, "-m", "pip", "install", "--quiet", "--dry-run", f"{sources['wheel']}[{extras}]")  # none conflict
    printed = set()
    for python in pythons:
        for kind, source in (sources | {"git URL": f"git+{ROOT.as_uri()}"}).items():
            with tempfile.TemporaryDirectory(prefix="für Ratten ") as path:  # a path with spaces, and not ASCII
                environment(python, Path(path) / "venv", source)
                for compiler in ("g++", "none", "zig"):
                    printed.add(claims := replicate(Path(path), compiler))
                    verdict = claims.rpartition(": ")[2]
                    print(call(python, "--version").strip(), kind, compiler, verdict, sep=" | ", flush=True)
    assert len(printed) == 1, "the claims differ between installations"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1:] or [sys.executable], Path(folder))
