"""Reads resolved annotations into shapes, and refuses the types that Pulumi cannot carry."""

from __future__ import annotations

import collections
import datetime
import decimal
import enum
import inspect
import json
import re
import uuid
from collections import abc
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import field, replace
from typing import Any, get_args, get_origin

import pydantic

from purvey._types import adapters, sdks, shapes
from purvey._types.annotations import Unsupported, annotate, describe, is_literal, is_union, split
from purvey._types.markers import Eventual, Flag, Marker, Named, Published, Referable, Reference
from purvey._types.members import Kind, Member, Problems, kind_of, members
from purvey._types.shapes import JsonType, RecordType, Shape
from purvey._values.model import Archive, Asset, frozen
from purvey._values.paths import upper_first, wire_name

_PRIMITIVES: dict[Any, JsonType] = {str: "string", int: "integer", float: "number", bool: "boolean"}
_TEXTS = (datetime.datetime, datetime.date, datetime.time, datetime.timedelta, decimal.Decimal, uuid.UUID, bytes)
_CONSTRAINED = {
    **dict.fromkeys(("FutureDatetime", "PastDatetime", "AwareDatetime", "NaiveDatetime"), datetime.datetime),
    **dict.fromkeys(("FutureDate", "PastDate"), datetime.date),
}
"""The pydantic classes that combine a type with a constraint, and their types. Stored values skip the constraint."""
_ARRAYS: dict[Any, type] = {
    **dict.fromkeys((list, abc.Sequence, abc.MutableSequence), list),
    **dict.fromkeys((set, abc.MutableSet), set),
    **dict.fromkeys((frozenset, abc.Set), frozenset),
    tuple: tuple,
    collections.deque: collections.deque,
}
_MAPS = (dict, abc.Mapping, abc.MutableMapping, collections.OrderedDict)
_ENCODINGS = (pydantic.EncodedBytes, pydantic.EncodedStr)
_MAX_RECORD_NAME = 300


class _NotCarried(Unsupported):
    """A type that has no equivalent in a Pulumi schema."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name} is not a type that Pulumi can carry; use str, int, float, bool, an enum, a Model, a dataclass "
            "or a TypedDict, or a list, set or dict of those"
        )


@frozen()
class Reader:
    """Reads the types of one member into shapes, and records every problem that it finds."""

    token_of: Callable[[Any], str | None]
    """Returns the token of one of the provider's own resource classes."""
    local: Mapping[str, Any]
    problems: Problems
    records: dict[Any, RecordType]
    """The classes that have been read, so that each is read once."""
    _unfilled: collections.deque[tuple[RecordType, Iterable[Member]]] = field(default_factory=collections.deque)

    def loose(self, origin: Any, name: str, found: Iterable[Member]) -> shapes.Record:
        """Returns a record whose fields are a function's parameters or a class's attributes. Its values are dicts."""
        record = RecordType(dict, Kind.DICT, name, origin)
        found = list(found)
        self._unfilled.append((record, found))
        self._fill_all()
        mirror = adapters.Mirror(dict, self.local, found)
        return shapes.Record(type=record, annotation=annotate(Any, [mirror]), local=self.local)

    def shape(self, annotation: Any, name: str = "") -> Shape:
        """Returns the shape of a resolved annotation. A Literal inside it gets `name` as its name in the schema."""
        try:
            return self._shape(annotation, name)
        finally:
            self._fill_all()

    def _fill_all(self) -> None:
        """Reads the fields of the queued classes. Recursion would overflow the stack on a long chain of classes."""
        while self._unfilled:
            self._fill(*self._unfilled.popleft())

    def _shape(self, annotation: Any, name: str) -> Shape:
        bare, metadata = split(annotation)
        name = next((item.name for item in metadata if isinstance(item, Named)), name)
        for item in metadata:
            if isinstance(item, type) and issubclass(item, Marker):
                raise Unsupported(f"the marker lacks its parentheses; write {item.__name__}()")
            if split(item)[1]:
                raise Unsupported("Secret and Input are not markers, but wrap a type; write Secret[str] or Input[str]")
        shape = self._bare(bare, metadata, name)
        for item in metadata:
            if isinstance(item, Published):
                shape = _published(shape, item)
        return replace(
            shape,
            annotation=annotation,
            local=self.local,
            eventual=shape.eventual or any(isinstance(item, Eventual) for item in metadata),
            secret=shape.secret or any(item is Flag.SECRET for item in metadata),
            markers=(*(item for item in metadata if isinstance(item, Marker)), *shape.markers),
        )

    def _bare(self, bare: Any, metadata: Sequence[Any], name: str) -> Shape:
        origin, arguments = get_origin(bare) or bare, get_args(bare)
        if any(isinstance(item, pydantic.Json) for item in metadata):
            raise Unsupported("pydantic's Json[...] parses text; declare the parsed type, or JsonValue")
        if any(isinstance(item, _ENCODINGS) for item in metadata):
            return self._scalar(bare, metadata)
        if bare is Any or bare is object:
            return shapes.Anything(json=any(item is Flag.JSON for item in metadata))
        if is_union(bare):
            return self._union(arguments, name)
        if is_literal(bare):
            return _literal(arguments, name)
        if isinstance(origin, Marker) or (isinstance(origin, type) and issubclass(origin, Marker)):
            raise Unsupported(origin._misplaced("a type"))
        if not isinstance(origin, type) or origin is type(None):
            raise _NotCarried("None alone" if origin is type(None) else describe(bare))
        if origin in _PRIMITIVES:
            return shapes.Primitive(type=_PRIMITIVES[origin])
        if origin in _ARRAYS:
            return self._array(_ARRAYS[origin], arguments, name)
        if origin in _MAPS:
            return self._map(arguments or (str, Any), name)
        if issubclass(origin, enum.Enum):
            return _enum(origin)
        if issubclass(origin, pydantic.SecretStr | pydantic.SecretBytes | pydantic.Secret):
            return replace(self._shape(_boxed_type(bare), name), secret=True, box=origin)
        if origin in (Asset, Archive) or sdks.is_pulumi(origin, "Asset") or sdks.is_pulumi(origin, "Archive"):
            archive = origin is Archive or sdks.is_pulumi(origin, "Archive")
            return shapes.Content(archive=archive, pulumi=origin not in (Asset, Archive))
        if origin is Reference:
            target = arguments[0] if arguments and arguments[0] is not Any else None
            return replace(self._resource(target), by_reference=True)
        if issubclass(origin, Referable) or sdks.is_pulumi(origin, "Resource"):
            return self._resource(origin)
        if kind_of(bare) is not None:
            return shapes.Record(type=self._record(bare))
        return self._scalar(bare, metadata)

    def _union(self, arguments: Sequence[Any], name: str) -> Shape:
        present = [argument for argument in arguments if split(argument)[0] is not type(None)]
        nullable = len(present) < len(arguments)
        literals = [argument for argument in present if is_literal(argument)]
        found = [self._shape(argument, name) for argument in present if not is_literal(argument)]
        if literals:
            found.insert(0, _literal([value for literal in literals for value in get_args(literal)], name))
        nullable = nullable or any(shape.nullable for shape in found)
        if len(found) == 1:
            return replace(found[0], nullable=nullable)
        eventual = any(shape.eventual for shape in found)
        flat = [member for shape in found for member in _alternatives(shape)]
        # A marker that applies to a whole field moves from the union's member up to the union.
        markers = tuple(marker for shape in found for marker in shape.markers if marker.whole_field)
        flat = [replace(member, markers=tuple(m for m in member.markers if not m.whole_field)) for member in flat]
        secret = any(member.secret for member in flat)
        return shapes.OneOf(members=tuple(flat), nullable=nullable, eventual=eventual, secret=secret, markers=markers)

    def _array(self, container: type, arguments: Sequence[Any], name: str) -> shapes.Array:
        fixed = container is tuple and bool(arguments) and arguments[-1] is not ...
        items = tuple(self._shape(argument, name) for argument in (arguments if fixed else arguments[:1]))
        shape = shapes.Array(items=items or (shapes.ANY,), container=container, fixed=fixed)
        if shape.unordered and not _hashable(shape.items[0]):
            raise Unsupported(
                f"a set needs hashable elements, and {describe(arguments[0])} is not hashable; use a list, "
                "or if it is a class make it frozen, as in `class Rule(Model, frozen=True)`"
            )
        return shape

    def _map(self, arguments: Sequence[Any], name: str) -> shapes.Map:
        if len(arguments) != 2:
            raise Unsupported("a dict needs the types of its keys and of its values, as in dict[str, int]")
        key, value = arguments
        keys = shapes.STRING if key is Any else self._shape(key, f"{name}Key")
        if getattr(keys, "type", None) not in ("string", "integer") or keys.secret:
            raise Unsupported(
                f"Pulumi stores a dict's keys as unencrypted strings, so this {describe(key)} cannot be a key; "
                "use str, int or an enum"
            )
        return shapes.Map(key=keys, value=self._shape(value, name))

    def _resource(self, cls: Any) -> shapes.ResourceShape:
        if own := self.token_of(cls):
            return shapes.ResourceShape(cls=cls, token=own, own=True)
        if cls is None or getattr(cls, "__module__", None) == "pulumi.resource":
            return shapes.ResourceShape(cls=cls, token=None)
        token = sdks.own_token(cls) if isinstance(cls, type) else None
        dependency = sdks.dependency(cls) if token else None
        if dependency is None:
            raise Unsupported(
                f"{describe(cls)} is neither registered with this provider nor a resource of an installed Pulumi SDK; "
                "decorate it with @provider.resource or @provider.component, or upgrade the SDK that it comes from"
            )
        return shapes.ResourceShape(cls=cls, token=token, dependency=dependency)

    def _scalar(self, cls: Any, metadata: Sequence[Any]) -> shapes.Scalar:
        # pydantic imports its serializer classes at first use. They are named here so that start-up does not load them.
        writers = (*_ENCODINGS, pydantic.PlainSerializer, pydantic.WrapSerializer)
        encoding: tuple[Any, ...] = tuple(item for item in metadata if isinstance(item, writers))
        if any(not isinstance(item, _ENCODINGS) for item in encoding):
            encoding = tuple(item for item in metadata if isinstance(item, (*writers, *_readers())))
        if getattr(cls, "__module__", None) == "pydantic.types":
            cls = _CONSTRAINED.get(cls.__name__, cls)
        if cls in _TEXTS and not encoding:
            return shapes.Scalar(type="string", cls=cls)
        written: Any
        try:
            written = adapters.adapter(annotate(cls, encoding), {}).json_schema(mode="serialization").get("type")
        except pydantic.PydanticUserError:
            written = None
        except ImportError as error:
            raise Unsupported(str(error)) from None
        if written not in _PRIMITIVES.values():
            raise _NotCarried(describe(cls))
        return shapes.Scalar(type=written, cls=cls, encoding=encoding)

    def _record(self, annotation: Any) -> RecordType:
        if annotation not in self.records:
            kind, name = kind_of(annotation), _type_name(annotation)
            assert kind is not None
            if len(name) > _MAX_RECORD_NAME:
                raise Unsupported(
                    "this generic type nests itself without end; let it refer to itself with the same type arguments"
                )
            found = members(annotation, self.local)
            record = self.records[annotation] = RecordType(get_origin(annotation) or annotation, kind, name)
            self._unfilled.append((record, found))
        return self.records[annotation]

    def _fill(self, record: RecordType, found: Iterable[Member]) -> None:
        fields = []
        for member in found:
            try:
                if member.problem:
                    raise Unsupported(member.problem)
                owner = record.name if member.owner is record.origin else _type_name(member.owner)
                stem = re.sub(r"(?<=.)(Args|State|Inputs|Outputs)$", "", owner)
                shape = self._shape(member.annotation, stem + upper_first(wire_name(member.name)))
            except Unsupported as error:
                # Ignore a problem in another package's type. The author cannot mend it, and purvey does not publish it.
                if not sdks.object_token(record.cls):
                    may_be_client = isinstance(error, _NotCarried) and inspect.isfunction(member.owner)
                    hint = ". If it is a client, register its function with @provider.client" if may_be_client else ""
                    self.problems.add(member.owner, member.name, f"{error}{hint}")
                shape = shapes.ANY
            if isinstance(shape, shapes.Scalar) and any(not isinstance(item, _ENCODINGS) for item in shape.encoding):
                validators = adapters.standalone(adapters.field_validators(record.cls, member.name))
                readers = (validator for validator in validators if isinstance(validator, _readers()))
                shape = replace(shape, encoding=(*shape.encoding, *readers))
            fields.append(shapes.Field(member.name, member.alias or wire_name(member.name), shape, member, record))
        record.fields = tuple(fields)


def _readers() -> tuple[type, ...]:
    """The kinds of validator that can read back what an author's serializer has written."""
    return pydantic.BeforeValidator, pydantic.WrapValidator, pydantic.PlainValidator


def _type_name(annotation: Any) -> str:
    """A class's name in the schema. A generic class adds those of its arguments: `Page[User]` gives `PageUser`."""
    annotation, metadata = split(annotation)
    generic = getattr(annotation, "__pydantic_generic_metadata__", None) or {}
    origin = generic.get("origin") or get_origin(annotation) or annotation
    arguments = [item for item in generic.get("args") or get_args(annotation) if item is not type(None)]
    own = "" if is_union(annotation) or is_literal(annotation) else getattr(origin, "__name__", str(origin))
    words: list[str] = [item.value for item in metadata if item is Flag.SECRET or isinstance(item, Eventual)]
    words += ["Optional"] if is_union(annotation) and type(None) in get_args(annotation) else []
    words += [re.sub(r"\W", "", own, flags=re.ASCII), *map(_type_name, arguments)]
    return words[0] + "".join(map(upper_first, words[1:]))


def _alternatives(shape: Shape) -> tuple[Shape, ...]:
    if not isinstance(shape, shapes.OneOf):
        return (shape,)
    return tuple(
        replace(member, secret=member.secret or shape.secret, markers=member.markers + shape.markers)
        for member in shape.members
    )


def _enum(cls: type[enum.Enum]) -> shapes.Choice:
    kinds = {type(member.value) for member in cls}
    if kinds not in ({str}, {int}, {float}, {int, float}) or issubclass(cls, enum.Flag):
        raise Unsupported(f"the values of {cls.__name__} must be all strings or all numbers, and it cannot be a Flag")
    kind = _PRIMITIVES[float if float in kinds else kinds.pop()]
    return shapes.Choice(type=kind, options={member.value: member for member in cls}, enum=cls, name=cls.__name__)


def _literal(values: Sequence[Any], name: str) -> Shape:
    groups: dict[JsonType, dict[Any, Any]] = {}
    for value in values:
        written = value.value if isinstance(value, enum.Enum) else value
        if written is not None:
            if type(written) not in _PRIMITIVES:
                raise Unsupported(f"a Literal can hold strings, numbers and booleans, but not {value!r}")
            groups.setdefault(_PRIMITIVES[type(written)], {})[written] = value
    if not groups:
        raise _NotCarried("None alone")
    choices = [
        shapes.Choice(type=kind, options=options, name=name + (upper_first(kind) if len(groups) > 1 else ""))
        for kind, options in groups.items()
    ]
    return replace(shapes.OneOf(members=tuple(choices)) if choices[1:] else choices[0], nullable=None in values)


def _boxed_type(annotation: Any) -> Any:
    origin = get_origin(annotation) or annotation
    if not issubclass(origin, pydantic.Secret):
        return str if issubclass(origin, pydantic.SecretStr) else bytes
    written = (base for base in (annotation, *getattr(origin, "__orig_bases__", ())) if get_args(base))
    return get_args(next(written, list[Any]))[0]


def _hashable(shape: Shape) -> bool:
    if isinstance(shape, shapes.Record):
        return shape.type.kind not in (Kind.DICT, Kind.BARE) and shape.type.cls.__hash__ is not None
    if isinstance(shape, shapes.Array | shapes.OneOf):
        immutable = isinstance(shape, shapes.OneOf) or shape.container in (tuple, frozenset)
        return immutable and all(map(_hashable, shape.children()))
    return not isinstance(shape, shapes.Map)


def _published(shape: Shape, marker: Published) -> Shape:
    if marker.ref is not None:
        shape = replace(shape, foreign=_foreign(shape, marker.ref))
    if not marker.member_names:
        return shape
    if not isinstance(shape, shapes.Choice) or shape.enum:
        raise Unsupported(
            "Published(member_names=...) goes directly on a Literal whose values have one type; "
            "for an Enum, use @provider.type(member_names=...)"
        )
    for value in marker.member_names:
        if value not in shape.options:
            raise Unsupported(f"member_names= has {value!r}, which is not one of the Literal's values; remove it")
    names = {**shape.member_names, **marker.member_names}
    if len(set(names.values())) < len(names):
        raise Unsupported("member_names= gives two values the same name; give each its own")
    return replace(shape, member_names=names)


def _foreign(shape: Shape, text: str) -> tuple[str, str, sdks.Dependency]:
    from purvey_schema.refs import PROVIDERS, full_version, parse_ref

    try:
        ref = parse_ref(str(text))
    except ValueError:
        ref = None
    if not (ref and ref.package and (ref.section == "provider" or ref.token.count(":") == 2)):
        raise Unsupported(
            f"ref= takes '/PACKAGE/vVERSION/schema.json#' and then '/types/TOKEN', '/resources/TOKEN' or '/provider', "
            f"not {text!r}"
        )
    entry = json.dumps({"name": ref.package, "version": full_version(ref.version)})
    dependency = sdks.Dependency(ref.package, ref.version, entry)
    if ref.section == "types":
        if not isinstance(shape, shapes.Anything):
            raise Unsupported("a ref= to a type goes directly on Any, as in list[Annotated[Any, Published(ref=...)]]")
        return "types", ref.token, dependency
    if not isinstance(shape, shapes.ResourceShape) or shape.token:
        raise Unsupported("a ref= to a resource goes directly on Reference, or in a component on pulumi.Resource")
    return "resources", ref.token or PROVIDERS + ref.package, dependency
