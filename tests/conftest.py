import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support import engine_tools

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def _program(name):
    try:
        return engine_tools.find(name)
    except engine_tools.Unavailable as reason:
        pytest.skip(f"to enable the engine tests, {reason}")


@pytest.fixture(scope="session")
def pulumi_bin():
    return _program("pulumi")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI a skipped engine test fails, unless it needs Pulumi's Python language host, which cannot be built."""
    report = yield
    required = item.get_closest_marker("engine") and not item.get_closest_marker("language_host")
    if report.skipped and required and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"an engine test may not skip in CI: {report.longrepr}"
    return report
