import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from pipeline import cli
from tests.public import DATA

ROOT = Path(__file__).parents[1]
SALES = ROOT / "data" / "sales.csv"
COMMAND = [sys.executable, "-m", "pipeline"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("EXAMPLES", 20)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def public():
    if not DATA.is_dir():
        pytest.skip("the public data sets are absent; set BASKETRY_DATA to their folder")
    return DATA


@pytest.fixture
def basketry(capfd, monkeypatch):
    """Run the command line in this process, and check its exit status."""

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["basketry", *map(str, arguments)])
        monkeypatch.setenv("POLARS_MAX_THREADS", str(os.cpu_count()))
        with pytest.raises(SystemExit) as stop:
            cli.main()
        finished = Finished(stop.value.code, *capfd.readouterr())
        assert finished.status == status, finished.err
        return finished

    return run


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def example_job():
    """A copy of the demo's job, which writes beside itself."""
    Path("build").mkdir(exist_ok=True)
    return shutil.copytree(ROOT / "data", Path("data"), dirs_exist_ok=True) / "shop.toml"


def process(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def needs(is_present, what):
    """Skip a test that lacks a program, except in CI, which must run everything."""
    if not is_present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")
