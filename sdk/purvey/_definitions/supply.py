"""Which annotations purvey supplies a value for: the config class, clients and the context."""

import inspect
from collections import abc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, suppress
from typing import Any, get_args, get_origin

from purvey._api.context import Context
from purvey._definitions.model import Client, Needs
from purvey._types.annotations import Scope, Unsupported, describe, evaluate
from purvey._types.members import class_scope, function_scope, own_annotations
from purvey._types.source import Problems

_YIELDING = (abc.Iterator, abc.Iterable, abc.Generator, abc.AsyncIterator, abc.AsyncIterable, abc.AsyncGenerator)
_MANAGERS = (AbstractContextManager, AbstractAsyncContextManager)


class Supply:
    def __init__(self, config: type | None, factories: Sequence[Any], local: Mapping[str, Any], problems: Problems):
        self._local = local
        self._problems = problems
        self._config = config
        self._factories: dict[Any, Any] = {}
        for factory in factories:
            self._add(factory)
        self.clients = {key: self._client(factory) for key, factory in self._factories.items()}
        for key, client in self.clients.items():
            if key in self._behind(client.needs):
                problems.add(client.function, None, "this client needs itself, directly or through other clients")

    def _add(self, factory: Any) -> None:
        try:
            written = own_annotations(inspect.unwrap(factory)).get("return")
            scope = function_scope(factory, self._local)
            key = evaluate(written, scope)
            if get_origin(key) in _MANAGERS or (_is_generator(factory) and get_origin(key) in _YIELDING):
                key = evaluate(get_args(key)[0], scope)
            if key in (None, Any, str, int, float, bool) or key is self._config:
                raise Unsupported("clients are told apart by type: annotate its result with a class or a NewType")
            if key in self._factories:
                other = self._factories[key].__name__
                raise Unsupported(f"{other} makes a {describe(key)} too; tell the two apart with typing.NewType")
            self._factories[key] = factory
        except Unsupported as error:
            self._problems.add(factory, None, str(error))

    def _client(self, factory: Any) -> Client:
        needs = self.parameters(factory)
        self.require_supplied(factory, needs, skip=0)
        if Context in needs.values():
            self._problems.add(factory, None, "a client outlives any one operation, so it cannot have a Context")
        inner = inspect.unwrap(factory)
        returns = get_origin(evaluate(own_annotations(inner)["return"], function_scope(factory, self._local)))
        is_async = inspect.iscoroutinefunction(inner) or inspect.isasyncgenfunction(inner)
        return Client(
            factory, needs, is_async or returns is _MANAGERS[1], _is_generator(factory) or returns in _MANAGERS
        )

    def _behind(self, needs: Needs) -> set[Any]:
        """Every client that it takes to supply `needs`."""
        found: set[Any] = set()
        pending = list(needs.values())
        while pending:
            key = pending.pop()
            if key in self.clients and key not in found:
                found.add(key)
                pending.extend(self.clients[key].needs.values())
        return found

    def _supplied(self, annotations: Mapping[str, Any], scope: Scope) -> Iterator[tuple[str, Any]]:
        for name, written in annotations.items():
            with suppress(Unsupported, TypeError):
                key = evaluate(written, scope)
                if (get_origin(key) or key) is Context:
                    yield name, Context
                elif key is not None and (key is self._config or key in self._factories):
                    yield name, key

    def parameters(self, function: Any) -> Needs:
        written = {name: value for name, value in own_annotations(inspect.unwrap(function)).items() if name != "return"}
        return dict(self._supplied(written, function_scope(function, self._local)))

    def attributes(self, cls: type) -> Needs:
        return {
            name: key
            for base in reversed(cls.__mro__)
            if base.__module__.partition(".")[0] not in ("purvey", "pulumi")
            for name, key in self._supplied(own_annotations(base), class_scope(base, self._local))
        }

    def require_supplied(self, function: Any, needs: Needs, *, skip: int) -> None:
        """Reports each parameter after the first `skip` that would get no value."""
        for name, parameter in list(inspect.signature(function).parameters.items())[skip:]:
            variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            if name not in needs and parameter.default is parameter.empty and not variadic:
                self._problems.add(function, name, "nothing supplies it; annotate it with the config class or a client")

    def refuse_async(self, owner: Any, needs: Needs) -> None:
        for name, key in needs.items():
            if key in self.clients and self.clients[key].is_async:
                self._problems.add(
                    owner,
                    name,
                    "a component runs on an event loop of its own, where an async client does not work; "
                    "use a sync client, or move the work into a resource or function",
                )


def _is_generator(factory: Any) -> bool:
    inner = inspect.unwrap(factory)
    return inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner)
