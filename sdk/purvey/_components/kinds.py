"""Puts `purvey.Component` and `pulumi.ComponentResource` behind one interface, so no other module tells them apart.

Converts the options of a Construct request into the component's `pulumi.ResourceOptions`.
"""

import functools
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import pulumi
from google.protobuf.empty_pb2 import Empty
from google.protobuf.struct_pb2 import Struct

from purvey._api.context import Context
from purvey._codec.fitting import map_parts
from purvey._codec.renames import moved, oldest, respelt
from purvey._codec.secrecy import Recogniser, mark_quotations
from purvey._components import internals
from purvey._components.connection import without_thread
from purvey._components.monitor import Send, intercept, intercepting
from purvey._components.outgoing import native
from purvey._components.providers import HOME, as_resources
from purvey._components.session import Session
from purvey._definitions.model import ComponentResource, Needs
from purvey._errors import ProviderError
from purvey._types.shapes import Shape
from purvey._values import wire
from purvey._values.model import Properties, Value, secret
from purvey._values.redaction import secret_texts
from purvey._values.walk import entries, lowered
from purvey_proto import provider_pb2 as pb

Code = Callable[..., Any]

_CREDENTIAL = re.compile(r"(password|passphrase|secret|token|(private|api|secret|access)_?key)$", re.IGNORECASE)


class Kind(ABC):
    """The steps that differ between the two kinds of component. Each instance serves one request."""

    loose: bool
    """Whether the rules of Pulumi's own component host apply.

    Any input may then be an Output, an omitted key stays out of its dict, and outputs are not checked.
    """
    given: Needs
    """The attributes that the component gets while it is constructed, besides those that its class asks for."""

    def __init__(self, definition: ComponentResource) -> None:
        self.definition = definition

    @abstractmethod
    async def begin(
        self, session: Session, request: pb.ConstructRequest, providers: Mapping[str, str], args: Any
    ) -> tuple[Any, Code]:
        """Returns the component, and the author's code that builds it."""

    @abstractmethod
    def outputs(self, session: Session, component: Any) -> dict[str, Any]:
        """The outputs that the code has set, by Python name."""

    @abstractmethod
    async def end(self, session: Session, urn: str, state: Struct) -> None:
        """Makes sure that the component's outputs are registered with the engine."""

    @abstractmethod
    def recorded(self, state: Properties) -> Properties:
        """Takes the outputs that the engine has for the component, and returns them by schema name."""

    @abstractmethod
    def may_have_type(self, token: str) -> bool:
        """Whether such a component can be registered under `token`."""


class _Managed(Kind):
    """A `purvey.Component`. purvey registers it and its outputs, and makes it the default parent."""

    loose = False
    given = MappingProxyType({"context": Context})

    async def begin(
        self, session: Session, request: pb.ConstructRequest, providers: Mapping[str, str], args: Any
    ) -> tuple[Any, Code]:
        definition, component = self.definition, blank(self.definition.cls)
        # Add the component's aliases here, because a caller with an older SDK does not send the newer ones.
        opts = resource_options(session, request, providers, definition.aliases)
        recorded = _to_record(session, definition, request)

        def record(registration: Any, send: Send) -> Any:
            # The runtime is not given the inputs, because it would make an attribute of the component for each.
            wire.encode(recorded, registration.object)
            response = send(registration)
            response.object.Clear()
            return response

        with intercepting("RegisterResource", record):
            pulumi.ComponentResource.__init__(component, definition.token, request.name, {}, opts)
        session.own(component, await component.urn.future(), providers)
        has_inputs = definition.inputs.type.origin is not definition.cls
        passed = [args if has_inputs else None] if definition.takes_args else []
        return component, functools.partial(component.construct, *passed)

    def outputs(self, session: Session, component: Any) -> dict[str, Any]:
        for name in self.definition.unpublished:
            session.operation.warn(
                f"{self.definition.cls.__name__}.{name} is not an output, so callers and methods do not see it. "
                f"Annotate it as Output[...] to publish it; otherwise call it _{name}, or make it a ClassVar"
            )
        fields = self.definition.outputs.type.fields
        values = {field.name: getattr(component, field.name, None) for field in fields}
        if unset := [field.name for field in fields if values[field.name] is None and field.required]:
            raise ProviderError(
                f"construct never set the output {', '.join(unset)}; assign it with `self.{unset[0]} = ...`, "
                "or make it optional by annotating it as `Output[...] | None`"
            )
        return values

    async def end(self, session: Session, urn: str, state: Struct) -> None:
        if session.itself.explicit and self.definition.methods:
            state[HOME] = session.itself.explicit
        await without_thread(session.monitor.register_outputs, urn, state)

    def recorded(self, state: Properties) -> Properties:
        return state

    def may_have_type(self, token: str) -> bool:
        return token == self.definition.token


def _to_record(session: Session, definition: ComponentResource, request: pb.ConstructRequest) -> Properties:
    """The caller's inputs, for the stack to keep.

    The record is sent before `construct` shows where each input goes. So an input is secret too if the output of the
    same name holds a secret, if it quotes a secret, or if it is an `Input` that is named like a credential.

    A `Renamed` input keeps its oldest name here, since the engine would show a change of name as an update.
    """
    hidden = {name for field in definition.outputs.type.fields if field.shape.holds_secrets for name in field.names}
    hidden.update(request.additionalSecretOutputs)
    shape = definition.inputs
    hidden |= {field.wire for name, field in shape.type.renamed.items() if name in hidden}
    inputs = entries(lowered(session.operation.secrets.admit(shape, moved(shape, wire.decode(request.inputs)))))
    kept = {key: secret(value) if key in hidden else value for key, value in inputs.items() if not key.startswith("__")}
    kept = entries(_credentials_hidden(shape, kept))
    known = Recogniser({*session.operation.secrets.known, *secret_texts(kept)})
    return entries(respelt(shape, {key: mark_quotations(value, known) for key, value in kept.items()}, oldest))


def _credentials_hidden(shape: Shape, value: Value, name: object = "") -> Value:
    if type(value) is str and shape.eventual and _CREDENTIAL.search(str(name)):
        return secret(value)
    return map_parts(shape, value, _credentials_hidden)


class _Ordinary(Kind):
    """A `pulumi.ComponentResource`, as written for Pulumi's host. It registers itself, under a token of its choice."""

    loose = True
    given = MappingProxyType({})

    async def begin(
        self, session: Session, request: pb.ConstructRequest, providers: Mapping[str, str], args: Any
    ) -> tuple[Any, Code]:
        self._withheld: dict[str, Struct] = {}
        if self.definition.methods:
            # A method's `self` is rebuilt from the registered outputs, and the class may register only some of them.
            # Hold that registration back, so that `end` can add the rest.
            intercept("RegisterResourceOutputs", self._withhold)
        component = self.definition.cls.__new__(self.definition.cls)
        opts = resource_options(session, request, request.providers)
        return component, functools.partial(component.__init__, request.name, args, opts)

    def _withhold(self, request: Any, send: Send) -> Empty:
        self._withheld[request.urn] = request.outputs
        return Empty()

    def outputs(self, session: Session, component: Any) -> dict[str, Any]:
        values = {}
        for field in self.definition.outputs.type.fields:
            try:
                values[field.name] = getattr(component, field.name, None)
            except Exception as error:  # A property may refuse to be read when its resource is switched off.
                session.operation.warn(f"the output {field.name} is left out, because reading it raised {error!r}")
        return values

    async def end(self, session: Session, urn: str, state: Struct) -> None:
        if self.definition.methods:
            self._withheld.setdefault(urn, Struct()).MergeFrom(state)
        for owner, outputs in self._withheld.items():
            await without_thread(session.monitor.register_outputs, owner, outputs)

    def recorded(self, state: Properties) -> Properties:
        """Adds schema names, since a `pulumi.ComponentResource` often registers its outputs by Python name."""
        fields = self.definition.outputs.type.fields
        return {field.wire: state[field.name] for field in fields if field.name in state} | state

    def may_have_type(self, token: str) -> bool:
        return True


def kind_of(definition: ComponentResource) -> Kind:
    return (_Ordinary if definition.classic else _Managed)(definition)


@functools.cache
def _unannotated(cls: type, plain: tuple[str, ...]) -> type:
    """A subclass without annotations. The runtime evaluates those of a resource's own class, which can fail."""
    names = {"__module__": cls.__module__, "__qualname__": cls.__qualname__}
    return type(cls.__name__, (cls,), dict.fromkeys(plain) | names)


def blank(cls: type, plain: tuple[str, ...] = ()) -> Any:
    """An instance of a resource's class whose `__init__` has not run. The properties in `plain` become attributes."""
    return object.__new__(_unannotated(cls, plain))


def resource_options(
    session: Session, request: pb.ConstructRequest, providers: Mapping[str, str], former_tokens: Sequence[str] = ()
) -> pulumi.ResourceOptions:
    def flag(name: Any) -> bool | None:
        return bool(getattr(request, name)) if request.HasField(name) else None

    aliases = [*map(_alias, request.aliases)]
    aliases += [alias for token in former_tokens if (alias := {"type_": token}) not in aliases]
    timeouts = {field.name: value for field, value in request.customTimeouts.ListFields()}
    return pulumi.ResourceOptions(
        parent=internals.dependency(request.parent) if request.parent else None,
        depends_on=[internals.dependency(urn) for urn in request.dependencies],
        providers=as_resources(providers),
        aliases=[alias if isinstance(alias, str) else pulumi.Alias(**alias) for alias in aliases],
        protect=flag("protect"),
        retain_on_delete=flag("retainOnDelete"),
        delete_before_replace=flag("deleteBeforeReplace"),
        deleted_with=internals.dependency(request.deletedWith) if request.deletedWith else None,
        replace_with=[internals.dependency(urn) for urn in request.replace_with],
        replacement_trigger=native(wire.decode_value(request.replacement_trigger, session.operation.secrets.learn)),
        ignore_changes=list(request.ignoreChanges),
        replace_on_changes=list(request.replaceOnChanges),
        additional_secret_outputs=list(request.additionalSecretOutputs),
        custom_timeouts=pulumi.CustomTimeouts(**timeouts) if timeouts else None,
        hooks=internals.hooks({field.name: names for field, names in request.resource_hooks.ListFields()}),
    )


def _alias(alias: pb.Alias) -> str | dict[str, Any]:
    """A URN, or the arguments of a `pulumi.Alias`."""
    if alias.WhichOneof("alias") == "urn":
        return alias.urn
    spec = alias.spec
    given = {
        "name": spec.name,
        "type_": spec.type,
        "stack": spec.stack,
        "project": spec.project,
        "parent": spec.parentUrn,
    }
    return {key: value for key, value in given.items() if value} | ({"parent": None} if spec.noParent else {})
