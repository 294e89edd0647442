"""Turns the values that an author's code returns into wire values, and checks them against their shapes.

pydantic's `model_dump` cannot do this job: it turns a SecretStr into asterisks and orders sets at random.
"""

import dataclasses
import enum
import json
from collections import abc, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import pydantic
import pydantic_core

from purvey._codec import fitting
from purvey._codec.fitting import Mismatch, tags_agree
from purvey._codec.load import field_value
from purvey._errors import ProviderError, suggestion
from purvey._types import sdks
from purvey._types.annotations import mentions
from purvey._types.markers import AutoName, Flag, RecordOnly, Reference, is_eventual
from purvey._types.members import Kind, kind_of, members
from purvey._types.shapes import (
    ANY,
    Anything,
    Array,
    Choice,
    Content,
    Field,
    Map,
    OneOf,
    Primitive,
    Record,
    ResourceShape,
    Scalar,
    Shape,
)
from purvey._values import paths
from purvey._values.model import (
    MAX_DEPTH,
    SIGNATURE_KEY,
    UNKNOWN_TEXTS,
    Archive,
    Asset,
    Properties,
    ResourceValue,
    Value,
    digest,
    frozen,
    secret,
)
from purvey._values.paths import Path
from purvey._values.walk import has_bytes, reveal

T = TypeVar("T")

_BOXES = (pydantic.SecretStr, pydantic.SecretBytes, pydantic.Secret)
_COLLECTIONS = (list, tuple, set, frozenset, deque, abc.KeysView, abc.ValuesView, range)


class DumpError(ProviderError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{paths.render(path)}: {reason}" if path else reason)


@frozen()
class Dumper:
    keep_nulls: bool = False
    """Write a field that is None as null. A missing key then means that the field did not exist yet."""
    lenient: bool = False
    """Write a value that does not fit its shape as plain data, rather than fail."""
    private: bool = False
    """Write the `Private` fields too."""
    live: Callable[[Shape, Any, Path], Value] | None = None
    """Converts an Output or a Pulumi resource object. It is set only where those are allowed, as in a component."""

    def dump(self, shape: Shape, value: Any, path: Path = ()) -> Value:
        if isinstance(value, _BOXES):
            return secret(self.dump(shape, value.get_secret_value(), path))
        if value is None and (shape.nullable or self.lenient or type(shape) is Anything):
            return None
        try:
            if len(path) >= MAX_DEPTH:
                raise DumpError(path[:3], f"nested more than {MAX_DEPTH - 2} levels deep, or contains itself")
            if self.live and (is_eventual(value) or sdks.is_pulumi(type(value), "Resource")):
                dumped = self.live(shape, value, path)
            else:
                dumped = self._dump(shape, value, path)
        except Mismatch as reason:
            if not self.lenient or type(shape) is Anything:
                raise DumpError(path, str(reason)) from None
            dumped = self.dump(ANY, value, path)
        return secret(dumped) if shape.secret else dumped

    def _dump(self, shape: Shape, value: Any, path: Path) -> Value:
        match shape:
            case Primitive():
                return _text(fitting.read_primitive(shape, _plain(value)))
            case Record() if isinstance(value, Mapping) or kind_of(type(value)):
                return self._record(shape, value, path)
            case Array() if isinstance(value, _COLLECTIONS) and (not shape.fixed or len(value) == len(shape.items)):
                items = [self.dump(shape.item(index), item, (*path, index)) for index, item in enumerate(value)]
                return sorted(items, key=sort_key) if shape.unordered or isinstance(value, abc.Set) else items
            case Map() if isinstance(value, Mapping):
                # The keys stay out of the path, since this map may turn out to be secret.
                inner = (*path, "*")
                return {self._key(shape.key, k, path): self.dump(shape.value, v, inner) for k, v in value.items()}
            case Choice():
                chosen: Value = _plain(value)
                fitting.read_leaf(shape, chosen)
                return chosen
            case Scalar() if self._is_byte_string(value) and fitting.holds_raw_bytes(shape):
                return bytes(value)
            case Scalar():
                return _scalar(shape, value)
            case OneOf():
                return self._member(shape, value, path)
            case Content() if isinstance(content := _content(value), Archive if shape.archive else Asset):
                return content
            case ResourceShape() if isinstance(value, Reference):
                return fitting.of_declared_type(shape, _reference(value))
            case Anything():
                return self._anything(_plain(value), path)
        raise fitting.mismatch(shape, value)

    def _is_byte_string(self, value: Any) -> bool:
        """Whether `value` is bytes that are not text. A component cannot send those through Pulumi's runtime."""
        return not self.live and isinstance(value, bytes) and value.decode(errors="ignore").encode() != value

    def _record(self, shape: Record, value: Any, path: Path) -> Properties:
        known = shape.type.by_name
        if self.lenient and isinstance(value, Mapping):
            value = {f.name: value[key] for f in shape.type.fields for key in (f.wire, f.name) if key in value}
        for key in value if isinstance(value, Mapping) and not sdks.is_sdk_object(type(value)) else ():
            if key not in known:
                raise Mismatch(f"{shape.type.name} has no field {key!r}{suggestion(str(key), known)}")
        fields = shape.type.fields if self.private else shape.type.public
        dumped = {field.wire: self.field(field, value, path) for field in fields}
        return dumped if self.keep_nulls else {key: item for key, item in dumped.items() if item is not None}

    def field(self, field: Field, instance: Any, path: Path = ()) -> Value:
        value = field_value(instance, field)
        # A state may leave a required `RecordOnly` field empty, because purvey copies the input into it later.
        if value is None and (not field.required or (self.private and field.shape.marker(RecordOnly))):
            return None
        if value is None and not self.lenient and type(field.shape) is not Anything:
            # `live` with an `AutoName` field means that `.new` is dumping inputs. Check will make the name later.
            if self.live and field.shape.marker(AutoName):
                return None
            raise DumpError((*path, field.wire), "is required, but has no value")
        return self.dump(field.shape, value, (*path, field.wire))

    def _key(self, shape: Shape, key: Any, path: Path) -> str:
        written = reveal(self.dump(shape, key, path))
        if type(written) not in (str, int) or written == SIGNATURE_KEY:
            raise Mismatch("has a key that is not a string, or is the one that Pulumi reserves")
        return str(written)

    def _member(self, shape: OneOf, value: Any, path: Path) -> Value:
        """Dumps a value of a union as the member that the value belongs to."""
        strict = dataclasses.replace(self, lenient=False)
        own = [member for member in shape.members if type(value) is _class_of(member)]
        own = own or [member for member in shape.members if isinstance(value, _class_of(member))]
        if own and not isinstance(value, dict) and isinstance(own[0], Record):
            return self.dump(own[0], value, path)
        # Scalar members are tried last, so that in `date | str` a string stays a str even if it reads as a date. A
        # record member is tried only for a mapping, never for an instance of some other class.
        for member in dict.fromkeys([*own, *sorted(shape.members, key=lambda member: isinstance(member, Scalar))]):
            if tags_agree(member, value, field_value) and (isinstance(value, Mapping) or type(member) is not Record):
                with suppress(DumpError):
                    return strict.dump(member, value, path)
        raise fitting.mismatch(shape, value)

    def _anything(self, value: Any, path: Path) -> Value:
        if type(value) is str or type(value) is float or type(value) is bool:
            return _text(value)
        if self._is_byte_string(value):
            return bytes(value)
        if type(value) is int:
            return fitting.safe_integer(value)
        if isinstance(value, (Mapping, *_COLLECTIONS)):
            return self._dump(_ANY_MAP if isinstance(value, Mapping) else _ANY_LIST, value, path)
        if isinstance(value, Reference):
            return _reference(value)
        if content := _content(value):
            return content
        if kind_of(type(value)) not in (None, Kind.BARE):
            fields = _untyped_fields(value.__class__)
            return {key: self.dump(shape, getattr(value, name), (*path, key)) for name, key, shape in fields}
        if type(value).__module__ == "ipaddress":  # pydantic 2.12 cannot write every ipaddress class by itself.
            return str(value)
        try:
            return self.dump(ANY, pydantic_core.to_jsonable_python(value), path)
        except ValueError:
            raise Mismatch(f"a {type(value).__name__} cannot be written as JSON; convert it to plain data") from None


_ANY_MAP = Map(key=ANY, value=ANY)
_ANY_LIST = Array(items=(ANY,))
_ANY_SECRET = Anything(secret=True)

dump = Dumper().dump

_EMPTY_FACTORIES = (None, list, dict, set, frozenset, tuple)


def has_factory(field: Field) -> bool:
    """Whether the field's default comes from a function, and so may differ from run to run."""
    return field.member.info.default_factory not in _EMPTY_FACTORIES


def is_generated(field: Field) -> bool:
    """Whether purvey makes a value for the field when the program omits it."""
    return has_factory(field) or field.shape.marker(AutoName) is not None


@cache
def static_default(field: Field) -> Value:
    """The default that is the same on every run, as a wire value, or None."""
    if not field.has_default or has_factory(field):
        return None
    default = field.member.info.get_default(call_default_factory=True)
    if has_bytes(dumped := None if default is None else dump(field.shape, default)):
        raise DumpError((), "a schema cannot hold bytes that are not UTF-8 text; use pydantic.Base64Bytes")
    return dumped


def class_hint(shape: Shape, value: Any, role: str = "result") -> str:
    """A sentence to append to a DumpError if `value` is not of its model's class. Otherwise it is empty."""
    if not isinstance(shape, Record) or isinstance(value, Mapping) or shape.type.cls in type(value).__mro__:
        return ""
    found = f"the class {value.__name__}" if isinstance(value, type) else f"an instance of {type(value).__name__}"
    return f". The {role} must be an instance of {shape.type.name}, but it is {'None' if value is None else found}"


@cache
def _untyped_fields(cls: type) -> list[tuple[str, str, Shape]]:
    """The attribute, key and shape of each field of a model that was found inside an `Any` value.

    The keys are Python names, except that a type from a generated SDK uses its schema names. Secret fields stay secret.
    """
    sdk = sdks.is_sdk_object(cls)
    return [
        (m.name, m.alias if sdk and m.alias else m.name, _ANY_SECRET if mentions(m.annotation, Flag.SECRET) else ANY)
        for m in members(cls, {})
    ]


def sort_key(value: Value) -> tuple[float, str]:
    """A key that sorts a set's elements in the same order in every process."""
    plain = reveal(value)
    return (plain if type(plain) is int or type(plain) is float else 0, json.dumps(plain, sort_keys=True, default=repr))


def _class_of(member: Shape) -> Any:
    if isinstance(member, Record):
        return dict if member.type.kind in (Kind.DICT, Kind.BARE) else member.type.cls
    if isinstance(member, Scalar) and isinstance(member.cls, type):
        return member.cls
    return member.enum if isinstance(member, Choice) and member.enum else ()


def _plain(value: Any) -> Any:
    """An enum's value, or a subclass of str, int or float as the built-in class."""
    if type(value) in (str, int, float, bool):
        return value
    if isinstance(value, enum.Enum):
        return _plain(value.value)
    if isinstance(value, str):
        return str.__str__(value)
    return next((cls(value) for cls in (int, float) if isinstance(value, cls)), value)


def _text(value: T) -> T:
    """Returns `value`, or raises Mismatch if it is a string that cannot be sent to the engine."""
    if type(value) is str and value in UNKNOWN_TEXTS:
        raise Mismatch("is the text that Pulumi reserves for a value that is not known yet")
    if isinstance(value, str) and not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            raise Mismatch("holds a lone surrogate, which is not valid in UTF-8") from None
    return value


def _scalar(shape: Scalar, value: Any) -> Value:
    try:
        checked = value if shape.encoding else shape.codec.validate_python(value)
        written = shape.codec.dump_python(checked, mode="json", warnings="error")
    except ValueError:
        if isinstance(value, bytes):
            raise Mismatch("bytes travel as UTF-8 text here, which these are not; use pydantic.Base64Bytes") from None
        raise Mismatch(f"a {type(value).__name__} is not a valid {getattr(shape.cls, '__name__', 'value')}") from None
    return _text(fitting.read_primitive(shape, written))


def _texts(owner: str, **parts: Any) -> dict[str, Any]:
    """Checks that each part of a reference, asset or archive is text or None, and returns the parts."""
    for name, part in parts.items():
        if not isinstance(part, str | None):
            raise Mismatch(f"the {name} of {owner} must be a string, not a {type(part).__name__}")
    return {name: _text(_plain(part)) for name, part in parts.items()}


def _reference(value: Reference) -> ResourceValue:
    if value.urn is None or value.id == "":
        raise Mismatch("a Reference needs a URN, and an ID that is None or not empty")
    return ResourceValue(**_texts("a Reference", urn=value.urn, id=value.id))


def _content(value: Any) -> Asset | Archive | None:
    """Converts an asset or archive, purvey's or Pulumi's, to purvey's class. Any other value gives None.

    An asset gets its hash, so that it can be compared with stored assets.
    """
    if isinstance(value, Asset) or sdks.is_pulumi(type(value), "Asset"):
        asset = Asset(**_texts("an asset", **vars(Asset(**vars(value)))))
        return dataclasses.replace(asset, hash=digest(asset))
    if isinstance(value, Archive) or sdks.is_pulumi(type(value), "Archive"):
        parts = dict(vars(Archive(**vars(value))))
        given = parts.pop("assets")
        members = {_text(str(name)): found for name, item in (given or {}).items() if (found := _content(item))}
        if len(members) < len(given or ()):
            raise Mismatch("an archive can hold only assets and archives")
        return Archive(**_texts("an archive", **parts), assets=None if given is None else members)
    return None
