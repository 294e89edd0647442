"""Quicker ways to the same results, for the steps that take most of the time that Pulumi spends on a registration."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pulumi.runtime.proto import source_pb2

from purvey._components import internals

_CONSTRUCTORS = 3
"""Those of Resource, of CustomResource or ComponentResource, and of the resource's own class."""


def stack_trace() -> source_pb2.StackTrace:
    """Where a resource is being declared. Pulumi's own also reads each frame's source, and makes each URI anew."""
    frame, constructors, places = inspect.currentframe(), 0, []
    while frame := frame and frame.f_back:
        if constructors == _CONSTRUCTORS:
            places.append((frame.f_code.co_filename, frame.f_lineno))
        elif frame.f_code.co_name == "__init__":
            constructors += 1
    return source_pb2.StackTrace.FromString(_serialized(tuple(places)))


@functools.lru_cache(maxsize=256)
def _serialized(places: tuple[tuple[str, int], ...]) -> bytes:
    trace = source_pb2.StackTrace()
    for file, line in places:
        known = line is not None and Path(file).is_absolute()
        trace.frames.add(pc=source_pb2.SourcePosition(uri=Path(file).as_uri(), line=line) if known else None)
    return trace.SerializeToString()


def create_urn(usual: Callable[..., Any], name: Any, type_: Any, parent: Any = None, *more: Any, **named: Any) -> Any:
    """Every registration works out its URN, in case there is no engine, and Pulumi takes seven Outputs to do it."""
    if type(name) is type(type_) is type(parent) is str:
        return internals.output(f"{parent[: parent.rfind('::')]}${type_}::{name}")
    return usual(name, type_, parent, *more, **named)


def install() -> None:
    internals.capture_stacks_with(stack_trace)
    internals.create_urns_with(create_urn)
    internals.remember_resource_types()
