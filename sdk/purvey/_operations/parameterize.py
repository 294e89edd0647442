"""Serves Parameterize, which builds the package that a plugin then serves in place of its own."""

from dataclasses import replace
from typing import Any

from purvey._definitions.catalog import Catalog
from purvey._definitions.directory import one_line
from purvey._definitions.model import Factory, Metadata, Parameterization
from purvey._errors import BadRequest, ProviderError
from purvey._operations import parameter
from purvey._runtime.operation import Operation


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
    package = from_value(operation, parameter.write(factory, source))
    package.check_validators()
    return package


def from_value(operation: Operation, value: bytes, name: str = "", version: str = "") -> Catalog:
    """Builds a package from a stored source.

    A stack knows the package by `name` and `version`, so those override the name and version that `build` gives it.
    """
    factory, base = _factory(operation), operation.instance.base
    built: Any = operation.call(factory.cls().build, [parameter.read(factory, value)])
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
        parameterization=Parameterization(base.metadata, value),
    )
    package = Catalog(metadata, built, base.modules)
    package.start()
    return package


def _factory(operation: Operation) -> Factory:
    base = operation.instance.base
    if base.factory is None:
        raise BadRequest(f"{base.metadata.name} takes no parameters, since it has no @provider.parameterized class")
    return base.factory
