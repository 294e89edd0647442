"""Reads a component's class, which is a `purvey.Component` or an ordinary ("classic") `pulumi.ComponentResource`."""

import functools
import inspect
import re
from collections.abc import Iterator
from typing import Any, get_args

import pydantic
from pydantic_core import PydanticUndefined

from purvey._definitions.functions import read_methods
from purvey._definitions.model import ComponentResource, Needs
from purvey._definitions.resources import read_handler, read_record
from purvey._definitions.router import Registration
from purvey._definitions.supply import Supply
from purvey._types import sdks
from purvey._types.annotations import Unsupported, is_union, split, type_arguments
from purvey._types.inference import Reader
from purvey._types.markers import Eventual, Referable
from purvey._types.members import Member, class_scope, function_scope, member, own_annotations, parameters


def read_component(entry: Registration, token: str, reader: Reader, supply: Supply) -> ComponentResource:
    cls = entry.target
    if not sdks.is_pulumi(cls, "ComponentResource"):
        raise Unsupported("a component must be a subclass of purvey.Component[Args] or pulumi.ComponentResource")
    classic = not issubclass(cls, Referable)
    needs = supply.attributes(cls)
    handlers: dict[str, Needs] = {}
    if classic:
        args, takes_args = _classic_args(cls, reader), True
    else:
        base = next(base for base in cls.__mro__ if base.__module__.startswith("purvey."))
        args = next(iter(type_arguments(cls, reader.local)[base].values()), type(None))
        _check_class(cls, base, reader)
        takes_args = args is not type(None) or "args" in inspect.signature(cls.construct).parameters
        handlers["construct"] = read_handler(cls, "construct", ("args",) if takes_args else (), reader, supply)
    methods = list(read_methods(cls, token, "component", reader, supply))
    return ComponentResource(
        token=token,
        cls=cls,
        inputs=reader.loose(cls, cls.__name__, ()) if args is type(None) else read_record(args, reader),
        outputs=reader.loose(cls, cls.__name__, _outputs(cls, classic, needs, reader)),
        needs=needs,
        methods=methods,
        aliases=entry.aliases,
        deprecated=entry.deprecated or vars(cls).get("__deprecated__"),
        classic=classic,
        handlers=handlers,
        takes_args=takes_args,
    )


def _classic_args(cls: Any, reader: Reader) -> Any:
    args = next((found for found in parameters(cls.__init__, reader.local, skip=1) if found.name == "args"), None)
    if args is None:
        raise Unsupported(
            "its __init__ has no parameter named `args`; write __init__(self, name: str, args: MyArgs, opts=None)"
        )
    if args.problem:
        raise Unsupported(f"purvey reads the inputs from the type of `args` in its __init__, but {args.problem}")
    present = [choice for choice in get_args(args.annotation) if choice is not type(None)]
    return present[0] if is_union(args.annotation) and len(present) == 1 else args.annotation


def _check_class(cls: Any, base: Any, reader: Reader) -> None:
    if cls.construct is base.construct:
        message = "it has no `construct` method, which every component needs; add `def construct(self, args)`"
        reader.problems.add(cls, None, message)
    if cls.__init__ is not base.__init__:
        message = "purvey never calls a Component's __init__; move this code to `construct(self, args)`"
        reader.problems.add(cls, "__init__", message)


def _public_attributes(cls: type, needs: Needs) -> dict[str, type]:
    """The annotated attributes that purvey does not supply, each with the class that declares it."""
    return {
        name: base
        for base in reversed(cls.__mro__)
        if base.__module__.partition(".")[0] not in ("purvey", "pulumi")
        for name, written in own_annotations(base).items()
        if not name.startswith("_") and name not in needs and not re.search(r"\bClassVar\b", str(written))
    }


def unpublished(definition: ComponentResource) -> list[str]:
    """Returns the public attributes that are not annotated as outputs, so that purvey can warn about them."""
    outputs = definition.outputs.type.by_name
    return [name for name in _public_attributes(definition.cls, definition.needs) if name not in outputs]


def _outputs(cls: type, classic: bool, needs: Needs, reader: Reader) -> Iterator[Member]:
    """Yields the `Output[...]` attributes. For a classic component it yields every public one, like Pulumi's host."""
    arguments = type_arguments(cls, reader.local)
    for name, owner in _public_attributes(cls, needs).items():
        default = None if vars(owner).get(name, ...) is None else PydanticUndefined
        scope = class_scope(owner, reader.local, arguments.get(owner))
        found = member(name, owner, own_annotations(owner)[name], default, scope)
        marks = _marks(found.annotation)
        if Eventual.OUTPUT in marks or found.problem or classic:
            yield found
        elif marks:
            message = (
                "a component's attributes are its outputs; declare this one as Output[...], not as Input[...], "
                "or move it to the args class if it is an input"
            )
            reader.problems.add(owner, name, message)
    yield from _properties(cls, reader)


def _properties(cls: type, reader: Reader) -> Iterator[Member]:
    """Yields the public properties that return an `Output`, unless an annotation has declared the same name."""
    own = [base for base in reversed(cls.__mro__) if base.__module__.partition(".")[0] not in ("purvey", "pulumi")]
    annotated = {name for base in own for name in own_annotations(base)}
    for name, owner in {name: base for base in own for name in vars(base)}.items():
        value = vars(owner)[name]
        if isinstance(value, property | functools.cached_property) and name[0] != "_" and name not in annotated:
            getter = value.fget if isinstance(value, property) else value.func
            written = own_annotations(getter).get("return") if inspect.isfunction(getter) else None
            described = pydantic.Field(description=inspect.getdoc(getter))
            found = member(name, owner, written, described, function_scope(getter, reader.local))
            if Eventual.OUTPUT in _marks(found.annotation) or (found.problem and "Output" in str(written)):
                yield found


def _marks(annotation: Any) -> set[Eventual]:
    bare, metadata = split(annotation)
    below = [mark for choice in get_args(bare) for mark in _marks(choice)]
    return {item for item in metadata if isinstance(item, Eventual)}.union(below)
