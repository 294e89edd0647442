"""Checks the top level of a schema."""

from collections.abc import Iterator

from purvey_schema.findings import Finding, error, quoted, warning
from purvey_schema.index import Index


def findings(index: Index) -> Iterator[Finding]:
    package = index.package
    if package.name in ("pulumi", "input"):
        yield error(("name",), f"a package cannot be called {quoted(package.name)}, since Pulumi reserves that name")
    if not package.version:
        if package.meta.support_pack:
            yield error(("version",), "meta.supportPack needs a version")
        elif package.parameterization or package.extension_parameterization:
            yield warning(("version",), "SDKs cannot be generated for a parameterized package without a version")
    if not index.module_format.valid:
        yield error(("meta", "moduleFormat"), "not a regular expression that Go accepts")
    elif package.meta.module_format and not index.module_format.applied:
        yield warning(
            ("meta", "moduleFormat"),
            "purvey cannot apply this pattern's syntax, so it checks the modules as the tokens spell them",
        )
    if package.extension_parameterization:
        if package.parameterization:
            yield error(("parameterization",), "cannot be combined with extensionParameterization")
        if package.provider:
            yield error(("provider",), "an extension uses its base provider, and cannot declare one")
    for at, dependency in enumerate(package.dependencies):
        if not dependency.version:
            yield warning(("dependencies", at), "the Python and Node generators need a dependency's version")
        elif dependency.version.startswith("v"):
            yield error(("dependencies", at, "version"), "a dependency's version cannot start with v")
        if dependency.parameterization and "value" not in dependency.parameterization.model_fields_set:
            yield error(("dependencies", at, "parameterization", "value"), "this key is required")
