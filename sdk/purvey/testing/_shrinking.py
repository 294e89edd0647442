"""Proposes simpler versions of a failing sequence of inputs.

Hypothesis would shrink the random choices behind a sequence, which takes hundreds of deployments. Editing the steps
directly takes tens.
"""

from collections.abc import Collection, Iterator
from typing import Any, TypeAlias

Steps: TypeAlias = list[dict[str, Any] | str]

PLAINEST = ("a", "b", "A", "a b", "a/b")
"""The texts to try in place of others, simplest first."""

_NUMBERS = (1, 2)


def simpler(steps: Steps, narrowed: Collection[str]) -> Iterator[Steps]:
    """Yields simpler sequences, biggest cuts first. Some may be invalid. The fields in `narrowed` are not changed."""
    if len(steps) > 2:
        yield from (steps[-1:], steps[-2:])
    yield from ([*steps[:index], *steps[index + 1 :]] for index in range(len(steps)))
    inputs = [step for step in steps if isinstance(step, dict)]
    names = [name for name in dict.fromkeys(name for step in inputs for name in step) if name not in narrowed]
    for name in names:
        yield [_without(step, name) if isinstance(step, dict) else step for step in steps]
    # Change a value in all the steps that share it. Changing it in only one could turn an update into a replacement.
    for name in names:
        for old in (step[name] for step in inputs if name in step):
            having = [isinstance(step, dict) and step.get(name) == old for step in steps]
            for new in [None, *_simpler(old, narrowed)]:
                yield [_with(step, name, new) if has else step for step, has in zip(steps, having, strict=True)]


def _without(values: dict[Any, Any], key: object) -> dict[Any, Any]:
    return {other: item for other, item in values.items() if other != key}


def _with(values: Any, key: object, item: object) -> dict[Any, Any]:
    return _without(values, key) if item is None else {**values, key: item}


def _simpler(value: Any, narrowed: Collection[str]) -> Iterator[Any]:
    if type(value) is dict:
        keys = [key for key in value if key not in narrowed]
        yield from (_without(value, key) for key in keys)
        yield from (_with(value, key, item) for key in keys for item in _simpler(value[key], narrowed))
    elif type(value) is list:
        yield from ([*value[:index], *value[index + 1 :]] for index in range(len(value)))
        for index, old in enumerate(value):
            yield from ([*value[:index], item, *value[index + 1 :]] for item in _simpler(old, narrowed))
    elif type(value) is str and value and "secret" not in value.lower():
        # A secret that explore made up contains "secret", and must stay long enough for the search for leaks.
        yield from PLAINEST[: PLAINEST.index(value)] if value in PLAINEST else PLAINEST
    elif type(value) in (int, float) and value not in (0, *_NUMBERS):
        yield from _NUMBERS
