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
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

NO_THREADS = "the provider cannot start another thread; lower --parallel, or raise the limit on threads or memory"

_ADVICE = {
    "Resource.__init__() takes 1 positional argument": (
        "Calling a resource's class does not declare a resource. In a component, call the class's `new` method, as in "
        '`Note.new("name", args)`. In a program, use the class of the generated SDK.'
    ),
    "TypeVar' object is not callable": (
        "Secret and Input cannot be called, because they are not markers. They wrap a type, so write Secret[str] or "
        "Input[str]."
    ),
    "Root resource is not an instance of 'Stack'": (
        "Only a program can call pulumi.export. In a component, annotate an attribute, as in `url: Output[str]`, and "
        "assign the value to `self.url`. The program can then export that output."
    ),
}
"""Advice for usual mistakes that Python or Pulumi reports, by a phrase of the message."""


def advice_in(message: str) -> str:
    """What to write instead, if `message` is how Python or Pulumi reports a usual mistake, and otherwise ""."""
    return next((advice for phrase, advice in _ADVICE.items() if phrase in message), "")


class ProviderError(Exception):
    """An expected failure, which the user sees as a message with no traceback.

    ```python
    def check_quota(size_gb: int) -> None:
        if size_gb > 1000:
            raise ProviderError("the quota is 1000 GB")
    ```

    Raise it for a failure that is no bug in your provider, such as a refusal from the API. For any other exception,
    purvey also shows the lines of your code that led to it. `InputError`, `NotFound`, `RetryLater` and
    `DefinitionError` are subclasses.
    """


class InputError(ProviderError, ValueError):
    """An error that refuses one input and tells the user which one.

    ```python
    @provider.function
    def first_port(from_port: int, to_port: int) -> int:
        if to_port < from_port:
            raise InputError("to_port", "must not be below the first port")
        return from_port
    ```

    You can raise it from a validator, a `check` handler, a function, a method or a component. In a component it also
    works inside an `apply`. The user sees the field under its schema name, which is `toPort` here.

    Args:
        field: The Python name of the input. For a nested value, give a path of schema names, such as
            `rules[2].fromPort`.
        reason: What is wrong with the value.
    """

    def __init__(self, field: str, reason: str) -> None:
        super().__init__(f"{field}: {reason}")
        self.field = field
        """The name or path of the refused input, as it was passed to the constructor."""
        self.reason = reason
        """What is wrong with the value."""


class NotFound(ProviderError):
    """An error that says that the real object does not exist.

    Raise it from your client, for example when the API answers 404, so that no handler has to catch anything. Its
    meaning depends on the handler that is running:

    - In `read`, it means that the object is gone, as if `read` had returned `None`.
    - In `delete`, it means that the work is done, so the delete succeeds.
    - In any other handler, the operation fails with one line that advises a refresh.
    """


class RetryLater(ProviderError):
    """An error that makes purvey wait and then call your code again.

    ```python
    def check_response(response: Any) -> None:
        if response.status_code == 429:
            raise RetryLater("rate limited", after=response.headers.get("Retry-After"))
    ```

    You can raise it in a resource's handler, in a function, or in the function that makes any client. Retries end at
    Ctrl-C or at the resource's custom timeout. If there is no custom timeout, they end after 20 minutes. If a
    `create` or `update` has taken no checkpoint by then, Pulumi shows a resource that has no parent as awaiting,
    deploys whatever does not depend on it, and exits with the code 10.

    purvey repeats `create` only until it has called `Context.checkpoint`. After the checkpoint, purvey calls `update`
    instead, with `Context.resuming` set. A resource with no `update` then fails, and stays in the stack. Before the
    checkpoint, raise `RetryLater` only if the API has surely done nothing. Otherwise the second `create` could make a
    second object.

    Args:
        message: The reason for waiting. purvey shows it as the resource's status.
        after: How long to wait, as seconds, a `timedelta` or the text of a `Retry-After` header. If it is `None`, or
            text that is not a number, the wait starts at up to half a second and doubles each time, to at most 30
            seconds.
    """

    def __init__(self, message: str, after: float | timedelta | str | None = None) -> None:
        super().__init__(message)
        self.after: float | None = None
        """The seconds to wait, or `None` if purvey chooses the wait."""
        with suppress(ValueError):
            self.after = (
                after.total_seconds() if isinstance(after, timedelta) else float("" if after is None else after)
            )


class Failure(NamedTuple):
    """One bad input, ready to show. `path` is empty when the engine must not print the value, as for a secret."""

    path: str
    reason: str

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}" if self.path else self.reason


class InvalidInputs(ProviderError):
    def __init__(self, failures: Sequence[Failure], summary: str = "") -> None:
        """`summary` is the headline that the author gave to these failures, if any."""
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
    """An error that lists the mistakes in a provider's classes, functions and annotations.

    `Provider.schema`, the `purvey` commands and the test kit read every member, and raise one error for all the
    mistakes. A running plugin reports a mistake when a request first needs the faulty member.

    If there are more than 30 mistakes, the message shows three of each kind and counts the rest.
    """

    def __init__(self, *problems: str) -> None:
        count = "1 problem" if len(problems) == 1 else f"{len(problems):,} problems"
        lines = (f"  - {problem}" for problem in problems) if len(problems) <= _MOST_SHOWN else _summary(problems)
        super().__init__("\n".join([f"{count} in the provider's definitions:", *lines]))
        self.problems = problems
        """Every mistake, as a tuple of strings. A mistake in a member names its class, field, file and line."""


_MOST_SHOWN = 30
_EXAMPLES = 3


def _summary(problems: Sequence[str]) -> Iterator[str]:
    """Shortens a long list of problems to a few of each kind.

    Problems are of one kind if they differ only in their places, tokens, numbers and quoted names.
    """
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


def suggestion(name: str, known: Iterable[str]) -> str:
    """Returns "; did you mean ...?" with the nearest of the `known` names, or nothing if none is near."""
    import difflib

    folded = {candidate.lower().replace("_", ""): candidate for candidate in known}
    nearest = difflib.get_close_matches(name[:200].lower().replace("_", ""), folded, n=1)
    return f"; did you mean {folded[nearest[0]]!r}?" if nearest else ""
