"""Finds the attributes and parameters for which purvey supplies a value: the config, a client or the context."""

import inspect
from collections import abc
from collections.abc import Iterator, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Any, get_args, get_origin

from purvey._api.context import Context
from purvey._definitions.model import Client, Needs
from purvey._definitions.router import Registration
from purvey._types.annotations import Scope, Unsupported, evaluate
from purvey._types.members import class_scope, function_scope, own_annotations
from purvey._types.source import Problems

_YIELDING = (abc.Iterator, abc.Iterable, abc.Generator, abc.AsyncIterator, abc.AsyncIterable, abc.AsyncGenerator)
_MANAGERS = (AbstractContextManager, AbstractAsyncContextManager)


def client_key(entry: Registration, config: type | None = None) -> Any:
    """Returns the type that a client function makes. Other code asks for the client by annotating with that type."""
    factory = entry.target
    scope = function_scope(factory, entry.local)
    key = evaluate(own_annotations(inspect.unwrap(factory)).get("return"), scope)
    if get_origin(key) in _MANAGERS or (_is_generator(factory) and get_origin(key) in _YIELDING):
        key = evaluate(get_args(key)[0], scope)
    if key in (None, Any, str, int, float, bool) or key is config:
        raise Unsupported(
            "purvey finds a client by its type; annotate the result with a class of its own, "
            "as in `-> httpx.Client`, or with a typing.NewType"
        )
    return key


class Supply:
    """Finds the values that purvey supplies to one `entry`. Each client that the entry needs is read into `clients`."""

    def __init__(
        self,
        offers: Mapping[Any, Registration],
        entry: Registration,
        clients: dict[Any, Client],
        problems: Problems,
        needed_by: tuple[Registration, ...] = (),
    ) -> None:
        self.clients = clients
        self._offers = offers
        self._entry = entry
        self._local = entry.local
        self._problems = problems
        self._needed_by = needed_by

    def read_client(self) -> None:
        """Reads this Supply's own entry, which has to be a client function, into `clients`."""
        factory, key = self._entry.target, client_key(self._entry)
        if self._entry in self._needed_by:
            message = "this client needs itself, directly or through other clients; remove one of those parameters"
            self._problems.add(factory, None, message)
        elif key not in self.clients:
            self.clients[key] = self._client(factory)

    def _client(self, factory: Any) -> Client:
        needs = self.parameters(factory)
        self.require_supplied(factory, needs, skip=0)
        if Context in needs.values():
            message = (
                "a client outlives any one operation, so it cannot have a Context parameter; "
                "call purvey.current_context() in the client's methods instead"
            )
            self._problems.add(factory, None, message)
        inner = inspect.unwrap(factory)
        returns = get_origin(evaluate(own_annotations(inner)["return"], function_scope(factory, self._local)))
        is_async = inspect.iscoroutinefunction(inner) or inspect.isasyncgenfunction(inner)
        return Client(
            factory, needs, is_async or returns is _MANAGERS[1], _is_generator(factory) or returns in _MANAGERS
        )

    def _supplied(self, owner: Any, annotations: Mapping[str, Any], scope: Scope) -> Iterator[tuple[str, Any]]:
        for name, written in annotations.items():
            try:
                key = evaluate(written, scope)
                offer = self._offers.get(key)
            except (Unsupported, TypeError):
                continue
            if (get_origin(key) or key) is Context:
                yield name, Context
            elif offer:
                if not self._within_reach(key, offer):
                    message = (
                        f"{offer.target.__name__} is in {offer.placement.deferred[-1]}, which may not be imported yet; "
                        "register it with the provider, or with a router that is included as an object"
                    )
                    self._problems.add(owner, name, message)
                elif offer.kind == "client":
                    chain = (*self._needed_by, self._entry)
                    Supply(self._offers, offer, self.clients, self._problems, chain).read_client()
                yield name, key

    def _within_reach(self, key: Any, offer: Registration) -> bool:
        """Whether the router that offers `key` is sure to be imported before this entry runs."""
        deferred = offer.placement.deferred
        if not deferred or offer.kind == "config":
            return not deferred
        beside_its_class = [name.partition(":")[0] for name in deferred] == [getattr(key, "__module__", None)]
        return beside_its_class or self._entry.placement.deferred[: len(deferred)] == deferred

    def parameters(self, function: Any) -> Needs:
        written = {name: value for name, value in own_annotations(inspect.unwrap(function)).items() if name != "return"}
        return dict(self._supplied(function, written, function_scope(function, self._local)))

    def attributes(self, cls: type) -> Needs:
        return {
            name: key
            for base in reversed(cls.__mro__)
            if not f"{base.__module__}.".startswith(("purvey._", "pulumi."))
            for name, key in self._supplied(base, own_annotations(base), class_scope(base, self._local))
        }

    def require_supplied(self, function: Any, needs: Needs, *, skip: int, passed: str = "") -> None:
        """Reports each parameter after the first `skip` that would get no value. `passed` names those first ones."""
        message = (
            f"nothing supplies this parameter{f', which comes after the expected {passed}' if passed else ''}; "
            "remove it, or annotate it with the @provider.config class or the type that a @provider.client returns"
        )
        for name, parameter in list(inspect.signature(function).parameters.items())[skip:]:
            variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            if name not in needs and parameter.default is parameter.empty and not variadic:
                self._problems.add(function, name, message)


def _is_generator(factory: Any) -> bool:
    inner = inspect.unwrap(factory)
    return inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner)
