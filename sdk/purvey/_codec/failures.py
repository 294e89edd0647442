"""Turns validation problems into failures for the user, so that neither purvey nor the engine prints a secret."""

from collections.abc import Callable, Iterable

from purvey._codec.validate import Problem
from purvey._errors import Failure
from purvey._values import paths
from purvey._values.model import Properties, SecretValue, Value
from purvey._values.paths import MapKey
from purvey._values.walk import child, has_secret


def to_failures(problems: Iterable[Problem], inputs: Properties, mask: Callable[[str], str]) -> list[Failure]:
    """One failure for each distinct problem. The declared secrets in `inputs` must be marked already."""
    return list(dict.fromkeys(_failure(problem, inputs, mask) for problem in problems))


def _failure(problem: Problem, inputs: Properties, mask: Callable[[str], str]) -> Failure:
    value: Value = inputs
    shown: list[str | int] = []
    hidden = False
    for step in problem.path:
        shown.append("*" if hidden and type(step) is MapKey else step)
        value = child(value, step)
        hidden = hidden or type(getattr(value, "value", None)) is SecretValue or type(value) is SecretValue
    reason = mask(problem.reason + ("" if hidden else problem.detail))
    path = paths.render(tuple(shown))
    # The engine prints the value of the property that a failure names, and does not know which fields are declared
    # secret. So a failure about a secret names no property, and has the path in its text.
    if hidden or (shown and has_secret(value)):
        return Failure("", f"{path}: {reason}")
    return Failure(path, reason)
