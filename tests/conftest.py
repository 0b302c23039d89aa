import os
import sys
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from pipeline import cli
from tests.public import DATA
from tests.servers import bucket, s3_environment, s3_server, server, session, url

__all__ = ["bucket", "s3_server", "server", "session", "url"]

# No test may reach any S3 but its own, whatever this machine is set up for.
for variable in [each for each in os.environ if each.startswith("AWS_")]:
    del os.environ[variable]
os.environ.update(s3_environment("http://127.0.0.1:9"))

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("EXAMPLES", 10)),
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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "session" in item.fixturenames or any(mark.args == ("spark",) for mark in item.iter_markers("xdist_group")):
            item.add_marker("spark")


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session):
    """In CI, a test can be skipped only for want of the public data."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skipped = reporter.stats.get("skipped", []) if reporter else []
    if skipped and os.environ.get("CI") == "true" and DATA.is_dir():
        reporter.write_line(f"\nThe public data is in {DATA}, so no test may be skipped, but {len(skipped)} were.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
