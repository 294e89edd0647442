"""Reads a package as a whole, which gives each object type and enum its token.

Only the schema and the author's tools need this. A plugin serves every other request from single members.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from purvey._definitions import rules
from purvey._definitions.directory import Directory
from purvey._definitions.members import Reading
from purvey._definitions.model import Metadata, levels, own_shapes
from purvey._definitions.names import make_token, nearness
from purvey._definitions.router import Registration
from purvey._types import sdks
from purvey._types.annotations import Unsupported
from purvey._types.markers import Role
from purvey._types.members import place
from purvey._types.shapes import Choice, OneOf, Record, Shape
from purvey._values.paths import upper_first, wire_name

_EVENTUAL_ROLES = frozenset({Role.INPUT, Role.CONFIG, Role.METHOD_ARGUMENT})


class NamedType:
    """A record or an enum that the schema refers to by token."""

    def __init__(self, shape: Record | Choice, file: str, entry: Registration | None) -> None:
        self.shape = shape
        self.cls = _class(shape)
        self.file = file
        """The name of the Python module that defines this type."""
        self.entry = entry
        """Its `@provider.type`, if it has one."""
        self.roles: set[Role] = set()
        self.users: dict[Registration, None] = {}
        """The members whose fields use this type, at any depth."""
        self.module = "index"
        self.name = shape.type.name if isinstance(shape, Record) else shape.name
        self.token = ""
        self.dependency: sdks.Dependency | None = None
        self.plain_token: str | None = None
        """The token of a second copy of the type, which has the `plain` flags that a component's input needs.

        It is set only if the type is also used in a place where it must not have those flags.
        """
        self.config_token: str | None = None
        """A second token, which the schema's `config` section refers to."""
        self.member_names: dict[Any, str] = dict(entry.options.get("member_names", {}) if entry else {})
        """The schema names that the author chose for the members, by an enum's Python name or a Literal's value."""


def is_constant(shape: Shape) -> bool:
    """Whether a Literal is written inline in the schema, and not as a named enum.

    `Literal["a"]` is inline, as a constant. `Literal["a"] | None` is an enum, because generated SDKs always send a
    constant, so the user could not leave it out.
    """
    if not isinstance(shape, Choice) or shape.enum:
        return False
    return shape.type == "boolean" or (len(shape.options) == 1 and not shape.nullable)


class Whole(Reading):
    """The reading of every member."""

    def __init__(self, directory: Directory, metadata: Metadata) -> None:
        super().__init__(directory, directory.entries)
        rules.check_unused_markers(self.uses, self.problems)
        rules.check_modules(directory.tokens, metadata.fields.get("meta"), self.problems)
        self._named: dict[Any, NamedType] = {}
        self._entries = {_class(shape): entry for shape, entry in self.chosen.items()}
        self._taken: dict[str, NamedType] = {}
        for use, user in self.uses.items():
            self._note(use.shape, user, use.role)
        for shape, user in self.chosen.items():
            if _key(shape) not in self._named:
                self._note(shape, user, None)
        self._place_types()
        self.types = list(dict.fromkeys(self._named.values()))
        # Classes get their tokens first. If a Literal's name is then taken, it gets a number, as in `Mode2`.
        for named in sorted(self.types, key=lambda named: named.cls is None):
            try:
                if not named.dependency:
                    self._assign(named)
            except Unsupported as error:
                self.problems.add(named.cls or named.shape.annotation, None, str(error))

    def named(self, shape: Record | Choice) -> NamedType:
        return self._named[_key(shape)]

    def _note(self, top: Shape, user: Registration, role: Role | None) -> None:
        """Records each type within `top` that needs a token, with the member that uses it and the role."""
        owners: dict[Shape, Any] = {}
        for shape in own_shapes(top, public=True):
            if isinstance(shape, Record):
                owners |= {level: field.member.owner for field in shape.type.fields for level in levels(field.shape)}
                if role and shape is top:
                    continue  # The schema lists these fields in the member itself.
            if isinstance(shape, Record | Choice) and not is_constant(shape):
                file = (_class(shape) or owners.get(shape, user.target)).__module__
                named = self._named.setdefault(_key(shape), NamedType(shape, file, self._entries.get(_class(shape))))
                named.roles.update([role] if role else [])
                named.users[user] = None

    def _place_types(self) -> None:
        """Chooses each type's module and name, and makes one type of the Literals that agree in those and in values.

        If two classes would get the same token, they move to the modules of the members that use them. If they still
        clash, the member's `name=` is put before the class's name, which tells apart the classes that a factory makes.
        """
        literals: dict[object, NamedType] = {}
        for key, named in self._named.items():
            _place(named)
            if isinstance(named.shape, Choice) and not named.cls:
                same = named.module, named.name, frozenset(named.shape.options)
                first = self._named[key] = literals.setdefault(same, named)
                first.roles |= named.roles
                for value, name in named.shape.member_names.items():
                    if (other := first.member_names.setdefault(value, name)) != name:
                        message = f"the enum {named.name} names {value!r} both {other!r} and {name!r}; keep one"
                        self.problems.add(next(iter(named.users)).target, None, message)
        for named in self._clashing():
            named.module = _home(named, lambda user: user.placement.module or user.module)
        for named in self._clashing():
            user = next(iter(named.users))
            if user.name and user.target.__module__ == named.file:
                named.name = upper_first(wire_name(user.name)) + named.name

    def _clashing(self) -> list[NamedType]:
        """The classes that would share a token, except those whose token the author chose."""
        places = {it: f"{it.module}:{it.name}".lower() for it in self._named.values() if it.cls and not it.dependency}
        claims = Counter(places.values())
        return [named for named, token in places.items() if claims[token] > 1 and not named.entry]

    def _assign(self, named: NamedType) -> None:
        package, module, name = self.directory.package, named.module, named.name
        if named.cls is None:
            name = re.sub(r"\W", "", name, flags=re.ASCII)
            options = (name + str(number if number > 1 else "") for number in range(1, len(self._named) + 2))
            name = next(option for option in options if f"{package}:{module}:{option}".lower() not in self._taken)
        named.token = self._claim(make_token(package, module, name), named)
        split = Role.COMPONENT_INPUT in named.roles and named.roles & _EVENTUAL_ROLES
        if split and any(map(_has_plain_part, own_shapes(named.shape))):
            named.plain_token = self._claim(f"{named.token}Plain", named)
        if second := named.entry and named.entry.options.get("config_token"):
            owner, _, rest = second.partition(":")
            module, _, name = rest.partition(":")
            if owner != package or not module or second.lower() == named.token.lower():
                raise Unsupported(f"config_token= takes a second token, such as '{package}:config:Proxy'")
            named.config_token = self._claim(make_token(package, module, name), named)
        for member in named.member_names if named.cls else ():
            if member not in getattr(named.cls, "__members__", ()):
                raise Unsupported(
                    f"member_names= has {member!r}, which is not one of its enum members; use their Python names"
                )

    def _claim(self, token: str, named: NamedType) -> str:
        other = self._taken.setdefault(token.lower(), named)
        if other is not named:
            raise Unsupported(
                f"its token {token} is taken by the class at {place(other.cls)}; "
                "rename one, or give it another token with @provider.type(name=..., module=...)"
            )
        return token


def _place(named: NamedType) -> None:
    """Gives a type its first choice of module and name, or its token if it belongs to another package."""
    cls, entry = named.cls, named.entry
    foreign = cls and (sdks.object_token(cls) if isinstance(named.shape, Record) else sdks.own_token(cls))
    named.dependency = sdks.dependency(cls) if foreign else None
    if foreign and named.dependency:
        owner, module, name = foreign.split(":")
        named.token = f"{owner}:{entry.module or module}:{entry.name or name}" if entry else foreign
    elif entry:
        named.module = entry.module or "index"
        if entry.name:
            named.name = entry.name + named.name.removeprefix(cls.__name__.partition("[")[0])
    else:
        named.module = _home(named, lambda user: user.placement.module if user.placement.holds_types else None)


def _home(named: NamedType, module_of: Callable[[Registration], str | None]) -> str:
    """Returns the schema module for a type, which is the schema module of the members that use it.

    If those members are in different schema modules, only the members that are nearest to the type in the Python
    package count (see `nearness`). If they still differ, the result is `index`.
    """
    near = {user: nearness(user.target.__module__, named.file) for user in named.users}
    nearest = max(near.values())
    modules = {module_of(user) for user in near if near[user] == nearest}
    return (modules.pop() if len(modules) == 1 else None) or "index"


def _has_plain_part(shape: Shape) -> bool:
    """Whether a direct part of `shape`, such as a field or an element, gets the `plain` flag in a component.

    A union's members do not count, because they are `plain` only if the union is.
    """
    return not isinstance(shape, OneOf) and any(not part.eventual for part in shape.children())


def _class(shape: Shape) -> Any:
    if isinstance(shape, Record):
        return getattr(shape.type.cls, "__pydantic_generic_metadata__", {}).get("origin") or shape.type.cls
    return shape.enum if isinstance(shape, Choice) else None


def _key(shape: Shape) -> Any:
    if isinstance(shape, Choice):
        return shape.enum or shape
    return shape.type if isinstance(shape, Record) else shape
