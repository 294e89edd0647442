"""Builds and inspects pydantic's validators, and rewrites the annotations that pydantic cannot validate as written."""

from __future__ import annotations

import dataclasses
import inspect
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, cached_property
from typing import Annotated, Any, NotRequired, cast, get_args, get_origin

import pydantic
from pydantic import ConfigDict, TypeAdapter
from pydantic_core import CoreSchema, core_schema
from typing_extensions import TypedDict

from purvey._types.annotations import annotate, choices, is_union, map_arguments, parts, split
from purvey._types.markers import Eventual
from purvey._types.members import Kind, Member, kind_of, members
from purvey._values.model import frozen

_FRAMES = 21_000
"""pydantic uses about forty stack frames for each model in a chain of models, so this leaves room for about 500."""

_BUILDING = threading.RLock()
_SETTLED: ContextVar[Mapping[int, Any] | None] = ContextVar("settled", default=None)

_MIRRORED = (Kind.DICT, Kind.DATACLASS, Kind.SDK, Kind.BARE)
_STRING_OPTIONS = ("strip_whitespace", "to_lower", "to_upper")


@contextmanager
def building() -> Iterator[None]:
    """Holds a lock and raises the recursion limit. Building validators is not thread-safe, and it recurses deeply."""
    with _BUILDING:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _FRAMES))
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)


def adapter(annotation: Any, local: Mapping[str, Any], config: ConfigDict | None = None) -> TypeAdapter[Any]:
    with building():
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


def validatable(annotation: Any, local: Mapping[str, Any]) -> Any:
    """Rewrites a resolved annotation so that pydantic can validate it.

    A class that pydantic cannot read gets a `Mirror`. Where the annotation allows an Output, an Output is accepted
    without being checked against the constraints.
    """
    bare, metadata = split(annotation)
    if kind_of(bare) in _MIRRORED:
        usable: Any = Annotated[Any, Mirror(bare, local)]
    else:
        usable = map_arguments(bare, lambda argument: validatable(argument, local))
    if len(choices(bare)) > 1:
        usable = Annotated[usable, pydantic.WrapValidator(_unless_settled)]
    # A constraint would crash on an Output, so `Eventual`, which lets an Output through, has to be outermost.
    outermost = [Eventual.INPUT] if may_be_output(annotation) else []
    return annotate(usable, [item for item in metadata if not isinstance(item, Eventual)] + outermost)


def may_be_output(annotation: Any) -> bool:
    bare, metadata = split(annotation)
    return any(isinstance(item, Eventual) for item in metadata) or any(map(may_be_output, choices(bare)))


def needs_help(annotation: Any, *, unions: bool = True) -> bool:
    """Whether pydantic would misread a resolved annotation that has not been through `validatable`."""
    return any(
        kind_of(bare) in _MIRRORED or (unions and choices(bare)[1:]) or any(isinstance(it, Eventual) for it in metadata)
        for bare, metadata in parts(annotation)
    )


@frozen()
class Mirror:
    """Validates a TypedDict, a dataclass or an SDK type through an equivalent TypedDict that purvey makes.

    pydantic cannot read `pulumi.Input`, nor `typing.TypedDict` before Python 3.12. The equivalent is made at first use,
    so that a recursive type does not recurse without end.
    """

    annotation: Any
    local: Mapping[str, Any]
    loose: Sequence[Member] | None = None
    """The members of a record that has no class of its own, such as the parameters of a function."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(lambda value: self._validator(value))

    def __deepcopy__(self, memo: object) -> Mirror:
        """pydantic copies some schemas deeply, and the variables of the author's function must not be copied."""
        return self

    @cached_property
    def _validator(self) -> Callable[[Any], Any]:
        cls = get_origin(self.annotation) or self.annotation
        as_dict = self.loose is not None or kind_of(cls) in (Kind.DICT, Kind.BARE)
        keys, defaults = {}, {}
        for member in members(self.annotation, self.local) if self.loose is None else self.loose:
            if not member.derived:
                usable = validatable(member.annotation, self.local)
                if not member.info.is_required():
                    defaults[member.name] = member.info
                optional = member.omittable or member.name in defaults or _admits_none(member.annotation)
                keys[member.name] = NotRequired[usable] if optional else usable
        mirror = cast(Any, TypedDict)(cls.__name__, keys)
        mirror.__pydantic_config__ = {**config_of(cls), "arbitrary_types_allowed": True, "extra": "forbid"}
        with building():
            built = TypeAdapter(mirror)

        def validate(value: Any) -> Any:
            if not as_dict and isinstance(value, cls):
                return value
            values = run(built, value)
            for name, info in defaults.items():
                if name not in values:
                    values[name] = info.get_default(call_default_factory=True, validated_data=values)
            return values if as_dict else cls(**values)

        return validate


def _admits_none(annotation: Any) -> bool:
    bare = split(annotation)[0]
    return bare is type(None) or (is_union(bare) and any(map(_admits_none, get_args(bare))))


def field_validators(cls: Any, name: str) -> list[Any]:
    """The `@field_validator`s of one field, as pydantic recorded them."""
    decorators = getattr(cls, "__pydantic_decorators__", None)
    found = decorators.field_validators.values() if decorators else ()
    return [validator for validator in found if {name, "*"} & set(validator.info.fields)]


def standalone(validators: Sequence[Any]) -> list[Any]:
    """Returns, as `Annotated` metadata, the validators that need no other field because they take no `info`."""
    return [
        getattr(pydantic, f"{validator.info.mode.title()}Validator")(validator.func)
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
    return getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", None) or ConfigDict()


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
