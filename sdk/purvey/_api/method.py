"""Defines the `@method` decorator, which marks a method that programs can call."""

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
    """Lets programs call a method of a component, of a custom resource or of the config class.

    ```python
    @provider.component
    class Site(Component):
        url: Output[str]

        def construct(self, args: None) -> None:
            self.url = Output.from_input("https://example.com")

        @method
        def page_url(self, slug: Input[str]) -> Output[str]:
            return Output.concat(self.url, "/", slug)
    ```

    The method's schema comes from its signature, so annotate every parameter and the result. The method may be `def` or
    `async def`. What it can use depends on its class:

    - In a component, `self` has the outputs, the config and the clients, but nothing else that `construct` set. The
      method can take `Input` arguments, and it can declare resources.
    - In a custom resource, `self` is a fresh instance. Add a parameter named `id` or `state` to get the resource's ID
      or state. The arguments are plain values.
    - In the config class, `self` is the config of the provider on which the program calls the method. The arguments are
      plain values.

    Args:
        name: The method's schema name. The default is its Python name in camelCase.
        deprecated: A message that marks the method as deprecated in the schema.
        plain: Whether the caller gets the returned object itself, and not an `Output` of it. It is allowed only on a
            component's method that returns a model with no `Input`, `Output` or `Secret` in it.
    """

    def mark(function: Any) -> Any:
        if isinstance(function, str):
            raise TypeError(f"@method takes its options by keyword; write @method(name={function!r})")
        function.__purvey_method__ = MethodOptions(name, deprecated, plain)
        return function

    return mark if function is None else mark(function)


def method_options(attribute: object) -> MethodOptions | None:
    options = getattr(getattr(attribute, "__func__", attribute), "__dict__", {}).get("__purvey_method__")
    return options if isinstance(options, MethodOptions) else None
