"""Finds known secrets in text, so that it can be masked or stored as a secret."""

import json
import re
import threading
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from purvey._values.model import Archive, Asset, SecretValue, Value
from purvey._values.paths import MapKey
from purvey._values.walk import leaves, specials, unwrap

MASK = "[secret]"

_HEAD = 4
"""The index groups the spellings of secrets by this many leading characters.

A secret that is shorter than this is masked only as a whole word. Otherwise parts of ordinary words would be masked.
"""

_FEW = 64
"""Up to this many entries, searching for each is quicker than using the index."""

_RUN = "[A-Za-z0-9]+"

# pydantic's errors quote the invalid value, and may shorten it. A search for the whole secret would miss the shortened
# form, so `mask` removes the quotation.
_PYDANTIC_INPUT = "input_value=.*, input_type="


def texts(value: Value) -> Iterator[str]:
    """The text of each string and number in `value`. An asset or archive yields its text, path or URI."""
    for leaf in leaves(value):
        if isinstance(leaf, Asset):
            yield from texts([leaf.text, leaf.path, leaf.uri])
        elif isinstance(leaf, Archive):
            yield from texts([leaf.path, leaf.uri, *(leaf.assets or {}).values()])
        elif type(leaf) is bytes:
            yield from (repr(leaf)[2:-1], leaf.decode(errors="replace"))
        elif type(leaf) in (str, int, float) and str(leaf).strip():
            yield str(leaf)


class Part(str):
    """A very short value inside a secret list or map. Most are no secret by themselves, such as a count of retries."""


def secret_texts(*values: Value) -> set[str]:
    secrets = [unwrap(item) for item in specials(list(values)) if type(item) is SecretValue]
    whole = {text for item in secrets if type(item) not in (dict, list) for text in texts(item)}
    parts = {text for item in secrets if type(item) in (dict, list) for text in texts(item)}
    return whole | {Part(text) if len(text) < _HEAD else text for text in parts - whole}


def _is_everyday(text: str) -> bool:
    """Whether `text` is a key or a part of a secret that may well be an everyday word."""
    return type(text) is Part or (type(text) is MapKey and len(text) < 2 * _HEAD)


def _pattern(text: str) -> str:
    """Where to mask such a word."""
    spellings = sorted(_spellings(text), key=len, reverse=True)
    word = f"(?:{'|'.join(map(re.escape, spellings))})"
    alone = rf"(?<!\w)(?<!\w[.-]){word}(?![.-]?\w)"
    if len(text) >= (2 if type(text) is Part else _HEAD):
        return alone
    # The shortest are masked only on a line of their own, and as they appear in a printed list or map.
    return rf"(?m:^{word}$)|(?:(?<=['\"\[=])|(?<=['\"]:)|(?<=['\"]: )|(?<=, )(?={word}[],])){alone}"


class Redactor:
    """A set of secrets that can be found in text. The search costs the same however many secrets there are.

    A secret is found as it is, stripped, quoted or percent-encoded. With `by_line`, each of its lines that has at least
    `shortest_line` characters is found too. A secret with fewer than `shortest` characters is ignored.
    """

    def __init__(
        self, known: Iterable[str] = (), *, by_line: bool = True, shortest_line: int = 8, shortest: int = 1
    ) -> None:
        self._lock = threading.Lock()
        self._shortest_line = shortest_line if by_line else 0
        self._shortest = shortest
        self._known: set[str] = set()
        self._unspelt: list[str] = []
        """The secrets that are not indexed yet. Their spellings are worked out only once there is text to search."""
        self._by_head: dict[str, set[str]] = {}
        self._lengths: dict[str, set[int]] = {}
        self._short: set[str] = set()
        self._everyday: dict[str, dict[str, str]] = {}
        """The secrets that are masked only as words, by their first run of letters and digits."""
        self.add(known)

    def __bool__(self) -> bool:
        return bool(self._known or self._everyday)

    def add(self, secrets: Iterable[str]) -> None:
        with self._lock:
            for text in secrets:
                if len(text) < self._shortest or text in self._known:
                    continue
                if _is_everyday(text):
                    runs = re.findall(_RUN, text) if text.isascii() and text.isprintable() else []
                    group = self._everyday.setdefault(runs[0] if runs else "", {})
                    if type(text) is Part or text not in group:  # A value is masked in more places than a key.
                        group[text] = text
                else:
                    self._known.add(text)
                    self._unspelt.append(text)

    def finds(self, value: Value) -> bool:
        """Whether any text in `value` contains a secret."""
        forms = (form for text in texts(value) for form in {text, unquote(text)})
        return bool(self) and any(self.present(form) or self.words(form) for form in forms)

    def words(self, text: str) -> list[tuple[int, int]]:
        """The places in `text` of the secrets that are masked only as words."""
        with self._lock:
            runs = self._everyday.keys() & {"", *re.findall(_RUN, text)} if self._everyday else ()
            words = [word for run in runs for word in self._everyday[run].values()]
        return [found.span() for word in words for found in re.finditer(_pattern(word), text)]

    def present(self, text: str) -> list[str]:
        """The spellings of known secrets that occur in `text`."""
        with self._lock:
            while self._unspelt:
                self._index(self._unspelt.pop())
            few = len(self._by_head) <= _FEW
            heads = self._by_head if few else {text[start : start + _HEAD] for start in range(len(text))}
            forms = [form for head in heads if head in self._by_head for form in self._candidates(head, text)]
            return [form for form in (*forms, *self._short) if form in text]

    def _candidates(self, head: str, text: str) -> Iterable[str]:
        """The spellings that start with `head` and may be in `text`.

        Many secrets can share a head, as API tokens with one prefix do, but they have few different lengths. So for a
        large group, this cuts a piece of each length from `text` wherever `head` occurs, and looks the pieces up.
        """
        forms = self._by_head[head]
        if len(forms) <= _FEW:
            return forms
        starts = [found.start() for found in re.finditer(f"(?={re.escape(head)})", text)]
        return forms.intersection(text[start : start + length] for start in starts for length in self._lengths[head])

    def _index(self, text: str) -> None:
        lines = map(str.strip, text.splitlines()) if self._shortest_line else ()
        for form in _spellings(text).union(line for line in lines if len(line) >= self._shortest_line):
            if len(form) >= self._shortest:
                (self._short if len(form) < _HEAD else self._by_head.setdefault(form[:_HEAD], set())).add(form)
                self._lengths.setdefault(form[:_HEAD], set()).add(len(form))

    def mask(self, text: str) -> str:
        return mask(text, self)


def mask(text: str, *redactors: Redactor) -> str:
    """`text` with `[secret]` in place of each secret that any of the `redactors` knows."""

    def decoded(word: re.Match[str]) -> str:
        # Each library encodes a different set of characters, so a URL is searched in its decoded form.
        plain = unquote(word[0])
        masked = plain if plain == word[0] else _masked(plain, redactors)
        return word[0] if masked == plain else masked

    text = re.sub(_PYDANTIC_INPUT, "input_type=", text)
    if not any(redactors):
        return text
    text = _masked(text, redactors)
    return re.sub(r"\S+", decoded, text) if "%" in text else text


def _masked(text: str, redactors: Iterable[Redactor]) -> str:
    forms = {form for redactor in redactors for form in redactor.present(text)}
    parts, done = [], 0
    # Secrets that overlap get one mask. Each `[secret]` that is already in the text counts as a match too, so that a
    # secret such as "secret" does not turn it into `[[secret]]`.
    spans = [span for form in (*forms, MASK) for span in _spans(form, text)]
    for start, end in sorted([*spans, *(span for redactor in redactors for span in redactor.words(text))]):
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def _spans(form: str, text: str) -> Iterator[tuple[int, int]]:
    if len(form) < _HEAD:
        yield from (found.span() for found in re.finditer(rf"(?<!\w){re.escape(form)}(?!\w)", text))
        return
    end = 0
    while (start := text.find(form, end)) >= 0:
        end = start + len(form)
        yield start, end


def _spellings(text: str) -> set[str]:
    """The forms in which a string may appear in a message: stripped, escaped by `repr` or JSON, or in a decoded URL."""
    forms = {
        text,
        repr(text)[1:-1],
        repr(text + '"')[1:-2],
        repr(text.encode(errors="replace"))[2:-1],
        json.dumps(text)[1:-1],
        json.dumps(text, ensure_ascii=False)[1:-1],
        text.replace(" ", "+"),
        unquote(text),
    }
    return forms if text == text.strip() else forms | _spellings(text.strip())
