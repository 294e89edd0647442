"""A pytest plugin that leaves out the tests which need more than Python, unless `--all` is given, and says so."""

from collections import Counter

import pytest

NEEDS = {
    "engine": "the Pulumi engine (some also need Node, Go or PostgreSQL)",
    "tool": "Git or Bash",
}
LEFT_OUT = pytest.StashKey[dict]()


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests that need more than Python")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if config.getoption("all"):
        return
    needs = {item: next(filter(item.get_closest_marker, NEEDS), None) for item in items}
    items[:] = [item for item, need in needs.items() if not need]
    config.hook.pytest_deselected(items=[item for item, need in needs.items() if need])
    config.stash[LEFT_OUT] = dict(Counter(filter(None, needs.values())))
    # With xdist the workers collect the tests, and the controller prints the summary.
    getattr(config, "workeroutput", {})["left_out"] = config.stash[LEFT_OUT]


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    if left_out := getattr(node, "workeroutput", {}).get("left_out"):
        node.config.stash[LEFT_OUT] = left_out


def pytest_terminal_summary(terminalreporter, config):
    if left_out := config.stash.get(LEFT_OUT, {}):
        terminalreporter.section("left out")
        for marker, count in sorted(left_out.items()):
            terminalreporter.line(f"Tests that need {NEEDS[marker]}: {count}")
        terminalreporter.line("To run them too, use: scripts/test --all")
