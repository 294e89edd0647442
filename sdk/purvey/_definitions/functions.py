"""Reads functions and methods from their signatures."""

import inspect
from collections.abc import Iterator
from typing import Any, Literal

from purvey._definitions.model import Function, Returns
from purvey._definitions.router import method_options
from purvey._definitions.supply import Supply
from purvey._types.annotations import Unsupported, resolve
from purvey._types.inference import Reader
from purvey._types.members import function_scope, own_annotations, parameters
from purvey._types.shapes import Record, Shape
from purvey._values.paths import upper_first, wire_name

Owner = Literal["none", "component", "resource", "provider"]


def read_function(
    function: Any, token: str, of: Owner, reader: Reader, supply: Supply, deprecated: str | None, **about: Any
) -> Function:
    name = "".join(upper_first(word) for word in token.rpartition(":")[2].split("/"))
    needs = supply.parameters(function)
    found = parameters(function, reader.local, skip=0 if of == "none" else 1)
    receives = tuple(member.name for member in found if of == "resource" and member.name in ("id", "state"))
    arguments = reader.loose(function, name, (m for m in found if m.name not in needs and m.name not in receives))
    result = _result(function, reader, f"{name}Result")
    deprecated = deprecated or getattr(function, "__deprecated__", None)
    returns = _returns(result, arguments, of)
    return Function(token, function, arguments, needs, returns, result, deprecated, receives=receives, **about)


def read_methods(cls: type, token: str, owner: Owner, reader: Reader, supply: Supply) -> Iterator[Function]:
    attributes = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
    for attribute, function in attributes.items():
        options = method_options(function)
        if options is None:
            continue
        if not inspect.isfunction(function) or not inspect.signature(function).parameters:
            reader.problems.add(cls, attribute, "a @method must be an instance method that takes `self`")
            continue
        name = options.name or wire_name(attribute)
        about = {"name": name, "attribute": attribute, "owner": token, "plain": options.plain}
        method = read_function(function, f"{token}/{name}", owner, reader, supply, options.deprecated, **about)
        if method.plain and not (owner == "component" and _may_be_plain(method.result)):
            message = (
                "plain=True is for a component's method that returns a model with no Input, Output or Secret; "
                "remove the option, or change the result"
            )
            reader.problems.add(cls, attribute, message)
        yield method


def _may_be_plain(result: Shape | None) -> bool:
    if not isinstance(result, Record) or result.nullable:
        return False
    return not any(shape.eventual or shape.secret for shape in result.descendants())


def _result(function: Any, reader: Reader, name: str) -> Shape | None:
    written = own_annotations(inspect.unwrap(function))
    try:
        if "return" not in written:
            raise Unsupported("its result has no annotation; add one such as `-> str`, or `-> None`")
        annotation = resolve(written["return"], function_scope(function, reader.local))
        return None if annotation is type(None) else reader.shape(annotation, name)
    except Unsupported as error:
        reader.problems.add(function, None, str(error))
        return None


def _returns(result: Shape | None, arguments: Record, owner: Owner) -> Returns:
    """Chooses how a result is sent. A single value is bare if every generated SDK can cope, and boxed otherwise."""
    if result is None:
        return Returns.NOTHING
    if isinstance(result, Record):
        return Returns.OBJECT
    # Generated SDKs cannot return a bare value that is missing. Nor can their methods return a secret or unknown one.
    if result.nullable or owner in ("resource", "provider"):
        return Returns.BOXED
    if owner == "none":
        # The Go SDK does not compile for a function with a bare result and no arguments.
        return Returns.BARE if arguments.type.fields else Returns.BOXED
    # The Python SDK refers to the classes of objects inside a method's bare result, but does not define them.
    boxed = any(shape.eventual or shape.secret or isinstance(shape, Record) for shape in result.descendants())
    return Returns.BOXED if boxed else Returns.BARE
