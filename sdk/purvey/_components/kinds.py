"""Puts `purvey.Component` and `pulumi.ComponentResource` behind one interface, so no other module tells them apart."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

import pulumi
from google.protobuf.empty_pb2 import Empty
from google.protobuf.struct_pb2 import Struct

from purvey._api.context import Context
from purvey._components.connection import without_thread
from purvey._components.monitor import Send, intercept
from purvey._components.options import resource_options
from purvey._components.providers import HOME
from purvey._components.session import Session
from purvey._definitions.components import unpublished
from purvey._definitions.model import ComponentResource, Needs
from purvey._errors import ProviderError
from purvey._operations.requests import ConstructRequest
from purvey._values.model import Properties

Code = Callable[..., Any]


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
        self, session: Session, request: ConstructRequest, providers: Mapping[str, str], args: Any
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

    def _attributes(self, component: Any) -> dict[str, Any]:
        return {field.name: getattr(component, field.name, None) for field in self.definition.outputs.type.fields}


class _Managed(Kind):
    """A `purvey.Component`. purvey registers it and its outputs, and makes it the default parent."""

    loose = False
    given = MappingProxyType({"context": Context})

    async def begin(
        self, session: Session, request: ConstructRequest, providers: Mapping[str, str], args: Any
    ) -> tuple[Any, Code]:
        definition, component = self.definition, blank(self.definition.cls)
        # Add the component's aliases here, because a caller with an older SDK does not send the newer ones.
        opts = resource_options(request.options, providers, definition.aliases)
        pulumi.ComponentResource.__init__(component, definition.token, request.name, {}, opts)
        session.own(component, await component.urn.future(), providers)
        has_inputs = definition.inputs.type.origin is not definition.cls
        passed = [args if has_inputs else None] if definition.takes_args else []
        return component, functools.partial(component.construct, *passed)

    def outputs(self, session: Session, component: Any) -> dict[str, Any]:
        for name in unpublished(self.definition):
            session.operation.warn(
                f"{self.definition.cls.__name__}.{name} is not an output, so callers and methods do not see it. "
                f"Annotate it as Output[...] to publish it; otherwise call it _{name}, or make it a ClassVar"
            )
        values, fields = self._attributes(component), self.definition.outputs.type.fields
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


class _Ordinary(Kind):
    """A `pulumi.ComponentResource`, as written for Pulumi's host. It registers itself, under a token of its choice."""

    loose = True
    given = MappingProxyType({})

    async def begin(
        self, session: Session, request: ConstructRequest, providers: Mapping[str, str], args: Any
    ) -> tuple[Any, Code]:
        self._withheld: dict[str, Struct] = {}
        if self.definition.methods:
            # A method's `self` is rebuilt from the registered outputs, and the class may register only some of them.
            # Hold that registration back, so that `end` can add the rest.
            intercept("RegisterResourceOutputs", self._withhold)
        component = self.definition.cls.__new__(self.definition.cls)
        opts = resource_options(request.options, request.options.providers)
        return component, functools.partial(component.__init__, request.name, args, opts)

    def _withhold(self, request: Any, send: Send) -> Empty:
        self._withheld[request.urn] = request.outputs
        return Empty()

    def outputs(self, session: Session, component: Any) -> dict[str, Any]:
        return self._attributes(component)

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
def _unannotated(cls: type) -> type:
    """A subclass without annotations. The runtime evaluates those of a resource's own class, which can fail."""
    return type(cls.__name__, (cls,), {"__module__": cls.__module__, "__qualname__": cls.__qualname__})


def blank(cls: type) -> Any:
    """An instance of a resource's class whose `__init__` has not run."""
    return object.__new__(_unannotated(cls))
