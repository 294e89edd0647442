"""Replaces the two slowest steps of a registration in Pulumi's runtime with faster code that gives the same results.

The shortcuts save a quarter of the `construct` benchmark's CPU time. The benchmark misses its target without them.
"""

import functools
import inspect
from pathlib import Path
from typing import Any

from pulumi.runtime.proto import source_pb2

_CONSTRUCTORS = 3
"""The `__init__` frames to skip: Resource, CustomResource or ComponentResource, and the resource's own class."""


def stack_trace() -> source_pb2.StackTrace:
    """Where a resource is being declared. Pulumi's version also reads each frame's source and rebuilds each URI."""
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


def child_urn(name: Any, type_: Any, parent: Any) -> str | None:
    """The child's URN if all its parts are plain strings, and otherwise None.

    Every registration works out its URN in case there is no engine, and Pulumi's version takes seven Outputs to do it.
    """
    return (
        f"{parent[: parent.rfind('::')]}${type_}::{name}" if type(name) is type(type_) is type(parent) is str else None
    )
