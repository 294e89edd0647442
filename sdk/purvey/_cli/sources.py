"""Turns a "TARGET or FILE" argument into a schema."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from purvey._cli.errors import Refused
from purvey_schema.findings import SchemaError, printable
from purvey_schema.load import SUFFIXES, read_document
from purvey_schema.model import Package
from purvey_schema.parsing import parse

takes_parameters = click.argument("parameters", nargs=-1, metavar="[-- ARGS]")
"""Decorates a command that takes the arguments of a parameterized provider."""


@contextmanager
def _reading(source: str) -> Iterator[None]:
    try:
        yield
    except SchemaError as failure:
        raise Refused(f"{printable(source)}: {failure}") from None


def is_file(source: str) -> bool:
    return source.lower().endswith(SUFFIXES)


def load_document(source: str, parameters: Sequence[str] = ()) -> dict[str, Any]:
    """Return the JSON value in a schema file, or the schema that a provider derives."""
    if is_file(source):
        if parameters:
            raise Refused(f"{printable(source)} is a schema file, and only a provider takes arguments after --")
        with _reading(source):
            return read_document(Path(source))
    if Path(source).is_file() and not source.endswith(".py"):
        raise Refused(
            f"{printable(source)} is not a Python file or a schema file; "
            "a schema file's name must end in .json, .yaml or .yml"
        )
    from purvey._cli.target import MODULE_ATTRIBUTE, load_schema

    if not (Path(source).exists() or MODULE_ATTRIBUTE.fullmatch(source)):
        raise Refused(
            f"{printable(source)} does not exist; give a schema file (.json, .yaml or .yml), a Python file, "
            "a provider's folder or module:attribute"
        )
    return load_schema(source, parameters)


def load_package(source: str, parameters: Sequence[str] = ()) -> Package:
    with _reading(source):
        package = parse(load_document(source, parameters))
        if not package.name:
            raise SchemaError("#/name: missing, so this is not a package schema")
    return package
