"""`Provider`: a package's name, its definitions and its entry point."""

import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from importlib.machinery import PathFinder
from typing import Any, NoReturn, TypeVar, overload

from purvey._api.parameterized import Parameterized
from purvey._api.resource import Migration
from purvey._definitions.catalog import Catalog
from purvey._definitions.model import Metadata
from purvey._definitions.router import Router
from purvey._definitions.versions import to_semver
from purvey._errors import DefinitionError
from purvey._schema.package import write_schema

P = TypeVar("P", bound=type[Parameterized[Any]])

_NAME = re.compile(r"[a-zA-Z][-a-zA-Z0-9_]*")
_NAMESPACE = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")

INSPECTING = ContextVar("inspecting", default=False)
"""Set while the command line imports a provider, whose file may call `main` with no `if __name__` around it."""


class MainCalled(BaseException):
    def __init__(self, provider: "Provider") -> None:
        self.provider = provider


class Provider(Router):
    """A Pulumi package. Its decorators register what it offers, and `main` serves it.

    `version` is semver or PEP 440. `language` holds options for Pulumi's SDK generators, by language. The other
    arguments are the schema's fields of the same names.
    """

    def __init__(
        self,
        name: str,
        *,
        version: str = "0.0.0",
        namespace: str | None = None,
        display_name: str | None = None,
        description: str | None = None,
        keywords: Sequence[str] = (),
        homepage: str | None = None,
        license: str | None = None,
        attribution: str | None = None,
        repository: str | None = None,
        publisher: str | None = None,
        logo_url: str | None = None,
        plugin_download_url: str | None = None,
        module_format: str | None = None,
        language: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        super().__init__()
        if not _NAME.fullmatch(name) or name in ("pulumi", "input"):
            raise DefinitionError(
                f"{name!r} cannot name a package: use a letter, then letters, digits, '-' or '_', "
                "and neither 'pulumi' nor 'input'"
            )
        if namespace is not None and not _NAMESPACE.fullmatch(namespace):
            raise DefinitionError(f"{namespace!r} cannot be a namespace: use lowercase words joined by '-'")
        fields = {
            "namespace": namespace,
            "displayName": display_name,
            "description": description,
            "keywords": list(keywords),
            "homepage": homepage,
            "license": license,
            "attribution": attribution,
            "repository": repository,
            "publisher": publisher,
            "logoUrl": logo_url,
            "pluginDownloadURL": plugin_download_url,
            "meta": module_format and {"moduleFormat": module_format},
        }
        self._metadata = Metadata(name, to_semver(version), fields, language or {})
        self._read: tuple[int, Catalog] | None = None

    @property
    def name(self) -> str:
        """The package's name."""
        return self._metadata.name

    @property
    def version(self) -> str:
        """The package's version, as semver."""
        return self._metadata.version

    @overload
    def parameterized(self, cls: P, /) -> P: ...
    @overload
    def parameterized(self, /, *, migrations: Sequence[Migration] = ()) -> Callable[[P], P]: ...
    def parameterized(self, cls: Any = None, /, **options: Any) -> Any:
        """Registers the class that makes packages from the arguments of `pulumi package add`.

        `migrations` upgrade a source that an earlier release stored. Only their `state` functions are called.
        """
        return self._decorator("parameterized", cls, options, ("migrations",))

    def schema(self) -> dict[str, Any]:
        """The package schema, as JSON data. Raises DefinitionError, listing every mistake in the definitions."""
        package = self._package()
        package.check_validators()
        return write_schema(package)

    def main(self) -> NoReturn:
        """Runs this process as the provider's plugin, until the engine is done with it."""
        if INSPECTING.get():
            raise MainCalled(self)
        from purvey._server import process

        _name_the_script()
        try:
            package = self._catalog()
            package.start()
        except DefinitionError as error:
            sys.exit(f"error: {error}")
        process.serve(package, sys.argv[1:])

    def _catalog(self) -> Catalog:
        """The definitions as a plugin has them: each is read when a request first names it."""
        size = self._size()
        if self._read is None or self._read[0] != size:
            self._read = size, Catalog(self._metadata, self)
        return self._read[1]

    def _package(self) -> Catalog:
        """The definitions as an author's tools have them: all read, so that every mistake shows."""
        catalog = self._catalog()
        catalog.read_all()
        return catalog


def _name_the_script() -> None:
    """Lets a router that is imported later import the running file, which Python would otherwise run a second time."""
    script = sys.modules["__main__"]
    file = getattr(script, "__file__", None) or ""
    name = os.path.splitext(os.path.basename(file))[0]
    spec = script.__spec__ or PathFinder.find_spec(name)
    if spec and spec.origin and os.path.realpath(spec.origin) == os.path.realpath(file):
        sys.modules.setdefault(spec.name, script)
