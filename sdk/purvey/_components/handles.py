"""Builds handles, the objects that stand for the resources which a component declares or receives as inputs."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Awaitable, Callable, Generator, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import pulumi

from purvey._codec.leaves import as_reference
from purvey._codec.load import load
from purvey._components import internals
from purvey._components.connection import without_thread
from purvey._components.internals import Resolved
from purvey._components.kinds import blank, kind_of
from purvey._components.outgoing import passed, stand_in
from purvey._components.providers import HOME
from purvey._components.session import Session
from purvey._definitions.model import ComponentResource, CustomResource, Function, Returns
from purvey._errors import InvalidInputs, ProviderError
from purvey._types.names import suggestion
from purvey._types.shapes import ANY, Field, ResourceShape, Shape
from purvey._values import urns
from purvey._values.model import UNKNOWN, Properties, ResourceValue, Value
from purvey._values.walk import has_secret, specials

R = TypeVar("R")
S = TypeVar("S")


class Registered(NamedTuple):
    """The outputs and dependencies that the engine has for one of the provider's own resources."""

    values: Properties
    dependencies: Mapping[str, list[str]]
    settled: bool
    """False if the engine skipped or failed the resource. A missing output is then unknown instead of None."""


def _resolved(
    session: Session, shape: Shape, value: Value, resources: list[pulumi.Resource], sources: Iterable[str]
) -> Resolved:
    known = not any(item is UNKNOWN for item in specials(value))
    loaded = load(shape, value, resolver(session)) if known else None
    return Resolved(loaded, known, has_secret(value), [*resources, *map(internals.dependency, sources)])


class Source:
    """Fetches a resource's outputs once, when the first is needed, and makes an Output of each."""

    def __init__(self, session: Session, fetch: Callable[[], Awaitable[Registered]], resource: pulumi.Resource) -> None:
        self.session = session
        self.fetch = functools.cache(lambda: asyncio.ensure_future(fetch()))
        self._resource = resource

    def output(self, shape: Shape, fields: Iterable[Field], pick: Callable[[dict[str, Value]], Value]) -> Any:
        async def make() -> Resolved:
            found = await self.fetch()
            absent = None if found.settled else UNKNOWN
            value = pick({field.wire: found.values.get(field.wire, absent) for field in fields})
            sources = {urn for field in fields for urn in found.dependencies.get(field.wire, ())}
            return _resolved(self.session, shape, value, [self._resource], sources)

        return internals.later(make())

    def field(self, field: Field) -> Any:
        return self.output(field.shape, [field], lambda values: values[field.wire])


class Handle(pulumi.CustomResource, Generic[R, S]):
    """The statically typed handle of one of the provider's custom resources, with class `R` and state `S`."""

    _purvey: tuple[CustomResource, Source]

    if TYPE_CHECKING:

        def __await__(self) -> Generator[Any, None, R]:
            """Lets a type checker accept a handle as an `Input[R]`, since it can be passed for an `R`."""

    @property
    def outputs(self) -> pulumi.Output[S]:
        """The resource's whole state, as one Output."""
        resource, source = self._purvey
        fields = [field for field in resource.outputs.type.public if field.name != "id"]
        if not resource.state_has_id:
            whole: pulumi.Output[S] = source.output(resource.outputs, fields, dict)
            return whole
        return self.id.apply(lambda id: source.output(resource.outputs, fields, lambda values: {**values, "id": id}))


class OpenHandle(Handle[R, S]):
    """A Handle that also has an attribute for each field of the state and for each method of the resource."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "_purvey" not in vars(self):
            raise AttributeError(name)
        resource, source = self._purvey
        fields = {field.name: field for field in resource.outputs.type.public}
        for method in resource.methods:
            if method.attribute == name:
                return _remote(self, method, source)
        if name not in fields:
            raise AttributeError(f"{resource.cls.__name__} has no output {name!r}{suggestion(name, fields)}")
        return vars(self).setdefault(name, source.field(fields[name]))


def blank_handle(definition: CustomResource | ComponentResource) -> Any:
    return blank(OpenHandle if isinstance(definition, CustomResource) else definition.cls)


def attach(handle: Any, definition: CustomResource | ComponentResource, source: Source) -> None:
    """Gives a handle its outputs, and methods that go through the engine."""
    if isinstance(definition, CustomResource):
        handle._purvey = definition, source
        return
    vars(handle).update({field.name: source.field(field) for field in definition.outputs.type.fields})
    vars(handle).update({method.attribute: _remote(handle, method, source) for method in definition.methods})


def _remote(handle: pulumi.Resource, method: Function, source: Source) -> Callable[..., Any]:
    """A method that goes through the engine, and gives its result as an Output."""
    session, names = source.session, [field.name for field in method.arguments.type.fields]

    async def send(arguments: dict[str, Any]) -> Resolved:
        provider, version = await internals.route(handle)
        struct, needs = await internals.serialize({"__self__": handle, **arguments}, keep_outputs=True)
        if not provider and isinstance(handle, pulumi.ComponentResource):
            # The engine would start the default provider, which may be disabled or lack its config.
            provider = str((await source.fetch()).values.get(HOME, ""))
        try:
            values, depends, _ = await without_thread(
                session.monitor.call, method.token, struct, needs, provider, version
            )
        except InvalidInputs as error:
            # Change the error's class, or the engine would blame the inputs of the request that is being served.
            raise ProviderError(f"{method.token}: {error}") from None
        sources = {urn for found in depends.values() for urn in found}
        value = values if method.returns is Returns.OBJECT else values.get(method.returns.value)
        # In a preview, the engine answers with no values if the method's provider is not configured yet.
        pending = session.preview and not values and method.result is not None and not method.result.nullable
        return _resolved(session, method.result or ANY, UNKNOWN if pending else value, [handle], sources)

    def call(*positional: Any, **named: Any) -> Any:
        if len(positional) > len(names) or named.keys() & set(names[: len(positional)]):
            takes = f"the arguments {', '.join(names)}, each once" if names else "no arguments"
            raise TypeError(f"{method.attribute}() got too many arguments; it takes {takes}")
        given = dict(zip(names, positional, strict=False)) | named
        return internals.later(send(passed(method.arguments, given, f"{method.attribute}()")))

    return call


def resolver(session: Session) -> Callable[[ResourceShape, ResourceValue], Any]:
    """Returns a function that turns a resource reference into a `pulumi.Resource`, once for each URN."""

    def resolve(shape: ResourceShape, reference: ResourceValue) -> Any:
        if shape.by_reference or not reference.urn:
            return as_reference(shape, reference)
        if reference.urn not in session.live:
            session.live[reference.urn] = _live(session, shape, reference)
        return session.live[reference.urn]

    return resolve


def _live(session: Session, shape: ResourceShape, reference: ResourceValue) -> Any:
    package, parts = session.package, urns.parse(reference.urn)
    own = (
        package.by_class[shape.cls]
        if shape.own
        else package.resources.get(parts.type) or package.components.get(parts.type)
    )
    if own is None:
        if shape.dependency:
            return shape.cls(parts.name, opts=pulumi.ResourceOptions(urn=reference.urn))
        return internals.from_installed_sdk(reference.urn, reference.package_version) or stand_in(reference)
    handle = internals.existing(blank_handle(own), reference.urn, version=session.itself.version)
    if isinstance(own, CustomResource):
        vars(handle)["id"] = internals.output(reference.id, known=reference.id is not UNKNOWN, resources=[handle])
    attach(handle, own, Source(session, lambda: recorded(session, reference.urn, own), handle))
    return handle


async def recorded(session: Session, urn: str, definition: CustomResource | ComponentResource) -> Registered:
    """The outputs that the engine has for a resource."""
    state = await without_thread(session.monitor.state_of, urn)
    if isinstance(definition, ComponentResource):
        state = kind_of(definition).recorded(state)
    constructed = urn in session.operation.instance.providers_of
    return Registered(state, {}, constructed or is_settled(session, definition, state))


def is_settled(session: Session, definition: CustomResource | ComponentResource, outputs: Properties) -> bool:
    """Whether a missing output means None, and not unknown.

    In a preview, a provider that is not configured yet gives no outputs at all.
    """
    required = {field.wire for field in definition.outputs.type.public if field.required}
    if isinstance(definition, CustomResource):
        required.discard("id")
    return not session.preview or (bool(outputs) and required <= outputs.keys())
