"""Compares the top level of two schemas. The version is expected to differ, and is left out."""

from collections.abc import Iterator

from purvey_schema.compare.changes import Change, harmless_edits, language_changes, transition
from purvey_schema.compare.properties import Versions, group_changes
from purvey_schema.model import Package

_DESCRIPTIVE = (
    *("displayName", "description", "keywords", "homepage", "license", "attribution", "repository", "logoUrl"),
    *("publisher", "pluginDownloadURL", "configurationDocsUrl", "validateCredentialsOnNew", "allowedPackageNames"),
    *("dependencies", "parameterization", "extensionParameterization"),
)


def package_changes(versions: Versions) -> Iterator[Change]:
    old, new = versions.old.package, versions.new.package
    for key, was, now in (
        ("name", old.name, new.name),
        ("namespace", old.namespace or "pulumi", new.namespace or "pulumi"),
    ):
        if was != now:
            yield Change(True, (key,), f"{transition(was, now)}, which renames the SDKs")
    if _base(old) != _base(new):
        yield Change(True, ("parameterization",), f"the base provider was {transition(_base(old), _base(new))}")
    yield from harmless_edits((), old, new, *_DESCRIPTIVE)
    # Members that a new module format moves are reported one by one.
    yield from harmless_edits(("meta",), old.meta, new.meta, "moduleFormat", "supportPack")
    yield from language_changes((), old.language, new.language)
    yield from group_changes(versions, versions.old.config, versions.new.config, {"input"})


def _base(package: Package) -> str | None:
    block = package.parameterization or package.extension_parameterization
    return block.base_provider.name if block and block.base_provider else None
