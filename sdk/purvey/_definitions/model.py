"""Defines the records that describe a provider's members once they have been read and checked.

Lists where a package's types are used, and in which role.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import field
from enum import Enum
from typing import TYPE_CHECKING, Any, TypeAlias

from purvey._api.bases import Migration
from purvey._codec.dump import has_factory
from purvey._codec.fitting import may_replace
from purvey._definitions.templates import IdTemplate, Template
from purvey._errors import BadRequest
from purvey._types import sdks
from purvey._types.markers import Private, RecordOnly, Role
from purvey._types.shapes import Field, Record, Shape
from purvey._values.model import Properties, frozen

if TYPE_CHECKING:
    from purvey._definitions.tokens import TypeTokens

Needs: TypeAlias = Mapping[str, Any]
"""The attributes or parameters that purvey supplies, with their annotations: the config class, a client or Context."""


@frozen()
class Metadata:
    name: str
    version: str
    """The version as semver."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """The schema's other top-level fields, by the names that they have in the schema."""
    language: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    parameterization: Parameterization | None = None


@frozen()
class Parameterization:
    """Tells the engine how to get a parameterized package again: start the plugin `base`, and pass it `value`."""

    base: Metadata
    value: bytes


class Returns(Enum):
    """How a function's result is sent. For a single value, the enum's value is the key under which it is sent."""

    NOTHING = "nothing"
    OBJECT = "object"
    BOXED = "result"
    """A single value in an object with one property. Callers of generated SDKs see that object."""
    BARE = "res"
    """A single value that generated SDKs unwrap for the caller."""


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
    plain: bool = False
    """Whether generated SDKs return the result object itself, and not an Output of it."""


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
    """The handlers that the author wrote, by name, each with the parameters that purvey supplies to it."""
    delete_before_replace: bool
    migrations: Mapping[int, Migration]
    lookup: Record | None
    filters: Record | None
    """The parameters of `list_ids`."""
    id: IdTemplate | None
    lock: Template | None
    refresh_before_update: bool
    renames: Collection[str] = ()
    """The Python names of the inputs in the `id=` template that an update can change."""

    @property
    def fixed(self) -> set[str]:
        """The schema names of the inputs that no update can change, whatever their markers."""
        fields = self.id_inputs if "update" in self.handlers else self.inputs.type.fields
        return {field.wire for field in fields if field and field.name not in self.renames}

    @property
    def rigid(self) -> set[str]:
        """The schema names of the inputs in which a change may replace the resource."""
        fields = (field for field in self.inputs.type.fields if not field.shape.marker(RecordOnly))
        fixed = self.fixed
        return {field.wire for field in fields if field.wire in fixed or may_replace(field.shape)}

    @property
    def changeable(self) -> set[str]:
        """The Python names of the inputs whose changes reach a handler, which is all but the `RecordOnly` ones."""
        return {field.name for field in self.inputs.type.fields if not field.shape.marker(RecordOnly)}

    def given(self, inputs: Properties) -> set[str]:
        """The Python names of the inputs that count as changed in a create, which are those that have a value."""
        fields = self.inputs.type.by_name
        return {name for name in self.changeable if fields[name].wire in inputs or has_factory(fields[name])}

    @property
    def id_inputs(self) -> list[Field | None]:
        """For each part of the `id=` template, the input that gives that part, or None if no input does."""
        return [self.inputs.type.twin(part) for part in self.id.fields] if self.id else []

    @property
    def version(self) -> int:
        return max(self.migrations, default=1)

    @property
    def state_has_id(self) -> bool:
        return "id" in self.outputs.type.by_name


@frozen(kw_only=True)
class ComponentResource(_ResourceDefinition):
    classic: bool
    """Whether the class is an ordinary `pulumi.ComponentResource`, which registers itself."""
    handlers: Mapping[str, Needs]
    takes_args: bool


@frozen()
class Config:
    cls: Any
    shape: Record
    methods: Sequence[Function]


@frozen()
class Factory:
    """The provider's `Parameterized` class, with the shape and the migrations of its source."""

    cls: Any
    source: Record
    migrations: Mapping[int, Migration]

    @property
    def token(self) -> str:
        """The name of the source's class, which messages show where a resource would have its token."""
        return self.source.type.name

    @property
    def version(self) -> int:
        return max(self.migrations, default=1)


Definition: TypeAlias = CustomResource | ComponentResource | Function | Config


class Package(ABC):
    """The interface through which the other layers use a provider's catalog.

    Looking up a key in one of the mappings reads that member, and iterating reads all members. Either can raise
    DefinitionError.
    """

    metadata: Metadata
    clients: Mapping[Any, Client]
    """The clients by their type. It holds at least those that the members read so far need, and grows with them."""
    resources: Mapping[str, CustomResource]
    components: Mapping[str, ComponentResource]
    functions: Mapping[str, Function]
    methods: Mapping[str, Function]
    by_class: Mapping[type, CustomResource | ComponentResource]

    @property
    @abstractmethod
    def config(self) -> Config | None: ...

    @property
    @abstractmethod
    def factory(self) -> Factory | None: ...

    @property
    @abstractmethod
    def types(self) -> TypeTokens:
        """The tokens of the object types and enums. Asking for them reads every member."""

    @property
    @abstractmethod
    def modules(self) -> frozenset[str]:
        """The top-level Python packages that the definitions come from."""

    @abstractmethod
    def resource(self, token: str) -> CustomResource:
        """Finds a custom resource by its token or an alias. A stack holds the old token until the program has run."""

    @abstractmethod
    def unknown(self, kind: str, token: str, known: Mapping[str, object]) -> BadRequest:
        """The error for a token that is not in `known`, which is one of this package's mappings."""


@frozen()
class Use:
    """One place where a member uses a shape, such as a resource's inputs or a function's result."""

    shape: Shape
    role: Role
    inline: bool = True
    """Whether the schema lists the shape's fields in the member itself, so that the shape needs no token."""
    classic: bool = False
    is_method: bool = False


def uses_of(definition: CustomResource | ComponentResource | Config | Function) -> Iterator[Use]:
    if isinstance(definition, Function):
        yield from _function(definition, Role.ARGUMENT, Role.RESULT)
        return
    roles = Role.METHOD_ARGUMENT, Role.RESULT
    classic = isinstance(definition, ComponentResource) and definition.classic
    if isinstance(definition, Config):
        yield Use(definition.shape, Role.CONFIG)
    elif isinstance(definition, CustomResource):
        yield Use(definition.inputs, Role.INPUT)
        yield Use(definition.outputs, Role.OUTPUT)
        yield from (Use(extra, Role.METHOD_ARGUMENT) for extra in (definition.lookup, definition.filters) if extra)
    else:
        roles = Role.COMPONENT_INPUT, Role.RESULT
        yield Use(definition.inputs, Role.COMPONENT_INPUT, classic=classic)
        yield Use(definition.outputs, Role.COMPONENT_OUTPUT, classic=classic)
    for method in definition.methods:
        yield from _function(method, *roles)


def _function(function: Function, arguments: Role, result: Role) -> Iterator[Use]:
    yield Use(function.arguments, arguments, is_method=bool(function.owner))
    if function.result is not None:
        yield Use(function.result, result, function.returns is Returns.OBJECT, is_method=True)


def own_shapes(shape: Shape, *, public: bool = False) -> Iterator[Shape]:
    """Yields `shape` and every shape nested in it, in a fixed order, without looking inside other packages' types.

    With `public`, it leaves out the Private fields.
    """
    seen, pending = set(), [shape]
    while pending:
        found = pending.pop()
        if found not in seen:
            seen.add(found)
            yield found
            if found is shape or not (isinstance(found, Record) and sdks.object_token(found.type.cls)):
                pending.extend(child for child in reversed(found.children()) if not (public and child.marker(Private)))


def levels(shape: Shape) -> Iterator[Shape]:
    """Yields a field's shape and those of its elements and union members. It does not enter the fields of a class."""
    yield shape
    for child in () if isinstance(shape, Record) else shape.children():
        yield from levels(child)
