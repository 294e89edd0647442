"""Keeps secrets out of text that people will read."""

import json
import re
import threading
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from purvey._values.assets import Asset
from purvey._values.model import SecretValue, Value
from purvey._values.walk import leaves, specials

MASK = "[secret]"

_WHOLE_WORD_BELOW = 4
"""A shorter secret is masked only where it stands alone, or it would shred every message."""

# pydantic quotes the offending value, shortened, so that no search for the whole secret finds it.
_PYDANTIC_INPUT = re.compile(r"input_value=.*, input_type=")


def texts(value: Value) -> Iterator[str]:
    """Every leaf of `value` that could be recognised in text."""
    for leaf in leaves(value):
        if type(leaf) is Asset:
            leaf = leaf.text
        if type(leaf) in (str, int, float) and str(leaf).strip():
            yield str(leaf)


def secret_texts(*values: Value) -> set[str]:
    return {text for item in specials(list(values)) if type(item) is SecretValue for text in texts(item)}


class Redactor:
    """The secrets that one operation has met, and the means to mask them."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._lock = threading.Lock()
        self._texts = set(known)
        self._unread: list[Value] = []

    def learn(self, *values: Value) -> None:
        """Notes the secrets inside `values`. They are searched only if there is ever text to mask."""
        with self._lock:
            self._unread.extend(values)

    def known(self) -> frozenset[str]:
        with self._lock:
            self._texts |= secret_texts(*self._unread)
            self._unread.clear()
            return frozenset(self._texts)

    def mask(self, text: str) -> str:
        text = _PYDANTIC_INPUT.sub("input_type=", text)
        found = {form for known in self.known() for form in _spellings(known) if form in text}
        if not found:
            return text
        patterns = [
            re.escape(form) if len(form) >= _WHOLE_WORD_BELOW else rf"(?<!\w){re.escape(form)}(?!\w)"
            for form in sorted(found, key=len, reverse=True)
        ]
        return re.sub("|".join([re.escape(MASK), *patterns]), MASK, text)


def _spellings(text: str) -> set[str]:
    """The forms in which code commonly prints a string: as it is, quoted, in a URL, or line by line."""
    raw = text.encode(errors="replace")
    lines = (line.strip() for line in text.splitlines())
    return {
        text,
        text.strip(),
        repr(text)[1:-1],
        repr(text + '"')[1:-2],
        repr(raw)[2:-1],
        json.dumps(text)[1:-1],
        json.dumps(text, ensure_ascii=False)[1:-1],
        quote(raw),
        quote(raw, safe=""),
        quote_plus(raw),
        *(line for line in lines if len(line) >= 8),
    }
