"""Parses and fills in the `id=` and `lock=` templates of a resource, such as `{org}/{name}`."""

import re
import string
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import unquote

from purvey._codec.fitting import Mismatch, expected, fits, read_key
from purvey._errors import ProviderError, suggestion
from purvey._types.annotations import Unsupported
from purvey._types.shapes import Choice, Primitive, Record, Scalar
from purvey._values.model import Properties, Value
from purvey._values.walk import reveal

_EMPTY = "%"
"""The text for an empty part of an ID. It lets purvey tell an empty part from one that the user left out."""


class Template:
    def __init__(self, option: str, text: str, record: Record) -> None:
        self.text = text
        try:
            pieces = list(string.Formatter().parse(text))
        except (TypeError, ValueError) as error:
            raise Unsupported(
                f"{option}={text!r} is not text with fields in braces: {error}; write it like '{{org}}/{{name}}'"
            ) from None
        self.pieces = [(literal, name) for literal, name, _, _ in pieces]
        """Each stretch of literal text, with the name of the field that follows it, if one does."""
        known = record.type.by_name
        for _, name, style, conversion in pieces:
            if name is not None and name not in known:
                advice = suggestion(name, known) or "; put a field's Python name in the braces"
                raise Unsupported(f"{option}= can only name a field of {record.type.name}, not {name!r}{advice}")
            if style or conversion:
                raise Unsupported(f"{option}= can only name a field of {record.type.name}; write {{{name}}} alone")
        self.fields = [known[name] for _, name in self.pieces if name]
        for field in self.fields:
            shape = field.shape
            if not isinstance(shape, Primitive | Scalar | Choice) or shape.type not in ("string", "integer"):
                raise Unsupported(
                    f"{option}= names {field.name!r}, which is neither text nor an integer; name another field"
                )

    def fill(self, values: Mapping[str, Value]) -> str | None:
        """Fills in the template from `values`, which are keyed by Python name. Returns None if a value is missing."""
        parts = {field.name: reveal(values.get(field.name)) for field in self.fields}
        if not all(type(found) in (str, int, bytes) for found in parts.values()):
            return None
        # An ID is text, so bytes that are not UTF-8 text are written as escapes such as `\xff`.
        parts |= {name: part.decode(errors="backslashreplace") for name, part in parts.items() if type(part) is bytes}
        return "".join(literal + (self._written(str(parts[name])) if name else "") for literal, name in self.pieces)

    def _written(self, part: str) -> str:
        return part


class IdTemplate(Template):
    """The `id=` template. It percent-encodes a separator inside a part, so that an ID can be parsed again."""

    def __init__(self, text: str, state: Record) -> None:
        super().__init__("id", text, state)
        following = [after for (_, name), (after, _) in zip(self.pieces, self.pieces[1:], strict=False) if name]
        self._separators = {literal[:1] for literal in following}
        if not text or any(not mark or mark.isalnum() or mark == "%" for mark in self._separators):
            raise Unsupported(
                "id= needs fields in braces with punctuation between them, as in '{org}/{name}', or a constant ID"
            )
        if hidden := [field.name for field in self.fields if field.shape.secret]:
            raise Unsupported(
                f"id= names the secret {hidden[0]!r}, but Pulumi stores and shows IDs in clear; name another field"
            )
        if self.fields and "id" in state.type.by_name and all(field.name != "id" for field in self.fields):
            raise Unsupported(
                "a stack keeps the state's field `id` only as a part of the ID; name it in id=, or rename it, "
                "as in `number: Annotated[int, Remote('id')]`"
            )
        part = f"([^{re.escape(''.join(self._separators))}]+)" if self._separators else "(.+)"
        pattern = "".join(re.escape(literal) + (part if name else "") for literal, name in self.pieces)
        self._pattern = re.compile(pattern, re.DOTALL)

    def _written(self, part: str) -> str:
        if not self._separators:
            return part
        special = {"%", *self._separators}
        return "".join("%" + c.encode().hex("%").upper() if c in special else c for c in part) or _EMPTY

    def parse(self, id: str) -> Properties:
        """The parts of an ID as wire values, by Python name."""
        if found := self._pattern.fullmatch(id):
            texts = [
                text if not self._separators else "" if text == _EMPTY else unquote(text) for text in found.groups()
            ]
            with suppress(Mismatch):
                parts = [(f, read_key(f.shape, text)) for f, text in zip(self.fields, texts, strict=True)]
                if all(fits(field.shape, part) for field, part in parts):
                    return {field.name: part for field, part in parts}
        typed = [f"{f.name} is {expected(f.shape)}" for f in self.fields if not fits(f.shape, "text")]
        escapes = [f"{self._written(mark)} for a {mark!r} inside a part" for mark in sorted(self._separators)]
        advice = (f", where {' and '.join(typed)}" if typed else "") + (
            f"; write {', '.join(escapes)}" if escapes else ""
        )
        raise ProviderError(f"the ID {id!r} does not have the form {self.text}{advice}")
