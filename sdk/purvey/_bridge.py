"""Lets `Model` and `.new` behave differently inside a component, without importing `_components` or `pulumi`.

While a component runs, `_components` puts its own functions into these context variables.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NoReturn

from purvey._errors import ProviderError

MODEL_INITIALISER: ContextVar[Callable[..., None] | None] = ContextVar("model_initialiser", default=None)
"""The function that fills in a new `Model`. It takes the instance, the keywords and pydantic's own `__init__`."""

DECLARER: ContextVar[Callable[..., Any] | None] = ContextVar("declarer", default=None)
"""The function that declares a child of the running component. It takes the same arguments as `declare`."""


def declare(cls: type, name: str, args: Any, opts: Any, inputs: dict[str, Any]) -> Any:
    """Does the work of `.new`, or raises ProviderError if no component is running."""
    declarer = DECLARER.get() or refuse(f"{cls.__name__}.new()")
    return declarer(cls, name, args, opts, inputs)


def refuse(action: str) -> NoReturn:
    """Raises the error for code that declares a resource outside a component."""
    raise ProviderError(
        f"{action} works only in a component's `construct` and in its methods, on their own thread. "
        "A function or handler cannot create resources: make it a @method of a component"
    )
