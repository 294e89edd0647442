"""The one owner of what is secret. It learns from the values that come in, and masks the text that goes out."""

from collections.abc import Collection, Iterable

from purvey._codec import secrecy
from purvey._types.shapes import Record
from purvey._values import redaction
from purvey._values.model import Properties, Value
from purvey._values.paths import MapKey
from purvey._values.redaction import Redactor, secret_texts, texts
from purvey._values.walk import as_properties, has_secret

_DISTINCTIVE = 6
"""A shorter secret, such as a port or `true`, would take pieces out of other resources' messages."""


class Memory:
    """Every secret that one provider instance has met. Code that an operation left behind may print one at any time."""

    def __init__(self) -> None:
        self.distinctive = Redactor(shortest=_DISTINCTIVE)
        """These are masked in every operation's messages."""
        self.everything = Redactor(shortest_line=3)
        """These are masked in text that belongs to no running operation, and that may come a line at a time."""


class Secrets:
    """The secrets of one operation, which start with those of the provider's config."""

    def __init__(self, memory: Memory, config: Iterable[str]) -> None:
        self.known = set(config)
        """The text of every secret value so far."""
        self.met = bool(self.known)
        """Whether anything was secret, even if it had no text. Until then no value needs to be searched."""
        self._memory = memory
        self._own = Redactor(self.known)

    def learn(self, *values: Value) -> None:
        """Notes the parts of `values` that are marked secret."""
        self._note(secret_texts(*values))

    def admit(self, shape: Record, values: Properties, *, returned: bool = False) -> Properties:
        """`values` with the secrets marked that `shape` declares. All its secrets are masked from now on.

        `returned` says that they come from the author's code, and so have not been through `learn` as a request has.
        """
        if not (shape.holds_secrets or self.met or (returned and has_secret(values))):
            return values
        marked = as_properties(secrecy.conceal(shape, values))
        self._note([*secrecy.secrets_in(shape, marked)])
        return marked

    def suspect(self, values: Value) -> None:
        """Masks all of `values` in this operation alone, because the engine has removed their marks."""
        self._own.add(texts(values))

    def mask(self, text: str) -> str:
        return redaction.mask(text, self._own, self._memory.distinctive)

    def _note(self, found: Collection[str]) -> None:
        """A map's key is often an everyday word, so other operations do not mask it."""
        values = [text for text in found if type(text) is not MapKey]
        self.met = True
        self.known.update(values)
        self._own.add(found)
        self._memory.everything.add(found)
        self._memory.distinctive.add(values)
