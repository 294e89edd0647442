"""Lists a provider's members and their tokens, without reading their annotations.

A router that was included by name is imported here, when a search for a member reaches it.
"""

import importlib
import inspect
import sys
import traceback
from collections import abc, defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import replace
from typing import Any, get_args, get_origin

from purvey._definitions.model import Client
from purvey._definitions.names import make_token, nearness
from purvey._definitions.router import Placement, Registration, Router
from purvey._errors import DefinitionError
from purvey._types import sdks
from purvey._types.annotations import Unsupported, describe, evaluate, function_scope, own_annotations
from purvey._types.members import place
from purvey._values.paths import wire_name

_YIELDING = (abc.Iterator, abc.Iterable, abc.Generator, abc.AsyncIterator, abc.AsyncIterable, abc.AsyncGenerator)
_MANAGERS = (AbstractContextManager, AbstractAsyncContextManager)
_SINGLE = {"config": "move these fields into that class", "parameterized": "keep only one"}
"""The kinds of which a provider has one class at most, each with what to do about a second."""


class Directory:
    """The index of every registration in a provider's routers. It is not thread-safe, so the catalog locks it."""

    def __init__(self, package: str, root: Router, modules: frozenset[str]) -> None:
        self.package = package
        self.entries: list[Registration] = []
        self.tokens: dict[Any, str] = {}
        """The token of each member, by its class or function."""
        self.offers: dict[Any, Registration] = {}
        """The config class and the clients, by the annotation that asks for them."""
        self.clients: dict[Registration, Client] = {}
        """What each client function's result says about it. Its parameters have not been read."""
        self.flaws: dict[Registration, str] = {}
        """The mistakes that can be found without reading a member's annotations, such as a token that is taken."""
        self.modules = modules
        self._firsts: dict[str, Registration] = {}
        self._named: dict[str, list[Registration]] = defaultdict(list)
        self._former: dict[str, str] = {}
        self._waiting: dict[Registration, str] = {}
        """The routers that have not been imported yet, each with the name of its Python module."""
        self._failures: dict[Registration, str] = {}
        self._add(self._walk(root, Placement()))

    def find(self, token: str) -> list[Registration]:
        """Returns the members whose token is this one or differs only in case, provided that one has it exactly.

        Raises DefinitionError if the member may be in a router that could not be imported.
        """
        if not token.startswith(f"{self.package}:"):
            return []
        self._search_for(token, lambda: token.lower() in self._named)
        claims = self._named.get(token.lower(), [])
        if any(self.tokens[entry.target] == token for entry in claims):
            # The member may need the clients of the routers that its own file has imported.
            for router in [router for router, path in self._waiting.items() if path in sys.modules]:
                self._open(router)
            return claims
        if not self.renamed(token) and (failures := self.failures(token)):
            raise DefinitionError(*failures)
        return []

    def renamed(self, token: str) -> str | None:
        """Returns the current token of the custom resource that lists `token` among its aliases."""
        self._search_for(token, lambda: token in self._former)
        return self._former.get(token)

    def token_of(self, cls: Any) -> str | None:
        if cls not in self.tokens and isinstance(cls, type) and not _is_foreign(cls):
            self._search(
                lambda: cls in self.tokens, lambda _, path: (path not in sys.modules, -nearness(path, cls.__module__))
            )
        return self.tokens.get(cls)

    def failures(self, token: str | None = None) -> list[str]:
        """Returns why routers could not be imported. With `token`, only the routers for its module count."""
        return [text for router, text in self._failures.items() if token is None or _covers(router, token)]

    def open_all(self) -> None:
        while self._waiting:
            self._open(next(iter(self._waiting)))

    def _search_for(self, token: str, found: Callable[[], bool]) -> None:
        """Imports routers until `found()` is true, trying the likeliest first.

        Routers for the token's module come first, and among them a file that is named after the member.
        """

        def rank(router: Registration, path: str) -> tuple[bool, ...]:
            named_after = token.lower().endswith(":" + path.rpartition(".")[2].replace("_", ""))
            return not _covers(router, token), f":{router.module}:" not in token, not named_after

        self._search(found, rank)

    def _search(self, found: Callable[[], bool], rank: Callable[[Registration, str], Any]) -> None:
        while self._waiting and not found():
            for router, _ in sorted(self._waiting.items(), key=lambda item: rank(*item)):
                before = len(self._waiting)
                self._open(router)
                # The imported router may have included more routers by name. If so, rank them all again.
                if found() or len(self._waiting) >= before:
                    break

    def _open(self, router: Registration) -> None:
        self._add(self._import(router))
        self._waiting.pop(router, None)

    def _import(self, entry: Registration) -> Iterator[Registration]:
        path, _, attribute = entry.target.partition(":")
        self.modules |= {path.partition(".")[0]}
        try:
            router = getattr(importlib.import_module(path), attribute, None)
            reason = f"{path} has no purvey.Router named {attribute!r}; define one, or correct the name"
        except (Exception, SystemExit) as error:
            router, reason = None, f"importing it failed with {one_line(error)}"
        if isinstance(router, Router):
            deferred = (*entry.placement.deferred, entry.target) if entry.module else ()
            inside = replace(entry.placement, module=entry.module, holds_types=True, deferred=deferred)
            yield from self._walk(router, inside)
        else:
            self._failures[entry] = f"{entry.target} ({entry.options['place']}): {reason}"

    def _walk(self, router: Router, around: Placement) -> Iterator[Registration]:
        if router in around.routers:
            return
        around = replace(around, module=router._module or around.module, routers=(*around.routers, router))
        for number, written in enumerate(router._entries):
            entry = replace(written, placement=replace(around, order=(*around.order, number)))
            if entry.kind != "router":
                yield entry
            elif isinstance(entry.target, Router):
                holds_types = around.holds_types or bool(entry.options["module"])
                inside = replace(entry.placement, module=entry.module, holds_types=holds_types)
                yield from self._walk(entry.target, inside)
            elif entry.module:
                self._waiting[entry] = entry.target.partition(":")[0]
            else:
                yield from self._import(entry)

    def _add(self, found: Iterator[Registration]) -> None:
        entries = _with_neighbours(list(found))
        self.entries += entries
        self.modules |= {entry.target.__module__.partition(".")[0] for entry in entries}
        for entry in sorted(entries, key=lambda entry: entry.kind != "config"):
            try:
                if entry.kind in _SINGLE:
                    self._add_single(entry)
                elif entry.kind == "client":
                    self._add_client(entry)
                elif entry.kind != "type":
                    self._add_member(entry)
            except Unsupported as error:
                self.flaws[entry] = str(error)

    def _add_single(self, entry: Registration) -> None:
        kind, first = entry.kind, self._firsts.setdefault(entry.kind, entry)
        if kind == "config":
            self.offers.setdefault(entry.target, entry)
        if first is not entry:
            raise Unsupported(f"the provider already has a {kind} class, {first.target.__name__}; {_SINGLE[kind]}")
        if kind == "config" and entry.placement.deferred:
            raise Unsupported(
                f"the config is needed before {entry.placement.deferred[-1]} is imported; "
                "register it with the provider, or with a router that is included as an object"
            )

    def _add_client(self, entry: Registration) -> None:
        function, scope = inspect.unwrap(entry.target), function_scope(entry.target, entry.local)
        key = evaluate(own_annotations(function).get("return"), scope)
        wrapper = get_origin(key)
        generates = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
        if wrapper in _MANAGERS or (generates and wrapper in _YIELDING):
            key = evaluate(get_args(key)[0], scope)
        if key in (None, Any, str, int, float, bool) or self.offers.setdefault(key, entry).kind == "config":
            raise Unsupported(
                "purvey finds a client by its type; annotate the result with a class of its own, "
                "as in `-> httpx.Client`, or with a typing.NewType"
            )
        if self.offers[key] is not entry:
            raise Unsupported(
                f"the client function {self.offers[key].target.__name__!r} makes a {describe(key)} too; "
                f"tell the two apart with typing.NewType, as in `Admin = NewType('Admin', {describe(key)})`"
            )
        awaits = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
        is_async = awaits or wrapper is AbstractAsyncContextManager
        self.clients[entry] = Client(key, entry.target, {}, is_async, generates or wrapper in _MANAGERS)

    def _add_member(self, entry: Registration) -> None:
        target, aliases = entry.target, entry.options.get("aliases", ())
        if target in self.tokens:
            self._named[self.tokens[target].lower()].append(entry)
            raise Unsupported("it is registered twice; keep one decorator, and list a former token in aliases=")
        name = entry.name or (wire_name(target.__name__) if entry.kind == "function" else target.__name__)
        token = f"{self.package}:index:{name}"  # A fallback, so that reading can go on if the name is invalid.
        try:
            token = make_token(self.package, entry.module, name)
        finally:
            self.tokens[target] = token
            claims = self._named[token.lower()]
            claims.append(entry)
        if claims[0] is not entry:
            taken = place(claims[0].target)
            raise Unsupported(f"its token {token} is taken at {taken}; choose another with name= or module=")
        if isinstance(aliases, str) or any(alias.count(":") != 2 for alias in aliases):
            raise Unsupported("aliases= takes a list of former tokens, such as ['files:index:Document']")
        for alias in aliases if entry.kind == "resource" else ():
            self._former.setdefault(alias, token)


def _covers(router: Registration, token: str) -> bool:
    """Whether a token is in the router's module or below it."""
    return token.partition(":")[2].startswith((f"{router.module}:", f"{router.module}/"))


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
