"""Converts protobuf Structs to values and back, each in one direct pass."""

import base64
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from typing import Final, TypeAlias

from google.protobuf import struct_pb2

from purvey._errors import BadRequest
from purvey._values.model import (
    MAX_DEPTH,
    MAX_SAFE_INTEGER,
    SIGNATURE_KEY,
    UNKNOWN,
    UNKNOWN_TEXT,
    UNKNOWN_TEXTS,
    Archive,
    Asset,
    OutputValue,
    Properties,
    ResourceValue,
    SecretValue,
    Value,
)

Learner: TypeAlias = Callable[[Value], None]

MAX_INPUT_DEPTH: Final = 64
"""How deeply a resource's new inputs may nest.

It is less than MAX_DEPTH to leave room for defaults and for the state, which must not fail once the object exists.
"""

SECRET_SIGNATURE: Final = "1b47061264138c4ac30d75fd1eb44270"
_OUTPUT: Final = "d0e6a833031e9bbcd3f4e8bde6ca49a4"
_RESOURCE: Final = "5cf8f73096256a8f31e491e813e4eb8e"
_ASSET: Final = "c44067f5952c0a294b673a41bacd8c17"
_ARCHIVE: Final = "0def7320c3a5731c473e5ecbe6d01bc7"
_BYTES: Final = "803fd3297a5875dc03ca845dda5d2a98"

_EMPTY_HASH: Final = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
_EMPTY_ARCHIVE_HASH: Final = "5f70bf18a086007016e948b04aed3b82103a36bea41755b6cddfaf10ace3c6ef"
"""The SHA-256 of 1,024 zero bytes. The engine hashes an archive as a tar stream, which ends in two empty blocks."""

_CONTAINERS: Final = frozenset({"struct_value", "list_value"})
_EMPTY: Final[dict[str | None, Value]] = {"string_value": "", "number_value": 0}
_which: Final = struct_pb2.Value.WhichOneof
"""`WhichOneof` is taken from the class for speed.

On an instance, protobuf would first look for a field of that name.
"""


class _TooDeep(BadRequest):
    pass


def allow_deep_messages() -> None:
    """Turns off protobuf's limit of 100 nested messages, which is only 32 levels of objects.

    MAX_DEPTH applies instead.
    """
    with suppress(ImportError):
        import_module("google._upb._message").SetAllowOversizeProtos(True)


def _ignore(secret: Value) -> None:
    pass


def decode(struct: struct_pb2.Struct, learn: Learner = _ignore, limit: int = MAX_DEPTH) -> Properties:
    """Converts a Struct to wire values, and calls `learn` with each secret as it is decoded."""
    properties, fields = {}, struct.fields
    for key in fields:
        try:
            properties[key] = decode_value(fields[key], learn, limit)
        except _TooDeep:
            raise BadRequest(f"{key}: the value is nested more than {limit} levels deep") from None
        except BadRequest as error:
            raise BadRequest(f"{key}: {error}") from None
    return properties


def decode_value(value: struct_pb2.Value, learn: Learner, levels: int = MAX_DEPTH, marks: int = MAX_DEPTH) -> Value:
    """Decodes one value. `levels` is how many more lists and objects may nest, and `marks` how many more wrappers.

    A wrapper here is any object with a signature, such as a secret.
    """
    # Most values are strings or numbers, and trying those is quicker than asking for the kind.
    if text := value.string_value:
        return UNKNOWN if text in UNKNOWN_TEXTS else text
    if number := value.number_value:
        return int(number) if number.is_integer() and -MAX_SAFE_INTEGER <= number <= MAX_SAFE_INTEGER else number
    kind = _which(value, "kind")
    if kind not in _CONTAINERS:
        return value.bool_value if kind == "bool_value" else _EMPTY.get(kind)
    fields = value.struct_value.fields if kind == "struct_value" else None
    if fields is not None and SIGNATURE_KEY in fields and marks:
        return _decode_signed(fields, learn, levels, marks - 1)
    if not levels or not marks:
        raise _TooDeep("a value is nested too deeply")
    levels -= 1
    # These are plain loops for speed. Before Python 3.12 a comprehension is a nested function, which would turn this
    # function's variables into slower closure variables.
    if fields is None:
        items = []
        for item in value.list_value.values[:]:  # The copy is faster to iterate than protobuf's own list.
            items.append(decode_value(item, learn, levels, marks))
        return items
    entries = {}
    # protobuf orders the keys differently in each process. Sorting keeps a list that is built from the map stable.
    for key in sorted(fields):
        entries[key] = decode_value(fields[key], learn, levels, marks)
    return entries


def _decode_signed(fields: Mapping[str, struct_pb2.Value], learn: Learner, levels: int, marks: int) -> Value:
    found = special({key: decode_value(fields[key], learn, levels + (key == "dependencies"), marks) for key in fields})
    if type(found.value if type(found) is OutputValue else found) is SecretValue:
        learn(found)
    return found


def special(entries: Properties) -> Value:
    """The secret, output, reference, asset, archive or byte string that an object with a signature stands for."""
    signature = entries[SIGNATURE_KEY]
    if signature == SECRET_SIGNATURE:
        if "value" not in entries:
            raise BadRequest("a secret has no value")
        return _as_secret(entries["value"])
    if signature == _OUTPUT:
        inner = entries.get("value", UNKNOWN)
        dependencies = entries.get("dependencies") or []
        if type(dependencies) is not list or not all(type(urn) is str for urn in dependencies):
            raise BadRequest("an output's dependencies are not a list of URNs")
        return OutputValue(_as_secret(inner) if entries.get("secret") is True else inner, tuple(map(str, dependencies)))
    if signature == _RESOURCE:
        urn = _text(entries, "urn")
        if urn is None:
            raise BadRequest("a resource reference has no URN")
        pending = entries.get("id") in ("", UNKNOWN)
        return ResourceValue(urn, UNKNOWN if pending else _text(entries, "id"), _text(entries, "packageVersion") or "")
    if signature in (_ASSET, _ARCHIVE):
        return _content(entries)
    if signature == _BYTES:
        try:
            return base64.b64decode(_text(entries, "value") or "", validate=True)
        except ValueError:
            raise BadRequest("a byte string is not valid base64") from None
    raise BadRequest("a value has a signature that this provider does not know")


def _as_secret(value: Value) -> SecretValue:
    return value if type(value) is SecretValue else SecretValue(value)


def _text(entries: Properties, key: str) -> str | None:
    found = entries.get(key)
    if found is not None and type(found) is not str:
        raise BadRequest(f"the {key!r} of a reference, asset or archive is not a string")
    return found or None


def _content(entries: Properties) -> Value:
    if UNKNOWN in entries.values():
        return UNKNOWN
    path, uri, digest = _text(entries, "path"), _text(entries, "uri"), _text(entries, "hash")
    if entries[SIGNATURE_KEY] == _ASSET:
        text = _text(entries, "text")
        # The engine omits `text` when it is "". So an asset is an empty text if it has no path or URI, and its hash is
        # missing or is the hash of "".
        if text is None and path is None and uri is None and digest in (None, _EMPTY_HASH):
            text = ""
        return Asset(text=text, path=path, uri=uri, hash=digest)
    members = entries.get("assets")
    items = members.items() if type(members) is dict else ()
    assets = {name: member for name, member in items if isinstance(member, Asset | Archive)}
    if members is not None and (type(members) is not dict or len(assets) < len(members)):
        raise BadRequest("an archive holds something other than named assets and archives")
    # When the engine has only an archive's hash, it sends the archive with no members.
    reduced = members is None or (not assets and digest not in (None, _EMPTY_ARCHIVE_HASH))
    return Archive(assets=None if reduced else assets, path=path, uri=uri, hash=digest)


def encode(properties: Mapping[str, Value], into: struct_pb2.Struct) -> None:
    """Writes `properties` to the Struct `into`, which counts as set afterwards even if it stays empty."""
    if not properties:
        into.SetInParent()
    fields = into.fields
    for key, value in properties.items():
        # The commonest kinds are handled here, to save a function call.
        if type(value) is str:
            fields[key].string_value = value
        elif type(value) is int:
            fields[key].number_value = value
        elif type(value) is dict:
            encode(value, fields[key].struct_value)
        else:
            encode_value(value, fields[key])


def encode_value(value: Value, into: struct_pb2.Value) -> None:
    if type(value) is str:
        into.string_value = value
    elif type(value) is dict:
        encode(value, into.struct_value)
    elif type(value) is int or type(value) is float:
        into.number_value = value
    elif type(value) is bool:
        into.bool_value = value
    elif type(value) is list:
        items = into.list_value
        if not value:
            items.SetInParent()
        add = items.values.add
        for item in value:
            if type(item) is str:
                add().string_value = item
            else:
                encode_value(item, add())
    elif value is None:
        into.null_value = struct_pb2.NULL_VALUE
    elif value is UNKNOWN:
        into.string_value = UNKNOWN_TEXT
    elif type(value) is ResourceValue and not value.urn:  # The stack had only the ID, and keeps it that way.
        encode_value(value.id, into)
    else:
        encode(_signed(value), into.struct_value)


def _signed(value: Value) -> Properties:
    entries: Properties
    match value:
        case SecretValue(inner):
            return {SIGNATURE_KEY: SECRET_SIGNATURE, "value": inner}
        case bytes():
            return {SIGNATURE_KEY: _BYTES, "value": base64.b64encode(value).decode()}
        case OutputValue(inner, dependencies):
            hidden = type(inner) is SecretValue
            inner = inner.value if type(inner) is SecretValue else inner
            entries = {SIGNATURE_KEY: _OUTPUT, "secret": hidden, "dependencies": list(dependencies)}
            return entries if inner is UNKNOWN else {**entries, "value": inner}
        case ResourceValue(urn, id, version):
            entries = {SIGNATURE_KEY: _RESOURCE, "urn": urn, "id": "" if id is UNKNOWN else id}
            entries["packageVersion"] = version or None
        case Asset():
            entries = {SIGNATURE_KEY: _ASSET, **vars(value)}
        case Archive(assets=members):
            entries = {SIGNATURE_KEY: _ARCHIVE, **vars(value), "assets": None if members is None else dict(members)}
        case _:
            raise TypeError(f"a {type(value).__name__} is not a wire value")
    return {key: entry for key, entry in entries.items() if entry is not None}


def size(value: Value) -> int:
    """How many bytes `value` takes on the wire."""
    message = struct_pb2.Value()
    encode_value(value, message)
    return message.ByteSize()
