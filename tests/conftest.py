import os
import subprocess
import sys

import matplotlib
import pytest
from hypothesis import settings

matplotlib.use("Agg")
settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """One fresh cache for all workers, away from the user's own."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    os.environ["EXPECTANCY_CACHE"] = os.environ.get("EXPECTANCY_TEST_CACHE", str(folder))


@pytest.fixture
def command(tmp_path):
    """Runs `expectancy ...` in the test's folder."""

    def run(*arguments, **env):
        line = [sys.executable, "-m", "expectancy", *map(str, arguments)]
        return subprocess.run(line, cwd=tmp_path, env=os.environ | env, capture_output=True, text=True, timeout=300)

    return run
