"""Times everything that a user waits for, and prints the tables of docs/performance.md.

python benchmarks/speed.py [waits] [targets] [peers]

Run it on an idle machine, with the extra `benchmark`, a C++ compiler and CMake. It needs Linux or macOS.
"""

import os
import platform
import secrets
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import against_peers
import targets
import waits

PARTS = {"peers": against_peers, "targets": targets, "waits": waits}

if __name__ == "__main__":
    seed = secrets.randbelow(10_000)
    print(
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, Brian2 {version('brian2')}"
    )
    print(f"The random designs have seed {seed}.")
    for name in sys.argv[1:] or ["waits", "targets", "peers"]:  # a child starts with the memory of this process
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["EXPECTANCY_CACHE"] = str(Path(scratch) / "cache")
            print(f"\n## {name}\n", flush=True)
            PARTS[name].main(Path(scratch), seed)
