"""Decides what corresponds to what in a resource's inputs, its stored state and its new state.

`Place` is the one walk over them. It narrows unions, finds each input's twin, which is the state field with the same
name, and pairs the elements of lists that may have been reordered. The rules for markers are written on top of it, and
decide none of this.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterator, Mapping, Set
from functools import partial
from typing import Any, NamedTuple

from purvey._codec.dump import is_generated, static_default
from purvey._codec.fitting import fits, is_container_for, map_parts, narrow, part, tags_agree
from purvey._codec.load import load
from purvey._types.markers import Compare, Computed, Key, Marker, RecordOnly, Replace, ReplaceOnChanges, Unreadable
from purvey._types.shapes import ANY, Anything, Array, Choice, Field, Map, OneOf, Record, Scalar, Shape
from purvey._values.model import Properties, SecretValue, Value, secret
from purvey._values.paths import WILDCARD, MapKey, Path
from purvey._values.walk import child, elements, entries, equal, has_unknown, steps, unwrap


class Node(NamedTuple):
    """One part of one value. The part may be missing, and its `value` is then None."""

    shape: Shape = ANY
    value: Value = None
    path: Path = ()
    present: bool = True
    """Whether the parent has this key or element. A key that holds a null is present."""
    field: Field | None = None
    parent: Node | None = None

    @property
    def member(self) -> Shape:
        return narrow(self.shape, self.value)

    @property
    def step(self) -> str | int:
        return self.path[-1]

    @property
    def kind(self) -> type:
        return type(unwrap(self.value))

    def lineage(self) -> Iterator[Node]:
        """This node and each one above it."""
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    def is_under(self, *markers: type[Marker]) -> bool:
        """Whether this part, or a part that holds it, has one of the `markers`."""
        return any(node.shape.marker(cls) or node.member.marker(cls) for node in self.lineage() for cls in markers)

    def entry(self, key: str, member: Shape) -> Node:
        """The entry `key` of this object, whose shape after narrowing is `member`."""
        held, field = entries(self.value), member.type.by_wire.get(key) if type(member) is Record else None
        shape, step = (field.shape, key) if field else (part(member, key), MapKey(key))
        return Node(shape, held.get(key), (*self.path, step), key in held, field, self)

    def element(self, index: int | None, member: Shape) -> Node:
        """The element `index` of this list. With None, it stands for an element that the list lacks."""
        held = elements(self.value)
        place = len(held) if index is None else index
        value = None if index is None else held[index]
        return Node(part(member, place), value, (*self.path, place), index is not None, None, self)

    def rewrapped(self, value: Value) -> Value:
        """`value`, marked as secret if this part is."""
        return secret(value) if type(self.value) is SecretValue else value

    def detached(self) -> Value:
        """The value, marked as secret if a part that holds it is, so that it can be put elsewhere."""
        return secret(self.value) if any(type(node.value) is SecretValue for node in self.lineage()) else self.value


NO_INPUT = Node(present=False)
"""Stands for the input at a place that is only an output."""


class Place(NamedTuple):
    """The four parts that correspond: those of the `new` and `stored` states, and of the `given` and `old` inputs."""

    new: Node
    stored: Node
    given: Node
    old: Node
    matcher: Matcher

    @staticmethod
    def top(state: Shape, new: Value, stored: Value, inputs: Shape, given: Value, old: Value) -> Place:
        return Place(Node(state, new), Node(state, stored), Node(inputs, given), Node(inputs, old), Matcher())

    @property
    def has_input(self) -> bool:
        return self.given is not NO_INPUT

    @property
    def readable(self) -> bool:
        """Whether there is an input here, and the state is meant to show its value."""
        derived = self.given.field is not None and self.given.field.member.derived
        return self.has_input and not (derived or never_read(self.given.shape) or never_read(self.new.shape))

    def implied(self, state: Node) -> Value:
        """The input that `state`, which is the new or the stored part, implies."""
        return self.matcher.projection.of(self.given.shape, state.shape, state.value)

    def parts(self) -> Iterator[Place]:
        """The places one level down.

        Those that the new state has come first, in its order. Then come the keys that only another side has, or the
        given elements that the new state lacks.
        """
        inputs = narrow(self.given.shape, self.new.value if self.given.value is None else self.given.value)
        if self.new.kind is dict:
            return self._entries(inputs)
        return self._elements(inputs) if self.new.kind is list else iter(())

    def rebuilt(self, rule: Callable[[Place], Value]) -> Value:
        """A copy of the new state, with the result of `rule` in place of each of its parts."""
        if self.new.kind is list:
            return self.new.rewrapped([rule(place) for place in self.parts() if place.new.present])
        if self.new.kind is not dict:
            return self.new.value
        result = {}
        for place in self.parts():
            # A null is a value, and a missing key is not. So a rule that takes a stored null or gap keeps it as it is.
            item = rule(place)
            if item is not None or (place.new.present and (place.new.value is None or place.stored.present)):
                result[str(place.new.step)] = item
        return self.new.rewrapped(result)

    def _entries(self, inputs: Shape) -> Iterator[Place]:
        state = self.new.member
        # An object of another kind, such as `{"kind": "dog"}` after `{"kind": "cat"}`, inherits nothing.
        same_kind = self.stored.member is state or tags_agree(state, unwrap(self.stored.value))
        stored = self.stored if same_kind else Node(self.stored.shape, None, self.stored.path)
        others = state.type.by_wire if isinstance(state, Record) else entries(self.given.value)
        for key in dict.fromkeys([*entries(self.new.value), *others, *entries(stored.value)]):
            given = old = NO_INPUT
            if (name := self._input_key(state, inputs, key)) is not None:
                given, old = self.given.entry(name, inputs), self.old.entry(name, inputs)
            yield Place(self.new.entry(key, state), stored.entry(key, state), given, old, self.matcher)

    def _input_key(self, state: Shape, inputs: Shape, key: str) -> str | None:
        """The key under which the inputs hold the twin of the state's `key`."""
        if not isinstance(inputs, Record):
            return key if self.has_input and isinstance(inputs, Map | Anything) else None
        field = state.type.by_wire.get(key) if isinstance(state, Record) else inputs.type.by_wire.get(key)
        twin = field and inputs.type.twin(field)
        return twin.wire if twin else None

    def _elements(self, inputs: Shape) -> Iterator[Place]:
        state, has_input = self.new.member, self.has_input and isinstance(inputs, Array | Anything)
        news, stored = elements(self.new.value), elements(self.stored.value)
        givens, olds = (elements(side.value) if has_input else [] for side in (self.given, self.old))
        pair, project = self.matcher.pair, self.matcher.projection.of

        def as_inputs(items: list[Value]) -> list[Value]:
            return [project(part(inputs, n), part(state, n), item) for n, item in enumerate(items)]

        seen, seen_before = (as_inputs(items) if has_input else [] for items in (news, stored))
        by_input_key = has_input and inputs.marker(Key) and not state.marker(Key)
        to_stored = pair(inputs, seen, seen_before) if by_input_key else pair(state, news, stored)
        stored_to_old, to_given = pair(inputs, seen_before, olds), pair(inputs, seen, givens)
        if equal(olds, givens):
            # An element that has drifted may be unlike its input, so it is followed through the stored state.
            followed = {n: stored_to_old[index] for n, index in to_stored.items() if index in stored_to_old}
            taken = set(followed.values())
            to_given = {n: index for n, index in to_given.items() if index not in taken} | followed
            to_old = {index: index for index in range(len(givens))}
        else:
            to_old = pair(inputs, givens, olds)

        def place(new: int | None, before: int | None, given: int | None, old: int | None) -> Place:
            sides = (self.given.element(given, inputs), self.old.element(old, inputs)) if has_input else (NO_INPUT,) * 2
            return Place(self.new.element(new, state), self.stored.element(before, state), *sides, self.matcher)

        for n in range(len(news)):
            before, given = to_stored.get(n), to_given.get(n)
            old = stored_to_old.get(to_stored.get(n, -1)) if given is None else to_old.get(given)
            yield place(n, before, given, old)
        old_to_stored = {old: index for index, old in stored_to_old.items()}
        for given in sorted(set(range(len(givens))).difference(to_given.values())):
            yield place(None, old_to_stored.get(to_old.get(given, -1)), given, to_old.get(given))


class Matcher:
    """Pairs the elements of lists during one walk.

    A walk meets a nested value again at every level above it. So the matcher remembers what it has worked out for each
    value, and no value may be edited while the walk lasts.
    """

    def __init__(self) -> None:
        self.projection = Projection()
        self._whole = Fingerprints()
        self._ungenerated = Fingerprints(lambda field, _: never_read(field.shape) or is_generated(field))

    def pair(self, shape: Shape, ours: list[Value], theirs: list[Value], *, by_index: bool = False) -> dict[int, int]:
        """Maps each index in `ours` to the index of that element's counterpart in `theirs`, if it has a counterpart.

        If the list has a `Key`, the key alone decides. Otherwise equal elements are paired first. Next, two elements
        are paired if they share a field's value, such as `port=80`, that no other unpaired element has, or if they
        differ only in generated values. Last, if the lists are equally long, the remaining elements are paired in
        order. With `by_index`, so are those that have the same index in lists of different lengths.
        """
        pairs: dict[int, int] = {}
        most, item = min(len(ours), len(theirs)), part(shape, 0)
        if not most or (isinstance(shape, Array) and shape.fixed):
            return {index: index for index in range(most)}

        def match(take: Callable[[Value], Hashable], *, unique: bool = False) -> None:
            if len(pairs) < most:
                others = grouped(theirs, take, set(pairs.values()))
                for found, own in grouped(ours, take, pairs).items():
                    if not unique or (found is not None and len(own) == len(others[found]) == 1):
                        pairs.update(zip(own, others[found], strict=False))

        def of_field(name: str, value: Value) -> Hashable:
            return self._whole.of(*_field(narrow(item, value), name, value))

        if is_keyed(shape):
            match(partial(key_of, shape))
            return pairs
        match(partial(self._whole.of, item))
        for name in _identifying_first(item):
            match(partial(of_field, name), unique=True)
        match(partial(self._ungenerated.of, item))
        if len(ours) == len(theirs):
            match(lambda value: None)
        free = set(range(most)).difference(pairs, pairs.values()) if by_index else ()
        return pairs | {index: index for index in free}


def grouped(
    values: list[Value], take: Callable[[Value], Hashable], without: Container[int] = ()
) -> dict[Hashable, list[int]]:
    """The indexes of `values`, grouped by the fingerprints that `take` makes. Any other fingerprint has none."""
    groups = defaultdict(list)
    for index, value in enumerate(values):
        if index not in without:
            groups[take(value)].append(index)
    return groups


def _identifying_first(item: Shape) -> list[str]:
    """The names of the fields that an element may have. Those that are likeliest to identify an element come first."""
    records = [member for member in (item, *getattr(item, "members", ())) if isinstance(member, Record)]
    shapes = {field.name: field.shape for record in records for field in record.type.fields}
    endings = ("id", "name", "key", "login", "user", "username", "email")
    return sorted(shapes, key=lambda name: (name.split("_")[-1] not in endings, isinstance(shapes[name], Choice)))


def is_keyed(shape: Shape) -> bool:
    return isinstance(shape, Array) and shape.marker(Key) is not None


def is_ordered(shape: Shape) -> bool:
    """Whether a list's order is a part of its value, as it is unless the list is a set or has a `Key`."""
    return not (isinstance(shape, Array) and shape.unordered) and not is_keyed(shape)


def key_values(shape: Shape, element: Value) -> list[tuple[Shape, Value]]:
    """The shape and value of each of the `Key` fields, in one element of the list that `shape` describes."""
    marker = shape.marker(Key)
    return [_field(narrow(shape.children()[0], element), name, element) for name in marker.fields] if marker else []


def key_of(shape: Shape, element: Value) -> Hashable:
    return tuple(Fingerprints().of(inner, value) for inner, value in key_values(shape, element))


def _field(record: Shape, name: str, element: Value) -> tuple[Shape, Value]:
    field = record.type.by_name.get(name) if isinstance(record, Record) else None
    return (field.shape, entries(element).get(field.wire, static_default(field))) if field else (record, None)


class Fingerprints:
    """Makes hashable keys that are equal for two values that mean the same.

    The reverse does not hold. A key leaves out some parts, such as unknowns, assets and `Computed` fields, so two
    values that differ may have equal keys too.
    """

    def __init__(self, skip: Callable[[Field, Path], bool] = lambda field, _: never_read(field.shape)) -> None:
        """`skip` says whether to leave out a field. It gets the field's path only if the whole value was given one."""
        self._skip = skip
        self._known: dict[Hashable, tuple[Value, Hashable]] = {}

    def of(self, shape: Shape, value: Value, path: Path = ()) -> Hashable:
        if (key := (shape, id(value), path)) not in self._known:
            self._known[key] = value, self._made(shape, unwrap(value), path)  # Holding the value keeps its id unique.
        return self._known[key][1]

    def rigid(self, shape: Shape, value: Value, path: Path) -> Hashable:
        """A fingerprint of only those parts whose change always replaces the resource.

        If one value can be updated to another in place, the two have equal rigid fingerprints.
        """
        marker, value = shape.marker(Replace), unwrap(value)
        if shape.marker(ReplaceOnChanges) or (marker and marker.when is None):
            return self.of(shape, value, path)
        if type(value) is dict and isinstance(shape, Record) and not shape.marker(Compare):
            return self._of_fields(shape, value, path, self.rigid)
        return None

    def _made(self, shape: Shape, value: Value, path: Path) -> Hashable:
        if compare := shape.marker(Compare):
            try:
                return None if has_unknown(value) else _hashable(compare.key(load(shape, value)))
            except Exception:
                return value if isinstance(value, str | int) else None
        shape = narrow(shape, value)
        if type(value) is dict and isinstance(shape, Record):
            return self._of_fields(shape, value, path, self.of)
        if type(value) is dict or type(value) is list:
            parts = {step: self.of(part(shape, step), item, path and (*path, step)) for step, item in steps(value)}
            return _present(parts) if is_ordered(shape) else frozenset(parts.values())
        if not isinstance(value, str | int | float) or value != value:
            return None
        return _hashable(load(shape, value)) if isinstance(shape, Scalar) else value

    def _of_fields(self, shape: Record, value: Properties, path: Path, take: Callable[..., Hashable]) -> Hashable:
        parts = {
            key: take(field.shape, value[key] if key in value else static_default(field), path and (*path, key))
            for key, field in shape.type.by_wire.items()
            if not (field.shape.marker(Computed) or self._skip(field, (*path, key)))
        }
        return _present(parts) or None


def _present(parts: Mapping[Any, Hashable]) -> Hashable:
    return frozenset(entry for entry in parts.items() if entry[1] is not None)


def _hashable(value: Any) -> Hashable:
    if isinstance(value, Mapping):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, list | tuple | Set):
        return (frozenset if isinstance(value, Set) else tuple)(map(_hashable, value))
    return value if isinstance(value, Hashable) else None


def never_read(shape: Shape) -> bool:
    return bool(shape.marker(Unreadable) or shape.marker(RecordOnly))


def readable_twin(field: Field, state: Record) -> Field | None:
    """The state field from which an input can be read back, if there is one."""
    twin = state.type.twin(field)
    return None if twin is None or never_read(field.shape) or twin.shape.marker(Unreadable) else twin


class Projection:
    """Works out the inputs that a state implies."""

    def __init__(self, unread: set[Path] | None = None) -> None:
        """Sets up the projection.

        Some inputs cannot be read back from the state, such as a password with no state field. Their paths are added to
        `unread`, with `*` for any index or map key.
        """
        self._unread = unread
        self._known: dict[Hashable, tuple[Value, Value]] = {}

    def of(self, inputs: Shape, state: Shape, value: Value, path: Path = ()) -> Value:
        """The input that the state `value` implies. `inputs` and `state` are the two shapes."""
        if (key := (inputs, state, id(value), self._unread is None or path)) not in self._known:
            self._known[key] = value, self._made(inputs, narrow(state, value), value, path)
        return self._known[key][1]

    def _made(self, inputs: Shape, state: Shape, value: Value, path: Path) -> Value:
        if value is None or type(value) is SecretValue:
            return value and secret(self._made(inputs, state, value.value, path))
        if isinstance(inputs, OneOf):
            inputs = self._member_for(inputs, state, value)
        if isinstance(inputs, Record) and isinstance(state, Record) and type(value) is dict:
            return self._of_fields(inputs, state, value, path)
        if isinstance(inputs, Array | Map) and is_container_for(inputs, value):
            inner = (*path, WILDCARD)
            parts = map_parts(inputs, value, lambda shape, item, step: self.of(shape, part(state, step), item, inner))
            if all(child(parts, step) is not None or unwrap(item) is None for step, item in steps(value)):
                return parts
        elif fits(inputs, value):
            return value
        # The input and the state field have the same name but different types, so the input cannot be read back. For
        # example, the input `owner` is a login, and the state's `owner` is an object.
        if self._unread is not None:
            self._unread.add(path)
        return None

    def _of_fields(self, inputs: Record, state: Record, values: Properties, path: Path) -> Properties:
        projected: Properties = {}
        for key, field in inputs.type.settable.items():
            if twin := readable_twin(field, state):
                projected[key] = self.of(field.shape, twin.shape, values.get(twin.wire), (*path, key))
            elif self._unread is not None:
                self._unread.add((*path, key))
        return {key: item for key, item in projected.items() if item is not None}

    def _member_for(self, inputs: OneOf, state: Shape, value: Value) -> Shape:
        """The member of a union of inputs that matches the state `value`.

        Members are projected in full only if more than one could match.
        """
        members = list(inputs.members)
        if isinstance(state, Record):
            members = [m for m in members if isinstance(m, Record | Map | Anything) and tags_agree(m, value)]
            members = [m for m in members if isinstance(m, Record) and m.type is state.type] or members
        if len(members) == 1:
            return members[0]
        trial = self if self._unread is None else Projection()
        tried = [(member, result) for member in members if (result := trial.of(member, state, value)) is not None]
        return min(tried, key=lambda entry: not fits(*entry))[0] if tried else inputs


def project(inputs: Shape, state: Shape, value: Value, unread: set[Path] | None = None) -> Value:
    return Projection(unread).of(inputs, state, value)


def project_fields(inputs: Record, state: Record, values: Properties, unread: set[Path] | None = None) -> Properties:
    return entries(project(inputs, state, values, unread))
