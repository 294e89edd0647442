"""Tells whether a running function is filling a cache.

purvey counts these as caches: a module's top level, `functools.cache` and `lru_cache`, a `cached_property` of an object
that a module or class holds, and a variable of a module or class that is set only when it is empty.
"""

import ast
import asyncio
import dis
import functools
import inspect
import linecache
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any, TypeAlias

import pulumi

Clear: TypeAlias = Callable[[], object]
"""The function that empties a cache, which also stands for the cache."""

_CACHE = type(functools.cache(len))
_PROPERTY = functools.cached_property.__get__.__code__
_STORES = {dis.opmap[name] for name in ("STORE_GLOBAL", "STORE_SUBSCR", "STORE_ATTR")}
_parsing = threading.Lock()
"""In some releases of Python 3.11, `ast.parse` fails if two threads are in it at once."""


_studied: dict[int, tuple[CodeType, list[tuple[str, range]]]] = {}
"""By `id`, the code of each function that has no `functools.cache`, with its `_fillings`."""

_plumbing: dict[int, CodeType] = {}
"""By `id`, the code seen from purvey, Pulumi and asyncio. Most frames are theirs, and none fills a cache."""


def left_alone() -> None:
    """Stands for a module or for one of the author's own variables, which purvey does not empty."""


def on_the_stack() -> Iterator[Clear]:
    """The caches that the functions of the running task are filling, innermost first."""
    frame, loop = inspect.currentframe(), vars(asyncio.events)
    # Frames beyond the event loop belong to other tasks, because a blocking invoke runs the loop again.
    while (frame := frame and frame.f_back) and frame.f_globals is not loop:
        if id(frame.f_code) not in _plumbing and (clear := _filled_by(frame)):
            yield clear


def _filled_by(frame: FrameType) -> Clear | None:
    """The cache that will keep what the function in `frame` is making, if there is one."""
    code, caller = frame.f_code, frame.f_back
    if caller is None:
        return None
    if code.co_name == "<module>":
        return left_alone
    if id(code) not in _studied:
        if str(frame.f_globals.get("__name__")).startswith(("purvey.", "pulumi.", "asyncio.")):
            _plumbing[id(code)] = code
            return None
        if cache := _cache_of(frame, caller):
            return None if _has_own_result(frame, caller) else cache.cache_clear
        _studied[id(code)] = code, list(_fillings(code))
    if caller.f_code is _PROPERTY and _is_global(owner := caller.f_locals["instance"], frame):
        return functools.partial(vars(owner).pop, caller.f_locals["self"].attrname, None)
    for holder, lines in _studied[id(code)][1]:
        if frame.f_lineno in lines and (holder not in frame.f_locals or _is_global(frame.f_locals[holder], frame)):
            return left_alone
    return None


def _cache_of(frame: FrameType, caller: FrameType) -> Any:
    """The `functools.cache` or `lru_cache` around the function that runs in `frame`. It has no frame of its own."""
    for value in _within_reach(frame, caller):
        value = value.__func__ if type(value) in (staticmethod, classmethod) else value
        value = value.fget if type(value) is property else value
        if type(value) is _CACHE and getattr(inspect.unwrap(value), "__code__", None) is frame.f_code:
            return value
    return None


def _within_reach(frame: FrameType, caller: FrameType) -> Iterator[Any]:
    """The variables of a function's module and of its caller, and the attributes of their classes."""
    module = frame.f_globals.get("__name__")
    for value in [*frame.f_globals.values(), *caller.f_globals.values(), *caller.f_locals.values()]:
        yield value
        for cls in (value if issubclass(type(value), type) else type(value)).__mro__:
            yield from list(vars(cls).values()) if cls.__module__ == module else ()


def _has_own_result(frame: FrameType, caller: FrameType) -> bool:
    """Whether a cached function is a resource's method, or was called by a name that does not have the cache."""
    code = frame.f_code
    if code.co_varnames[:1] == ("self",) and isinstance(frame.f_locals.get("self"), pulumi.Resource):
        return True
    bare = getattr(frame.f_globals.get(code.co_name), "__code__", None) is code
    return bare and code.co_name in caller.f_code.co_names


def _is_global(owner: Any, frame: FrameType | None) -> bool:
    """Whether `owner` is a class, or is held by its class or by the module of a running function."""
    held = list(vars(type(owner)).values())
    while frame:
        held += list(frame.f_globals.values())
        frame = frame.f_back
    return not isinstance(owner, pulumi.Resource) and (isinstance(owner, type) or any(item is owner for item in held))


def _fillings(code: CodeType) -> Iterator[tuple[str, range]]:
    """Finds `if key is None: key = ...` and `if name in keys: return ...`, followed by `keys[name] = ...`.

    Yields the name that holds the variable, and the lines that run only while the variable is empty.
    """
    # Only a function that branches and stores is worth parsing, and none of a generated SDK, which has `__self__`.
    opcodes = set(code.co_code[::2])
    if "__self__" in code.co_varnames or opcodes.isdisjoint(_STORES) or opcodes.isdisjoint(dis.hasjrel):
        return
    last = max(end or 0 for _, end, _, _ in code.co_positions())
    source = "".join(linecache.getlines(code.co_filename)[code.co_firstlineno - 1 : last])
    nodes: list[ast.AST] = []
    with _parsing, suppress(SyntaxError):  # The lines of a lambda may be only part of a statement.
        lead = "if True:" if source[:1].isspace() else ""
        nodes += ast.walk(ast.increment_lineno(ast.parse(f"{lead}\n{source}"), code.co_firstlineno - 2))
    assignments = [node for node in nodes if isinstance(node, ast.Assign)]
    for branch in (node for node in nodes if isinstance(node, ast.If)):
        tested, end = _mentioned(branch.test), branch.body[-1].end_lineno or last
        for earlier in assignments:  # As in `key = keys.get(name)`.
            if earlier.lineno < branch.lineno and ast.unparse(earlier.targets[0]) in tested:
                tested |= _mentioned(earlier.value)
        if _tests_absence(branch.test):
            lines = range(branch.body[0].lineno, end + 1)
        elif isinstance(branch.body[-1], ast.Return) and _mentioned(branch.body[-1]) & tested:
            lines = range(end + 1, last + 1)
        else:
            continue
        for target in (target for node in assignments if node.lineno in lines for target in node.targets):
            variable = ast.unparse(target.value if isinstance(target, ast.Subscript) else target)
            # A local variable is not among the frame's own until it has a value.
            if variable in tested and variable not in (*code.co_varnames, *code.co_cellvars):
                yield variable.partition(".")[0], lines


def _mentioned(node: ast.AST) -> set[str]:
    return {ast.unparse(inner) for inner in ast.walk(node) if isinstance(inner, ast.Name | ast.Attribute)}


def _tests_absence(test: ast.expr) -> bool:
    match test:
        case ast.UnaryOp(ast.Not()) | ast.Compare(ops=[ast.NotIn()]):
            return True
        case ast.Compare(ops=[ast.Is()], comparators=[ast.Constant(None)]):
            return True
    return False
