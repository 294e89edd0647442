"""A provider's definitions, once they have been read and checked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field
from enum import Enum
from typing import TYPE_CHECKING, Any, TypeAlias

from purvey._api.resource import Migration
from purvey._errors import BadRequest
from purvey._types.names import suggestion
from purvey._types.shapes import Record, Shape
from purvey._values.frozen import frozen

if TYPE_CHECKING:
    from purvey._definitions.tokens import TypeTokens

Needs: TypeAlias = Mapping[str, Any]
"""The attributes or parameters that purvey supplies, with their annotations: the config class, a client or Context."""


@frozen()
class Metadata:
    name: str
    version: str
    """Semver."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """The schema's other top-level fields, under its own names."""
    language: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


class Returns(Enum):
    """How a result travels. The value is the key that a single value goes under."""

    NOTHING = "nothing"
    OBJECT = "object"
    BOXED = "result"
    """A single value in an object of one property, which generated SDKs show as such."""
    BARE = "res"
    """A single value that generated SDKs hand over as it is."""


@frozen()
class Function:
    """A function, or a method of the resource whose token is `owner`."""

    token: str
    function: Any
    arguments: Record
    needs: Needs
    returns: Returns
    result: Shape | None
    deprecated: str | None
    name: str = ""
    attribute: str = ""
    owner: str = ""
    receives: tuple[str, ...] = ()
    """Which of `id` and `state` a custom resource's method takes."""


@frozen()
class Client:
    function: Any
    needs: Needs
    is_async: bool
    yields: bool


@frozen(kw_only=True)
class _ResourceDefinition:
    token: str
    cls: Any
    inputs: Record
    outputs: Record
    needs: Needs
    methods: Sequence[Function]
    aliases: Sequence[str] = ()
    deprecated: str | None = None


@frozen(kw_only=True)
class CustomResource(_ResourceDefinition):
    handlers: Mapping[str, Needs]
    """The handlers that the author wrote."""
    delete_before_replace: bool
    migrations: Mapping[int, Migration]
    lookup: Record | None
    filters: Record | None
    """The parameters of `list_ids`."""

    @property
    def version(self) -> int:
        return max(self.migrations, default=1)

    @property
    def state_has_id(self) -> bool:
        return "id" in self.outputs.type.by_name


@frozen(kw_only=True)
class ComponentResource(_ResourceDefinition):
    classic: bool
    """An ordinary `pulumi.ComponentResource`, which registers itself."""
    handlers: Mapping[str, Needs]
    takes_args: bool


@frozen()
class Config:
    cls: Any
    shape: Record
    methods: Sequence[Function]


@frozen()
class Package:
    metadata: Metadata
    config: Config | None
    clients: Mapping[Any, Client]
    resources: Mapping[str, CustomResource]
    components: Mapping[str, ComponentResource]
    functions: Mapping[str, Function]
    methods: Mapping[str, Function]
    by_class: Mapping[type, CustomResource | ComponentResource]
    types: TypeTokens
    modules: frozenset[str]
    """The top-level Python packages that the definitions come from."""

    def resource(self, token: str) -> CustomResource:
        """Also by a former token, which is what a stack knows it by until the program has run."""
        found = self.resources.get(token) or next((r for r in self.resources.values() if token in r.aliases), None)
        if found is None:
            raise self.unknown("custom resource", token, self.resources)
        return found

    def unknown(self, kind: str, token: str, known: Mapping[str, object]) -> BadRequest:
        package = f"{self.metadata.name} {self.metadata.version}"
        return BadRequest(f"{package} has no {kind} {token!r}{suggestion(token, known)}")
