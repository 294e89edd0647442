"""Reads a JSON or YAML file into plain JSON values, within limits."""

import json
import math
from collections import Counter
from pathlib import Path
from typing import Any

from purvey_schema.findings import Place, SchemaError, pointer, printable, quoted
from purvey_schema.limits import MAX_BYTES, MAX_DEPTH, TOO_DEEP

SUFFIXES = (".json", ".yaml", ".yml")


def read_document(
    path: Path, expected: str = "a package schema is an object with a 'name'", *, yaml_1_2: bool = False
) -> dict[str, Any]:
    """Read a file that holds an object, as JSON if its name says so and otherwise as YAML. Raises `SchemaError`.

    With `yaml_1_2`, the words `on`, `off`, `yes` and `no` are text and not booleans.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SchemaError(f"the file is larger than {MAX_BYTES // 2**20} MB")
        data = path.read_bytes()
    except OSError as failure:
        raise SchemaError(f"cannot read the file: {failure.strerror}") from None
    if not data or data.isspace():
        raise SchemaError("the file is empty")
    try:
        if path.suffix.lower() == ".json":
            document = json.loads(data, object_pairs_hook=_json_object)
        else:
            from purvey_schema.load_yaml import parse_yaml

            document = parse_yaml(data, yaml_1_2=yaml_1_2)
    except json.JSONDecodeError as failure:
        raise SchemaError(f"line {failure.lineno}, column {failure.colno}: not valid JSON: {failure.msg}") from None
    except UnicodeDecodeError as failure:
        raise SchemaError(f"byte {failure.start}: not valid {failure.encoding.upper()}; save it as UTF-8") from None
    except RecursionError:
        raise SchemaError(TOO_DEEP) from None
    except ValueError as failure:
        raise SchemaError(f"a value cannot be read: {printable(str(failure))}") from None
    if not isinstance(document, dict):
        raise SchemaError(f"{expected}, and this file does not hold an object")
    _inspect(document, ())
    return document


class _Repeated:
    """Replaces the value of a key that a JSON object has twice, so that `_inspect` can report the key's place."""


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        result[Counter(key for key, _ in pairs).most_common(1)[0][0]] = _Repeated()
    return result


def _inspect(container: dict[str, Any] | list[Any], place: Place) -> None:
    """Refuse what the parsers let through but JSON cannot hold, and nesting that later passes could not follow."""
    if len(place) >= MAX_DEPTH:
        raise SchemaError(f"{pointer(place[:6])}/...: {TOO_DEEP}")
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        if isinstance(key, str) and not key.isascii():
            _inspect_text(key, (*place, key))
        if isinstance(value, str):
            if not value.isascii():
                _inspect_text(value, (*place, key))
        elif isinstance(value, (dict, list)):
            _inspect(value, (*place, key))
        elif isinstance(value, _Repeated):
            raise SchemaError(f"{pointer((*place, key))}: this key is given twice")
        elif not (value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))):
            raise SchemaError(f"{pointer((*place, key))}: {quoted(value)} is not a JSON value")


def _inspect_text(text: str, place: Place) -> None:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise SchemaError(f"{pointer(place)}: the text holds half of a surrogate pair") from None
