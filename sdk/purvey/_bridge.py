"""The one way up: lets lower layers reach `_components`, and so `pulumi`, at first use."""

import sys
from typing import Any


def declare(cls: type, name: str, opts: Any, inputs: dict[str, Any]) -> Any:
    from purvey._components import children

    return children.declare(cls, name, opts, inputs)


def forbid_resources() -> None:
    """Makes any Pulumi resource declared in the current context fail with advice."""
    if "pulumi" in sys.modules:
        from purvey._components import session

        session.forbid_resources()
