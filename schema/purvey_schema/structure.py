"""Validates a document against the JSON Schema, and turns the failures into findings."""

from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators

from purvey_schema.findings import Finding, error, quoted
from purvey_schema.json_schema import JSON_SCHEMA

_KINDS = {
    "object": "an object",
    "array": "a list",
    "string": "a string",
    "number": "a number",
    "boolean": "a boolean",
    "null": "null",
}


def structure_errors(document: dict[str, Any], *, only_types: bool = False) -> list[Finding]:
    # jsonschema visits a map's entries in an order that differs from run to run.
    return sorted(_errors(document, only_types), key=str)


def _errors(document: dict[str, Any], only_types: bool) -> Iterator[Finding]:
    passed: set[tuple[str, str]] = set()

    def reference(validator: Any, target: str, instance: Any, schema: Any) -> Iterator[ValidationError]:
        # Most properties of a large schema differ only in their description, so each form is validated once.
        described = isinstance(instance, dict) and isinstance(instance.get("description"), str)
        key = (target, repr(instance | {"description": ""} if described else instance))
        if key not in passed:
            failures = list(validator.descend(instance, JSON_SCHEMA["$defs"][target.removeprefix("#/$defs/")]))
            if not failures:
                passed.add(key)
            yield from failures

    keywords = {"$ref": reference, "properties": _properties, "required": _required}
    cls = validators.extend(Draft202012Validator, keywords)  # type: ignore[no-untyped-call]
    for failure in cls(JSON_SCHEMA).iter_errors(document):
        place = tuple(failure.absolute_path)
        if failure.validator == "type":
            expected = failure.validator_value
            wanted = " or ".join(_KINDS[kind] for kind in ([expected] if isinstance(expected, str) else expected))
            kind = next(text for name, text in _KINDS.items() if cls.TYPE_CHECKER.is_type(failure.instance, name))
            yield error(place, f"expected {wanted}, found {kind}")
        elif only_types:
            continue
        elif failure.validator == "pattern":
            if failure.schema_path[-2] == "propertyNames":
                place = (*place, failure.instance)
            yield error(place, f"{quoted(failure.instance)} is not {failure.schema['description']}")
        else:
            yield error(place, failure.message)


# Pulumi treats a null as a missing key. The next two functions replace jsonschema's own keywords to do the same.


def _properties(validator: Any, properties: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(instance, dict):
        for key, value in instance.items():
            if value is not None and key in properties:
                yield from validator.descend(value, properties[key], path=key, schema_path=key)


def _required(validator: Any, keys: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(instance, dict):
        yield from (ValidationError("this key is required", path=[key]) for key in keys if instance.get(key) is None)
