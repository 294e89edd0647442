"""`Router`: the decorators."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import Any, Literal, TypeVar, overload

from purvey._api.resource import Migration, Resource
from purvey._definitions.options import class_options
from purvey._errors import DefinitionError
from purvey._types.bindings import bind_names
from purvey._values.frozen import frozen

R = TypeVar("R", bound=type[Resource[Any, Any]])
C = TypeVar("C", bound=type)
F = TypeVar("F", bound=Callable[..., Any])


_BY_NAME = re.compile(r"\w+(\.\w+)*:\w+")


@frozen()
class Placement:
    """Where something stands among a provider's routers."""

    module: str | None = None
    """The schema module that the routers around it give."""
    holds_types: bool = False
    """Whether nested types go into that module even where `index` has room for them."""
    routers: tuple[Router, ...] = ()
    deferred: tuple[str, ...] = ()
    """The names of those routers around it that are imported at first use."""
    order: tuple[int, ...] = ()
    """Sorts members as they were written, whichever was imported first."""


@frozen()
class Inclusion:
    router: Router | str
    module: str | None
    place: str


@frozen()
class Registration:
    kind: Literal["resource", "component", "function", "client", "config", "type", "parameterized"]
    target: Any = None
    name: str | None = None
    module: str | None = None
    aliases: Sequence[str] = ()
    deprecated: str | None = None
    delete_before_replace: bool = False
    migrations: Sequence[Migration] = ()
    lookup: Any = None
    id: str | None = None
    lock: str | None = None
    refresh_before_update: bool = False
    member_names: Mapping[str, str] = field(default_factory=dict)
    config_token: str | None = None
    local: Mapping[str, Any] = field(default_factory=dict)
    """The names around a definition inside a function, which its postponed annotations may use."""
    placement: Placement = Placement()


def given_description(target: Any) -> str | None:
    """What a decorator's `description=` said of this very class or function."""
    text: str | None = vars(target).get("__purvey_description__")
    return text


class Router:
    """Collects definitions for a provider to `include`, so that their files need not import the provider.

    `module` is the schema module of those that name none. Every decorator returns its class or function unchanged.
    A `description` is published as it is, in place of the docstring.
    """

    def __init__(self, *, module: str | None = None) -> None:
        self._module = module
        self._entries: list[Registration | Inclusion] = []

    def include(self, router: Router | str, *, module: str | None = None) -> None:
        """Adds everything that `router` has, or is given later.

        `module` is the schema module of its members that name none, and of their nested types. A router given as text,
        as in `include("acme.storage:router", module="storage")`, is imported at the first request for that module.
        """
        if not (isinstance(router, Router) or (isinstance(router, str) and _BY_NAME.fullmatch(router))):
            raise DefinitionError(f"include takes a Router, or its name as in 'acme.storage:router', not {router!r}")
        caller = sys._getframe(1)
        self._entries.append(Inclusion(router, module, f"{caller.f_code.co_filename}:{caller.f_lineno}"))

    @overload
    def resource(self, cls: R, /) -> R: ...
    @overload
    def resource(
        self,
        /,
        *,
        name: str | None = None,
        module: str | None = None,
        aliases: Sequence[str] = (),
        description: str | None = None,
        deprecated: str | None = None,
        delete_before_replace: bool = False,
        migrations: Sequence[Migration] = (),
        lookup: Any = None,
        id: str | None = None,
        lock: str | None = None,
        refresh_before_update: bool = False,
    ) -> Callable[[R], R]: ...
    def resource(self, cls: Any = None, /, **options: Any) -> Any:
        """Registers a custom resource, as `<package>:<module>:<name>`.

        `aliases` are the tokens it had before, `migrations` upgrade its stored state, and `lookup` is a class of the
        values that `.get` takes beside the ID. With `id="{org}/{name}"` the ID is made of those state fields. With
        `lock="{org}"`, handlers that come to the same text do not overlap. `refresh_before_update` has Pulumi read the
        resource before each `up`. Every option but `name` and `module` may be a class attribute instead.
        """
        allowed = ("name", "module", "aliases", "deprecated", "delete_before_replace", "migrations", "lookup")
        return self._decorator(
            "resource", cls, options, (*allowed, "id", "lock", "refresh_before_update", "description")
        )

    @overload
    def component(self, cls: C, /) -> C: ...
    @overload
    def component(
        self,
        /,
        *,
        name: str | None = None,
        module: str | None = None,
        aliases: Sequence[str] = (),
        description: str | None = None,
        deprecated: str | None = None,
    ) -> Callable[[C], C]: ...
    def component(self, cls: Any = None, /, **options: Any) -> Any:
        """Registers a `Component`, or a `pulumi.ComponentResource` that takes `(name, args, opts)`."""
        return self._decorator("component", cls, options, ("name", "module", "aliases", "deprecated", "description"))

    @overload
    def function(self, function: F, /) -> F: ...
    @overload
    def function(
        self,
        /,
        *,
        name: str | None = None,
        module: str | None = None,
        description: str | None = None,
        deprecated: str | None = None,
    ) -> Callable[[F], F]: ...
    def function(self, function: Any = None, /, **options: Any) -> Any:
        """Registers a function that programs can invoke. Its name in the schema is in camelCase."""
        return self._decorator("function", function, options, ("name", "module", "deprecated", "description"))

    @overload
    def config(self, cls: C, /) -> C: ...
    @overload
    def config(self, /, *, description: str | None = None) -> Callable[[C], C]: ...
    def config(self, cls: Any = None, /, **options: Any) -> Any:
        """Registers the provider's config class, which is then supplied wherever it is the annotation."""
        return self._decorator("config", cls, options, ("description",))

    @overload
    def client(self, function: F, /) -> F: ...
    @overload
    def client(self, /) -> Callable[[F], F]: ...
    def client(self, function: Any = None, /) -> Any:
        """Registers a function that returns or yields a client, to be supplied wherever its type is the annotation."""
        return self._decorator("client", function, {}, ())

    @overload
    def type(self, cls: C, /) -> C: ...
    @overload
    def type(
        self,
        /,
        *,
        name: str | None = None,
        module: str | None = None,
        description: str | None = None,
        member_names: Mapping[str, str] = ...,
        config_token: str | None = None,
    ) -> Callable[[C], C]: ...
    def type(self, cls: Any = None, /, **options: Any) -> Any:
        """Chooses the token of an object type or enum, and publishes it even if nothing uses it.

        `member_names` has the schema's names for an enum's members, by Python name. With a `config_token` the type is
        published a second time, for the schema's `config` section to refer to.
        """
        return self._decorator("type", cls, options, ("name", "module", "description", "member_names", "config_token"))

    def _decorator(self, kind: Any, target: Any, options: dict[str, Any], allowed: tuple[str, ...]) -> Any:
        for option in options.keys() - allowed:
            raise TypeError(f"@{kind} has no option {option!r}; it has {', '.join(allowed)}")
        caller = sys._getframe(2)
        local = {} if caller.f_locals is caller.f_globals else dict(caller.f_locals)

        def register(target: Any, depth: int = 1) -> Any:
            if not callable(target):
                raise TypeError(f"@{kind} takes its options by keyword, and {target!r} is no class or function")
            chosen = dict(options)
            if kind in ("resource", "component") and isinstance(target, type):
                chosen |= class_options(target, allowed, options)
            if (description := chosen.pop("description", None)) is not None:
                target.__purvey_description__ = description
            bind_names(target, sys._getframe(depth))
            self._entries.append(Registration(kind, target, local=local, **chosen))
            return target

        return register if target is None else register(target, depth=3)

    def _size(self, within: tuple[Router, ...] = ()) -> int:
        """Grows with everything that is added to this router, or to one that it includes as an object."""
        included = (entry.router for entry in self._entries if isinstance(entry, Inclusion))
        routers = (router for router in included if isinstance(router, Router) and router not in within)
        return len(self._entries) + sum(router._size((*within, self)) for router in routers)
