"""Defines the sets of property paths in a `Diff`, which take Python names as well as schema names."""

from collections.abc import Callable, Iterable
from typing import Any

from purvey._codec.structure import part
from purvey._codec.validate import alternatives
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._types.shapes import OneOf, Record, Shape
from purvey._values import paths


class PathSet(set[str]):
    """A set of paths in schema names. Every path that it is given, or asked about, is put in that form first."""

    def __init__(self, resource: CustomResource, texts: Iterable[str]) -> None:
        self._resource = resource
        super().__init__(map(self.spelt, texts))

    def __reduce__(self) -> tuple[Any, ...]:
        return PathSet, (self._resource, [*self])

    def __deepcopy__(self, memo: object) -> "PathSet":
        return PathSet(self._resource, self)

    def spelt(self, text: str) -> str:
        # A handler may name an output to ask for an update.
        shapes: list[Shape] = [self._resource.inputs, self._resource.outputs]
        steps = []
        for step in paths.parse(text):
            shapes = [found for shape in shapes for found in (shape.members if isinstance(shape, OneOf) else [shape])]
            records = [shape.type for shape in shapes if isinstance(shape, Record)]
            fields = [found for r in records if (found := r.by_wire.get(str(step)) or r.by_name.get(str(step)))]
            if not fields and len(records) == len(shapes):
                hint = alternatives(str(step), records[0].by_name)
                raise ProviderError(f"diff named {text!r}, but {records[0].name} has no field {step!r}{hint}")
            steps.append(fields[0].wire if fields else step)
            shapes = [field.shape for field in fields] or [part(s, step) for s in shapes if not isinstance(s, Record)]
        return paths.render(tuple(steps))


def _spelling(name: str, *, several: bool) -> Callable[..., Any]:
    def method(self: PathSet, *given: Any) -> Any:
        if several and not all(isinstance(texts, Iterable) for texts in given):
            return getattr(set, name)(self, *given)
        spelt = [set(map(self.spelt, texts)) if several else self.spelt(texts) for texts in given]
        result = getattr(set, name)(self, *spelt)
        return PathSet(self._resource, result) if type(result) is set else result

    return method


for _name in ("add", "discard", "remove", "__contains__"):
    setattr(PathSet, _name, _spelling(_name, several=False))
for _name in (
    *("update", "difference", "difference_update", "intersection", "intersection_update", "union", "copy"),
    *("isdisjoint", "issubset", "issuperset", "__eq__", "__ne__", "__le__", "__lt__", "__ge__", "__gt__"),
    *(f"__{side}{operator}__" for operator in ("sub", "and", "or", "xor") for side in ("", "r", "i")),
):
    setattr(PathSet, _name, _spelling(_name, several=True))
