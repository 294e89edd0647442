"""Makes a state from the API's JSON, and a request's body from the inputs. Both are rules on the core's walk."""

import copy
import logging
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from purvey._api.bases import A, Resource, S
from purvey._codec import api_json
from purvey._codec.dump import Dumper, static_default
from purvey._codec.fitting import fits, is_container_for, may_replace, narrow, tags_agree
from purvey._codec.load import build_instance, load_fields
from purvey._codec.matching import Node, Place, never_read
from purvey._errors import ProviderError
from purvey._types.annotations import type_arguments
from purvey._types.markers import Computed, RecordOnly, Replace, Unreadable
from purvey._types.shapes import Array, Field, Map, OneOf, Primitive, Record, Shape
from purvey._values.model import Value
from purvey._values.walk import entries, equal, leaves, reveal
from purvey.rest import _json
from purvey.rest._json import Json, dig, is_mask, put

log = logging.getLogger("purvey.rest")

_DUMPER = Dumper(lenient=True, private=True)
_ZEROS = {"boolean": False, "integer": 0, "number": 0, "string": ""}


@dataclass(frozen=True)
class Layout:
    args: Record
    state: Record

    @cached_property
    def twins(self) -> dict[Field, Field]:
        """The state field of each input that has one."""
        return {field: twin for field in self.args.type.fields if (twin := self.state.type.twin(field))}

    @cached_property
    def readable(self) -> dict[Field, Field]:
        """The twins of the inputs that a read is meant to show."""
        return {field: it for field, it in self.twins.items() if not (never_read(field.shape) or never_read(it.shape))}

    def walk(self, data: Json, stored: Any, args: Any, old: Any) -> Place:
        """The top of the walk, with the API's JSON as the new state."""
        new = api_json._inward(self.state, data, "wire")
        given, before = _wire(self.args, args), _wire(self.args, old)
        return Place.top(self.state, new, _wire(self.state, stored), self.args, given, before)


@cache
def layout_of(cls: type) -> Layout:
    found = type_arguments(cls, {})[Resource]
    state = found.get(S, A)
    return Layout(api_json.shape_of(found[A]), api_json.shape_of(found[A] if state in (A, Any) else state))


def _wire(shape: Record, instance: Any) -> Value:
    return reveal(_DUMPER.dump(shape, instance))


def json_of(shape: Record, instance: Any) -> Json:
    """The API's JSON for a state or for args, which may be incomplete or None."""
    return api_json._outward(shape, _wire(shape, instance)) or {}


def _name(node: Node) -> str:
    """The path of a field without indexes and map keys, which may be secret."""
    return ".".join(it.field.wire for it in reversed([*node.lineage()]) if it.field)


def _is_hidden(place: Place) -> bool:
    return bool(place.new.shape.marker(Unreadable) or place.given.shape.marker(Unreadable))


class Reading:
    """Makes a state from the API's JSON, and decides what it means that the JSON lacks, masks or garbles a value."""

    def __init__(self, layout: Layout, shown: Collection[str] | None, *, read: bool, whole: bool) -> None:
        """`shown` has the fields that reads have shown before, if that is known.

        `read` says that the JSON comes from a read, and so shows all that the API ever shows. Unless the state has
        to be `whole`, it may lack required values.
        """
        self._layout, self._read, self._whole = layout, read, whole
        self._before = shown
        self.shown: set[str] = set()
        self._garbled: set[str] | None = None
        self._terse = True

    def state(self, data: Json, ids: Json, stored: Any, args: Any, old: Any) -> Any:
        shape, top = self._layout.state, self._layout.walk(data, stored, args, old)
        self._terse = not any(leaf is False or leaf == 0 for leaf in leaves(data)) and [] not in data.values()
        with suppress(ProviderError):
            return shape.type.cls.from_remote(self._mended(top, data), **ids)
        # A validator may convert a value of another type, so only now is such a value taken for a mistake.
        self._garbled = set()
        data = self._mended(top, data)
        if self._garbled and self._whole:
            log.warning(
                "the API's %s is not of the declared type, and was passed over", ", ".join(sorted(self._garbled))
            )
        try:
            return shape.type.cls.from_remote(data, **ids)
        except ProviderError:
            if self._whole:
                raise
        return build_instance(shape.type, load_fields(shape, api_json._inward(shape, data, "wire")) | ids)

    def _mended(self, top: Place, data: Json) -> Json:
        self.shown, data = set(self._before or ()), copy.deepcopy(data)
        self._mend(top, data)
        return data

    def _mend(self, place: Place, data: Any) -> None:
        for part in place.parts() if place.new.shape.holds_records else ():
            if not part.new.field:
                if part.new.present and not isinstance(place.new.member, Record):
                    self._mend(part, data[part.new.step])
            elif not part.new.shape.marker(RecordOnly):
                where = api_json.place_of(part.new.field)
                found = dig(data, where, ...)
                if (value := self._value(part, found)) is not found and value is not ...:
                    put(data, where, value)

    def _value(self, place: Place, found: Any) -> Any:
        """What to put at a field where the JSON has `found`. An ellipsis stands for no key."""
        new, given, stored, name = place.new, place.given.value, place.stored.value, _name(place.new)
        writing = place.has_input and [*place.given.lineage()][-1].value is not None
        removed = writing and given is None and place.old.value is not None and not place.given.shape.marker(Computed)
        known = None if removed else given if given is not None and fits(new.shape, given) else stored
        absent, hidden = found is None or found is ..., _is_hidden(place)

        def outward(value: Value) -> Any:
            return api_json._outward(new.shape, value)

        # Whatever a read shows in place of an unreadable value is a mask, however it is spelt.
        if hidden and known and (self._read or given is not None):
            return outward(known)
        secret = bool(new.shape.secret or place.given.shape.secret)
        loose = hidden or (secret and isinstance(found, str) and found != "")
        if (hidden and absent) or (
            is_mask(found, secret=loose) and (hidden or secret or (known and _json.SECRET_NAME.search(name)))
        ):
            return outward(known) if known is not None or absent or (is_mask(found) and new.shape.nullable) else found
        if not absent:
            # PHP and Lua cannot tell an empty map from an empty list.
            if found in ([], {}) and isinstance(new.shape, Array | Map):
                found = _zero(new.shape)
            if new.shape.holds_records and is_container_for(new.member, new.value):
                self._mend(place, found)
            partial = not self._read and is_container_for(new.member, new.value)
            if self._garbled is None or partial or fits(new.shape, api_json._inward(new.shape, found, "wire")):
                self.shown.add(name)
                return found
            if self._whole:
                self._refuse_a_misfit(place, found, known, writing=writing)
            self._garbled.add(name)
            return outward(known) if known is not None or new.shape.nullable else found
        if not self._read:
            # The reply to a write need not repeat everything. Until a read shows more, a value counts as it was.
            known = known if self._whole or stored is None else stored
            return found if found is None and new.shape.nullable else ... if known is None else outward(known)
        # No object is replaced merely because a reply has stopped showing a value.
        if found is ... and stored is not None and place.given.is_under(Replace):
            return outward(stored)
        if new.shape.nullable:
            # Such a value is an output that only a write has shown, or an input that a write needs and never shows.
            needed = len(new.path) > 1 and place.given.field is not None and place.given.field.required
            unshown = found is ... and self._before is not None and name not in self._before
            once = unshown and (needed or not place.has_input)
            return outward(known) if once or (known is not None and not known) else None
        return self._left_out(place, known, name)

    def _refuse_a_misfit(self, place: Place, found: Any, known: Value, *, writing: bool) -> None:
        """Raises unless a value of the wrong type can be passed over without hiding drift or an unapplied input."""
        name, old = _name(place.new), place.old.value
        # After an import, the program's value would seem to be a change from None, and so replace the object.
        replaces = not writing and self._before is None and may_replace(place.given.shape)
        if known is not None:
            # If the API changes a type with no write of ours, the same words may mean something else.
            retyped = not writing and name in self.shown and f"{name}=" not in self.shown
            harmless = not retyped and (_json.contains(found, known) or _json.same(found, known))
            self.shown.add(f"{name}=")
        elif not place.readable or place.given.shape.marker(Computed):
            harmless = not (place.readable and replaces)
        elif writing and old is not None:
            harmless = not (found and _json.contains(found, old))
            self.shown.add(f"{name}={_json.mark(found)}")
        else:
            # The program leaves this input out. All that can be known is whether the value stays as it first was.
            sign = f"{name}={_json.mark(found)}"
            first = self._before is None or (writing and [*place.old.lineage()][-1].value is None)
            self.shown.update([sign] if first else [])
            harmless = writing or not found or (sign in self.shown and not replaces)
        if not harmless:
            raise ProviderError(
                f"the API's {name} is not of the declared type, so its value cannot be known. The provider has to "
                "declare the type that the API gives, or convert the value in a validator"
            )

    def _left_out(self, place: Place, known: Value, name: str) -> Any:
        """The value of a field that cannot be None, and that a read lacks. Either it is empty, or it is never shown."""
        new, stored, shape = place.new, place.stored.value, place.new.shape
        zero, nested = _zero(shape), len(new.path) > 1
        default = static_default(new.field) if new.field else None
        if name not in (self._before or ()) or zero is None:
            # A field that no read has shown may be one that the API only takes. Text nearly always is.
            unshown = zero in ("", None) or isinstance(shape, Record) or not self._terse
            # An API that requires a value inside an object does not drop it, but may well not show it.
            unshown |= nested and default is None and bool(known)
            unasked = self._before is not None and equal(known, default) and (stored is None or equal(stored, known))
            if default is not None and (unshown or unasked):
                return ...
            if unshown and known is not None and stored != "":
                return api_json._outward(shape, known)
            if zero is None or (zero == "" and stored != "" and not nested):
                return ...
        if isinstance(shape, Record):
            self._mend(place._replace(new=new._replace(value={})), zero)
        return zero


def _zero(shape: Shape) -> Any:
    if isinstance(shape, Array | Map | Record):
        return [] if isinstance(shape, Array) else {}
    return _ZEROS[shape.type] if isinstance(shape, Primitive) else None


def body_of(layout: Layout, args: Any, names: Collection[str]) -> Json:
    """The JSON of those inputs in `names` that are set."""
    given = _wire(layout.args, args)
    wanted = {field.wire for field in layout.args.type.fields if field.name in names}
    return dict(api_json._outward(layout.args, {key: it for key, it in entries(given).items() if key in wanted}))


def set_inputs(layout: Layout, args: Any) -> Iterator[str]:
    """The names of the fields that have a value, at any depth."""

    def names(place: Place) -> Iterator[str]:
        for part in place.parts() if place.new.shape.holds_records else ():
            if part.new.value is not None:
                yield from [_name(part.new), *names(part)]

    return names(Place.top(layout.args, _wire(layout.args, args), None, layout.args, None, None))


class Writing:
    """Makes the body of an update, so that it keeps what the program leaves to the server."""

    def __init__(self, layout: Layout, names: Collection[str], sent: Collection[str]) -> None:
        """`names` are the fields that the update takes, and `sent` those that an unfinished write may have set."""
        self._layout, self._names, self._sent = layout, names, sent

    def body(self, echo: Json, stored: Any, args: Any, old: Any, *, everything: bool) -> Json:
        """`echo` is the object as the server has just shown it."""
        layout, top = self._layout, self._layout.walk(echo, stored, args, old)
        body = body_of(layout, args, self._names)
        for field in self._removed(top):
            if field.name in self._names:
                put(body, api_json.place_of(field), None)
        # A body may wrap the object, as in {"widget": {...}}.
        twins = (pair for pair in layout.twins.items() if pair[0].name in self._names)
        places = [(api_json.place_of(field), api_json.place_of(twin)) for field, twin in twins]
        wrappers = {sent[: -len(read)] for sent, read in places if sent[-len(read) :] == read}
        keys = set(body)
        whole = self._object(top, body, echo, wrappers.pop() if len(wrappers) == 1 else ())
        return {key: it for key, it in whole.items() if everything or key in keys}

    def _removed(self, place: Place) -> list[Field]:
        """The fields of an object that the program has set before, and no longer sets."""
        inputs = place.given.member
        sides = ((place.given.entry(key, inputs), place.old.entry(key, inputs)) for key in _fields(inputs))
        return [
            given.field
            for given, old in sides
            if given.field
            and given.value is None
            and not (given.shape.marker(Computed) or given.shape.marker(RecordOnly))
            if old.value is not None or _name(given) in self._sent
        ]

    def _kept(self, place: Place, body: Any, echo: Any) -> Any:
        """`body`, which is the JSON of a given input, with the values inside it that only the server has."""
        given, new = place.given, place.new
        if not given.shape.holds_records or given.kind is not new.kind:
            return body
        if isinstance(given.member, Record) or isinstance(new.member, Record):
            # An object of another kind, such as `{"kind": "dog"}` after `{"kind": "cat"}`, inherits nothing.
            switched = isinstance(given.shape, OneOf) and (
                not tags_agree(given.member, new.value) or narrow(given.shape, place.implied(new)) is not given.member
            )
            both = isinstance(given.member, Record) and isinstance(new.member, Record)
            return self._object(place, body, echo, ()) if both and not switched else body
        for part in place.parts():
            if part.given.present and part.new.present:
                body[part.given.step] = self._kept(part, body[part.given.step], echo[part.new.step])
        return body

    def _object(self, place: Place, body: Json, echo: Json, wrapper: tuple[str, ...]) -> Json:
        rest, removed, top = copy.deepcopy(echo), self._removed(place), not place.given.path
        for part in place.parts():
            if not part.new.field:
                continue
            read, field = api_json.place_of(part.new.field), part.given.field
            found = dig(echo, read, ...)
            masked = _is_hidden(part) and (bool(part.stored.value) or is_mask(found, secret=True))
            if field or masked:
                _json.remove(rest, read)
            if (
                not field
                or field in removed
                or field.shape.marker(RecordOnly)
                or (top and field.name not in self._names)
            ):
                continue
            where = api_json.place_of(field)
            if part.given.value is not None:
                put(body, where, self._kept(part, dig(body, where), found))
            elif masked or (found is ... and (_is_hidden(part) or part.new.shape.secret)):
                # Only the stack can tell this value.
                if part.stored.value is not None and not is_mask(part.stored.value, secret=True):
                    put(body, where, api_json._outward(part.new.shape, part.stored.value))
            elif found not in (..., None) and (
                type(field.shape) is type(part.new.shape) or fits(field.shape, part.new.value)
            ):
                body = _json.over(body, put({}, where, found))
        for field in _fields(place.given.member).values():
            if field in removed or dig(place.given.value, [field.wire]) is not None:
                where = api_json.place_of(field)
                _json.remove(rest, where[len(wrapper) :] or where)
        return dict(_json.over(body, put({}, wrapper, rest) if wrapper else rest))


def _fields(shape: Shape) -> dict[str, Field]:
    return shape.type.settable if isinstance(shape, Record) else {}


def with_lists(patch: Any, body: Any) -> Any:
    """A merge patch with each list as `body` has it. A patch replaces a list whole, so the list must lose nothing."""
    if isinstance(patch, dict):
        return {key: with_lists(it, dig(body, [key])) for key, it in patch.items()}
    return body if isinstance(patch, list) and isinstance(body, list) else patch
