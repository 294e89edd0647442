"""The exception tree.

ProviderError           an expected failure: the user sees its message and no traceback
  InputError            one bad input, raised by an author
  NotFound              an object that does not exist, raised by an author
  RetryLater            a passing failure, raised by an author
  InvalidInputs         every bad input that purvey found in a request
  MissingConfig         required settings that nobody gave
  BadRequest            a request that no engine should send
  DefinitionError       mistakes in a provider's classes and functions
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

NO_THREADS = "the provider cannot start another thread; lower --parallel, or raise the limit on threads or memory"


class ProviderError(Exception):
    """An expected failure. The user sees its message on one line, with no traceback."""


class InputError(ProviderError, ValueError):
    """Refuses one input, from a validator, a `check` handler, a component, a method or a function.

    `field` is the input's Python name, or a wire path such as `rules[2].port`.
    """

    def __init__(self, field: str, reason: str) -> None:
        super().__init__(f"{field}: {reason}")
        self.field = field
        self.reason = reason


class NotFound(ProviderError):
    """The object does not exist. From `read` that means that it is gone, and from `delete` that the work is done."""


class RetryLater(ProviderError):
    """Has purvey call the handler or function again, as after `raise RetryLater("rate limited", after=30)`.

    `after` is the seconds to wait, and may be the text of a Retry-After header. Without a number there, the wait
    doubles each time. A `create` that has called `checkpoint` is not repeated: `update` goes on from there.
    """

    def __init__(self, message: str, after: float | timedelta | str | None = None) -> None:
        super().__init__(message)
        self.after: float | None = None
        with suppress(ValueError):
            self.after = (
                after.total_seconds() if isinstance(after, timedelta) else float("" if after is None else after)
            )


class Failure(NamedTuple):
    """One bad input, ready to show. An empty `path` keeps the engine from printing the value."""

    path: str
    reason: str

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}" if self.path else self.reason


class InvalidInputs(ProviderError):
    def __init__(self, failures: Sequence[Failure], summary: str = "") -> None:
        """`summary` is the author's own headline for them."""
        super().__init__(f"{summary or 'invalid inputs'}: " + "; ".join(map(str, failures)))
        self.summary = summary
        self.failures = failures


class MissingConfig(ProviderError):
    def __init__(self, descriptions: Mapping[str, str]) -> None:
        super().__init__("missing required configuration: " + ", ".join(descriptions))
        self.descriptions = descriptions


class BadRequest(ProviderError):
    pass


class DefinitionError(ProviderError):
    """A provider's classes or functions cannot be served. `problems` lists every mistake, with its place.

    The message of a long list shows a few of each kind.
    """

    def __init__(self, *problems: str) -> None:
        count = "1 problem" if len(problems) == 1 else f"{len(problems):,} problems"
        lines = (f"  - {problem}" for problem in problems) if len(problems) <= _MOST_SHOWN else _summary(problems)
        super().__init__("\n".join([f"{count} in the provider's definitions:", *lines]))
        self.problems = problems


_MOST_SHOWN = 30
_EXAMPLES = 3


def _summary(problems: Sequence[str]) -> Iterator[str]:
    """Problems are of one kind if they differ only in their places, tokens, numbers and quoted names."""
    kinds: dict[str, list[str]] = {}
    for problem in problems:
        words = re.sub(r"'[^']*'", "", problem.partition("): ")[2] or problem).split()
        kinds.setdefault(" ".join(word for word in words if not re.search(r"[\d:/]", word)), []).append(problem)
    left, room = len(problems), _MOST_SHOWN
    for alike in kinds.values():
        if room <= 0:
            yield f"  ... and {left:,} more of other kinds"
            break
        yield from (f"  - {problem}" for problem in alike[:_EXAMPLES])
        if alike[_EXAMPLES:]:
            yield f"    ... and {len(alike) - _EXAMPLES:,} more like these"
        left, room = left - len(alike), room - len(alike[:_EXAMPLES])
