import os

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.support import engine_tools
from tests.support.stack import Stack

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis also draws on the literals of every local module that is loaded, so a seed's examples would depend on which
# tests had run in the same process before.
providers._get_local_constants = lambda: providers._local_constants


def _program(name):
    try:
        return engine_tools.find(name)
    except engine_tools.Unavailable as reason:
        pytest.skip(f"to enable the engine tests, {reason}")


@pytest.fixture(scope="session")
def pulumi_bin():
    return _program("pulumi")


@pytest.fixture(scope="session")
def gensdk():
    return _program("gensdk")


@pytest.fixture(scope="module")
def new_stack(pulumi_bin, tmp_path_factory):
    """Makes stacks that last as long as the module, since every run of the CLI takes seconds."""
    stacks = []

    def make():
        stacks.append(Stack(tmp_path_factory.mktemp("stack"), [pulumi_bin, _program("pulumi-language-yaml")]))
        return stacks[-1]

    yield make
    for stack in stacks:
        stack.close()


@pytest.fixture
def stack(new_stack):
    made = new_stack()
    yield made
    made.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI a skipped engine test fails, unless it needs Pulumi's Python language host, which cannot be built."""
    report = yield
    required = item.get_closest_marker("engine") and not item.get_closest_marker("language_host")
    if report.skipped and required and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"an engine test may not skip in CI: {report.longrepr}"
    return report
