"""Lists a provider's members and their tokens, without reading their annotations.

A router that was included by name is imported here, when a search for a member reaches it.
"""

import importlib
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from purvey._definitions.router import Inclusion, Placement, Registration, Router
from purvey._definitions.supply import client_key
from purvey._definitions.tokens import make_token, nearness
from purvey._errors import DefinitionError
from purvey._types import sdks
from purvey._types.annotations import Unsupported, describe
from purvey._types.source import place
from purvey._values.model import frozen
from purvey._values.paths import wire_name


@frozen()
class _Waiting:
    """A router that has not been imported yet."""

    name: str
    included_at: str
    placement: Placement

    @property
    def path(self) -> str:
        return self.name.partition(":")[0]

    def covers(self, module: str) -> bool:
        return f"{module}/".startswith(f"{self.placement.module}/")


class Directory:
    """The index of every registration in a provider's routers. It is not thread-safe, so the catalog locks it."""

    def __init__(self, package: str, root: Router) -> None:
        self.entries: list[Registration] = []
        self.tokens: dict[Any, str] = {}
        """The token of each member, by its class or function."""
        self.offers: dict[Any, Registration] = {}
        """The config class and the clients, by the annotation that asks for them."""
        self.config: Registration | None = None
        self.factory: Registration | None = None
        self.flaws: dict[Registration, str] = {}
        """The mistakes that can be found without reading a member's annotations, such as a token that is taken."""
        self.modules: frozenset[str] = frozenset()
        """The top-level Python packages that the definitions come from."""
        self._package = package
        self._named: dict[str, list[Registration]] = defaultdict(list)
        self._former: dict[str, str] = {}
        self._waiting: dict[_Waiting, None] = {}
        self._failures: dict[_Waiting, str] = {}
        self._add(self._walk(root, Placement()))

    def find(self, token: str) -> list[Registration]:
        """Returns the member that has this token, followed by any others whose token differs at most in case."""
        if not token.startswith(f"{self._package}:"):
            return []
        self._search_for(token, lambda: token.lower() in self._named)
        claims = self._named.get(token.lower(), [])
        exact = any(self.tokens[entry.target] == token for entry in claims)
        return sorted(claims, key=lambda entry: self.tokens[entry.target] != token) if exact else []

    def renamed(self, token: str) -> str | None:
        """Returns the current token of the custom resource that lists `token` among its aliases."""
        self._search_for(token, lambda: token in self._former)
        return self._former.get(token)

    def token_of(self, cls: Any) -> str | None:
        if cls not in self.tokens and isinstance(cls, type) and not _is_foreign(cls):
            self._search(
                lambda: cls in self.tokens,
                lambda router: (router.path not in sys.modules, -nearness(router.path, cls.__module__)),
            )
        return self.tokens.get(cls)

    def failures(self, token: str | None = None) -> list[str]:
        """Returns why routers could not be imported. With `token`, only the routers for its module count."""
        return [text for router, text in self._failures.items() if token is None or router.covers(_module_of(token))]

    def open_all(self) -> None:
        while self._waiting:
            self._open(next(iter(self._waiting)))

    def open_imported(self) -> None:
        """Adds the waiting routers that other code has already imported, because a member may need their clients."""
        for router in [router for router in self._waiting if router.path in sys.modules]:
            self._open(router)

    def _search_for(self, token: str, found: Callable[[], bool]) -> None:
        """Imports routers until `found()` is true, trying the likeliest first.

        Routers for the token's module come first, and among them a file that is named after the member.
        """
        module, name = _module_of(token), token.rpartition(":")[2].lower()

        def rank(router: _Waiting) -> tuple[bool, ...]:
            file = router.path.rpartition(".")[2].replace("_", "")
            return not router.covers(module), router.placement.module != module, file != name

        self._search(found, rank)

    def _search(self, found: Callable[[], bool], rank: Callable[[_Waiting], Any]) -> None:
        while self._waiting and not found():
            for router in sorted(self._waiting, key=rank):
                before = len(self._waiting)
                self._open(router)
                # The imported router may have included more routers by name. If so, rank them all again.
                if found() or len(self._waiting) >= before:
                    break

    def _open(self, router: _Waiting) -> None:
        self._add(self._import(router))
        self._waiting.pop(router, None)

    def _import(self, waiting: _Waiting) -> Iterator[Registration]:
        attribute = waiting.name.partition(":")[2]
        self.modules |= {waiting.path.partition(".")[0]}
        try:
            router = getattr(importlib.import_module(waiting.path), attribute, None)
            reason = f"{waiting.path} has no purvey.Router named {attribute!r}; define one, or correct the name"
        except (Exception, SystemExit) as error:
            router, reason = None, f"importing it failed with {one_line(error)}"
        if isinstance(router, Router):
            yield from self._walk(router, waiting.placement)
        else:
            self._failures[waiting] = f"{waiting.name} ({waiting.included_at}): {reason}"

    def _walk(self, router: Router, around: Placement) -> Iterator[Registration]:
        if router in around.routers:
            return
        around = replace(around, module=router._module or around.module, routers=(*around.routers, router))
        for number, entry in enumerate(router._entries):
            here = replace(around, order=(*around.order, number))
            if isinstance(entry, Inclusion):
                yield from self._include(entry, here)
            else:
                yield replace(entry, module=entry.module or here.module, placement=here)

    def _include(self, inclusion: Inclusion, here: Placement) -> Iterator[Registration]:
        router = inclusion.router
        if inclusion.module or isinstance(router, str):
            here = replace(here, module=inclusion.module or here.module, holds_types=True)
        if not isinstance(router, str):
            yield from self._walk(router, here)
        elif here.module:
            self._waiting[_Waiting(router, inclusion.place, replace(here, deferred=(*here.deferred, router)))] = None
        else:
            yield from self._import(_Waiting(router, inclusion.place, here))

    def _add(self, found: Iterator[Registration]) -> None:
        entries = _with_neighbours(list(found))
        self.entries += entries
        self.modules |= {entry.target.__module__.partition(".")[0] for entry in entries}
        for entry in sorted(entries, key=lambda entry: entry.kind != "config"):
            try:
                if entry.kind == "config":
                    self._add_config(entry)
                elif entry.kind == "client":
                    self._add_client(entry)
                elif entry.kind == "parameterized":
                    self._add_factory(entry)
                elif entry.kind != "type":
                    self._add_member(entry)
            except Unsupported as error:
                self.flaws[entry] = str(error)

    def _add_config(self, entry: Registration) -> None:
        self.offers.setdefault(entry.target, entry)
        if self.config:
            raise Unsupported(
                f"the provider already has a config class, {self.config.target.__name__}; "
                "move these fields into that class"
            )
        if entry.placement.deferred:
            raise Unsupported(
                f"the config is needed before {entry.placement.deferred[-1]} is imported; "
                "register it with the provider, or with a router that is included as an object"
            )
        self.config = entry

    def _add_factory(self, entry: Registration) -> None:
        if self.factory:
            raise Unsupported(
                f"the provider already has a parameterized class, {self.factory.target.__name__}; keep only one"
            )
        self.factory = entry

    def _add_client(self, entry: Registration) -> None:
        key = client_key(entry, self.config.target if self.config else None)
        other = self.offers.setdefault(key, entry)
        if other is not entry:
            name = other.target.__name__
            raise Unsupported(
                f"the client function {name!r} makes a {describe(key)} too; tell the two apart with typing.NewType, "
                f"as in `Admin = NewType('Admin', {describe(key)})`"
            )

    def _add_member(self, entry: Registration) -> None:
        target = entry.target
        if target in self.tokens:
            self._named[self.tokens[target].lower()].append(entry)
            raise Unsupported("it is registered twice; keep one decorator, and list a former token in aliases=")
        name = entry.name or (wire_name(target.__name__) if entry.kind == "function" else target.__name__)
        token = f"{self._package}:index:{name}"  # A fallback, so that reading can go on if the name is invalid.
        try:
            token = make_token(self._package, entry.module, name)
        finally:
            self.tokens[target] = token
            claims = self._named[token.lower()]
            claims.append(entry)
        if claims[0] is not entry:
            taken = place(claims[0].target)
            raise Unsupported(f"its token {token} is taken at {taken}; choose another with name= or module=")
        if isinstance(entry.aliases, str) or any(alias.count(":") != 2 for alias in entry.aliases):
            raise Unsupported("aliases= takes a list of former tokens, such as ['files:index:Document']")
        for alias in entry.aliases if entry.kind == "resource" else ():
            self._former.setdefault(alias, token)


def _with_neighbours(entries: list[Registration]) -> list[Registration]:
    """Completes the local names of members that are defined inside a function.

    An annotation may use a name, such as a class further down, that did not exist yet when its member was registered.
    The name's value is then taken from the first later registration whose local names include it.
    """
    names = {name: value for entry in entries for name, value in entry.local.items()}
    if not names:
        return entries
    names |= {entry.target.__name__: entry.target for entry in entries if entry.local}
    completed = []
    for entry in reversed(entries):
        if entry.local:
            names = {**names, **entry.local, entry.target.__name__: entry.target}
        completed.append(replace(entry, local=names))
    return completed[::-1]


def _module_of(token: str) -> str:
    return token.partition(":")[2].partition(":")[0]


def _is_foreign(cls: type) -> bool:
    return cls.__module__ == "pulumi.resource" or bool(sdks.own_token(cls) and sdks.dependency(cls))


def one_line(error: BaseException) -> str:
    """Describes an error in one line, with the innermost place in the author's code from its traceback."""
    plumbing = {"purvey", "pydantic", *sys.stdlib_module_names}
    places = [
        f" at {frame.f_code.co_filename}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in plumbing
    ]
    text = "; ".join(error.problems) if isinstance(error, DefinitionError) else " ".join(str(error).split())
    return f"{type(error).__name__}{''.join(places[-1:])}: {text}"
