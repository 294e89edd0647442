"""Implements `.new`, which declares one of the provider's own resources or components without a generated SDK.

The child validates its inputs and runs default factories itself. So `.new` recovers the values that a model was made
from, and sends those. Otherwise a validator that adds a prefix would add it twice, and a default factory would give a
new value on every run.
"""

import copy
import dataclasses
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import pulumi
from pulumi.runtime.proto import resource_pb2
from pydantic import BaseModel
from pydantic_core import PydanticUndefined

from purvey._api.model import Model, Origin
from purvey._codec.api_json import shape_of
from purvey._codec.dump import Dumper, DumpError
from purvey._codec.fitting import part
from purvey._codec.load import with_changes
from purvey._codec.renames import moved
from purvey._components import handles, internals, nesting, session
from purvey._components.handles import Registered
from purvey._components.lifting import Lifted
from purvey._components.monitor import Send, intercepting, sources
from purvey._components.outgoing import passed
from purvey._definitions.model import ComponentResource, CustomResource
from purvey._errors import suggestion
from purvey._types.shapes import ANY, Array, Record, Shape
from purvey._values import paths, wire
from purvey._values.model import UNKNOWN


def declare(cls: type, name: str, args: Any, opts: pulumi.ResourceOptions | None, inputs: dict[str, Any]) -> Any:
    """Registers a child and returns its handle. Its inputs are the model `args`, or else the keywords in `inputs`."""
    if not isinstance(name, str):
        raise TypeError(
            f"{cls.__name__}.new takes the child's name first, as a str, but got {type(name).__name__}; "
            f'write {cls.__name__}.new("name", ...). A name cannot be an Output'
        )
    current, callee = session.CURRENT.get(), f"{cls.__name__}.new({name!r})"
    if opts and not isinstance(opts, pulumi.ResourceOptions):
        raise TypeError(f"{callee} got {type(opts).__name__} as opts; pass opts=pulumi.ResourceOptions(...)")
    definition = current.package.find(cls)
    if definition is None:
        raise TypeError(
            f"{cls.__name__} is not registered with the provider {current.package.metadata.name}; "
            "decorate its class with @provider.resource or @provider.component, or include its router"
        )
    if args is not None and inputs:
        raise TypeError(f"{callee} takes its inputs as one {definition.inputs.type.name} or as keywords, not as both")
    given = as_written(definition.inputs, inputs if args is None else args, keywords=args is None)
    props = passed(definition.inputs, given, callee)

    opts = copy.copy(opts) if opts else pulumi.ResourceOptions()
    # Generated SDKs turn a resource's former tokens into aliases, and so must we.
    opts.aliases = [*(opts.aliases or ()), *(pulumi.Alias(type_=token) for token in definition.aliases)]
    # Generated SDKs also accept Python names for properties in these options.
    opts.ignore_changes = [_wire_path(definition.inputs, path) for path in opts.ignore_changes or ()]
    opts.replace_on_changes = [_wire_path(definition.inputs, path) for path in opts.replace_on_changes or ()]
    opts.additional_secret_outputs = [
        name for key in opts.additional_secret_outputs or () for name in _wire_output(definition, key)
    ]

    providers, parent = _named_providers(opts), opts.parent or current.owner
    if current.package.metadata.name not in providers and not (parent and parent.get_provider(definition.token)):
        # `opts.provider` is overwritten below. It may hold another package's provider, meant for a component's
        # children, so keep that provider in `opts.providers`.
        opts.providers = providers
        # If this process does not know the component's providers, name none, and the engine picks the right one.
        known = current.owner is None or current.share.providers is not None
        opts.provider = internals.provider(current.provider) if current.provider and known else None
        opts.version = opts.version or (None if opts.provider else current.version)

    handle, replies = handles.blank_handle(definition), []

    def read_reply(send: Send, request: Any) -> Any:
        response = send(request)
        # A transformation may declare other resources, whose replies come through here too.
        if (request.type, request.name) == (definition.token, name):
            replies.append(_registered(definition, response))
            # Hide the outputs from Pulumi's runtime, which would fail on an empty asset and look up every reference.
            response.object.Clear()
        return response

    custom = isinstance(definition, CustomResource)
    with intercepting("RegisterResource", read_reply):
        if custom:
            pulumi.CustomResource.__init__(handle, definition.token, name, props, opts)
        else:
            pulumi.ComponentResource.__init__(handle, definition.token, name, props, opts, remote=True)
    # The runtime has set an Output under each input's schema name. Remove those, since a handle has typed Outputs under
    # Python names.
    for key in props.keys() - ({"id", "urn"} if custom else {"urn"}):
        vars(handle).pop(key, None)

    async def fetch() -> Registered:
        urn = await handle.urn.future()
        # With the `id` or `urn` option the child was looked up instead of registered, so there is no reply.
        return replies[0] if replies else await handles.recorded(urn, definition)

    handles.attach(handle, definition, handles.Source(fetch, handle))
    return handle


def _registered(definition: CustomResource | ComponentResource, response: Any) -> Registered:
    values = moved(definition.outputs, wire.decode(response.object))
    made = response.result == resource_pb2.Result.SUCCESS and not response.unknown
    settled = made and handles.is_settled(definition, values)
    return Registered(values, sources(response.propertyDependencies), settled)


def _named_providers(opts: pulumi.ResourceOptions) -> dict[str, pulumi.ProviderResource]:
    listed = opts.providers.values() if isinstance(opts.providers, Mapping) else opts.providers or ()
    return {provider.package: provider for provider in (opts.provider, *listed) if provider is not None}


def _wire_path(shape: Shape, path: str) -> str:
    """Replaces the Python names in a property path with schema names. A path without any is returned as written."""
    spelt, renamed = "", False
    for step in paths.parse(path):
        field = shape.type.by_name.get(str(step)) if isinstance(shape, Record) else None
        key = field.wire if field else step
        renamed |= key != step
        spelt += "[*]" if key == paths.WILDCARD else paths.render(("_", key)).removeprefix("_")
        shape = part(shape, 0 if key == paths.WILDCARD and isinstance(shape, Array) else key)
    return spelt.removeprefix(".") if renamed else path


def _wire_output(definition: CustomResource | ComponentResource, name: str) -> tuple[str, ...]:
    """The schema names of an output that `additional_secret_outputs` lists.

    An unknown name raises TypeError. The engine would only warn, and would store the intended output in clear.
    """
    state = definition.outputs.type
    field = state.by_name.get(name) or state.by_wire.get(name)
    if field is None:
        raise TypeError(
            f"{definition.cls.__name__} has no output {name!r} to hide with additional_secret_outputs"
            + suggestion(name, state.by_name)
        )
    return field.names


def initialise(model: Model, given: dict[str, Any], validate: Callable[..., None]) -> None:
    """Fills in a model that a component makes. If it holds a lifted Output, only the child validates it."""
    if any(isinstance(leaf, Lifted) for leaf in nesting.leaves(given)):
        model.__setstate__(model.model_construct(**given).__getstate__())
    else:
        validate(**given)
    remember(model, _containers_copied(given), by_hand=True)


def remember(made: Any, given: Any, *, by_hand: bool = False) -> None:
    """Notes in each `Model` inside `made` the part of `given` that validation turned into it."""
    if made is given:
        return
    if type(made) in (list, tuple) and type(given) in (list, tuple) and len(made) == len(given):
        for pair in zip(made, given, strict=True):
            remember(*pair)
        return
    if isinstance(given, BaseModel) and isinstance(made, BaseModel):
        given = {name: item for name, item in vars(given).items() if name in made.model_fields_set}
    given = nesting.parts(given) or given
    if isinstance(given, Mapping):
        for key, item in (made if isinstance(made, Mapping) else nesting.parts(made)).items():
            remember(item, given.get(key))
        if isinstance(made, Model) and (by_hand or not Origin.of(made)):
            Origin(dict(given), nesting.map_leaves(made, lambda leaf: leaf), by_hand).attach(made)


def as_written(shape: Shape, inputs: Any, *, keywords: bool) -> Any:
    """Returns a child's inputs with each `Model` holding what it was given or assigned, before any validation."""
    validated_again = {inner.type.cls for inner in shape.descendants() if isinstance(inner, Record)}

    def rewrite(value: Any) -> Any:
        if type(value) in (list, tuple):
            return list(map(rewrite, value))
        if type(value) is dict:
            return {key: rewrite(item) for key, item in value.items()}
        origin = Origin.of(value)
        if origin and (type(value) in validated_again or (origin.by_hand and not keywords)):
            changes = _written(value, origin)
        elif parts := nesting.parts(value):
            changes = parts | ({} if keywords else _left_to_child(value))
        else:
            return value
        return with_changes(value, rewrite(changes))

    return rewrite(inputs)


def _written(value: Model, origin: Origin) -> dict[str, Any]:
    """The fields of a model as they were given, except those that have been changed since."""
    cls, fields = type(value), type(value).model_fields
    names = {info.alias or name: name for name, info in fields.items()}
    # Outside a component, a model keeps no copy of what it was at first. Validating again tells that.
    made = origin.made or _made_again(cls, origin.given)
    if made is None:
        return nesting.parts(value) | _left_to_child(value)
    written = {name: None if info.default is PydanticUndefined else info.default for name, info in fields.items()}
    for key, item in origin.given.items():
        if (name := names.get(key, key)) in fields:
            written[name] = item if _can_send(cls, name, item) else getattr(made, name)
        elif any(found.info.mode != "after" for found in cls.__pydantic_decorators__.model_validators.values()):
            # The key is not a field, but a model validator may have turned it into fields. Send the result.
            return nesting.parts(value) | _left_to_child(value)
        elif origin.by_hand:
            raise TypeError(f"{cls.__name__} has no field {key!r}{suggestion(key, fields)}")
    changed = {name: item for name, item in vars(value).items() if not _same(item, vars(made).get(name))}
    return written | changed | ({} if origin.made else _left_to_child(value))


def _made_again(cls: type[Model], given: Mapping[str, Any]) -> Model | None:
    with suppress(ValueError):  # A list or dict in `given` has been changed since.
        return cls.model_validate(given)
    return None


def _same(one: Any, other: Any) -> bool:
    with suppress(TypeError):  # A lifted Output refuses to be compared with a plain value.
        return [one] == [other]
    return False


def _can_send(cls: type, name: str, given: Any) -> bool:
    """Whether `given` fits its field as it is. It does not if pydantic had to convert it, as with "80" for an int."""
    field = shape_of(cls).type.by_name.get(name)
    try:
        Dumper(live=lambda shape, item, path: UNKNOWN).dump(field.shape if field else ANY, given)
    except DumpError:
        return False
    return True


def _left_to_child(value: Any) -> dict[str, None]:
    """Returns None for each field that a default factory filled in, so that the child runs the factory itself.

    A factory may give a new value on each run. Sending that value would change the child every time.
    """
    if isinstance(value, BaseModel):
        unset = ((name, info) for name, info in type(value).model_fields.items() if name not in value.model_fields_set)
        makers: dict[str, Any] = {
            n: info.default_factory for n, info in unset if not info.default_factory_takes_validated_data
        }
        return {
            name: None for name, make in makers.items() if make and (make() != make() or make() == getattr(value, name))
        }
    for field in dataclasses.fields(value):
        if field.default_factory is not dataclasses.MISSING and field.default_factory() != field.default_factory():
            raise TypeError(
                f"{type(value).__name__}.{field.name} gets a new default each time, and a dataclass does not tell "
                "whether you gave it a value; make the class a Model, or pass the inputs to .new as keywords and dicts"
            )
    return {}


def _containers_copied(value: Any) -> Any:
    """Copies lists, sets and dicts, which a loop may reuse for the next model. The models inside are not copied."""
    if type(value) is dict:
        return {key: _containers_copied(item) for key, item in value.items()}
    return type(value)(map(_containers_copied, value)) if type(value) in (list, tuple, set) else value
