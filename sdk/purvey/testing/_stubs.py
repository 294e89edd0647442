"""Stands in for other packages' resources, functions and methods, and for any of the provider's own with a stub."""

import traceback
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from purvey._definitions.model import Package
from purvey._types.names import suggestion
from purvey._types.shapes import ANY, Record, Shape
from purvey._values.model import Properties
from purvey._values.walk import equal, reveal
from purvey.testing._ledger import Entry, Event
from purvey.testing._results import OperationFailed
from purvey.testing._values import plain, to_properties

Stub: TypeAlias = Mapping[str, Any] | Callable[[dict[str, Any]], Mapping[str, Any]]


class Stubs:
    """Answers for stubbed members. It has the same lifecycle methods as `Plugin`, so a run can use either."""

    def __init__(self, package: Package, given: Mapping[Any, Stub]) -> None:
        self._package = package
        self._shapes: dict[str, Shape] = {d.token: d.outputs for d in package.by_class.values()}
        self._stubs: dict[str, Stub] = {}
        functions = [*package.functions.values(), *package.methods.values()]
        self._shapes |= {f.token: f.result if isinstance(f.result, Record) else ANY for f in functions}
        for key, stub in given.items():
            tokens = [key] if isinstance(key, str) else [f.token for f in functions if f.function is key]
            tokens += [package.by_class[key].token] if key in package.by_class else []
            if not tokens:
                raise ValueError(f"cannot stub {key!r}: give a token, or one of the provider's classes or functions")
            if self.is_own(tokens[0]) and tokens[0] not in self._shapes:
                raise ValueError(f"cannot stub {key!r}: there is no such token{suggestion(key, self._shapes)}")
            self._stubs |= dict.fromkeys(tokens, stub)

    def is_own(self, token: str) -> bool:
        return token.partition(":")[0] == self._package.metadata.name or token in self._package.methods

    def covers(self, token: str) -> bool:
        return token in self._stubs or not self.is_own(token)

    def answer(self, token: str, arguments: Properties) -> Properties:
        if token not in self._stubs:
            raise OperationFailed(f"{token} was called, and has no stub: pass stubs={{{token!r}: ...}}")
        stub = self._stubs[token]
        try:
            given = {key: value for key, value in arguments.items() if key != "__self__"}
            shape = self._shapes.get(token, ANY)
            outputs = to_properties(shape, stub(plain(given)) if callable(stub) else stub)
            if isinstance(shape, Record):
                for key in sorted(outputs.keys() - shape.type.by_wire.keys() - {"id"}):
                    raise ValueError(f"there is no output {key!r}{suggestion(key, shape.type.by_name)}")
            return outputs
        except Exception as error:
            reason = "".join(traceback.format_exception_only(error)).strip()
            raise OperationFailed(f"the stub of {token} failed: {reason}") from error

    def check(self, goal: Entry, olds: Properties) -> Entry:
        return goal

    def diff(self, old: Entry, new: Entry) -> Event:
        keys = [key for key in {*old.inputs, *new.inputs} if not equal(old.inputs.get(key), new.inputs.get(key))]
        return Event("update" if keys else "same", new, dict.fromkeys(keys, False))

    def create(self, new: Entry, preview: bool) -> Entry:
        if preview:
            return replace(new, outputs=new.inputs)
        outputs = self.answer(new.type, new.inputs) if new.type in self._stubs else {}
        id = str(reveal(outputs.pop("id", new.id or f"{new.name}-id"))) if new.custom else ""
        return replace(new, id=id, outputs=new.inputs | outputs)

    def update(self, old: Entry, new: Entry, preview: bool) -> Entry:
        return replace(self.create(new, preview), id=old.id)

    def read(self, entry: Entry, *, importing: bool = False) -> Entry | None:
        return self.create(entry, False) if importing else entry

    def delete(self, old: Entry) -> None:
        pass
