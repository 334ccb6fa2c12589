import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    """The developer's own locale and defaults must not reach a test."""
    for name in list(os.environ):
        if name.startswith(("FECSCOPE_", "LC_", "NO_COLOR")) and name != "FECSCOPE_TEST_DATA":
            monkeypatch.delenv(name)
    monkeypatch.setenv("FECSCOPE_NO_DISCOVER", "1")  # this machine may run a real validator
    monkeypatch.setenv("LANG", "C.UTF-8")


@pytest.fixture(scope="session")
def outside():
    """The folder of captures with known answers (`cases`) and real shreds (`data`)."""
    folder = os.environ.get("FECSCOPE_TEST_DATA")
    if not folder:
        pytest.skip("FECSCOPE_TEST_DATA does not name the folder of outside test data")
    return Path(folder).resolve()


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("FORBID_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nFORBID_SKIPS is set, and tests were skipped")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
