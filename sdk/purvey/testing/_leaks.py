"""Looks for secrets in everything that a stack would store in clear, or that the CLI would show."""

import base64
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any
from urllib.parse import quote

from purvey._codec.renames import moved
from purvey._codec.secrecy import MIN_RECOGNISED_LENGTH, conceal, public_leaves
from purvey._types.shapes import Shape
from purvey._values.model import Properties, SecretValue, Value
from purvey._values.redaction import MASK, Redactor, secret_texts, texts
from purvey._values.walk import leaves, reveal, specials
from purvey.testing._values import unmarked


class Leaks:
    """Collects secrets with `learn` and public texts with `see`. `found` lists the places where a secret shows."""

    def __init__(self) -> None:
        self._declared: set[str] = set()
        self._passed: set[str] = set()
        """The texts that the test passed as secrets. An import cannot know that they are secret."""
        self._public: set[str] = set()
        self._seen: dict[tuple[str, str], bool] = {}
        """Maps each (place, text) that was seen to whether it was seen only during imports."""

    def learn(self, shape: Shape, values: Properties, *, given: bool) -> None:
        """Records the secrets in `values`, which come from the test if `given`, and otherwise from the provider."""
        values = moved(shape, unmarked(values))
        self._declared |= _strings(conceal(shape, reveal(values)))
        if given:
            self._passed |= _strings(values)
            self._public.update(texts(list(public_leaves(conceal(shape, values)))))

    def see(self, place: str, value: Any, *, imported: bool = False) -> None:
        for text in texts([*public_leaves(value), *_keys(value)]):
            self._seen[place, text] = imported and self._seen.get((place, text), True)

    @contextmanager
    def watching_prints(self) -> Iterator[None]:
        """Records what the provider prints.

        Prints can leak although a plugin masks them, because it masks only the secrets and encodings that it knows.
        """
        out, err = _Copy(sys.stdout), _Copy(sys.stderr)
        try:
            with redirect_stdout(out), redirect_stderr(err):
                yield
        finally:
            self.see("what the provider printed", out.getvalue() + "\n" + err.getvalue())

    def found(self) -> list[str]:
        places = []
        for hidden in sorted(self._declared | self._passed):
            if any(hidden in text for text in self._public):
                continue
            for (place, text), imported in self._seen.items():
                if hidden in self._declared or not imported:
                    places += [place + how for how, form in _forms(hidden) if _holds(text, form)][:1]
        return list(dict.fromkeys(places))

    def has_short(self) -> bool:
        return any(len(hidden) < MIN_RECOGNISED_LENGTH for hidden in self._declared | self._passed)

    def hide(self, value: str) -> str:
        """Masks a text that is one whole value. Unlike `mask`, this recognizes a secret of any length."""
        return MASK if value in self._declared | self._passed else self.mask(value)

    def mask(self, text: str) -> str:
        hidden = self._declared | self._passed
        # Masking a very short secret would garble the message. A value that is marked as secret is hidden by its repr
        # anyway.
        return Redactor(form for found in hidden for _, form in _forms(found) if len(form) > 3).mask(text)


def _strings(values: Value) -> set[str]:
    """The secret texts in `values`. Numbers and flags are left out, as they are too likely to appear by chance."""
    hidden: list[Value] = [item for item in specials(values) if type(item) is SecretValue]
    return secret_texts(values) - {str(leaf) for leaf in leaves(hidden) if type(leaf) in (int, float)}


def _keys(value: Any) -> Iterator[str]:
    if type(value) is dict:
        yield from (key for key in value if len(key) >= MIN_RECOGNISED_LENGTH)
    for item in value.values() if type(value) is dict else value if type(value) is list else ():
        yield from _keys(item)


def _holds(text: str, form: str) -> bool:
    return form in text if len(form) >= MIN_RECOGNISED_LENGTH else form == text.strip()


def _forms(hidden: str) -> Iterator[tuple[str, str]]:
    raw = hidden.encode()
    yield "", hidden
    if len(hidden) >= MIN_RECOGNISED_LENGTH:
        yield ", URL-encoded", quote(raw, safe="")
        yield ", in hex", raw.hex()
        # Base64 encodes three bytes at a time. So a secret inside a longer text, as in basic authentication, has three
        # possible encodings, depending on where it starts.
        for skip in range(3):
            whole = raw[skip : skip + (len(raw) - skip) // 3 * 3]
            yield ", in base64", base64.b64encode(whole).decode()
            yield ", in base64", base64.urlsafe_b64encode(whole).decode()


class _Copy(io.StringIO):
    """Keeps what is written, and passes it on."""

    def __init__(self, stream: Any) -> None:
        super().__init__()
        self._stream = stream

    @property
    def buffer(self) -> Any:
        return self._stream.buffer

    def fileno(self) -> int:
        return int(self._stream.fileno())

    def write(self, text: str, /) -> int:
        self._stream.write(text)
        return super().write(text)
