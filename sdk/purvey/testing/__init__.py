"""Tests a provider in this process, through the code that serves the engine, or with the real Pulumi CLI."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from purvey.testing._explore import explore
    from purvey.testing._harness import Harness
    from purvey.testing._lifecycle import check_lifecycle
    from purvey.testing._results import Log, OperationFailed, Reply, Step
    from purvey.testing._run import Run
    from purvey.testing._schema import check_schema
    from purvey.testing._stack import Stack
    from purvey.testing._values import UNKNOWN, secret
else:
    _HOMES = {
        "Harness": "_harness",
        "Log": "_results",
        "OperationFailed": "_results",
        "Reply": "_results",
        "Run": "_run",
        "Stack": "_stack",
        "Step": "_results",
        "UNKNOWN": "_values",
        "check_lifecycle": "_lifecycle",
        "check_schema": "_schema",
        "explore": "_explore",
        "secret": "_values",
    }

    def __getattr__(name: str) -> object:
        # pytest imports this package in every run, for its fixtures, so it loads nothing until it is used.
        if name not in _HOMES:
            raise AttributeError(f"module 'purvey.testing' has no attribute {name!r}")
        return getattr(_import_module(f"{__name__}.{_HOMES[name]}"), name)


__all__ = [
    "UNKNOWN",
    "Harness",
    "Log",
    "OperationFailed",
    "Reply",
    "Run",
    "Stack",
    "Step",
    "check_lifecycle",
    "check_schema",
    "explore",
    "secret",
]
