"""Keeps track of every secret. It learns secrets from the values that come in, and masks them in outgoing text."""

from collections.abc import Collection, Iterable

from purvey._codec import secrecy
from purvey._types.shapes import Record
from purvey._values import redaction
from purvey._values.model import Properties, Value
from purvey._values.paths import MapKey
from purvey._values.redaction import Part, Redactor, secret_texts, texts
from purvey._values.walk import as_properties, has_secret

_DISTINCTIVE = 6
"""The least length of a secret that is masked in other operations too.

A shorter secret, such as a port or `true`, would take pieces out of other resources' messages.
"""


class Memory:
    """Every secret that one provider instance has met.

    A thread that outlives its operation may print a secret later.
    """

    def __init__(self) -> None:
        self.distinctive = Redactor(shortest=_DISTINCTIVE)
        """The longer secrets, which are masked in every operation's messages."""
        self.everything = Redactor(shortest_line=3)
        """All secrets.

        They are masked in text that belongs to no running operation, which may come a line at a time.
        """


class Secrets:
    """The secrets of one operation, which start with those of the provider's config."""

    def __init__(self, memory: Memory, config: Iterable[str]) -> None:
        self.known = set(config)
        """The text of every secret value so far."""
        self.met = bool(self.known)
        """Whether any secret has been met, even a secret with no text. Until then no value needs to be searched."""
        self._memory = memory
        self._own = Redactor(self.known)

    def learn(self, *values: Value) -> None:
        """Notes the parts of `values` that are marked secret."""
        self._note(secret_texts(*values))

    def admit(self, shape: Record, values: Properties, *, returned: bool = False) -> Properties:
        """Marks the parts of `values` that `shape` declares secret, and masks all the secrets in `values` from here on.

        `returned` says that the values come from the author's code, and so have not been through `learn` as a request
        has.
        """
        if not (shape.holds_secrets or self.met or (returned and has_secret(values))):
            return values
        marked = as_properties(secrecy.conceal(shape, values))
        parts: dict[str, str] = {text: text for text in secret_texts(marked) if type(text) is Part}
        found = secrecy.secrets_in(shape, marked)
        self._note([text if type(text) is MapKey else parts.get(text, text) for text in found])
        return marked

    def suspect(self, values: Value) -> None:
        """Masks all of `values`, in this operation alone.

        It is for values whose secret marks the engine has removed.
        """
        self._own.add(texts(values))

    def mask(self, text: str) -> str:
        """`text` as it can be sent: without secrets, and without the surrogates that a file's name may have."""
        return redaction.mask(text, self._own, self._memory.distinctive).encode(errors="backslashreplace").decode()

    def _note(self, found: Collection[str]) -> None:
        """Remembers secret texts. A map's key is often an everyday word, so other operations do not mask keys."""
        values = [text for text in found if type(text) is not MapKey]
        self.met = True
        self.known.update(values)
        self._own.add(found)
        self._memory.everything.add(found)
        self._memory.distinctive.add(values)
