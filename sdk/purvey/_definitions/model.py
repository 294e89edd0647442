"""Defines the records that describe a provider's members once they have been read and checked."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from enum import Enum
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

from purvey._api.bases import Migration
from purvey._codec.dump import has_factory
from purvey._codec.fitting import may_replace
from purvey._definitions.templates import IdTemplate, Template
from purvey._types import sdks
from purvey._types.markers import Private, RecordOnly, Role
from purvey._types.shapes import Field, Record, Shape
from purvey._values.model import Properties, frozen

T = TypeVar("T")
OUTPUT_ROLES = frozenset({Role.OUTPUT, Role.COMPONENT_OUTPUT, Role.RESULT})

Needs: TypeAlias = Mapping[str, Any]
"""The attributes or parameters that purvey supplies, with their annotations: the config class, a client or Context."""


@frozen()
class Metadata:
    name: str
    version: str
    """The version as semver."""
    fields: Mapping[str, Any]
    """The schema's other top-level fields, by the names that they have in the schema."""
    language: Mapping[str, Mapping[str, Any]]
    base: Metadata | None = None
    """For a parameterized package, the plugin that the engine starts to get it again."""
    parameter: bytes = b""
    """What the engine passes to `base` then."""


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
    role: Role
    """The role of the arguments."""
    needs: Needs
    result: Shape | None
    deprecated: str | None
    receives: tuple[str, ...]
    """Which of `id` and `state` a custom resource's method takes."""
    name: str = ""
    attribute: str = ""
    owner: str = ""
    plain: bool = False
    """Whether generated SDKs return the result object itself, and not an Output of it."""

    @cached_property
    def returns(self) -> Returns:
        """A single value is bare if every generated SDK can cope, and boxed otherwise."""
        result = self.result
        if result is None:
            return Returns.NOTHING
        if isinstance(result, Record):
            return Returns.OBJECT
        # Generated SDKs cannot return a bare value that is missing. Nor can their methods return a secret or unknown.
        if result.nullable or self.role is Role.METHOD_ARGUMENT:
            return Returns.BOXED
        if not self.owner:
            # The Go SDK does not compile for a function with a bare result and no arguments.
            return Returns.BARE if self.arguments.type.fields else Returns.BOXED
        # The Python SDK refers to the classes of objects inside a method's bare result, but does not define them.
        boxed = any(shape.eventual or shape.secret or isinstance(shape, Record) for shape in result.descendants())
        return Returns.BOXED if boxed else Returns.BARE


@frozen()
class Client:
    key: Any
    """The type by which other code asks for the client."""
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
    handlers: Mapping[str, Needs]
    """The handlers that the author wrote, by name, each with the parameters that purvey supplies to it."""
    methods: Sequence[Function]
    aliases: Sequence[str]
    deprecated: str | None


@frozen(kw_only=True)
class CustomResource(_ResourceDefinition):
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
    takes_args: bool
    unpublished: Sequence[str]
    """The public attributes that are not annotated as outputs, so that purvey can warn about them."""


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


@frozen()
class Use:
    """One place where a member uses a shape, such as a resource's inputs or a function's result."""

    shape: Shape
    role: Role
    classic: bool = False
    is_method: bool = False


def own_shapes(shape: Shape, *, public: bool = False) -> Iterator[Shape]:
    """Yields `shape` and every shape nested in it, in a fixed order, without looking inside other packages' types.

    With `public`, it leaves out the Private fields.
    """

    def parts(found: Shape) -> list[Shape]:
        foreign = found is not shape and isinstance(found, Record) and sdks.object_token(found.type.cls)
        return [] if foreign else [child for child in found.children() if not (public and child.marker(Private))]

    return reachable(shape, parts)


def reachable(start: T, after: Callable[[T], Sequence[T]]) -> Iterator[T]:
    """Yields `start` and all that `after` leads to from there, depth first and once each, without recursion."""
    seen, pending = set(), [start]
    while pending:
        if (found := pending.pop()) not in seen:
            seen.add(found)
            yield found
            pending += reversed(after(found))


def levels(shape: Shape) -> Iterator[Shape]:
    """Yields a field's shape and those of its elements and union members. It does not enter the fields of a class."""
    yield shape
    for child in () if isinstance(shape, Record) else shape.children():
        yield from levels(child)
