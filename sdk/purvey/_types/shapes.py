"""Defines shapes, which describe types. All code that reads, writes, compares or publishes a value uses its shape."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import field
from functools import cached_property
from typing import Any, Literal, TypeAlias, TypeVar

from pydantic import TypeAdapter

from purvey._types import adapters
from purvey._types.annotations import annotate
from purvey._types.markers import Marker, Private, Renamed
from purvey._types.members import Kind, Member
from purvey._types.sdks import Dependency
from purvey._values.model import frozen
from purvey._values.paths import wire_name

JsonType: TypeAlias = Literal["string", "integer", "number", "boolean"]
M = TypeVar("M", bound=Marker)


@frozen(kw_only=True)
class Shape:
    annotation: Any = Any
    local: Mapping[str, Any] = field(default_factory=dict)
    """The local names that the annotation may use, if it was written inside a function."""
    nullable: bool = False
    eventual: bool = False
    """Whether the type is declared as `Input[T]` or `Output[T]`."""
    secret: bool = False
    box: Callable[[Any], Any] | None = None
    """The pydantic secret class, such as `SecretStr`, in which the author's code expects the value."""
    markers: tuple[Marker, ...] = ()
    foreign: tuple[str, str, Dependency] | None = None
    """The section, token and package of the type or resource that the schema refers to in place of this shape."""

    def marker(self, cls: type[M]) -> M | None:
        for marker in self.markers:
            if isinstance(marker, cls):
                return marker
        return None

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        return adapters.adapter(self.annotation, self.local)

    def children(self) -> tuple[Shape, ...]:
        return ()

    def descendants(self) -> Iterator[Shape]:
        """This shape and every one below it, once each, recursive types included."""
        seen, pending = {self}, [self]
        while pending:
            shape = pending.pop()
            yield shape
            fresh = [child for child in shape.children() if child not in seen]
            seen.update(fresh)
            pending.extend(fresh)

    @cached_property
    def holds_secrets(self) -> bool:
        return any(shape.secret for shape in self.descendants())

    @cached_property
    def holds_records(self) -> bool:
        return any(isinstance(shape, Record) for shape in self.descendants())

    @cached_property
    def may_hold_assets(self) -> bool:
        return any(isinstance(shape, Content | Anything) for shape in self.descendants())

    @cached_property
    def verbatim(self) -> type | None:
        """`str` or `bool` if every wire value of that class fits this shape with no conversion. This is a fast path."""
        return {"string": str, "boolean": bool}.get(self.type) if isinstance(self, Primitive) else None

    @cached_property
    def may_rewrite(self) -> bool:
        """Whether validation may give a value other than the one it was given."""
        return any(
            adapters.rewrites(shape.annotation)
            or (isinstance(shape, Record) and adapters.has_validators(shape.type.cls))
            for shape in self.descendants()
        )

    @cached_property
    def markers_below(self) -> frozenset[type[Marker]]:
        """The kinds of marker on this shape and anywhere below it."""
        return frozenset(type(marker) for shape in self.descendants() for marker in shape.markers)


@frozen(kw_only=True)
class Primitive(Shape):
    type: JsonType


@frozen(kw_only=True)
class Scalar(Shape):
    """A class that pydantic reads from, and writes as, one JSON scalar: a date, a UUID, a URL."""

    type: JsonType
    cls: Any
    encoding: tuple[Any, ...] = ()
    """The metadata that changes how the value is written and read, such as the encoder in `Base64Bytes`."""

    @cached_property
    def codec(self) -> TypeAdapter[Any]:
        """An adapter that converts by type and `encoding` alone, with no constraint."""
        return adapters.adapter(annotate(self.cls, self.encoding), {})


@frozen(kw_only=True)
class Anything(Shape):
    json: bool = False


@frozen(kw_only=True)
class Choice(Shape):
    """An enum or a Literal."""

    type: JsonType
    options: Mapping[Any, Any]
    """The Python value for each wire value."""
    enum: Any = None
    name: str = ""
    """For a Literal: what to call its type in the schema."""
    member_names: Mapping[Any, str] = field(default_factory=dict)
    """For a Literal: the names that the author chose, by wire value."""


@frozen(kw_only=True)
class Array(Shape):
    items: tuple[Shape, ...]
    """One shape for all elements or, in a fixed tuple, one for each."""
    container: type = list
    fixed: bool = False

    @property
    def unordered(self) -> bool:
        return self.container in (set, frozenset)

    def item(self, index: int) -> Shape:
        if not self.fixed:
            return self.items[0]
        return self.items[index] if index < len(self.items) else ANY

    def children(self) -> tuple[Shape, ...]:
        return self.items


@frozen(kw_only=True)
class Map(Shape):
    key: Shape
    value: Shape

    def children(self) -> tuple[Shape, ...]:
        return (self.value,)


@frozen(kw_only=True)
class Record(Shape):
    type: RecordType

    def children(self) -> tuple[Shape, ...]:
        return tuple(field.shape for field in self.type.fields)


@frozen(kw_only=True)
class OneOf(Shape):
    members: tuple[Shape, ...]

    def children(self) -> tuple[Shape, ...]:
        return self.members

    @cached_property
    def discriminator(self) -> tuple[str, dict[Any, Record]] | None:
        """The property whose value tells the members apart, and the member for each value."""
        records = [member for member in self.members if isinstance(member, Record)]
        for name in records[0].type.by_wire if len(records) == len(self.members) else ():
            tags = [getattr(record.type.by_wire.get(name), "shape", None) for record in records]
            choices = [tag for tag in tags if isinstance(tag, Choice) and tag.type == "string"]
            if len(choices) == len(records):
                mapping = {value: record for tag, record in zip(choices, records, strict=True) for value in tag.options}
                if len(mapping) == sum(len(tag.options) for tag in choices):
                    return name, mapping
        return None


@frozen(kw_only=True)
class Content(Shape):
    """An asset or an archive."""

    archive: bool
    pulumi: bool = False
    """Whether the author declared it with Pulumi's class, and not with purvey's."""


@frozen(kw_only=True)
class ResourceShape(Shape):
    cls: Any
    token: str | None
    """The token of the resource's type, or None if any resource fits."""
    dependency: Dependency | None = None
    own: bool = False
    by_reference: bool = False
    """Whether it is declared as `Reference[...]`, so that even a component gets no live resource."""


ANY = Anything(nullable=True)
STRING = Primitive(type="string", annotation=str)


@frozen()
class Field:
    name: str
    wire: str
    shape: Shape
    member: Member
    record: RecordType

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The schema names that `Renamed` markers say the field has had, and then the one that it has."""
        formers = (wire_name(marker.old) for marker in self.shape.markers if isinstance(marker, Renamed))
        return (*dict.fromkeys(formers), self.wire)

    @cached_property
    def has_default(self) -> bool:
        return not self.member.info.is_required()

    @cached_property
    def required(self) -> bool:
        """Whether the user has to give this field, unless a marker such as `AutoName` or `Env` fills it in."""
        return not (self.has_default or self.shape.nullable or self.member.omittable or self.member.derived)

    @cached_property
    def validators(self) -> list[Any]:
        return adapters.field_validators(self.record.cls, self.name)

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        """An adapter that validates this field alone. It is used while other fields are unknown."""
        annotation = annotate(self.shape.annotation, adapters.standalone(self.validators))
        return adapters.adapter(annotation, self.shape.local, adapters.config_of(self.record.cls))


class RecordType:
    """A class with named fields, or the parameters of a function. Its fields are set once, as it is read."""

    def __init__(self, cls: Any, kind: Kind, name: str, origin: Any = None) -> None:
        self.cls = cls
        self.kind = kind
        self.name = name
        self.origin = cls if origin is None else origin
        """The class or function to point at in messages."""
        self.fields: tuple[Field, ...] = ()

    @cached_property
    def by_wire(self) -> dict[str, Field]:
        return {field.wire: field for field in self.fields}

    @cached_property
    def by_name(self) -> dict[str, Field]:
        return {field.name: field for field in self.fields}

    @cached_property
    def renamed(self) -> dict[str, Field]:
        """The `Renamed` fields, by each of their old schema names."""
        return {name: field for field in self.fields for name in field.names[:-1]}

    @cached_property
    def settable(self) -> dict[str, Field]:
        """The fields that a caller can give, by schema name."""
        return {field.wire: field for field in self.fields if not field.member.derived}

    @cached_property
    def public(self) -> tuple[Field, ...]:
        return tuple(field for field in self.fields if not field.shape.marker(Private))

    @cached_property
    def follows_purvey(self) -> bool | None:
        """Whether pydantic validates the fields with purvey's substitute annotations, as it does in a `Model`.

        It is None for a class that pydantic does not own, such as a TypedDict. The enclosing class decides then.
        """
        return hasattr(self.cls, "__purvey_model__") if self.kind in (Kind.MODEL, Kind.PYDANTIC_DATACLASS) else None

    def twin(self, other: Field) -> Field | None:
        """Returns the field that has or had the same name as `other`. This matches an input with its state field."""
        found = self.by_name.get(other.name) or self.by_wire.get(other.wire)
        if found or not (self.renamed or other.names[1:]):
            return found
        return next((field for field in self.fields if {*field.names} & {*other.names}), None)
