"""Turns a JSON document into the typed model of a package schema."""

from typing import Any

from pydantic import ValidationError

from purvey_schema.findings import SchemaError, pointer
from purvey_schema.model import Package


def parse(document: dict[str, Any]) -> Package:
    """Build the model, or raise `SchemaError` at the first value of the wrong JSON type."""
    try:
        return Package.model_validate(document)
    except ValidationError as failure:
        # The JSON Schema gives a clearer message than pydantic, which names its own classes and union members.
        from purvey_schema.structure import structure_errors

        found = next(iter(structure_errors(document, only_types=True)), None)
        first = failure.errors()[0]
        place, message = (found.place, found.message) if found else (first["loc"], first["msg"])
        raise SchemaError(f"{pointer(place)}: {message}") from None
