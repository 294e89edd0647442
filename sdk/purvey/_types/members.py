"""Lists the fields of a pydantic model, a dataclass, a TypedDict or an SDK type, each as a `Member`."""

from __future__ import annotations

import dataclasses
import inspect
import typing
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Annotated, Any, Self, get_args, get_origin

import pydantic
import typing_extensions
from pydantic.fields import FieldInfo
from pydantic_core import PydanticUndefined

from purvey._types import sdks
from purvey._types.annotations import (
    Scope,
    Unsupported,
    annotate,
    bound_names,
    constraints,
    described,
    evaluate,
    module_names,
    resolve,
    type_arguments,
)
from purvey._values.model import frozen

_QUALIFIERS = {
    typing.Required: False,
    typing.NotRequired: True,
    typing_extensions.ReadOnly: None,
    typing.Final: None,
}
"""For each wrapper of an annotation, whether it lets the key be left out. None means that it does not say."""


class Kind(Enum):
    MODEL = "a pydantic model"
    PYDANTIC_DATACLASS = "a pydantic dataclass"
    DATACLASS = "a dataclass"
    DICT = "a TypedDict"
    SDK = "an input or output type of a Pulumi SDK"
    BARE = "a class of annotations alone, which Pulumi's component host fills in as a dict"


@frozen()
class Member:
    """One field of a class or one parameter of a function, as the author declared it."""

    name: str
    owner: Any
    """The class or function that declares it, which may be a base class."""
    annotation: Any = Any
    """The resolved annotation, with its constraints and markers."""
    info: FieldInfo = dataclasses.field(default_factory=FieldInfo)
    alias: str | None = None
    description: str | None = None
    deprecation: str | None = None
    omittable: bool = False
    """Whether it is a TypedDict key that may be left out, although it has no default."""
    derived: bool = False
    """Whether the class computes its value, so that it can only be an output."""
    problem: str | None = None
    """Why purvey cannot use it, if it cannot."""


def kind_of(annotation: Any) -> Kind | None:
    cls = get_origin(annotation) or annotation
    if not isinstance(cls, type):
        return None
    if issubclass(cls, pydantic.BaseModel):
        return Kind.MODEL
    if hasattr(cls, "__get_pydantic_core_schema__"):
        return None
    if dataclasses.is_dataclass(cls):
        return Kind.PYDANTIC_DATACLASS if hasattr(cls, "__pydantic_fields__") else Kind.DATACLASS
    if typing_extensions.is_typeddict(cls):
        return Kind.DICT
    if sdks.is_sdk_object(cls):
        return Kind.SDK
    plain = all("__init__" not in vars(base) and "__new__" not in vars(base) for base in cls.__mro__[:-1])
    return Kind.BARE if plain and own_annotations(cls) and not issubclass(cls, Enum) else None


def own_annotations(owner: Any) -> dict[str, Any]:
    """The annotations written on `owner`. Those that cannot be evaluated yet are left as forward references."""
    return typing_extensions.get_annotations(owner, format=typing_extensions.Format.FORWARDREF)


def members(annotation: Any, local: Mapping[str, Any]) -> list[Member]:
    cls = get_origin(annotation) or annotation
    kind = kind_of(annotation)
    if kind is Kind.MODEL:
        return list(_model_members(cls, local))
    if kind is Kind.SDK:
        names = sdks.wire_names(cls)
        found = parameters(cls.__init__, local, skip=1)
        return [dataclasses.replace(member, owner=cls, alias=names.get(member.name)) for member in found]
    return list(_annotated_members(annotation, cls, kind, local))


def parameters(function: Any, local: Mapping[str, Any], *, skip: int = 0) -> list[Member]:
    scope = function_scope(function, local)
    annotations = own_annotations(inspect.unwrap(function))
    found = []
    for name, parameter in list(inspect.signature(function).parameters.items())[skip:]:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            problem = "it cannot be passed by name; use an ordinary parameter, with no `*`, `**` or `/`"
            found.append(Member(name, function, problem=problem))
        elif name not in annotations:
            found.append(Member(name, function, problem="it has no annotation; give it a type"))
        else:
            default = PydanticUndefined if parameter.default is parameter.empty else parameter.default
            found.append(member(name, function, annotations[name], default, scope))
    return found


def function_scope(function: Any, local: Mapping[str, Any]) -> Scope:
    names = getattr(inspect.unwrap(function), "__globals__", {})
    around = {key: value for key, value in local.items() if key not in names}
    return Scope(names, {**around, **bound_names(inspect.unwrap(function))})


def class_scope(cls: type, local: Mapping[str, Any], arguments: Mapping[Any, Any] | None = None) -> Scope:
    names = module_names(cls.__module__)
    inner = {key: value for key, value in vars(cls).items() if isinstance(value, type)}
    inner |= {parameter.__name__: parameter for parameter in getattr(cls, "__type_params__", ())}
    outer = local if "<locals>" in cls.__qualname__ else {}
    return Scope(names, {**outer, **bound_names(cls), cls.__name__: cls, **inner}, arguments or {})


def member(name: str, owner: Any, annotation: Any, default: Any, scope: Scope, omittable: bool = False) -> Member:
    try:
        home = getattr(annotation, "__forward_module__", None)
        scope = dataclasses.replace(scope, module=module_names(home)) if home else scope
        metadata: list[Any] = []
        while True:
            annotation = evaluate(annotation, scope)
            origin = get_origin(annotation)
            if origin is Annotated:
                metadata[:0] = annotation.__metadata__
            elif origin in _QUALIFIERS:
                omittable = omittable if _QUALIFIERS[origin] is None else bool(_QUALIFIERS[origin])
            else:
                break
            annotation = get_args(annotation)[0]
        info = FieldInfo.from_annotated_attribute(annotate(Any, metadata), default)
        return _from_info(name, owner, annotation, info, scope, omittable=omittable)
    except Unsupported as error:
        return Member(name, owner, problem=str(error))
    except TypeError:
        return Member(name, owner, problem=f"{annotation!r} is not a type; write one such as `list[int]`")


def _from_info(name: str, owner: Any, annotation: Any, info: FieldInfo, scope: Scope, **flags: Any) -> Member:
    resolved = resolve(annotation, scope)
    if info.default is None:
        resolved = resolved | None
    # Only an alias that is written on the field sets its schema name. An `alias_generator` is meant for other formats.
    alias = info.alias if info.alias_priority != 1 else None
    inner = described(resolved)
    said = alias or inner.alias, info.description or inner.description, info.deprecation_message or inner.deprecation
    return Member(name, owner, annotate(resolved, constraints(info.metadata)), info, *said, **flags)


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


def _declarer(cls: type, name: str) -> type:
    return next((base for base in cls.__mro__ if name in own_annotations(base) or name in vars(base)), cls)


def _model_members(cls: Any, local: Mapping[str, Any]) -> Iterator[Member]:
    if cls.__pydantic_root_model__:  # Testing against `RootModel` would import it, which builds a validator.
        raise Unsupported(f"{cls.__name__} is a RootModel; use the type that it wraps, with `Annotated` for validators")
    unfinished = None
    if not cls.__pydantic_fields_complete__:
        try:
            cls.model_rebuild(_types_namespace={**inherited_names(cls), **class_scope(cls, local).local})
        except pydantic.PydanticUndefinedAnnotation as error:
            advice = "use purvey.Model or purvey.Input" if error.name in ("Output", "T") else "define or import it"
            unfinished = f"{cls.__name__} names {error.name!r}, which is not defined there; {advice}"
        except pydantic.PydanticUserError as error:
            unfinished = f"pydantic cannot build {cls.__name__}: {error.message}"
    for name, info in cls.model_fields.items():
        if not (info.exclude and not info.is_required()):
            owner = _declarer(cls, name)
            try:
                yield _from_info(name, owner, info.annotation, info, class_scope(owner, local, {Self: cls}))
            except Unsupported as error:
                unfinished = None
                yield Member(name, owner, problem=str(error))
    if unfinished:
        raise Unsupported(unfinished)
    for name, computed in cls.model_computed_fields.items():
        getter = getattr(computed.wrapped_property, "fget", None) or computed.wrapped_property.func
        returns = computed.return_type
        returns = own_annotations(getter).get("return", Any) if returns is PydanticUndefined else returns
        info = pydantic.Field(alias=computed.alias, description=computed.description)
        found = member(name, _declarer(cls, name), returns, info, function_scope(getter, local))
        yield dataclasses.replace(found, derived=True)


def _annotated_members(annotation: Any, cls: Any, kind: Kind | None, local: Mapping[str, Any]) -> Iterator[Member]:
    arguments = {base: {**found, Self: annotation} for base, found in type_arguments(annotation, local).items()}
    if kind is Kind.DICT:
        names = sdks.wire_names(cls)
        for name, written in own_annotations(cls).items():
            # A TypedDict's annotations include those of its bases. So the class that declared a key is the one with the
            # fewest annotations among those that have the key.
            owner = [base for base in arguments if name in own_annotations(base)]
            declarer = min(owner, key=lambda base: len(own_annotations(base)))
            scope = class_scope(declarer, local, arguments.get(declarer))
            found = member(name, declarer, written, PydanticUndefined, scope, name not in cls.__required_keys__)
            yield dataclasses.replace(found, alias=names.get(name, found.alias))
        return
    declared = {name: base for base in reversed(cls.__mro__) for name in own_annotations(base)}
    fields = {} if kind is Kind.BARE else {field.name: field for field in dataclasses.fields(cls)}
    for name, owner in declared.items():
        written = own_annotations(owner)[name]
        scope = class_scope(owner, local, arguments.get(owner))
        if name.startswith("_"):
            field = fields.get(name)
            if field and field.init and field.default is field.default_factory is dataclasses.MISSING:
                yield Member(name, owner, problem="Pulumi never sends a field that starts with `_`; give it a default")
        elif kind is Kind.BARE:
            yield member(name, owner, written, PydanticUndefined, scope)
        elif name in fields:
            default = fields[name].default if isinstance(fields[name].default, FieldInfo) else fields[name]
            yield dataclasses.replace(member(name, owner, written, default, scope), derived=not fields[name].init)
        elif "InitVar" in str(written):
            yield Member(name, owner, problem="an InitVar cannot be stored or read back; use an ordinary field")
