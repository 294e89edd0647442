"""Builds handles, the objects that stand for the resources which a component declares or receives as inputs."""

import asyncio
import dis
import functools
from collections.abc import Awaitable, Callable, Iterable, Mapping
from types import FunctionType
from typing import Any, NamedTuple

import pulumi

from purvey._codec.load import as_reference, load
from purvey._codec.renames import moved
from purvey._components import internals, sharing
from purvey._components.monitor import without_thread
from purvey._components.outgoing import passed, stand_in
from purvey._components.session import CURRENT
from purvey._definitions.model import ComponentResource, CustomResource, Function, Returns
from purvey._errors import InvalidInputs, ProviderError, suggestion
from purvey._types.shapes import ANY, Field, ResourceShape, Shape
from purvey._values.model import UNKNOWN, Properties, ResourceValue, Value
from purvey._values.paths import parse_urn
from purvey._values.walk import has_secret, specials

HOME = "__constructedBy"
"""The hidden output in which a component with methods records the explicit provider that constructed it."""


class Registered(NamedTuple):
    """The outputs and dependencies that the engine has for one of the provider's own resources."""

    values: Properties
    dependencies: Mapping[str, list[str]]
    settled: bool
    """False if the engine skipped or failed the resource. A missing output is then unknown instead of None."""


def _resolved(shape: Shape, value: Value, resource: pulumi.Resource, sources: Iterable[str]) -> Any:
    known = not any(item is UNKNOWN for item in specials(value))
    loaded = load(shape, value, resolve) if known else None
    return internals.resolved(loaded, known, has_secret(value), [resource, *map(internals.dependency, sources)])


class Source:
    """Fetches a resource's outputs once, when the first is needed, and makes an Output of each."""

    def __init__(self, fetch: Callable[[], Awaitable[Registered]], resource: pulumi.Resource) -> None:
        self._fetched = functools.cache(lambda: asyncio.ensure_future(fetch()))
        self.resource = resource

    def fetch(self) -> Awaitable[Registered]:
        return sharing.local(self._fetched())

    async def resolved(self, shape: Shape, fields: Iterable[Field], pick: Callable[[Properties], Value]) -> Any:
        found = await self.fetch()
        absent = None if found.settled else UNKNOWN
        value = pick({field.wire: found.values.get(field.wire, absent) for field in fields})
        sources = {urn for field in fields for urn in found.dependencies.get(field.wire, ())}
        return _resolved(shape, value, self.resource, sources)

    def output(self, shape: Shape, fields: Iterable[Field], pick: Callable[[Properties], Value]) -> Any:
        """An Output of what `pick` makes of these fields."""
        return internals.later(self.resolved(shape, fields, pick))

    def field(self, field: Field) -> Any:
        return self.output(field.shape, [field], lambda values: values[field.wire])


class Handle(pulumi.CustomResource):
    """One of the provider's custom resources, with an attribute for each field of its state and for each method."""

    _purvey: tuple[CustomResource, Source]

    @property
    def outputs(self) -> pulumi.Output[Any]:
        """The resource's state. An `apply` that only reads fields is secret or unknown only if one of them is."""
        return _State(self)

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

    def _state(self, names: set[str] | None) -> Any:
        """An Output of the state that has only the fields with these names, or all of them."""
        resource, source = self._purvey
        fields = [f for f in resource.outputs.type.public if f.name != "id" and (names is None or f.name in names)]
        if not resource.state_has_id or "id" not in (names or {"id"}):
            return source.output(resource.outputs, fields, dict)
        return self.id.apply(lambda id: source.output(resource.outputs, fields, lambda values: {**values, "id": id}))


class _State(internals.OnDemand):
    """A resource's whole state. Code that reads only some fields gets a state that has no others."""

    def __init__(self, handle: Handle) -> None:
        super().__init__(lambda: handle._state(None))
        self._handle = handle

    def apply(self, func: Callable[[Any], Any], run_with_unknowns: bool = False) -> pulumi.Output[Any]:
        return self._only(_attributes_read(func)).apply(func, run_with_unknowns)

    def __getattr__(self, item: str) -> pulumi.Output[Any]:
        return self._only({item}).__getattr__(item)

    def __getitem__(self, key: Any) -> pulumi.Output[Any]:
        return self._only({key})[key]

    def _only(self, names: set[str]) -> pulumi.Output[Any]:
        state = self._handle._purvey[0].outputs.type
        fields = {field.name for field in state.public if not field.member.derived}
        # pydantic runs `model_post_init` even without validation, and that code expects every field.
        separable = not getattr(state.cls, "__pydantic_post_init__", None)
        return self._handle._state(names) if separable and names and names <= fields else self._whole()


def _attributes_read(function: Any) -> set[str]:
    """The attributes or keys that a function reads from its first parameter. Any other use of it gives none."""
    if type(function) is not FunctionType or not function.__code__.co_argcount:
        return set()
    code, read = function.__code__, set()
    parameter = code.co_varnames[0]
    if parameter in code.co_cellvars or not {"locals", "vars", "eval"}.isdisjoint(code.co_names):
        return set()
    steps = list(dis.get_instructions(code))
    for step, following, third in zip(steps, [*steps[1:], steps[-1]], [*steps[2:], steps[-1], steps[-1]], strict=False):
        # One instruction may load two variables, and then the attribute is read from the second.
        variables = step.argval if type(step.argval) is tuple else (step.argval,)
        if "FAST" in step.opname and parameter in variables:
            by_key = following.opname == "LOAD_CONST" and (third.opname == "BINARY_SUBSCR" or third.argrepr == "[]")
            if parameter in variables[:-1] or not (by_key or following.opname in ("LOAD_ATTR", "LOAD_METHOD")):
                return set()
            read.add(following.argval)
    return read


@functools.cache
def _unannotated(cls: type, plain: tuple[str, ...]) -> type:
    """A subclass without annotations. The runtime evaluates those of a resource's own class, which can fail."""
    names = {"__module__": cls.__module__, "__qualname__": cls.__qualname__}
    return type(cls.__name__, (cls,), dict.fromkeys(plain) | names)


def blank(cls: type, plain: tuple[str, ...] = ()) -> Any:
    """An instance of a resource's class whose `__init__` has not run. The properties in `plain` become attributes."""
    return object.__new__(_unannotated(cls, plain))


def blank_handle(definition: CustomResource | ComponentResource) -> Any:
    if isinstance(definition, CustomResource):
        return blank(Handle)
    return blank(definition.cls, tuple(definition.outputs.type.by_name))


def attach(handle: Any, definition: CustomResource | ComponentResource, source: Source) -> None:
    """Gives a handle its outputs, and methods that go through the engine."""
    if isinstance(definition, CustomResource):
        handle._purvey = definition, source
        return
    vars(handle).update({field.name: source.field(field) for field in definition.outputs.type.fields})
    vars(handle).update({method.attribute: _remote(handle, method, source) for method in definition.methods})


def _remote(handle: pulumi.Resource, method: Function, source: Source) -> Callable[..., Any]:
    """A method that goes through the engine, and gives its result as an Output."""
    names = [field.name for field in method.arguments.type.fields]

    async def send(arguments: dict[str, Any]) -> Any:
        session = CURRENT.get()
        provider, version = await internals.route(handle)
        struct, needs = await internals.serialize({"__self__": handle, **arguments}, keep_outputs=True)
        if not provider and isinstance(handle, pulumi.ComponentResource):
            # The engine would start the default provider, which may be disabled or lack its config.
            provider = str((await source.fetch()).values.get(HOME, ""))
        try:
            values, depends = await without_thread(session.monitor.call, method.token, struct, needs, provider, version)
        except InvalidInputs as error:
            # Change the error's class, or the engine would blame the inputs of the request that is being served.
            raise ProviderError(f"{method.token}: {error}") from None
        sources = {urn for found in depends.values() for urn in found}
        value = values if method.returns is Returns.OBJECT else values.get(method.returns.value)
        # In a preview, the engine answers with no values if the method's provider is not configured yet.
        pending = session.preview and not values and method.result is not None and not method.result.nullable
        return _resolved(method.result or ANY, UNKNOWN if pending else value, handle, sources)

    def call(*positional: Any, **named: Any) -> Any:
        if len(positional) > len(names) or named.keys() & set(names[: len(positional)]):
            takes = f"the arguments {', '.join(names)}, each once" if names else "no arguments"
            raise TypeError(f"{method.attribute}() got too many arguments; it takes {takes}")
        given = dict(zip(names, positional, strict=False)) | named
        return internals.later(send(passed(method.arguments, given, f"{method.attribute}()")))

    return call


def resolve(shape: ResourceShape, reference: ResourceValue) -> Any:
    """Turns a resource reference into a `pulumi.Resource`, once for each URN."""
    if shape.by_reference or not reference.urn:
        return as_reference(shape, reference)
    live = CURRENT.get().live
    if reference.urn not in live:
        live[reference.urn] = _live(shape, reference)
    return live[reference.urn]


def _live(shape: ResourceShape, reference: ResourceValue) -> Any:
    package, parts = CURRENT.get().package, parse_urn(reference.urn)
    own = package.find(shape.cls if shape.own else parts.type)
    if own is None:
        if shape.dependency:
            return shape.cls(parts.name, opts=pulumi.ResourceOptions(urn=reference.urn))
        return internals.from_installed_sdk(reference.urn, reference.package_version) or stand_in(reference)
    handle = internals.existing(blank_handle(own), reference.urn, CURRENT.get().version)
    if isinstance(own, CustomResource):
        vars(handle)["id"] = internals.output(reference.id, known=reference.id is not UNKNOWN, resources=[handle])
    attach(handle, own, Source(lambda: recorded(reference.urn, own), handle))
    return handle


async def recorded(urn: str, definition: CustomResource | ComponentResource) -> Registered:
    """The outputs that the engine has for a resource."""
    session = CURRENT.get()
    state = await without_thread(session.monitor.state_of, urn)
    if isinstance(definition, ComponentResource) and definition.classic:
        # A `pulumi.ComponentResource` often registers its outputs by Python name.
        state = {
            field.wire: state[field.name] for field in definition.outputs.type.fields if field.name in state
        } | state
    state = moved(definition.outputs, state)
    constructed = urn in session.operation.instance.providers_of
    return Registered(state, {}, constructed or is_settled(definition, state))


def is_settled(definition: CustomResource | ComponentResource, outputs: Properties) -> bool:
    """Whether a missing output means None, and not unknown.

    In a preview, a provider that is not configured yet gives no outputs at all.
    """
    required = {field.wire for field in definition.outputs.type.public if field.required}
    if isinstance(definition, CustomResource):
        required.discard("id")
    return not CURRENT.get().preview or (bool(outputs) and required <= outputs.keys())
