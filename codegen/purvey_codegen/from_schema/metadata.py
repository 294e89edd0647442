"""Writes the `Provider(...)` call."""

import re
from typing import Any

from purvey_codegen.from_schema.plan import Plan
from purvey_codegen.from_schema.syntax import Expr, Text, call
from purvey_schema.findings import quoted
from purvey_schema.refs import SEMVER

_SAME_NAME = (
    *("display_name", "description", "keywords", "homepage", "license", "attribution", "repository", "publisher"),
    *("logo_url", "plugin_download_url"),
)
_UNSUPPORTED = (
    *("configurationDocsUrl", "validateCredentialsOnNew", "allowedPackageNames", "parameterization"),
    "extensionParameterization",
)
# purvey turns these generator options on by default. The values here turn them off, as they are in a schema that does
# not set them.
_OFF: dict[str, dict[str, Any]] = {
    "csharp": {},
    "go": {"disableObjectDefaults": False, "generateResourceContainerTypes": False},
    "java": {},
    "nodejs": {},
    "python": {"pyproject": {}},
}


def provider_call(plan: Plan) -> Expr:
    package, losses, name = plan.index.package, plan.losses, plan.catalog.package
    losses.unsupported((), package, *_UNSUPPORTED)
    losses.unsupported(("meta",), package.meta, "supportPack")
    if name != package.name:
        losses.add(("name",), f"became {quoted(name)}: purvey cannot use this name")
    options: dict[str, Any] = {}
    for key, pattern in (("version", f"v?{SEMVER}"), ("namespace", "[a-z][a-z0-9]*(-[a-z0-9]+)*")):
        if re.fullmatch(pattern, value := getattr(package, key)):
            options[key] = value
        elif value:
            losses.add((key,), "dropped: it is not valid")
    options |= {key: getattr(package, key) for key in _SAME_NAME}
    return call("Provider", Text(name), **options, module_format=package.meta.module_format, language=_language(plan))


def _language(plan: Plan) -> dict[str, dict[str, Any]]:
    given, blocks = plan.index.package.language, {}
    for language in sorted({*given, *_OFF} - {"purvey"}):  # purvey writes that entry itself.
        block = given.get(language) or {}
        if not isinstance(block, dict):
            plan.losses.add(("language", language), "dropped: it is not an object")
            block = {}
        off = {"respectSchemaVersion": False, **_OFF.get(language, {})}
        blocks[language] = block | {option: value for option, value in off.items() if option not in block}
    return blocks
