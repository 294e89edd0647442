"""Builds Hypothesis strategies for a resource's inputs, as dicts with Python names.

Scalars come from short lists of values that APIs often get wrong, simplest first. Fifty sequences are enough to try
each of those values, whereas random text would find few of the same faults.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hypothesis import strategies as st

from purvey._codec.load import Validator
from purvey._errors import suggestion
from purvey._types.annotations import outer_metadata
from purvey._types.markers import AutoName, Key
from purvey._types.shapes import (
    Anything,
    Array,
    Choice,
    Content,
    Field,
    Map,
    OneOf,
    Primitive,
    Record,
    Scalar,
    Shape,
)
from purvey._values.model import MAX_SAFE_INTEGER, Asset
from purvey.testing._shrinking import PLAINEST
from purvey.testing._values import to_wire

# A provider may use these texts as file paths, so none of them leads outside the current folder.
_TEXTS = (
    *PLAINEST,
    *("a-1", "a_b.c", "1", " a ", "é", "a%2Fb", "a\r\nb", "a,b:c|d", "a?b=c&d#e+f"),
    *("a'b\"c\\d", "B c/d", "É/ü z", "Z, y/x:w%20 "),
)
_SECRETS = ("first-secret", "second-secret", "Third Secret/+=", "fourth 'secret é\"\\", "F1fth-Secret!")
_FORMATS = (
    *("2100-01-02T03:04:05Z", "2001-02-03T04:05:06+02:00", "2100-01-02T03:04:05", "2001-02-03T04:05:06"),
    *("2100-01-02", "2001-02-03", "03:04:05", "23:59:00", "PT1S", "P1DT2H", "1.5", "20", "YQ==", "YWI/Pg=="),
    *("00000000-0000-4000-8000-000000000001", "f0000000-0000-4000-8000-00000000000a"),
    *("https://example.com/", "https://example.org/a?b=c", "a@example.com", "b@example.org"),
    *("192.0.2.1", "192.0.2.2", "192.0.2.0/24", "198.51.100.0/25", "2001:db8::1", "2001:db8::/32"),
)
"""Candidates for dates, addresses and the like. Each type uses the candidates that it can parse."""
_NUMBERS = (1, 2, 0, 3, 10, -1)
_JSON = ("a", 1, True, 1.5, "b", ["b", "a"], {"a": "b"}, {"b": {"c": 1}})
_LIMITS = ("ge", "gt", "le", "lt", "multiple_of", "min_length", "max_length", "pattern")
_LONGEST = 300
_DEEPEST = 2
"""How often a class may appear inside itself."""


class NoValues(Exception):
    """Nothing can be made up for the field at this path."""


class Inputs:
    def __init__(self, shape: Record, values: Mapping[str, Any]) -> None:
        self._values = values
        self._paths: set[str] = set()
        self.left_out: list[str] = []
        """The optional fields for which nothing can be made up."""
        try:
            self.fields = self._fields(shape, "", False, ())
        except NoValues as path:
            self._refuse_unused()
            raise ValueError(
                f"explore cannot make up a value for {path}; give some in values={{'{path}': [...]}}"
            ) from None
        self._refuse_unused()

    def _refuse_unused(self) -> None:
        for path in sorted(self._values.keys() - self._paths):
            raise ValueError(f"values names {path!r}, which is not an input{suggestion(path, self._paths)}")

    def may_omit(self, field: Field, above: str = "") -> bool:
        """Whether a field may be left out at random.

        A field that is listed in `values` may not. It is left out only when `values` gives None for it.
        """
        return above + field.name not in self._values and not (field.required and not field.shape.marker(AutoName))

    def _fields(
        self, shape: Record, above: str, secret: bool, within: tuple[object, ...]
    ) -> dict[Field, st.SearchStrategy[Any]]:
        found, missing = {}, []
        for field in shape.type.settable.values():
            path = above + field.name
            self._paths.add(path)
            try:
                if path in self._values:
                    found[field] = _given(field, path, self._values[path])
                else:
                    found[field] = self._of(field.shape, path, secret, (*within, shape.type), field)
            except NoValues as reason:
                if not self.may_omit(field, above):
                    missing.append(reason)
                elif shape.type not in within:
                    self.left_out.append(path)
        if missing:
            raise missing[0]
        return found

    def _of(
        self, shape: Shape, path: str, secret: bool, within: tuple[object, ...], field: Field | None = None
    ) -> st.SearchStrategy[Any]:
        secret, limits = secret or shape.secret, dict(_limits(shape.annotation))
        fewest = limits.get("min_length", 0)
        sizes = {"min_size": fewest, "max_size": min(limits.get("max_length", fewest + 3), fewest + 3)}

        def below(inner: Shape) -> st.SearchStrategy[Any]:
            return self._of(inner, path, secret, within)

        match shape:
            case Record() if within.count(shape.type) < _DEEPEST:
                fields = self._fields(shape, f"{path}.", secret, within)
                parts = {
                    field.name: st.none() | strategy if self.may_omit(field, f"{path}.") else strategy
                    for field, strategy in fields.items()
                }
                return st.fixed_dictionaries(parts).map(without_none)
            case Array(fixed=True):
                return st.tuples(*map(below, shape.items)).map(list)
            case Array():
                key = shape.marker(Key)
                unique = (lambda item: repr([item.get(name) for name in key.fields])) if key else repr
                return st.lists(below(shape.items[0]), unique_by=unique, **sizes)
            case Map():
                return st.dictionaries(self._of(shape.key, path, False, within), below(shape.value), **sizes)
            case OneOf():
                members = []
                for member in shape.members:
                    try:
                        members.append(below(member))
                    except NoValues:
                        continue
                if members:
                    return st.one_of(members)
            case _:
                return _leaf(shape, field, limits, secret, path)
        raise NoValues(path)


def without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _given(field: Field, path: str, given: object) -> st.SearchStrategy[Any]:
    if isinstance(given, st.SearchStrategy):
        return given
    if isinstance(given, str | bytes) or not isinstance(given, Sequence) or not given:
        raise ValueError(f"values[{path!r}] must be a list with at least one value, or a Hypothesis strategy")
    for index, value in enumerate(given):
        if value is not None and (reason := _refusal(field.shape, None, value)):
            raise ValueError(f"values[{path!r}][{index}] is not a valid input: {reason}")
    return st.sampled_from(list(given))


def _leaf(shape: Shape, field: Field | None, limits: dict[str, Any], secret: bool, path: str) -> st.SearchStrategy[Any]:
    def valid(value: Any) -> bool:
        return not _refusal(shape, field, value)

    found = [value for value in _candidates(shape, field, limits, secret) if valid(value)]
    if isinstance(shape, Primitive) and shape.type == "string" and len(found) < 3:
        if pattern := limits.get("pattern"):
            try:
                printable = st.characters(min_codepoint=32, max_codepoint=126)
                matching = st.from_regex(re.compile(pattern), fullmatch=True, alphabet=printable)
                matching.validate()
            except Exception:  # pydantic knows patterns that Python does not.
                pass
            else:
                return st.one_of(*map(st.just, found), matching.filter(lambda text: bool(text) and valid(text)))
        found += filter(valid, _FORMATS)
    if not found:
        raise NoValues(path)
    return st.sampled_from(found)


def _candidates(shape: Shape, field: Field | None, limits: dict[str, Any], secret: bool) -> Sequence[Any]:
    match shape:
        case Choice():
            return list(shape.options)
        case Anything():
            return _SECRETS if secret else _JSON
        case Content(archive=False):
            return [Asset(text=text) for text in ("a", "é\r\n")]
        case Primitive(type="boolean"):
            return False, True
        case Primitive(type="integer" | "number") | Scalar(type="integer" | "number"):
            return _numbers(limits, whole=shape.type == "integer")
        case Primitive():
            # Cut the secrets to `max_length`. If none fitted, a date or number would be used instead, and that could
            # equal an ID by chance and look like a leak.
            fitting = [text[: limits.get("max_length")] for text in _SECRETS] if secret else _TEXTS
            texts = [text.ljust(limits.get("min_length", 0), "x") for text in fitting]
            if 0 < limits.get("max_length", 0) <= _LONGEST:
                texts.append(texts[0].ljust(limits["max_length"], "x")[: limits["max_length"]])
            # A required text is often the ID, and an object with an empty one could not be deleted.
            return [*dict.fromkeys(texts), *([""] if field and not field.required and not secret else [])]
        case Scalar():
            # A type that accepts any text, such as a path, does not need the formatted candidates.
            plain = _SECRETS if secret else _TEXTS
            return plain if not _refusal(shape, field, plain[0]) else _FORMATS
    return ()


def _numbers(limits: dict[str, Any], *, whole: bool) -> list[float]:
    unit = limits.get("multiple_of", 1)
    bounds = [limits[name] for name in ("ge", "gt", "le", "lt") if name in limits]
    bounds = [bound for bound in bounds if isinstance(bound, int | float) and abs(bound) < MAX_SAFE_INTEGER]
    found = [number * unit for number in _NUMBERS]
    found += [(math.floor(bound / unit) + step) * unit for bound in bounds for step in (0, 1, 2, -1)]
    if not whole:
        found += [0.5, 0.1, *bounds, *([sum(bounds) / len(bounds)] if bounds else [])]
    return list(dict.fromkeys(found))


def _limits(annotation: Any) -> Iterator[tuple[str, Any]]:
    for item in outer_metadata(annotation):
        if not isinstance(item, AutoName):
            yield from ((name, limit) for name in _LIMITS if (limit := getattr(item, name, None)) is not None)


def _refusal(shape: Shape, field: Field | None, value: Any) -> str:
    """Why the constraints refuse a value, or "". With `field`, its own validators are asked too."""
    validator = Validator()
    try:
        validator.validate(shape, to_wire(shape, value), adapter=field.adapter if field else None)
    except Exception:  # A validator that crashes is a finding, which the sequence will report.
        return ""
    return "; ".join(problem.reason for problem in validator.problems)
