"""Normalises annotations, so that no strings, aliases or type variables are left in them.

Takes a snapshot of the names that a member's postponed annotations use, at the moment when it is registered.

The annotations are read later, when a loop may have given those names other values.
"""

from __future__ import annotations

import functools
import inspect
import operator
import re
import sys
import types
import typing
from collections import Counter, abc
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from types import FrameType
from typing import Annotated, Any, ForwardRef, TypeVar, get_args, get_origin
from weakref import WeakKeyDictionary

import pydantic
import typing_extensions
from pydantic.fields import FieldInfo

from purvey._errors import advice_in
from purvey._types.markers import Described, Eventual, Flag, Instead, Named
from purvey._values.model import frozen

_ALIAS_TYPES = (typing_extensions.TypeAliasType, getattr(typing, "TypeAliasType", typing_extensions.TypeAliasType))
_LITERALS = (typing.Literal, typing_extensions.Literal)

_JSON = (Any, str, int, float, bool, type(None), list, dict, abc.Sequence, abc.Mapping)

_PULUMI_OUTPUT = "Output[T]"
"""The forward reference inside `pulumi.Input`, which only its own module can evaluate."""


class Unsupported(Exception):
    """An annotation that purvey cannot use. The message says why and what to write instead."""


@frozen()
class Scope:
    """The meanings of the names and type variables in an annotation."""

    module: Mapping[str, Any]
    local: Mapping[str, Any] = field(default_factory=dict)
    arguments: Mapping[Any, Any] = field(default_factory=dict)
    expanding: frozenset[object] = frozenset()


def module_names(name: str | None) -> dict[str, Any]:
    module = sys.modules.get(name or "")
    return vars(module) if module else {}


def evaluate(annotation: Any, scope: Scope) -> Any:
    """Evaluates a postponed or quoted annotation, at its top level only."""
    seen = set()
    while isinstance(annotation, str | ForwardRef):
        text = annotation if isinstance(annotation, str) else annotation.__forward_arg__
        if text in seen:
            raise Unsupported(f"the annotation {text!r} evaluates to itself, not to a type; name a type")
        seen.add(text)
        try:
            annotation = eval(text, dict(_home(annotation, scope).module), scope.local)
        except Exception as error:
            undefined = isinstance(error, NameError | AttributeError)
            advice = "; define or import it at the top of the module, outside `if TYPE_CHECKING`" if undefined else ""
            if usual := advice_in(str(error)):
                advice = f". {usual}"
            raise Unsupported(f"cannot evaluate {text!r}: {error}{advice}") from None
    return annotation


def _home(annotation: Any, scope: Scope) -> Scope:
    """Returns the scope in which to evaluate `annotation`: that of its own module, if it records one, or else `scope`.

    A forward reference in a TypedDict records its module, which matters if a class in another module inherits the key.
    """
    module = getattr(annotation, "__forward_module__", None)
    return replace(scope, module=module_names(module)) if module else scope


def resolve(annotation: Any, scope: Scope) -> Any:
    """Returns the normal form of an annotation.

    `pulumi.Input[T]` and `Output[T]` become `Annotated[T, Eventual...]`. A recursive alias becomes JSON where it
    recurs.
    """
    if annotation is None:
        return type(None)
    if isinstance(annotation, str | ForwardRef):
        return _expand(annotation, _home(annotation, scope), lambda inner: resolve(evaluate(annotation, inner), inner))
    if isinstance(annotation, TypeVar):
        return scope.arguments[annotation] if annotation in scope.arguments else _unbound(annotation, scope)
    if annotation is typing.Self or type(annotation).__name__ == "PydanticRecursiveRef":
        return _itself(annotation, scope)
    if annotation is pydantic.JsonValue:
        return Annotated[Any, Flag.JSON]
    if hasattr(annotation, "__supertype__"):
        return resolve(annotation.__supertype__, replace(scope, module=module_names(annotation.__module__)))
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(origin or annotation, _ALIAS_TYPES):
        return _alias(origin or annotation, [resolve(argument, scope) for argument in arguments], scope)
    if _is_output(origin or annotation):
        return annotate(resolve(arguments[0], scope) if arguments else Any, [Eventual.OUTPUT])
    if origin is Annotated:
        return annotate(resolve(arguments[0], scope), constraints(arguments[1:]))
    if is_union(annotation):
        return _union(arguments, scope)
    generic = getattr(annotation, "__pydantic_generic_metadata__", None) if origin is None else None
    if generic and generic["origin"] and generic["parameters"]:
        return annotation[tuple(resolve(parameter, scope) for parameter in generic["parameters"])]
    return map_arguments(annotation, lambda argument: resolve(argument, scope))


@dataclass(frozen=True)
class _Cycle:
    """Marks the place where an alias or a forward reference refers to itself."""

    alias: object


def _expand(key: object, scope: Scope, expand: Callable[[Scope], Any]) -> Any:
    if key in scope.expanding:
        return Annotated[Any, Flag.JSON, _Cycle(key)]
    expanded = expand(replace(scope, expanding=scope.expanding | {key}))
    parts = list(_parts(expanded))
    if any(_Cycle(key) in metadata for _, metadata in parts) and any(bare not in _JSON for bare, _ in parts):
        raise Unsupported(
            "an alias that refers to itself can hold only JSON values; let a model refer to itself instead"
        )
    return expanded


def _parts(annotation: Any) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    bare, metadata = split(annotation)
    if is_literal(bare):
        return
    yield Any if is_union(bare) else get_origin(bare) or bare, metadata
    for argument in get_args(bare):
        yield from _parts(argument)


def _itself(annotation: Any, scope: Scope) -> Any:
    """Resolves `Self`, or the placeholder that pydantic leaves where a generic model names itself, to the class."""
    cls = scope.arguments.get(typing.Self)
    if cls is None or describe(cls).partition("[")[0] not in getattr(annotation, "type_ref", describe(cls)):
        raise Unsupported(
            "purvey cannot tell which class this self-reference means; name the class, or use a dataclass"
        )
    return cls


def _unbound(variable: Any, scope: Scope) -> Any:
    default = getattr(variable, "__default__", typing_extensions.NoDefault)
    return resolve((variable.__bound__ or Any) if default is typing_extensions.NoDefault else default, scope)


def _alias(alias: Any, arguments: list[Any], scope: Scope) -> Any:
    bound = dict(zip(alias.__type_params__, arguments, strict=False))
    home = replace(scope, module=module_names(alias.__module__), arguments=bound)
    return annotate(_expand(alias, home, lambda inner: resolve(alias.__value__, inner)), [Named(alias.__name__)])


def _is_output(cls: Any) -> bool:
    return cls is getattr(sys.modules.get("pulumi.output"), "Output", False)


def _union(arguments: tuple[Any, ...], scope: Scope) -> Any:
    members = []
    awaited = [argument for argument in arguments if (get_origin(argument) or argument) is abc.Awaitable]
    eventual = Eventual.INPUT if awaited else None
    for argument in arguments:
        # Skip the `Output[T]` inside `pulumi.Input`. It is a forward reference, so its T is never the author's type.
        quoted = isinstance(argument, ForwardRef) and argument.__forward_arg__ == _PULUMI_OUTPUT
        if not (awaited and (quoted or _is_output(get_origin(argument) or argument))):
            members.append(resolve(next(iter(get_args(argument)), Any) if argument in awaited else argument, scope))
    # `T | Output[T]` is `Input[T]` written out by hand.
    for member in list(members):
        inner, metadata = split(member)
        if metadata == (Eventual.OUTPUT,) and inner in members:
            members.remove(member)
            eventual = Eventual.INPUT
    return annotate(union(members), [eventual] if eventual else [])


def constraints(metadata: Iterable[Any]) -> list[Any]:
    """Returns `metadata` with each `Field(...)` replaced by its constraints.

    Discriminators and tags are dropped, because purvey tells the members of a union apart itself.
    """
    opened = [item for entry in metadata for item in (_opened(entry) if isinstance(entry, FieldInfo) else [entry])]
    return [item for item in opened if not isinstance(item, pydantic.Discriminator | pydantic.Tag | Instead)]


def _opened(info: FieldInfo) -> list[Any]:
    said = info.alias, info.description, info.deprecation_message
    return [*info.metadata, Described(*said)] if any(said) else info.metadata


def described(annotation: Any) -> Described:
    bare, metadata = split(annotation)
    found = [item for item in metadata if isinstance(item, Described)]
    present = [member for member in get_args(bare) if member is not type(None)] if is_union(bare) else []
    return found[-1] if found else described(present[0]) if len(present) == 1 else Described(None, None, None)


def is_union(annotation: Any) -> bool:
    return get_origin(annotation) in (typing.Union, types.UnionType)


def is_literal(annotation: Any) -> bool:
    return get_origin(annotation) in _LITERALS


def union(members: Iterable[Any]) -> Any:
    return functools.reduce(operator.or_, members)


def annotate(annotation: Any, metadata: Iterable[Any]) -> Any:
    items = tuple(metadata)
    return Annotated[(annotation, *items)] if items else annotation


def split(annotation: Any) -> tuple[Any, tuple[Any, ...]]:
    """An annotation's bare type and its metadata."""
    if get_origin(annotation) is Annotated:
        return annotation.__origin__, annotation.__metadata__
    return annotation, ()


def map_arguments(annotation: Any, change: Callable[[Any], Any]) -> Any:
    """`annotation` with `change` applied to the types directly inside it."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if not arguments or origin in _LITERALS or origin is abc.Callable:
        return annotation
    changed = [argument if argument is ... else change(argument) for argument in arguments]
    return union(changed) if is_union(annotation) else origin[tuple(changed)]


def type_arguments(annotation: Any, local: Mapping[str, Any]) -> dict[type, dict[Any, Any]]:
    """Returns the values of the type variables of a class or `Class[X]`, and those of each of its generic bases."""
    cls = get_origin(annotation) or annotation
    own = dict(zip(getattr(cls, "__parameters__", ()), get_args(annotation), strict=False))
    found = {cls: own}
    for base in vars(cls).get("__orig_bases__", cls.__bases__):
        origin = get_origin(base) or base
        if isinstance(origin, type) and origin not in (typing.Generic, typing.Protocol, object):
            scope = Scope(module_names(cls.__module__), local, own)
            bound = map_arguments(base, functools.partial(resolve, scope=scope))
            found = type_arguments(bound, local) | found
    return found


def describe(annotation: Any) -> str:
    annotation = split(annotation)[0]
    return annotation.__name__ if isinstance(annotation, type) else str(annotation).replace("typing.", "")


def mentions(annotation: Any, item: object) -> bool:
    """Whether `item` is in the metadata at any depth of an annotation. It does not look into the fields of classes."""
    bare, metadata = split(annotation)
    if isinstance(bare, _ALIAS_TYPES):
        return mentions(resolve(bare, Scope({})), item) or any(entry is item for entry in metadata)
    return any(entry is item for entry in metadata) or any(mentions(argument, item) for argument in get_args(bare))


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
