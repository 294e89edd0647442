"""Converts the values from a component's code, which may hold Outputs, to values that Pulumi's runtime can send."""

from typing import Any

import pulumi

from purvey._codec.dump import Dumper, DumpError
from purvey._codec.fitting import expected, fits, to_pulumi_content
from purvey._components import internals
from purvey._errors import ProviderError
from purvey._types.shapes import ANY, ResourceShape, Shape
from purvey._values.model import UNKNOWN, Archive, Asset, OutputValue, ResourceValue, SecretValue, Value, has_content
from purvey._values.paths import Path, parse_urn


def outgoing(
    shape: Shape, value: Any, what: str, *, lenient: bool = False, lenient_later: bool = False, path: Path = ()
) -> Any:
    """Converts `value` for Pulumi's runtime. If it does not fit `shape`, the error's message starts with `what`.

    `lenient` turns that check off. `lenient_later` turns it off only for the values that Outputs resolve to.
    """

    def live(inner: Shape, item: Any, place: Path) -> Any:
        if isinstance(item, pulumi.Resource):
            if not (lenient or _is_of(inner, item)):
                raise DumpError(place, f"expected {expected(inner)}, got a {_type_of(item) or 'resource'}")
            return item
        relaxed = lenient or lenient_later
        return internals.as_output(item).apply(lambda found: outgoing(inner, found, what, lenient=relaxed, path=place))

    try:
        return native(Dumper(lenient=lenient, live=live).dump(shape, value, path))
    except DumpError as error:
        raise ProviderError(f"{what}: {error}") from None


def _type_of(resource: pulumi.Resource) -> str | None:
    """Returns a resource's token, or None for a resource that Pulumi's runtime knows only as a dependency."""
    return getattr(resource, "pulumi_resource_type", None)


def _is_of(shape: Shape, resource: pulumi.Resource) -> bool:
    if isinstance(shape, ResourceShape) and shape.token and isinstance(resource, shape.cls):
        return True
    type = _type_of(resource)
    return fits(shape, ResourceValue(f"urn:pulumi:stack::project::{type}::name" if type else ""))


def to_input(value: Any) -> Any:
    """Converts a value to the dicts, lists and scalars that another package's SDK takes.

    ```python
    from ipaddress import IPv4Network


    class Rule(Model):
        from_port: int
        sources: list[IPv4Network]


    rule = Rule(from_port=443, sources=[IPv4Network("10.0.0.0/16")])
    assert to_input([rule]) == [{"from_port": 443, "sources": ["10.0.0.0/16"]}]
    ```

    It converts models, dataclasses, enums and parsed values such as an `IPv4Network`, at any depth. The keys of the
    dicts are Python names. An `Output` stays an `Output`, whose value is converted in the same way. A field that is
    declared as `Secret` becomes a secret `Output`. A value that cannot be converted raises `TypeError`.

    An SDK turns Python names into its own only in a typed input. For untyped JSON, such as Helm's `values` or the
    `spec` of a Kubernetes custom resource, use `Model.to_remote`, which spells the keys as that JSON needs.
    """
    try:
        return outgoing(ANY, value, "to_input")
    except ProviderError as error:
        raise TypeError(str(error)) from None


def passed(shape: Shape, given: Any, callee: str) -> dict[str, Any]:
    """Converts the arguments of `.new` or of a method call. The callee checks the values that Outputs resolve to."""
    try:
        arguments: dict[str, Any] = outgoing(shape, given, callee, lenient_later=True)
    except ProviderError as error:
        # Unlike a ProviderError, a TypeError is shown with the author's line.
        raise TypeError(str(error)) from None
    return arguments


def native(value: Value) -> Any:
    """Converts a wire value to the classes of Pulumi's runtime. Outputs and resources inside it stay as they are."""
    match value:
        case dict():
            return {key: native(item) for key, item in value.items()}
        case list():
            return [native(item) for item in value]
        case SecretValue(inner):
            return pulumi.Output.secret(native(inner))
        case OutputValue(inner):
            return native(inner)
        case Asset() | Archive():
            if not has_content(value):
                raise ProviderError(
                    "an asset or archive from stored state has only a hash, and cannot be passed on; "
                    "pass one that has its text, path or URI"
                )
            return to_pulumi_content(value)
        case ResourceValue():
            return stand_in(value)
    return internals.output(None, known=False) if value is UNKNOWN else value


def stand_in(reference: ResourceValue) -> pulumi.Resource:
    """Makes a resource with only a URN and perhaps an ID, for a reference whose class this process does not have."""
    if reference.id is None:
        return internals.existing(object.__new__(pulumi.ComponentResource), reference.urn)
    is_provider = parse_urn(reference.urn).type.startswith("pulumi:providers:")
    resource = internals.provider(f"{reference.urn}::") if is_provider else internals.dependency(reference.urn)
    vars(resource)["id"] = internals.output(reference.id, known=reference.id is not UNKNOWN, resources=[resource])
    return resource
