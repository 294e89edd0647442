"""Gives each object type and enum its token."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from purvey._definitions.model import Use, levels, own_shapes
from purvey._definitions.router import Registration
from purvey._types import sdks
from purvey._types.annotations import Unsupported
from purvey._types.markers import Role
from purvey._types.shapes import Choice, OneOf, Record, Shape
from purvey._types.source import Problems, place
from purvey._values.paths import upper_first, wire_name

_EVENTUAL_ROLES = frozenset({Role.INPUT, Role.CONFIG, Role.METHOD_ARGUMENT})
_OUTPUT_ROLES = frozenset({Role.OUTPUT, Role.COMPONENT_OUTPUT, Role.RESULT})

_MODULE = re.compile(r"[A-Za-z_][A-Za-z0-9._/-]*")
_MEMBER = re.compile(r"[A-Za-z_][A-Za-z0-9._-]*")


def make_token(package: str, module: str | None, name: str) -> str:
    module = module or "index"
    if not _MODULE.fullmatch(module) or not _MEMBER.fullmatch(name):
        raise Unsupported(f"{module}:{name} is no valid token; use ASCII letters, digits and '_' in name= and module=")
    if name == "pulumi" or (name.lower() == "provider" and module == "index"):
        raise Unsupported(f"Pulumi reserves the name {name!r}; choose another with name=")
    return f"{package}:{module}:{name}"


@dataclass(eq=False, repr=False)
class NamedType:
    """A record or an enum that the schema refers to by token."""

    shape: Record | Choice
    roles: set[Role] = field(default_factory=set)
    users: dict[Registration, None] = field(default_factory=dict)
    """The members whose fields use this type, at any depth."""
    file: str = ""
    """The name of the Python module that defines this type."""
    token: str = ""
    dependency: sdks.Dependency | None = None
    plain_token: str | None = None
    """The token of a second copy of the type, which has the `plain` flags that a component's input needs.

    It is set only if the type is also used in a place where it must not have those flags.
    """
    config_token: str | None = None
    """A second token, which the schema's `config` section refers to."""
    member_names: dict[Any, str] = field(default_factory=dict)
    """The schema names that the author chose for the members, by an enum's Python name or a Literal's value."""

    @property
    def output_only(self) -> bool:
        return bool(self.roles) and self.roles <= _OUTPUT_ROLES


def is_constant(shape: Shape) -> bool:
    """Whether a Literal is written inline in the schema, and not as a named enum.

    `Literal["a"]` is inline, as a constant. `Literal["a"] | None` is an enum, because generated SDKs always send a
    constant, so the user could not leave it out.
    """
    if not isinstance(shape, Choice) or shape.enum:
        return False
    return shape.type == "boolean" or (len(shape.options) == 1 and not shape.nullable)


class TypeTokens:
    def __init__(
        self, package: str, uses: Mapping[Use, Registration], chosen: Mapping[Shape, Registration], problems: Problems
    ) -> None:
        self._named: dict[Any, NamedType] = {}
        for use, user in uses.items():
            self._note(use.shape, user, use.role, use.inline)
        for shape, user in chosen.items():
            if _key(shape) not in self._named:
                self._note(shape, user, None, inline=False)
        self._chosen = {_class(shape): entry for shape, entry in chosen.items()}
        self._merge_literals(problems)
        self._places = self._place_all()
        self._taken: dict[str, NamedType] = {}
        # Classes get their tokens first. If a Literal's name is then taken, it gets a number, as in `Mode2`.
        for named in sorted(self, key=lambda named: _class(named.shape) is None):
            try:
                self._assign(package, named)
            except Unsupported as error:
                problems.add(_class(named.shape) or named.shape.annotation, None, str(error))

    def __iter__(self) -> Iterator[NamedType]:
        return iter(dict.fromkeys(self._named.values()))

    def of(self, shape: Record | Choice) -> NamedType:
        return self._named[_key(shape)]

    def _note(self, top: Shape, user: Registration, role: Role | None, inline: bool) -> None:
        """Records each type within `top` that needs a token, with the member that uses it and the role."""
        owners: dict[Shape, Any] = {}
        for shape in own_shapes(top, public=True):
            if isinstance(shape, Record):
                owners |= {level: field.member.owner for field in shape.type.fields for level in levels(field.shape)}
            if isinstance(shape, Record | Choice) and not is_constant(shape) and not (inline and shape is top):
                file = (_class(shape) or owners.get(shape, user.target)).__module__
                named = self._named.setdefault(_key(shape), NamedType(shape, file=file))
                named.roles.update([role] if role else [])
                named.users[user] = None

    def _merge_literals(self, problems: Problems) -> None:
        """Makes one type of the Literals that have the same module, name and values."""
        firsts: dict[object, NamedType] = {}
        for key, named in self._named.items():
            if isinstance(named.shape, Choice) and not named.shape.enum:
                same = *self._first_choice(named), frozenset(named.shape.options)
                first = self._named[key] = firsts.setdefault(same, named)
                first.roles |= named.roles
                for value, name in named.shape.member_names.items():
                    if (other := first.member_names.setdefault(value, name)) != name:
                        message = f"the enum {same[1]} names {value!r} both {other!r} and {name!r}; keep one"
                        problems.add(next(iter(named.users)).target, None, message)

    def _place_all(self) -> dict[NamedType, tuple[str, str]]:
        """Chooses each type's module and name.

        If two classes would get the same token, they move to the modules of the members that use them. If they still
        clash, the member's `name=` is put before the class's name.
        """
        places = {named: self._first_choice(named) for named in self}
        classes = [named for named in self if _class(named.shape) and not _is_foreign(named.shape)]
        for move in (_into_its_module, _after_its_member):
            claims = Counter(":".join(places[named]).lower() for named in classes)
            for named in classes:
                if claims[":".join(places[named]).lower()] > 1 and _class(named.shape) not in self._chosen:
                    places[named] = move(named, *places[named])
        return places

    def _first_choice(self, named: NamedType) -> tuple[str, str]:
        shape, cls = named.shape, _class(named.shape)
        name = shape.type.name if isinstance(shape, Record) else shape.name
        if entry := self._chosen.get(cls):
            name = entry.name + name.removeprefix(cls.__name__.partition("[")[0]) if entry.name and cls else name
            return entry.module or "index", name
        return _home(named, lambda user: user.placement.module if user.placement.holds_types else None), name

    def _assign(self, package: str, named: NamedType) -> None:
        shape, cls = named.shape, _class(named.shape)
        entry = self._chosen.get(cls) or Registration("type")
        foreign = _foreign_token(shape)
        if foreign and cls and (dependency := sdks.dependency(cls)):
            owner, module, name = foreign.split(":")
            named.token, named.dependency = f"{owner}:{entry.module or module}:{entry.name or name}", dependency
            return
        module, name = self._places[named]
        if cls is None:
            name = re.sub(r"\W", "", name, flags=re.ASCII)
            options = (name + str(number if number > 1 else "") for number in range(1, len(self._named) + 2))
            name = next(option for option in options if f"{package}:{module}:{option}".lower() not in self._taken)
        named.token = self._claim(make_token(package, module, name), named)
        split = Role.COMPONENT_INPUT in named.roles and named.roles & _EVENTUAL_ROLES
        if split and any(map(_has_plain_part, own_shapes(shape))):
            named.plain_token = self._claim(f"{named.token}Plain", named)
        if entry.config_token:
            owner, _, rest = entry.config_token.partition(":")
            module, _, name = rest.partition(":")
            if owner != package or not module or entry.config_token.lower() == named.token.lower():
                raise Unsupported(f"config_token= takes a second token, such as '{package}:config:Proxy'")
            named.config_token = self._claim(make_token(package, module, name), named)
        named.member_names |= entry.member_names
        for member in entry.member_names:
            if member not in getattr(cls, "__members__", ()):
                raise Unsupported(
                    f"member_names= has {member!r}, which is not one of its enum members; use their Python names"
                )

    def _claim(self, token: str, named: NamedType) -> str:
        other = self._taken.setdefault(token.lower(), named)
        if other is not named:
            raise Unsupported(
                f"its token {token} is taken by the class at {place(_class(other.shape))}; "
                "rename one, or give it another token with @provider.type(name=..., module=...)"
            )
        return token


def nearness(one: str, other: str) -> int:
    """How many leading parts the names of two Python modules share."""
    return len(list(takewhile(bool, map(str.__eq__, one.split("."), other.split(".")))))


def _home(named: NamedType, module_of: Callable[[Registration], str | None]) -> str:
    """Returns the schema module for a type, which is the schema module of the members that use it.

    If those members are in different schema modules, only the members that are nearest to the type in the Python
    package count (see `nearness`). If they still differ, the result is `index`.
    """
    near = {user: nearness(user.target.__module__, named.file) for user in named.users}
    nearest = max(near.values())
    modules = {module_of(user) for user in near if near[user] == nearest}
    return (modules.pop() if len(modules) == 1 else None) or "index"


def _into_its_module(named: NamedType, module: str, name: str) -> tuple[str, str]:
    return _home(named, lambda user: user.placement.module or user.module), name


def _after_its_member(named: NamedType, module: str, name: str) -> tuple[str, str]:
    """Prefixes a type's name with its member's `name=`. That tells apart the classes that a factory or loop makes."""
    user = next(iter(named.users))
    made_together = user.name and user.target.__module__ == named.file
    return module, upper_first(wire_name(user.name or "")) + name if made_together else name


def _foreign_token(shape: Record | Choice) -> str | None:
    cls = _class(shape)
    return (sdks.object_token(cls) if isinstance(shape, Record) else sdks.own_token(cls)) if cls else None


def _is_foreign(shape: Record | Choice) -> bool:
    return bool(_foreign_token(shape) and sdks.dependency(_class(shape)))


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
