"""Takes a snapshot of the names that a member's postponed annotations use, at the moment when it is registered.

The annotations are read later, when a loop may have given those names other values.
"""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Mapping
from types import FrameType
from typing import Any, ForwardRef, get_args, get_origin
from weakref import WeakKeyDictionary

import typing_extensions

_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_BOUND: WeakKeyDictionary[Any, tuple[Mapping[str, Any], Callable[[], bool]]] = WeakKeyDictionary()


def bound_names(owner: Any) -> Mapping[str, Any]:
    found = _BOUND.get(owner) if isinstance(owner, type) or inspect.isfunction(owner) else None
    return found[0] if found and found[1]() else {}


def bind_names(target: Any, frame: FrameType) -> None:
    """Takes the snapshot for `target`, and for the classes and functions from `frame` that `target` refers to."""
    names, module = frame.f_locals, frame.f_globals.get("__name__")
    inside = "" if names is frame.f_globals else frame.f_code.co_qualname
    # At module level, the snapshot applies only if the line runs more than once, as in a loop. Otherwise the module's
    # final names apply, because an annotation may use a name that is defined further down.
    runs, line = Counter[int]() if inside else names.setdefault("__purvey_runs__", Counter()), frame.f_lasti
    runs[line] += 1

    def applies() -> bool:
        return bool(inside) or runs[line] > 1

    pending = [inspect.unwrap(target)]
    while pending:
        owner = pending.pop()
        if not (isinstance(owner, type) or inspect.isfunction(owner)) or owner.__module__ != module:
            continue
        if owner in _BOUND or owner.__qualname__.rpartition(".<locals>.")[0] != inside:
            continue
        written = [*typing_extensions.get_annotations(owner, format=typing_extensions.Format.FORWARDREF).values()]
        if isinstance(owner, type):
            written += [*vars(owner).get("__orig_bases__", ()), *owner.__bases__]
            pending += filter(inspect.isfunction, vars(owner).values())
        bound = {}
        while written:
            part = written.pop()
            if isinstance(part, str | ForwardRef):
                for name in _NAME.findall(part if isinstance(part, str) else part.__forward_arg__):
                    # Skip the target's own name. Python binds it only after the decorator has run, so any value that it
                    # has now is an earlier one.
                    if name not in bound and name in names and name != getattr(target, "__name__", None):
                        bound[name] = names[name]
                        written.append(names[name])
            else:
                pending.append(get_origin(part) or part)
                written += get_args(part)
        _BOUND[owner] = bound, applies
