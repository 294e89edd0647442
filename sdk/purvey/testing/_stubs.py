"""Stands in for other packages' resources, functions and methods, and for any of the provider's own with a stub."""

import inspect
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

from purvey._definitions.catalog import Catalog
from purvey._errors import suggestion
from purvey._types.shapes import ANY, Record, Shape
from purvey._values.model import Properties
from purvey._values.walk import entries, equal, reveal
from purvey.testing import _sdks
from purvey.testing._ledger import Entry, Event
from purvey.testing._results import OperationFailed
from purvey.testing._sdks import short
from purvey.testing._values import plain, to_properties

Stub: TypeAlias = Mapping[str, Any] | Callable[..., Mapping[str, Any]]


class Stubs:
    """Answers for stubbed members. It has the same lifecycle methods as `Plugin`, so a run can use either."""

    def __init__(self, package: Catalog, given: Mapping[Any, Stub]) -> None:
        self._package = package
        self._shapes: dict[str, Shape] = {d.token: d.outputs for d in package.whole().resources.values()}
        functions = package.whole().functions.values()
        self._shapes |= {f.token: f.result if isinstance(f.result, Record) else ANY for f in functions}
        self._stubs: dict[str, Stub] = {}
        """By the short form of each token."""
        self._members: dict[str, _sdks.Member] = {}
        """What is known of the tokens of other packages, by their short form."""
        self._doubtful: dict[str, str] = {}
        """The tokens, as they were written, of the stubs that no SDK knows and nothing has used."""
        self._unstubbed: set[str] = set()
        for key, stub in given.items():
            tokens = [f.token for f in functions if f.function is key]
            tokens += [it.token for it in package.whole().resources.values() if it.cls is key]
            for token in map(short, tokens or [self._token(key)]):
                if token in self._stubs:
                    raise ValueError(f"{token} has two stubs, under different keys; leave one out")
                self._stubs[token] = stub

    def _token(self, key: Any) -> str:
        """Checks a key of `stubs` that is not one of the provider's own classes or functions."""
        if member := _sdks.member_of(key):
            self._members[short(member.token)] = member
            return member.token
        if not (isinstance(key, str) and _sdks.TOKEN.fullmatch(key)):
            raise ValueError(f"cannot stub {key!r}: give a token, or the class or function of a provider or an SDK")
        if self.is_own(key):
            if self.full(key) not in self._shapes:
                raise ValueError(f"cannot stub {key!r}: there is no such token{suggestion(key, self._shapes)}")
        elif fault := _sdks.fault_in(key):
            raise ValueError(f"cannot stub {key!r}: {fault}")
        elif not self._member(key):
            self._doubtful[short(key)] = key
        return key

    def _member(self, token: str) -> _sdks.Member | None:
        if short(token) not in self._members and (member := _sdks.find(token)):
            self._members[short(token)] = member
        return self._members.get(short(token))

    def full(self, token: str) -> str:
        """The token as the engine has it, where that is known."""
        if self.is_own(token):
            return next((own for own in self._shapes if short(own) == short(token)), token)
        member = self._member(token)
        return member.token if member else token if token.count(":") == 2 else short(token)

    def is_own(self, token: str) -> bool:
        return token.partition(":")[0] == self._package.metadata.name or token in self._package.whole().functions

    def covers(self, token: str) -> bool:
        return short(token) in self._stubs or not self.is_own(token)

    def _has(self, token: str) -> bool:
        self._doubtful.pop(short(token), None)
        if short(token) not in self._stubs:
            self._unstubbed.add(token)
        return short(token) in self._stubs

    def misspelt(self) -> str:
        """Names a stub that went unused, although a token very like its own had no stub. It is empty if none did."""
        for written in self._doubtful.values():
            for token in sorted(self._unstubbed):
                if _sdks.is_slip(written, token) and not self._member(written):
                    return f"nothing uses the stub of {written!r}; did you mean {token!r}, which has no stub?"
        return ""

    def answer(self, token: str, arguments: Properties, name: str | None = None) -> Properties:
        """The outputs that a stub gives. `name` is that of the resource, or of the resource whose method is called."""
        if not self._has(token):
            raise OperationFailed(f"{token} was called, and has no stub: pass stubs={{{token!r}: ...}}")
        stub, shape = self._stubs[short(token)], self._shapes.get(token, ANY)
        try:
            given = {key: value for key, value in arguments.items() if key != "__self__"}
            outputs = to_properties(shape, _called(stub, plain(given), name) if callable(stub) else stub)
            if isinstance(shape, Record):
                for key in sorted(outputs.keys() - shape.type.by_wire.keys() - {"id"}):
                    raise ValueError(f"there is no output {key!r}{suggestion(key, shape.type.by_name)}")
            member = None if self.is_own(token) else self._member(token)
            return entries(_sdks.by_schema_names(member.outputs, outputs, given)) if member else outputs
        except Exception as error:
            reason = "".join(traceback.format_exception_only(error)).strip()
            raise OperationFailed(f"the stub of {token} failed: {reason}") from error

    def check(self, goal: Entry, olds: Properties) -> Entry:
        return goal

    def diff(self, old: Entry, new: Entry) -> Event:
        self._has(new.type)
        keys = [key for key in {*old.inputs, *new.inputs} if not equal(old.inputs.get(key), new.inputs.get(key))]
        return Event("update" if keys else "same", new, dict.fromkeys(keys, False))

    def create(self, new: Entry, preview: bool) -> Entry:
        stubbed = self._has(new.type)
        if preview:
            return replace(new, outputs=new.inputs)
        outputs = self.answer(new.type, new.inputs, new.name) if stubbed else {}
        id = str(reveal(outputs.pop("id", new.id or f"{new.name}-id"))) if new.custom else ""
        return replace(new, id=id, outputs=new.inputs | outputs)

    def update(self, old: Entry, new: Entry, preview: bool) -> Entry:
        return replace(self.create(new, preview), id=old.id)

    def read(self, entry: Entry, *, importing: bool = False) -> Entry | None:
        return self.create(entry, False) if importing else entry

    def delete(self, old: Entry) -> None:
        pass


def _called(stub: Callable[..., Any], inputs: dict[str, Any], name: str | None) -> Any:
    """Calls a stub with the inputs, and with the name if it has a second parameter without a default."""
    needed = []
    with suppress(ValueError):  # A built-in such as `dict` has no signature.
        parameters = inspect.signature(stub).parameters.values()
        needed = [p for p in parameters if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if len(needed) < 2:
        return stub(inputs)
    if needed[1].kind is inspect.Parameter.KEYWORD_ONLY:
        return stub(inputs, **{needed[1].name: name})
    return stub(name, inputs) if needed[0].name == "name" else stub(inputs, name)
