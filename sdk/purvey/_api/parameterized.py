"""`Parameterized`."""

from __future__ import annotations

from collections.abc import Awaitable
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from purvey._provider import Provider

S = TypeVar("S")


class Parameterized(Generic[S]):
    """Makes a package from the arguments of `pulumi package add`, by way of a source of type `S`.

    Generated SDKs and stacks carry the source unencrypted. Each call gets a fresh instance, so `build` knows only
    what the source holds. Either method may be `def` or `async def`.
    """

    def load(self, args: list[str]) -> S | Awaitable[S]:
        """Turns the arguments into a source. It runs when the package is added, and may read files and the network."""
        raise NotImplementedError

    def build(self, source: S) -> Provider | Awaitable[Provider]:
        """Makes the package. It runs at every launch, `destroy` included, so it may read neither files nor network."""
        raise NotImplementedError
