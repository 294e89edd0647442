"""Fails a test whose component uses an output that no stub gave. Pulumi's runtime would make that output None."""

import functools
import inspect
import re
from contextlib import suppress
from typing import Any

import pulumi

from purvey._components import handles, internals, patches, sharing
from purvey._components.internals import private
from purvey._errors import ProviderError
from purvey._values.model import Properties
from purvey._values.walk import leaves
from purvey.testing import _sdks
from purvey.testing._results import OperationFailed

STUBBED = "__stubbed"
"""The output that marks a resource whose outputs come from a stub."""

READ: dict[str, set[str]] = {}
"""By the address of a harness's monitor, the optional fields that a component has read and no stub gave."""


def check(address: str, subject: str, values: Properties) -> None:
    """Refuses text with "None" in it, once a gap has been read. Reading one is no fault, since it may be None."""
    if gaps := READ.get(address):
        for key, value in values.items():
            if any(type(leaf) is str and re.search(r"(?<![a-zA-Z])None(?![a-z])", leaf) for leaf in leaves(value)):
                raise OperationFailed(
                    f'{key} of {subject} has the text "None", and the component has read {", ".join(sorted(gaps))}, '
                    "which no stub gave; add it to the stub"
                )


@functools.cache
def watch() -> None:
    with suppress(ProviderError):  # The component will report that this release of `pulumi` is unsuitable.
        patches.apply()
        _watch_resources()
        _watch_handles()
        _watch_objects()


def _unstubbed(resource: pulumi.Resource, output: str) -> ProviderError:
    token, name = resource.pulumi_resource_type, resource.pulumi_resource_name
    return ProviderError(
        f"the output {output!r} of {token} {name!r} is used, but no stub gave it; "
        f"pass stubs={{{token!r}: {{{output!r}: ...}}}} to the harness, with None if it has no value"
    )


def _excuse(output: pulumi.Output[Any]) -> None:
    """Lets an Output fail without failing the request, unless something uses its value."""
    private("runtime.settings.SETTINGS").outputs.discard(output._data)


def _watch_handles() -> None:
    """Makes each missing output of a stub of the provider's own resources fail when it is used."""

    def output(source: handles.Source, shape: Any, fields: Any, pick: Any) -> Any:
        async def resolved() -> Any:
            found = await source.fetch()
            for field in fields if found.settled and STUBBED in found.values else ():
                if field.required and field.wire not in found.values:
                    _excuse(made)
                    raise _unstubbed(source.resource, field.name)
            return await source.resolved(shape, fields, pick)

        made = internals.later(resolved())
        return made

    handles.Source.output = output  # type: ignore[method-assign, assignment]


def _watch_resources() -> None:
    """Makes each missing output of a stubbed resource fail when it is used."""
    usual = private("runtime.rpc.resolve_outputs")

    def folded(name: str) -> str:
        return name.replace("_", "").lower()

    def resolve_outputs(
        res: Any, serialized_props: Any, outputs: Any, deps: Any, resolvers: Any, *more: Any, **named: Any
    ) -> None:
        def resolve(name: str, value: Any, known: bool, secret: bool, needs: Any, error: Exception | None) -> None:
            if value is None and known and error is None and folded(name) not in nulls:
                error = _unstubbed(res, name)
                if isinstance(output := vars(res).get(name), pulumi.Output):
                    _excuse(output)
            resolvers[name](value, known, secret, needs, error)

        strict = resolvers
        if STUBBED in outputs:
            keys = {folded(key): key for key in outputs}
            nulls = {name for name, key in keys.items() if outputs[key] is None}
            if isinstance(res, pulumi.StackReference):
                nulls.add("secretoutputnames")  # The runtime reads it for itself, and does without it.
            for name in () if _sdks.fields_of(type(res)) else resolvers:
                # No SDK has told the harness this resource's names, so the stub may have used the other spelling.
                if name not in outputs and folded(name) in keys:
                    outputs.fields[name].CopyFrom(outputs.fields[keys[folded(name)]])
            strict = {name: functools.partial(resolve, name) for name in resolvers}
        usual(res, serialized_props, outputs, deps, strict, *more, **named)

    vars(pulumi.runtime.rpc).update(resolve_outputs=resolve_outputs)


def _watch_objects() -> None:
    """Watches the fields of a function's result and of the objects inside outputs, which all read with `pulumi.get`."""
    usual = pulumi.get

    def get(self: Any, name: str) -> Any:
        value, share = usual(self, name), sharing.CURRENT.get()
        if value is not None or not share or share.run.monitor not in READ or not hasattr(self, "_pulumi_output_type"):
            return value
        cls = type(self).__name__.removeprefix("Awaitable")
        getter: Any = inspect.currentframe().f_back  # type: ignore[union-attr]
        # An SDK copies every field of a result, in the function itself and in the result's `__await__`.
        copying = getter.f_code.co_name not in (name, "get_fn") or getter.f_back.f_code.co_name == "__await__"
        if copying or (share.run.preview and not cls.endswith("Result")):
            return None
        if not re.search("Optional|None", str(getattr(type(self), name).fget.__annotations__.get("return"))):
            raise ProviderError(f"{cls}.{name} is used, but no stub gave it; add {name!r} to the stub")
        READ[share.run.monitor].add(f"{cls}.{name}")
        return None

    vars(pulumi).update(get=get)
    vars(private("_types")).update(get=get)
