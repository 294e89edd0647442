"""Finds the descriptions for the schema, in docstrings and in `Field(description=...)`."""

import inspect
import re
from functools import lru_cache
from typing import Any

from purvey._definitions.router import given_description
from purvey._types.markers import Env
from purvey._types.shapes import Field
from purvey._types.source import attribute_docstring

_SECTION = re.compile(r"^(?:(?:Args|Arguments|Parameters):$|Parameters\n-{3}|:param )", re.MULTILINE)


def of_class(cls: Any) -> str | None:
    cls = getattr(cls, "__pydantic_generic_metadata__", {}).get("origin") or cls
    if (given := given_description(cls)) is not None:
        return given.strip()
    # `Model` itself can be a field's type, but its docstring is about purvey and not about the author's package.
    text = None if cls.__module__.startswith("purvey._api.") else vars(cls).get("__doc__")
    # A dataclass with no docstring gets its signature as its `__doc__`. From Python 3.15 it gets a lazy object instead.
    if not isinstance(text, str) or text.startswith(f"{cls.__name__}("):
        return None
    return inspect.cleandoc(text).strip()


@lru_cache(maxsize=64)
def of_function(function: Any) -> tuple[str | None, dict[str, str | None]]:
    """A function's description and those of its parameters, in Google, NumPy or Sphinx style."""
    text = inspect.cleandoc(function.__doc__ or "").strip()
    if not _SECTION.search(text):
        return text or None, {}
    import docstring_parser

    parsed = docstring_parser.parse(text)
    return (parsed.description or "").strip() or None, {found.arg_name: found.description for found in parsed.params}


def of_field(field: Field) -> str | None:
    owner = field.member.owner
    text = field.member.description
    if text is None:
        text = (
            attribute_docstring(owner, field.name) if isinstance(owner, type) else of_function(owner)[1].get(field.name)
        )
    if env := field.shape.marker(Env):
        names = " or ".join(f"`{name}`" for name in env.names)
        return f"{text or ''}\n\nWhen omitted, it is read from the environment variable {names}.".strip()
    return text


def of_enum_member(cls: type, name: str) -> tuple[str | None, str | None]:
    """Returns an enum member's description and its deprecation message, which follows `Deprecated:`."""
    description, _, deprecation = f"\n\n{attribute_docstring(cls, name) or ''}".partition("\n\nDeprecated:")
    return description.strip() or None, deprecation.strip() or None
