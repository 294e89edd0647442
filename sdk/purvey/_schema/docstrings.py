"""Finds the schema's descriptions in docstrings and in `Field(description=...)`, and adds the rules for users."""

import inspect
import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from purvey._definitions.model import CustomResource
from purvey._definitions.rules import name_limit
from purvey._schema.rules import ELEMENT, KEY, LIMITS, id_form
from purvey._types.markers import AutoName, Env
from purvey._types.members import attribute_docstring
from purvey._types.shapes import Field

_SECTION = re.compile(r"^(?:(?:Args|Arguments|Parameters):$|Parameters\n-{3}|:param )", re.MULTILINE)


def of_class(cls: Any) -> str | None:
    cls = getattr(cls, "__pydantic_generic_metadata__", {}).get("origin") or cls
    if (given := vars(cls).get("__purvey_description__")) is not None:
        return str(given).strip()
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


def of_input(field: Field, rules: Mapping[str, Any], *, named: bool) -> str:
    """A field's description, followed by its rules. `named` says that `AutoName` has an effect here."""
    sentences = list(_constraints(rules.get("constraints", {})))
    if "renamed" in rules and isinstance(rules.get("default"), str | int | float):  # The property itself has none.
        sentences.append(f"It defaults to {_code(json.dumps(rules['default'], ensure_ascii=False))}.")
    if named and (marker := field.shape.marker(AutoName)):
        limits = [f"at most {limit} characters"] if (limit := name_limit(field)) else []
        limits += [f"only the characters {_code(marker.charset)}"] if marker.charset else []
        sentences.append(
            f"When omitted, it is made from the resource's name and {marker.random_length} random characters"
            f"{', with ' if limits else ''}{' and '.join(limits)}."
        )
    return f"{of_field(field) or ''}\n\n{' '.join(sentences)}".strip()


def _constraints(constraints: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    for level, found in constraints.items():
        subject = "Each key" if level.endswith(KEY) else "Each element" if level else "It"
        subject += " of each element" * max(level.count(ELEMENT) - level.endswith(ELEMENT), 0)
        shown = {name: _code(value) if isinstance(value, str) else value for name, value in found.items()}
        if demands := [words.format(shown[name]) for name, words in LIMITS.items() if name in shown]:
            yield f"{subject} must {' and '.join(demands)}."


def _code(text: str) -> str:
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def of_resource(resource: CustomResource) -> str | None:
    text, form = of_class(resource.cls), id_form(resource)
    if form and "read" in resource.handlers:
        return f"{text or ''}\n\nTo import one, give an ID of the form {_code(form)}.".strip()
    return text


def of_enum_member(cls: type, name: str) -> tuple[str | None, str | None]:
    """Returns an enum member's description and its deprecation message, which follows `Deprecated:`."""
    description, _, deprecation = f"\n\n{attribute_docstring(cls, name) or ''}".partition("\n\nDeprecated:")
    return description.strip() or None, deprecation.strip() or None
