"""Tools for testing a provider, with or without the Pulumi CLI.

`check_lifecycle`, `explore` and `Harness` run your provider in the test's own process, through the same code that
serves the engine. They need no Pulumi CLI. Your handlers really run, so point them at a test account or replace their
client with a fake. `Stack` runs a program with the real CLI.

Installing purvey also gives pytest two fixtures:

- `purvey_harness` is a function that takes the arguments of `Harness` and returns a harness. Each harness that it makes
  is closed when the test ends.
- `purvey_stack` is a `Stack` in a temporary folder, which is destroyed when the test ends. The test is skipped if
  `pulumi` is not on `PATH`.

The examples below leave out their imports and the line `provider = Provider("acme", version="1.0.0")`.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from purvey.testing._explore import explore
    from purvey.testing._harness import Harness
    from purvey.testing._lifecycle import check_lifecycle
    from purvey.testing._results import Invoke, Log, OperationFailed, Reply, Step
    from purvey.testing._run import Run
    from purvey.testing._schema import check_schema
    from purvey.testing._stack import Stack
    from purvey.testing._upgrade import check_upgrade
    from purvey.testing._values import UNKNOWN, output, secret
else:
    _HOMES = {
        "Harness": "_harness",
        "Invoke": "_results",
        "Log": "_results",
        "OperationFailed": "_results",
        "Reply": "_results",
        "Run": "_run",
        "Stack": "_stack",
        "Step": "_results",
        "UNKNOWN": "_values",
        "check_lifecycle": "_lifecycle",
        "check_schema": "_schema",
        "check_upgrade": "_upgrade",
        "explore": "_explore",
        "output": "_values",
        "secret": "_values",
    }

    def __getattr__(name: str) -> object:
        # pytest imports this package in every run, for its fixtures, so each name is loaded on first use.
        if name not in _HOMES:
            raise AttributeError(f"module 'purvey.testing' has no attribute {name!r}")
        return getattr(_import_module(f"{__name__}.{_HOMES[name]}"), name)


__all__ = [
    "UNKNOWN",
    "Harness",
    "Invoke",
    "Log",
    "OperationFailed",
    "Reply",
    "Run",
    "Stack",
    "Step",
    "check_lifecycle",
    "check_schema",
    "check_upgrade",
    "explore",
    "output",
    "secret",
]
