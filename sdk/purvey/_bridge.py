"""The one way up: lets lower layers reach `_components`, and so `pulumi`, at first use."""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

MODEL_INITIALISER: ContextVar[Callable[..., None] | None] = ContextVar("model_initialiser", default=None)
"""Inside a component, what makes a `Model`: it gets the instance, the keywords and pydantic's own `__init__`."""


def declare(cls: type, name: str, args: Any, opts: Any, inputs: dict[str, Any]) -> Any:
    from purvey._components import children

    return children.declare(cls, name, args, opts, inputs)


def forbid_resources() -> None:
    """Makes any Pulumi resource declared in the current context fail with advice."""
    if "pulumi" in sys.modules:
        from purvey._components import session

        session.forbid_resources()
