"""Parses the author's source files to find attribute docstrings and line numbers, and collects definition errors."""

import ast
import inspect
import linecache
import sys
from functools import lru_cache, reduce
from itertools import pairwise
from typing import Any, NamedTuple

from purvey._errors import DefinitionError


class _Entry(NamedTuple):
    line: int
    docstring: str | None = None


class _Definition(NamedTuple):
    line: int
    entries: dict[str, _Entry]
    bases: list[str]


class Problems:
    """Collects the mistakes in a provider's definitions, so that one error can list them all."""

    def __init__(self) -> None:
        self._found: dict[str, None] = {}

    def add(self, owner: Any, field: str | None, message: str) -> None:
        name = getattr(owner, "__qualname__", str(owner)).rpartition("<locals>.")[2]
        self._found[f"{name}{f'.{field}' if field else ''} ({place(owner, field)}): {message}"] = None

    def raise_if_any(self, *earlier: str) -> None:
        if earlier or self._found:
            raise DefinitionError(*earlier, *self._found)


def place(owner: Any, field: str | None = None) -> str:
    """`file:line` of a class or function, or of one of its fields or parameters."""
    file, definition = _locate(owner, field)
    if definition is None:
        return file or "no source file"
    return f"{file}:{definition.entries.get(field or '', definition).line}"


def attribute_docstring(cls: Any, name: str) -> str | None:
    definition = _locate(cls, name)[1]
    return definition.entries[name].docstring if definition and name in definition.entries else None


def _locate(owner: Any, field: str | None) -> tuple[str | None, _Definition | None]:
    owner = inspect.unwrap(getattr(owner, "__pydantic_generic_metadata__", {}).get("origin") or owner)
    module = sys.modules.get(getattr(owner, "__module__", ""))
    file = owner.__code__.co_filename if inspect.isfunction(owner) else getattr(module, "__file__", None)
    definition = _definitions(file).get(getattr(owner, "__qualname__", "")) if file else None
    if definition and field and field not in definition.entries:
        # Look in the bases that the source names, because a TypedDict does not keep its bases at run time.
        for base in filter(None, (_lookup(module, name) for name in definition.bases)):
            # A line of purvey's own base class would be of no use to the author.
            skipped = base is owner or str(getattr(base, "__module__", "")).startswith("purvey.")
            inherited = (None, None) if skipped else _locate(base, field)
            if inherited[1] and field in inherited[1].entries:
                return inherited
    return file, definition


def _lookup(module: Any, dotted: str) -> Any:
    return reduce(lambda found, name: getattr(found, name, None), dotted.split("."), module)


def forget_files() -> None:
    """Clears the cached source files. `purvey dev` calls it when it reloads the provider after an edit."""
    linecache.clearcache()
    _definitions.cache_clear()


@lru_cache(maxsize=512)
def _definitions(file: str) -> dict[str, _Definition]:
    found: dict[str, _Definition] = {}
    if file.endswith(".py"):
        _index(ast.parse("".join(linecache.getlines(file))), "", found)
    return found


def _index(parent: ast.AST, prefix: str, found: dict[str, _Definition]) -> None:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.ClassDef):
            bases = [ast.unparse(base).partition("[")[0] for base in node.bases]
            found[prefix + node.name] = _Definition(node.lineno, _attributes(node), bases)
            _index(node, f"{prefix}{node.name}.", found)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            entries = {argument.arg: _Entry(argument.lineno) for argument in node.args.args + node.args.kwonlyargs}
            found[prefix + node.name] = _Definition(node.lineno, entries, [])
            _index(node, f"{prefix}{node.name}.<locals>.", found)
        elif isinstance(node, ast.If | ast.Try | ast.With | ast.For | ast.ExceptHandler):
            _index(node, prefix, found)


def _attributes(node: ast.ClassDef) -> dict[str, _Entry]:
    entries = {}
    for statement, following in pairwise([*node.body, ast.Pass()]):
        match statement:
            case ast.AnnAssign(target=ast.Name(name)) | ast.Assign(targets=[ast.Name(name)]):
                match following:
                    case ast.Expr(ast.Constant(str(text))):
                        entries[name] = _Entry(statement.lineno, inspect.cleandoc(text).strip())
                    case _:
                        entries[name] = _Entry(statement.lineno)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                entries[name] = _Entry(statement.lineno)
    return entries
