"""Builds pydantic validators, and rewrites the annotations that pydantic could not validate as they were written.

Defines `BUILDING`, the lock that purvey holds while pydantic builds a validator.
"""

from __future__ import annotations

import dataclasses
import inspect
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from functools import cache, cached_property
from typing import Annotated, Any, NotRequired, cast, get_args, get_origin

import pydantic
import typing_extensions
from pydantic import ConfigDict, TypeAdapter
from pydantic_core import CoreSchema, core_schema

from purvey._types.annotations import annotate, is_union, map_arguments, split
from purvey._types.markers import Eventual
from purvey._types.members import Kind, Member, kind_of, members

_EXTRA_FRAMES = 20_000
"""pydantic uses about forty stack frames for each model in a chain of models, so this leaves room for about 500."""


class _Building:
    """A lock that also raises the recursion limit while it is held. Building validators is not thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._depth = 0
        self._limit = 0

    def __enter__(self) -> None:
        self._lock.acquire()
        self._depth += 1
        if self._depth == 1:
            self._limit = sys.getrecursionlimit()
            sys.setrecursionlimit(self._limit + _EXTRA_FRAMES)

    def __exit__(self, *error: object) -> None:
        self._depth -= 1
        try:
            if self._depth == 0:
                sys.setrecursionlimit(self._limit)
        finally:
            self._lock.release()


BUILDING = _Building()


_SETTLED: ContextVar[Mapping[int, Any] | None] = ContextVar("settled", default=None)

_MIRRORED = (Kind.DICT, Kind.DATACLASS, Kind.SDK, Kind.BARE)
_STRING_OPTIONS = ("strip_whitespace", "to_lower", "to_upper")
_VALIDATORS = {
    "before": pydantic.BeforeValidator,
    "after": pydantic.AfterValidator,
    "wrap": pydantic.WrapValidator,
    "plain": pydantic.PlainValidator,
}


def adapter(annotation: Any, local: Mapping[str, Any], config: ConfigDict | None = None) -> TypeAdapter[Any]:
    with BUILDING:
        usable = validatable(annotation, local)
        bare = split(usable)[0]
        if kind_of(bare) is Kind.MODEL:
            bare.model_rebuild(_types_namespace=local)
        if kind_of(bare) is not None or dataclasses.is_dataclass(bare):
            built: TypeAdapter[Any] = TypeAdapter(usable)
            built.rebuild(_types_namespace=local)  # A model may have deferred building its validator.
            return built
        return TypeAdapter(usable, config={**(config or {}), "arbitrary_types_allowed": True, "defer_build": False})


def run(validator: TypeAdapter[Any], raw: Any, settled: Mapping[int, Any] | None = None) -> Any:
    """Validates data whose keys are Python names. The caller has checked the JSON types, so pydantic may convert.

    `settled` holds, by `id`, the values in `raw` that were already validated as one member of their union. They are not
    validated again.
    """
    token = _SETTLED.set(settled) if settled else None
    try:
        return validator.validate_python(raw, strict=False, by_name=True, by_alias=False)
    finally:
        if token:
            _SETTLED.reset(token)


def _unless_settled(value: Any, validate: Callable[[Any], Any]) -> Any:
    return value if id(value) in (_SETTLED.get() or ()) else validate(value)


def _is_choice(annotation: Any) -> bool:
    return is_union(annotation) and sum(member is not type(None) for member in get_args(annotation)) > 1


def validatable(annotation: Any, local: Mapping[str, Any]) -> Any:
    """Rewrites a resolved annotation so that pydantic can validate it.

    A class that pydantic cannot read gets a `Mirror`. Where the annotation allows an Output, an Output is accepted
    without being checked against the constraints.
    """
    bare, metadata = split(annotation)
    if kind_of(bare) in _MIRRORED:
        bare = Annotated[Any, Mirror(bare, lambda: members(split(annotation)[0], local), local)]
    else:
        bare = map_arguments(bare, lambda argument: validatable(argument, local))
    if _is_choice(split(annotation)[0]):
        bare = Annotated[bare, pydantic.WrapValidator(_unless_settled)]
    # A constraint would crash on an Output, so `Eventual`, which lets an Output through, has to be outermost.
    outermost = [Eventual.INPUT] if may_be_output(annotation) else []
    return annotate(bare, [item for item in metadata if not isinstance(item, Eventual)] + outermost)


def may_be_output(annotation: Any) -> bool:
    bare, metadata = split(annotation)
    return any(isinstance(item, Eventual) for item in metadata) or (
        is_union(bare) and any(map(may_be_output, get_args(bare)))
    )


def needs_help(annotation: Any, *, unions: bool = True) -> bool:
    """Whether pydantic would misread a resolved annotation that has not been through `validatable`."""
    bare = split(annotation)[0]
    if may_be_output(annotation) or kind_of(bare) in _MIRRORED or (unions and _is_choice(bare)):
        return True
    return any(needs_help(argument, unions=unions) for argument in get_args(bare))


class Mirror:
    """Validates a TypedDict, a dataclass or an SDK type through an equivalent TypedDict that purvey makes.

    pydantic cannot read `pulumi.Input`, nor `typing.TypedDict` before Python 3.12. The equivalent is made at first use,
    so that a recursive type does not recurse without end.
    """

    def __init__(self, annotation: Any, list_members: Callable[[], Sequence[Member]], local: Mapping[str, Any]) -> None:
        self._cls = get_origin(annotation) or annotation
        self._as_dict = annotation is dict or kind_of(annotation) in (Kind.DICT, Kind.BARE)
        self._list_members = list_members
        self._local = local

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self._validate)

    def __deepcopy__(self, memo: object) -> Mirror:
        """pydantic copies some schemas deeply, and the variables of the author's function must not be copied."""
        return self

    @cached_property
    def _members(self) -> list[Member]:
        return [member for member in self._list_members() if not member.derived]

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        keys = {}
        for member in self._members:
            usable = validatable(member.annotation, self._local)
            optional = member.omittable or not member.info.is_required() or admits_none(member.annotation)
            keys[member.name] = NotRequired[usable] if optional else usable
        make: Any = typing_extensions.TypedDict
        mirror = make(self._cls.__name__, keys)
        mirror.__pydantic_config__ = {**config_of(self._cls), "arbitrary_types_allowed": True, "extra": "forbid"}
        with BUILDING:
            return TypeAdapter(mirror)

    def _validate(self, value: Any) -> Any:
        if not self._as_dict and isinstance(value, self._cls):
            return value
        values = run(self._adapter, value)
        for member in self._members:
            if member.name not in values and not member.info.is_required():
                values[member.name] = member.info.get_default(call_default_factory=True, validated_data=values)
        return values if self._as_dict else self._cls(**values)


def admits_none(annotation: Any) -> bool:
    bare = split(annotation)[0]
    return bare is type(None) or (is_union(bare) and any(map(admits_none, get_args(bare))))


def field_validators(cls: Any, name: str) -> list[Any]:
    """The `@field_validator`s of one field, as pydantic recorded them."""
    decorators = getattr(cls, "__pydantic_decorators__", None)
    found = decorators.field_validators.values() if decorators else ()
    return [validator for validator in found if {name, "*"} & set(validator.info.fields)]


def standalone(validators: Sequence[Any]) -> list[Any]:
    """Returns, as `Annotated` metadata, the validators that need no other field because they take no `info`."""
    return [
        _VALIDATORS[validator.info.mode](validator.func)
        for validator in validators
        if len(inspect.signature(validator.func).parameters) <= (2 if validator.info.mode == "wrap" else 1)
    ]


@cache
def whole_validators(cls: Any) -> frozenset[Any]:
    """Returns the author's model validators and post-init hooks, which see a whole instance and so may change it."""
    decorators = getattr(cls, "__pydantic_decorators__", None)
    found = [validator.func for validator in decorators.model_validators.values()] if decorators else []
    found += [getattr(cls, hook) for hook in ("__post_init__", "model_post_init") if hasattr(cls, hook)]
    functions = {getattr(function, "__func__", function) for function in found}
    return frozenset(function for function in functions if not function.__module__.startswith("pydantic"))


def config_of(cls: Any) -> ConfigDict:
    config: Any = getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", None) or {}
    return cast(ConfigDict, config)


def converts_strings(cls: Any) -> bool:
    return any(config_of(cls).get(f"str_{option}") for option in _STRING_OPTIONS)


def has_validators(cls: Any) -> bool:
    decorators = getattr(cls, "__pydantic_decorators__", None)
    return bool(converts_strings(cls) or whole_validators(cls) or (decorators and decorators.field_validators))


def rewrites(annotation: Any) -> bool:
    """Whether the metadata at the top of an annotation can change a value, rather than only refuse it."""
    return any(
        (hasattr(item, "__get_pydantic_core_schema__") and not isinstance(item, Eventual | Mirror))
        or any(getattr(item, option, None) for option in _STRING_OPTIONS)
        for item in split(annotation)[1]
    )
