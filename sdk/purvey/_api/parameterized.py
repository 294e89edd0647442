"""Defines `Parameterized`, the base class for a plugin that makes packages from command-line arguments."""

from __future__ import annotations

from collections.abc import Awaitable
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from purvey._provider import Provider

S = TypeVar("S")


class Parameterized(Generic[S]):
    """The base class for code that makes a package from the arguments of `pulumi package add`.

    ```python
    class Source(Model):
        name: str
        greeting: str


    @provider.parameterized
    class Greeters(Parameterized[Source]):
        def load(self, args: list[str]) -> Source:
            if len(args) != 2:
                raise ProviderError("give the package's name and a greeting")
            return Source(name=args[0], greeting=args[1])

        def build(self, source: Source) -> Provider:
            package = Provider(source.name, version="1.0.0")

            @package.function
            def greet(name: str) -> str:
                return f"{source.greeting}, {name}"

            return package
    ```

    `S` is the class of the source, which is a model, a dataclass or a `TypedDict`. Generated SDKs and stacks store the
    source unencrypted. So a secret field in it is a definition error, and so is an asset, an archive or a resource.

    Either method may be `def` or `async def`. Each call gets a fresh instance, so `build` knows only what the source
    holds. No config or client exists yet when these methods run.
    """

    def load(self, args: list[str]) -> S | Awaitable[S]:
        """Turns the command-line arguments into a source.

        It runs in the CLI's folder, at `pulumi package add` and `pulumi package get-schema`. It may read files and use
        the network. The user sees an error as one line: a `ProviderError` as its message, and any other exception with
        its type and place.
        """
        raise NotImplementedError

    def build(self, source: S) -> Provider | Awaitable[Provider]:
        """Makes the `Provider` that purvey serves in place of the plugin's own.

        It runs at every launch of the plugin, and always gets a source that has been stored and read back. It must not
        read files or use the network, because `pulumi destroy` has to work after those files have gone. purvey does not
        enforce this rule.
        """
        raise NotImplementedError
