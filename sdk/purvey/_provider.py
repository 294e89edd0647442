"""Defines `Provider`, which is a package and a plugin's entry point, and `Parameterized`, which makes providers."""

import os
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from importlib.machinery import PathFinder
from typing import Any, Generic, NoReturn, TypeVar, overload

from purvey import _shipped
from purvey._api.bases import Migration
from purvey._definitions.catalog import Catalog
from purvey._definitions.model import Metadata
from purvey._definitions.names import check_package_name, to_semver
from purvey._definitions.router import Router
from purvey._errors import DefinitionError

T = TypeVar("T")
P = TypeVar("P", bound="type[Parameterized[Any]]")

INSPECTING = ContextVar("inspecting", default=False)
"""True while a `purvey` command imports a provider's file, which may call `main` with no `if __name__` guard."""


class MainCalled(BaseException):
    """`main` raises this while `INSPECTING` is true, to stop the import and hand the provider to the command."""

    def __init__(self, provider: "Provider") -> None:
        self.provider = provider


class Provider(Router):
    """A provider collects the members of one Pulumi package and serves them to the engine.

    ```python
    provider = Provider("acme", version="1.0.0", description="Manages Acme's servers.")


    @provider.function
    def greet(name: str) -> str:
        return f"Hello, {name}"


    if __name__ == "__main__":
        provider.main()
    ```

    A provider is a `Router`, so it has the decorators `resource`, `component`, `function`, `config`, `client` and
    `type`, and the method `include`. An invalid name, version or namespace raises `DefinitionError`.

    Args:
        name: The package's name, which is the first part of every token. It starts with a letter, followed by letters,
            digits, `-` or `_`. Pulumi reserves `pulumi` and `input`.
        version: The package's version, as semver or PEP 440. purvey converts PEP 440 to semver, so `1.0.0a1` becomes
            `1.0.0-alpha.1`.
        namespace: The schema's `namespace`, which tells apart packages of the same name. It is lowercase words joined
            by `-`.
        display_name: The package's name as people should read it.
        description: A description of the package.
        keywords: Words by which people can find the package.
        homepage: The URL of the package's home page.
        license: The name of the package's license, such as `Apache-2.0`.
        attribution: Text that credits the work from which the package is derived.
        repository: The URL of the package's source code.
        publisher: The person or organization that publishes the package.
        logo_url: The URL of the package's logo.
        plugin_download_url: The URL from which Pulumi downloads the plugin.
        module_format: The schema's `meta.moduleFormat`. It is a regular expression that extracts an SDK's module name
            from the middle part of a token.
        language: Options for Pulumi's SDK generators, by language, such as
            `{"nodejs": {"packageName": "@acme/pulumi"}}`. They override the options that purvey sets.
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
        check_package_name(name, namespace)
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
        self._metadata = Metadata(name, to_semver(_shipped.version_of(name, version)), fields, language or {})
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
        """Registers the `Parameterized` subclass that makes packages from the arguments of `pulumi package add`.

        A provider can have one such class. `Parameterized` has an example.

        Args:
            migrations: The `Migration` objects that upgrade a source which an earlier release stored. A source has no
                inputs, so purvey calls only the `state` function of each migration.
        """
        return self._decorator("parameterized", cls, options, ("migrations",), base=Parameterized)

    def schema(self) -> dict[str, Any]:
        """Returns the package's schema as JSON data.

        This method imports every router and reads every member. If it finds mistakes, it raises one `DefinitionError`
        that lists them all. A running plugin finds a mistake only when a request needs the faulty member, so call this
        method in a test.
        """
        from purvey._schema.package import write_schema

        package = self._catalog()
        package.check_validators()
        return write_schema(package)

    def main(self) -> NoReturn:
        """Runs this process as the provider's plugin, until the engine is done with it.

        Call it at the end of the provider's file, under `if __name__ == "__main__":`. It never returns. If the config
        class or a client has a definition error, the process prints the error and exits.
        """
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
        """Returns the catalog that a plugin uses, which reads each member when a request first names it."""
        size = self._size()
        if self._read is None or self._read[0] != size:
            self._read = size, Catalog(self._metadata, self)
        return self._read[1]

    def _package(self) -> Catalog:
        """Returns the catalog with every member read, so that the author's tools report every mistake."""
        catalog = self._catalog()
        catalog.whole()
        return catalog


class Parameterized(Generic[T]):
    """The base class for code that makes a package from the arguments of `pulumi package add`.

    ```python
    class Source(Model):
        name: str
        greeting: str


    @provider.parameterized
    class Greeters(Parameterized[Source]):
        def load(self, args: list[str]) -> Source:
            if len(args) != 2:
                raise ProviderError("give the package's name and a greeting")
            return Source(name=args[0], greeting=args[1])

        def build(self, source: Source) -> Provider:
            package = Provider(source.name, version="1.0.0")

            @package.function
            def greet(name: str) -> str:
                return f"{source.greeting}, {name}"

            return package
    ```

    `T` is the class of the source, which is a model, a dataclass or a `TypedDict`. Generated SDKs and stacks store the
    source unencrypted. So a secret field in it is a definition error, and so is an asset, an archive or a resource.

    Either method may be `def` or `async def`. Each call gets a fresh instance, so `build` knows only what the source
    holds. No config or client exists yet when these methods run.
    """

    def load(self, args: list[str]) -> T | Awaitable[T]:
        """Turns the command-line arguments into a source.

        It runs in the CLI's folder, at `pulumi package add` and `pulumi package get-schema`. It may read files and use
        the network. The user sees an error as one line: a `ProviderError` as its message, and any other exception with
        its type and place.
        """
        raise NotImplementedError

    def build(self, source: T) -> Provider | Awaitable[Provider]:
        """Makes the `Provider` that purvey serves in place of the plugin's own.

        It runs at every launch of the plugin, and always gets a source that has been stored and read back. It must not
        read files or use the network, because `pulumi destroy` has to work after those files have gone. purvey does not
        enforce this rule.
        """
        raise NotImplementedError


def _name_the_script() -> None:
    """Puts the running script into `sys.modules` under its own name.

    A router that is imported later may import that file. Python would otherwise run the file a second time.
    """
    script = sys.modules["__main__"]
    file = getattr(script, "__file__", None) or ""
    name = os.path.splitext(os.path.basename(file))[0]
    spec = script.__spec__ or PathFinder.find_spec(name)
    if spec and spec.origin and os.path.realpath(spec.origin) == os.path.realpath(file):
        sys.modules.setdefault(spec.name, script)
