"""Finds what the names in an annotation stand for, and resolves it to a form with no strings, aliases or variables."""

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
from dataclasses import field, replace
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
_UNIONS = (typing.Union, types.UnionType)
_LITERALS = (typing.Literal, typing_extensions.Literal)

_JSON = (Any, str, int, float, bool, type(None), list, dict, abc.Sequence, abc.Mapping, *_UNIONS, *_LITERALS)

_BOUND: WeakKeyDictionary[Any, tuple[Mapping[str, Any], Callable[[], bool]]] = WeakKeyDictionary()
"""The snapshots that `bind_names` has taken, each with a function that says whether it applies."""


class Unsupported(Exception):
    """An annotation that purvey cannot use. The message says why and what to write instead."""


@frozen()
class Scope:
    """The meanings of the names and type variables in an annotation."""

    module: Mapping[str, Any]
    local: Mapping[str, Any] = field(default_factory=dict)
    arguments: Mapping[Any, Any] = field(default_factory=dict)
    expanding: Mapping[object, list[object]] = field(default_factory=dict)
    """The aliases and forward references that are being expanded, each with a list that notes when it recurs."""

    def home_of(self, annotation: Any) -> Scope:
        """Returns the scope of the module that a forward reference records, or else this scope.

        One in a TypedDict records its module, which matters if a class in another module inherits the key.
        """
        module = getattr(annotation, "__forward_module__", None)
        return replace(self, module=module_names(module)) if module else self


def module_names(name: str | None) -> dict[str, Any]:
    module = sys.modules.get(name or "")
    return vars(module) if module else {}


def function_scope(function: Any, local: Mapping[str, Any]) -> Scope:
    names = getattr(inspect.unwrap(function), "__globals__", {})
    around = {key: value for key, value in local.items() if key not in names}
    return Scope(names, {**around, **_bound_names(inspect.unwrap(function))})


def class_scope(cls: type, local: Mapping[str, Any], arguments: Mapping[Any, Any] | None = None) -> Scope:
    names = module_names(cls.__module__)
    inner = {key: value for key, value in vars(cls).items() if isinstance(value, type)}
    inner |= {parameter.__name__: parameter for parameter in getattr(cls, "__type_params__", ())}
    outer = local if "<locals>" in cls.__qualname__ else {}
    return Scope(names, {**outer, **_bound_names(cls), cls.__name__: cls, **inner}, arguments or {})


def inherited_names(cls: type) -> dict[str, Any]:
    """Returns the names that the modules of a model's bases have and its own module lacks.

    pydantic evaluates an inherited forward reference in the subclass's module, where those names would be missing.
    """
    names: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        if base.__module__.partition(".")[0] not in ("pydantic", "purvey", "builtins", "typing"):
            names |= module_names(base.__module__)
    own = module_names(cls.__module__)
    return {name: value for name, value in names.items() if name not in own}


def _bound_names(owner: Any) -> Mapping[str, Any]:
    found = _BOUND.get(owner) if isinstance(owner, type) or inspect.isfunction(owner) else None
    return found[0] if found and found[1]() else {}


def bind_names(target: Any, frame: FrameType) -> None:
    """Takes a snapshot of the names that the postponed annotations of `target` use, as it is registered in `frame`.

    The annotations are read later, when a loop may have given those names other values. The classes and functions from
    `frame` that `target` refers to get snapshots too.
    """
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
        written = [*own_annotations(owner).values()]
        if isinstance(owner, type):
            written += [*vars(owner).get("__orig_bases__", ()), *owner.__bases__]
            pending += filter(inspect.isfunction, vars(owner).values())
        bound = {}
        while written:
            part = written.pop()
            if isinstance(part, str | ForwardRef):
                for name in re.findall(r"(?<![\w.])[^\W\d]\w*", _text(part)):
                    # Skip the target's own name. Python binds it only after the decorator has run, so any value that it
                    # has now is an earlier one.
                    if name not in bound and name in names and name != getattr(target, "__name__", None):
                        bound[name] = names[name]
                        written.append(names[name])
            else:
                pending.append(get_origin(part) or part)
                written += get_args(part)
        _BOUND[owner] = bound, applies


def own_annotations(owner: Any) -> dict[str, Any]:
    """The annotations written on `owner`. Those that cannot be evaluated yet are left as forward references."""
    return typing_extensions.get_annotations(owner, format=typing_extensions.Format.FORWARDREF)


def _text(quoted: str | ForwardRef) -> str:
    return quoted if isinstance(quoted, str) else quoted.__forward_arg__


def evaluate(annotation: Any, scope: Scope) -> Any:
    """Evaluates a postponed or quoted annotation, at its top level only."""
    seen = set()
    while isinstance(annotation, str | ForwardRef):
        text = _text(annotation)
        if text in seen:
            raise Unsupported(f"the annotation {text!r} evaluates to itself, not to a type; name a type")
        seen.add(text)
        try:
            annotation = eval(text, dict(scope.home_of(annotation).module), scope.local)
        except Exception as error:
            undefined = isinstance(error, NameError | AttributeError)
            advice = "; define or import it at the top of the module, outside `if TYPE_CHECKING`" if undefined else ""
            if usual := advice_in(str(error)):
                advice = f". {usual}"
            raise Unsupported(f"cannot evaluate {text!r}: {error}{advice}") from None
    return annotation


def resolve(annotation: Any, scope: Scope) -> Any:
    """Returns the normal form of an annotation.

    `pulumi.Input[T]` and `Output[T]` become `Annotated[T, Eventual...]`. A recursive alias becomes JSON where it
    recurs.
    """
    if annotation is None:
        return type(None)
    if isinstance(annotation, str | ForwardRef):
        return _expand(annotation, scope.home_of(annotation), lambda inner: resolve(evaluate(annotation, inner), inner))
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


def _expand(key: object, scope: Scope, expand: Callable[[Scope], Any]) -> Any:
    if key in scope.expanding:
        scope.expanding[key].append(key)
        return Annotated[Any, Flag.JSON]
    recurrences: list[object] = []
    expanded = expand(replace(scope, expanding={**scope.expanding, key: recurrences}))
    if recurrences and any((get_origin(bare) or bare) not in _JSON for bare, _ in parts(expanded)):
        raise Unsupported(
            "an alias that refers to itself can hold only JSON values; let a model refer to itself instead"
        )
    return expanded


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
        quoted = getattr(argument, "__forward_arg__", None) == "Output[T]"
        if not (awaited and (quoted or _is_output(get_origin(argument) or argument))):
            members.append(resolve(next(iter(get_args(argument)), Any) if argument in awaited else argument, scope))
    # `T | Output[T]` is `Input[T]` written out by hand.
    for member in list(members):
        inner, metadata = split(member)
        if metadata == (Eventual.OUTPUT,) and inner in members:
            members.remove(member)
            eventual = Eventual.INPUT
    return annotate(functools.reduce(operator.or_, members), [eventual] if eventual else [])


def constraints(metadata: Iterable[Any]) -> Iterator[Any]:
    """Yields `metadata` with each `Field(...)` replaced by its constraints and what it says about the field.

    Discriminators and tags are dropped, because purvey tells the members of a union apart itself.
    """
    for item in metadata:
        if isinstance(item, FieldInfo):
            yield from constraints(item.metadata)
            if any(said := (item.alias, item.description, item.deprecation_message)):
                yield Described(*said)
        elif not isinstance(item, pydantic.Discriminator | pydantic.Tag | Instead):
            yield item


def outer_metadata(annotation: Any) -> tuple[Any, ...]:
    """The metadata of an annotation, after that of `T` if it is `T | None`."""
    bare, metadata = split(annotation)
    present = choices(bare)
    return (*outer_metadata(present[0]), *metadata) if len(present) == 1 else metadata


def choices(annotation: Any) -> list[Any]:
    """The members of a union, without None. Any other annotation has none."""
    return [member for member in get_args(annotation) if member is not type(None)] if is_union(annotation) else []


def is_union(annotation: Any) -> bool:
    return get_origin(annotation) in _UNIONS


def is_literal(annotation: Any) -> bool:
    return get_origin(annotation) in _LITERALS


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
    return functools.reduce(operator.or_, changed) if is_union(annotation) else origin[tuple(changed)]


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


def parts(annotation: Any) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Splits an annotation, and each type inside it at any depth. It does not look into the fields of classes."""
    bare, metadata = split(annotation)
    yield bare, metadata
    if isinstance(get_origin(bare) or bare, _ALIAS_TYPES) or hasattr(bare, "__supertype__"):
        yield from parts(resolve(bare, Scope({})))
    elif not is_literal(bare):
        yield from (part for argument in get_args(bare) for part in parts(argument))


def mentions(annotation: Any, item: object) -> bool:
    """Whether `item` is in the metadata of any of an annotation's `parts`."""
    return any(entry is item for _, metadata in parts(annotation) for entry in metadata)
