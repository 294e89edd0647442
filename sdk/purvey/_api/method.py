"""`@method`."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, overload

F = TypeVar("F", bound=Callable[..., Any])


class MethodOptions(NamedTuple):
    name: str | None
    deprecated: str | None
    plain: bool


@overload
def method(function: F, /) -> F: ...
@overload
def method(*, name: str | None = None, deprecated: str | None = None, plain: bool = False) -> Callable[[F], F]: ...
def method(
    function: Any = None, /, *, name: str | None = None, deprecated: str | None = None, plain: bool = False
) -> Any:
    """Lets programs call this method of a component, a custom resource or the config class.

    `name` is its name in the schema, and defaults to the Python name in camelCase. With `plain`, a component's
    method that returns a model gives its caller the object itself, and not an Output of it.
    """

    def mark(function: Any) -> Any:
        function.__purvey_method__ = MethodOptions(name, deprecated, plain)
        return function

    return mark if function is None else mark(function)


def method_options(attribute: object) -> MethodOptions | None:
    options = getattr(getattr(attribute, "__func__", attribute), "__dict__", {}).get("__purvey_method__")
    return options if isinstance(options, MethodOptions) else None
