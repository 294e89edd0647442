"""Reads and checks a `Parameterized` class and the model of its source."""

import inspect

from purvey._api.bases import Parameterized, T
from purvey._definitions.model import Factory, levels
from purvey._definitions.resources import read_migrations, read_record
from purvey._definitions.router import Registration
from purvey._types.annotations import Unsupported, type_arguments
from purvey._types.inference import Reader
from purvey._types.shapes import Content, Record, ResourceShape, Shape

_SECRET = "a source is stored unencrypted in SDKs and stacks, so it can hold no secret; move it to the config"


def read_factory(entry: Registration, reader: Reader) -> Factory:
    cls = entry.target
    subclass = isinstance(cls, type) and issubclass(cls, Parameterized)
    annotation = type_arguments(cls, reader.local)[Parameterized].get(T, T) if subclass else T
    if annotation is T:
        raise Unsupported("it must be a subclass of purvey.Parameterized[Source], where Source is a model")
    for name, passed in (("load", "args"), ("build", "source")):
        method = getattr(cls, name)
        bound = not inspect.isfunction(inspect.getattr_static(cls, name))
        if method is getattr(Parameterized, name) or not _takes(method, 1 if bound else 2):
            reader.problems.add(cls, name, f"it needs a method {name}(self, {passed})")
    if not _takes(cls, 0):
        message = "it can take no arguments, since no config or client exists yet; remove its parameters"
        reader.problems.add(cls, "__init__", message)
    source = read_record(annotation, reader)
    if source.secret:
        raise Unsupported(_SECRET)
    records = {shape.type: None for shape in source.descendants() if isinstance(shape, Record)}
    for record in records:
        for field in record.fields:
            for reason in filter(None, map(_unfit, levels(field.shape))):
                reader.problems.add(record.cls, field.name, reason)
    return Factory(cls, source, read_migrations(entry, reader))


def _takes(function: object, count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))  # type: ignore[arg-type]
    except TypeError:
        return False
    return True


def _unfit(shape: Shape) -> str | None:
    if shape.secret:
        return _SECRET
    if isinstance(shape, Content | ResourceShape):
        return "a source holds only data, and no asset, archive or resource; read a file's content in `load`"
    return None
