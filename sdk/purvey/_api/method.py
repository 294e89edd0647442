"""`@method`."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, overload

F = TypeVar("F", bound=Callable[..., Any])


class MethodOptions(NamedTuple):
    name: str | None
    deprecated: str | None


@overload
def method(function: F, /) -> F: ...
@overload
def method(*, name: str | None = None, deprecated: str | None = None) -> Callable[[F], F]: ...
def method(function: Any = None, /, *, name: str | None = None, deprecated: str | None = None) -> Any:
    """Lets programs call this method of a component, a custom resource or the config class.

    `name` is its name in the schema, and defaults to the Python name in camelCase.
    """

    def mark(function: Any) -> Any:
        function.__purvey_method__ = MethodOptions(name, deprecated)
        return function

    return mark if function is None else mark(function)


def method_options(attribute: object) -> MethodOptions | None:
    options = getattr(getattr(attribute, "__func__", attribute), "__dict__", {}).get("__purvey_method__")
    return options if isinstance(options, MethodOptions) else None
