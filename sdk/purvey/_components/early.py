"""Notes the stack settings that code reads at import, when Pulumi's runtime has only placeholders for them.

`import purvey` loads this module, so it imports only the standard library and replaces nothing in `pulumi`. It puts
objects that report their readers in the place of the runtime's empty settings.
"""

from __future__ import annotations

import contextvars
import sys
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from purvey import _bridge
from purvey._errors import ProviderError

_PROJECT = "project"
"""The runtime's placeholder for the project's name, which a `pulumi.Config()` made at import keeps."""

_GETTERS = {"get_stack": "stack", "get_project": "project", "get_organization": "organization", "is_dry_run": "dry_run"}
_FUNCTION = 0x1
"""The flag of a function's code, which the code of a module or a class lacks."""


class _Read(NamedTuple):
    what: str
    """A key of the config, which has a colon, or one of _GETTERS."""
    value: Any
    place: str
    importers: frozenset[str] = frozenset()
    """The top-level packages that were being imported, if that is known."""


_reads: dict[tuple[str, str], _Read] = {}
_reading = threading.Lock()
_unwatched: dict[str, int] = {}
"""The modules that ran after `pulumi` was imported and before purvey was, each with the line that it had reached."""


def begin() -> None:
    sys.meta_path.insert(0, _Finder())
    if "pulumi" in sys.modules:
        names = list(sys.modules)
        # A module moves to the end of `sys.modules` when its import finishes, so these finished after `pulumi` did.
        running = {_module(frame): frame.f_lineno for frame in _frames() if frame.f_code.co_name == "<module>"}
        _unwatched.update(dict.fromkeys(names[names.index("pulumi") + 1 :], sys.maxsize) | running)
        watch()


class _Finder:
    """Finds no module, but starts the watch on each thread that imports one.

    `pulumi` goes on importing after it has made its settings, so the watch starts before its own import is over.
    """

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        watch()


def watch() -> None:
    """Watches the reads of the current thread, unless a component or a program has given it real settings."""
    # `pulumi` may not be imported yet. A release that lacks these names runs no component.
    with suppress(AttributeError, KeyError):
        config = sys.modules["pulumi.runtime.config"].CONFIG
        if not config.get() and not _bridge.DECLARER.get():
            config.set(_Config(config.get()))
        settings = sys.modules["pulumi.runtime.settings"].SETTINGS
        if (usual := type(settings)).__module__ != __name__:
            watched = {name: _watched(getter, vars(usual)[name]) for getter, name in _GETTERS.items()}
            settings.__class__ = type(usual.__name__, (usual,), watched)


def _watched(getter: str, usual: Any) -> property:
    def read_setting(settings: Any) -> Any:
        value = usual.__get__(settings, None)
        if not _bridge.DECLARER.get():
            reader = next(frame for frame in _frames()[1:] if frame.f_code.co_name != getter)
            # The runtime's own reads do not count, such as that of the project's name in `Config()`.
            if not _module(reader).startswith("pulumi."):
                _note(getter, value)
        return value

    return property(read_setting, usual.__set__)


class _Config(dict[str, Any]):
    """Stands in for the config that all threads have by default, and passes what a test sets on to it."""

    def __init__(self, usual: dict[str, Any]) -> None:
        self._usual = usual._usual if isinstance(usual, _Config) else usual  # type: ignore[has-type]

    def __setitem__(self, key: str, value: Any) -> None:
        self._usual[key] = value

    def __missing__(self, key: str) -> Any:
        return self._usual[key]

    def __contains__(self, key: Any) -> bool:
        _note(key, _default(key))
        return key in self._usual


def _default(what: str) -> Any:
    """What a read gives in a thread that has no settings. It may come from the environment."""
    return contextvars.Context().run(sys.modules["pulumi"].runtime.get_config, what) if ":" in what else None


def _frames() -> list[FrameType]:
    """The caller's frame and those above it."""
    frames = [sys._getframe(1)]
    while frames[-1].f_back:
        frames.append(frames[-1].f_back)
    return frames


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _note(what: str, value: Any) -> None:
    if top := [frame for frame in _frames() if not frame.f_code.co_flags & _FUNCTION]:
        importers = frozenset(_module(frame).partition(".")[0] for frame in top)
        place = f"{top[0].f_code.co_filename}:{top[0].f_lineno}"
        _reads[what, place] = _Read(what, value, place, importers)


def _written_reads(module: ModuleType, reached: int) -> Iterator[_Read]:
    """The reads that the source of a module shows it to make at import, for a module that ran before the watch."""
    import ast
    import linecache

    pulumi, file = sys.modules["pulumi"], str(vars(module).get("__file__"))
    source = "".join(linecache.getlines(file)) if file.endswith(".py") else ""
    if "pulumi" not in source and not any(type(value) is pulumi.Config for value in list(vars(module).values())):
        return
    tree = ast.parse(source)
    pending = list[ast.AST](statement for statement in tree.body if statement.lineno < reached)
    calls: list[ast.Call] = []
    assigned: dict[str, ast.AST] = {}
    # The functions of the module and of its classes, each under the last name in a call that runs it.
    uncalled: dict[str, list[ast.stmt]] = {}
    scopes: list[ast.Module | ast.ClassDef] = [tree, *(node for node in tree.body if isinstance(node, ast.ClassDef))]
    for scope in scopes:
        for function in (node for node in scope.body if isinstance(node, ast.FunctionDef)):
            makes = isinstance(scope, ast.ClassDef) and function.name in ("__init__", "__post_init__")
            uncalled.setdefault(getattr(scope, "name", "") if makes else function.name, []).extend(function.body)
    for node in pending:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            pending += [node.args, *getattr(node, "decorator_list", ())]
            continue
        pending += ast.iter_child_nodes(node)
        if isinstance(node, ast.Call):
            calls.append(node)
            owner, _, name = ast.unparse(node.func).rpartition(".")
            pending += uncalled.pop(name, []) if owner in ("", "self", "cls") or _defines(module, owner) else []
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            assigned[ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)] = node.value

    def value_of(node: ast.AST | None) -> Any:
        """What a constant, a variable or a call of `Config` stands for. It runs none of the module's code."""
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if name in vars(module):
                return vars(module)[name]
            case ast.Attribute(owner, name) if type(found := value_of(owner)) is ModuleType:
                return vars(found).get(name)
            case ast.Call(cls, bag, named) if value_of(cls) is pulumi.Config:
                names = [value_of(item) for item in (*bag, *(keyword.value for keyword in named))]
                return pulumi.Config(next((item for item in names if type(item) is str), _PROJECT))
        return None

    for call in calls:
        place, called, key = f"{file}:{call.lineno}", value_of(call.func), value_of(next(iter(call.args), None))
        for getter, setting in _GETTERS.items():
            if called is getattr(pulumi.runtime.settings, getter) or called is getattr(pulumi, getter, getter):
                yield _Read(getter, False if getter == "is_dry_run" else setting, place)
        if type(key) is str and ":" in key and called is pulumi.runtime.get_config:
            yield _Read(key, _default(key), place)
        if type(key) is str and isinstance(call.func, ast.Attribute) and call.func.attr.startswith("get"):
            candidates = map(value_of, (call.func.value, assigned.get(ast.unparse(call.func.value))))
            if config := next((found for found in candidates if type(found) is pulumi.Config), None):
                yield _Read(config.full_key(key), _default(config.full_key(key)), place)


def _defines(module: ModuleType, name: str) -> bool:
    """Whether `name` is a class that the module defines, or an instance of one."""
    value = vars(module).get(name)
    return (value if type(value) is type else type(value)).__module__ == module.__name__


def configure(project: str, config: Mapping[str, str], secret_keys: Collection[str]) -> None:
    """Gives the runtime the config, with the project's keys also under the name that an early `Config()` asks for."""
    keys = {key.replace(project, _PROJECT, 1): key for key in config if key.startswith(f"{project}:")}
    keys |= {key: key for key in config}
    hidden = [name for name, key in keys.items() if key in secret_keys]
    sys.modules["pulumi"].runtime.set_all_config({name: config[key] for name, key in keys.items()}, hidden)


def verify(packages: Collection[str] | None) -> None:
    """Raises ProviderError if the running component's stack has another value than one that was read at import.

    With `packages`, only their imports count. A test's process may hold several providers.
    """
    pulumi = sys.modules["pulumi"]
    with _reading:
        while _unwatched:
            name, reached = _unwatched.popitem()
            if type(module := sys.modules.get(name)) is ModuleType and not name.startswith(("pulumi.", "purvey")):
                _reads.update({(read.what, read.place): read for read in _written_reads(module, reached)})
    for what, value, place, importers in list(_reads.values()):
        present = pulumi.runtime.get_config(what) if ":" in what else getattr(pulumi.runtime.settings, what)()
        if value != present and (packages is None or not importers or not importers.isdisjoint(packages)):
            subject = f"the setting {what.removeprefix(f'{_PROJECT}:')!r}" if ":" in what else f"{what}()"
            raise ProviderError(
                f"{place} reads {subject} at import, before any stack is known, and this stack has another value than "
                "the one that was read; read it inside the component, or in a function that the component calls"
            )


def sees_reads() -> bool:
    """Whether a module's reads of a setting and of the stack's name are noted, as this module assumes."""
    watch()
    script = "import pulumi; pulumi.Config().get('key'); pulumi.get_stack()"
    exec(compile(script, __name__, "exec"), {})
    noted = [_reads.pop(key).what for key in list(_reads) if key[1] == f"{__name__}:1"]
    return noted == [f"{_PROJECT}:key", "get_stack"]
