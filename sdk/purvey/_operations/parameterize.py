"""Serves Parameterize, which builds the package that a plugin then serves in place of its own.

`docs/reference/parameterized.md` describes the bytes in which SDKs and stacks carry the package's source.
"""

import dataclasses
import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NoReturn

from pydantic import BaseModel

from purvey._codec.dump import Dumper, DumpError
from purvey._codec.load import load
from purvey._definitions.catalog import Catalog
from purvey._definitions.directory import one_line
from purvey._definitions.model import Factory, Metadata
from purvey._errors import BadRequest, ProviderError
from purvey._operations.migrations import migrate
from purvey._runtime.operation import Operation
from purvey._values.model import SecretValue
from purvey_proto import provider_pb2 as pb

_MAX_BYTES = 8 * 2**20
_TOO_LARGE = f"the package's source is over the limit of {_MAX_BYTES >> 20} MiB, since every SDK and stack carries it"


def parameterize(operation: Operation, request: pb.ParameterizeRequest) -> pb.ParameterizeResponse:
    if request.HasField("value"):
        package = _from_value(operation, request.value.value, request.value.name, request.value.version)
    else:
        package = from_arguments(operation, list(request.args.args))
    operation.instance.package = package
    return pb.ParameterizeResponse(name=package.metadata.name, version=package.metadata.version)


def from_arguments(operation: Operation, args: list[str]) -> Catalog:
    """Builds a package from the arguments of `pulumi package add`.

    The source is written to bytes and read back, as at every later launch, so that any mistake in it shows at once.
    """
    factory = _factory(operation)
    try:
        source = operation.call(factory.cls().load, [args])
    except ProviderError as error:
        raise ProviderError(" ".join(str(error).split()) or type(error).__name__) from None
    except (Exception, SystemExit) as error:
        raise ProviderError(f"{factory.cls.__name__}.load failed with {one_line(error)}") from None
    package = _from_value(operation, _written(factory, source))
    package.check_validators()
    return package


def _from_value(operation: Operation, value: bytes, name: str = "", version: str = "") -> Catalog:
    """Builds a package from a stored source.

    A stack knows the package by `name` and `version`, so those override the name and version that `build` gives it.
    """
    factory, base = _factory(operation), operation.instance.base
    built: Any = operation.call(factory.cls().build, [_read(factory, value)])
    own = getattr(built, "_metadata", None)
    if not isinstance(own, Metadata):
        raise ProviderError(f"{factory.cls.__name__}.build must return a purvey.Provider, not {type(built).__name__}")
    # SDKs download the plugin from the address in the package's schema.
    address = base.metadata.fields.get("pluginDownloadURL") or own.fields.get("pluginDownloadURL")
    metadata = replace(
        own,
        name=name or own.name,
        version=version or own.version,
        fields={**own.fields, "pluginDownloadURL": address},
        base=base.metadata,
        parameter=value,
    )
    package = Catalog(metadata, built, base.modules)
    package.start()
    return package


def _factory(operation: Operation) -> Factory:
    base = operation.instance.base
    if base.factory is None:
        raise BadRequest(f"{base.metadata.name} takes no parameters, since it has no @provider.parameterized class")
    return base.factory


def _written(factory: Factory, source: object) -> bytes:
    _refuse_huge(source)
    try:
        data = Dumper(keep_nulls=True, private=True).dump(factory.source, source)
        stored = {"format": 1, "version": factory.version, "source": data}
        value = json.dumps(stored, separators=(",", ":"), ensure_ascii=False, default=_not_data).encode()
    except DumpError as error:
        raise ProviderError(f"{factory.cls.__name__}.load returned no valid {factory.token}: {error}") from None
    if len(value) > _MAX_BYTES:
        raise ProviderError(_TOO_LARGE)
    return value


def _read(factory: Factory, value: bytes) -> Any:
    """Loads a source by type alone, since a rule that was tightened after it was stored must not block a destroy."""
    if len(value) > _MAX_BYTES:
        raise BadRequest(_TOO_LARGE)
    try:
        stored = json.loads(value)
    except (ValueError, RecursionError):
        stored = None
    match stored:
        case {"format": 1, "version": int(version), "source": dict(data)} if version > 0:
            if version <= factory.version:
                return load(factory.source, migrate(factory, "state", data, version))
            raise ProviderError(
                f"this package's source was stored with version {version}, and this plugin has migrations only up to "
                f"version {factory.version}; upgrade the plugin"
            )
        case {"format": int(format)} if format > 1:
            raise ProviderError("this package was added with a newer purvey than this plugin has; upgrade the plugin")
    raise BadRequest("the package's parameter is damaged, or is another plugin's; run `pulumi package add` again")


def _not_data(value: object) -> NoReturn:
    """Refuses a secret, asset or resource in a source. Definition checks cannot see such a value in an `Any` field."""
    kind = "a secret, and would be stored unencrypted" if type(value) is SecretValue else "an asset or a resource"
    raise DumpError((), f"it holds {kind}")


def _refuse_huge(source: object) -> None:
    """Refuses a source by a lower bound on its size, since encoding a huge one would be slow."""
    size, parts = 0, [source]
    for part in parts:
        if isinstance(part, BaseModel) or dataclasses.is_dataclass(part):
            part = list(getattr(part, "__dict__", {}).values())
        if isinstance(part, Collection):
            text = isinstance(part, str | bytes)
            size += len(part) * (1 if text else 2)
            if size > _MAX_BYTES:
                raise ProviderError(_TOO_LARGE)
            parts += () if text else [*part, *part.values()] if isinstance(part, Mapping) else part
