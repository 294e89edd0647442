"""The exception tree.

ProviderError           an expected failure: the user sees its message and no traceback
  InputError            one bad input, raised by an author
  InvalidInputs         every bad input that purvey found in a request
  MissingConfig         required settings that nobody gave
  BadRequest            a request that no engine should send
DefinitionError         mistakes in a provider's classes and functions
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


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


class Failure(NamedTuple):
    """One bad input, ready to show. An empty `path` keeps the engine from printing the value."""

    path: str
    reason: str

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}" if self.path else self.reason


class InvalidInputs(ProviderError):
    def __init__(self, failures: Sequence[Failure]) -> None:
        super().__init__("invalid inputs: " + "; ".join(map(str, failures)))
        self.failures = failures


class MissingConfig(ProviderError):
    def __init__(self, descriptions: Mapping[str, str]) -> None:
        super().__init__("missing required configuration: " + ", ".join(descriptions))
        self.descriptions = descriptions


class BadRequest(ProviderError):
    pass


class DefinitionError(Exception):
    """A provider's classes or functions cannot be served. `problems` lists every mistake, with its place."""

    def __init__(self, *problems: str) -> None:
        count = "1 problem" if len(problems) == 1 else f"{len(problems)} problems"
        super().__init__("\n".join([f"{count} in the provider's definitions:", *(f"  - {p}" for p in problems)]))
        self.problems = problems
