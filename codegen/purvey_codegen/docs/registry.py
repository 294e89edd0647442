"""Renders the two pages that Pulumi's registry reads from the `docs` folder of a package's repository.

The registry makes the reference pages itself, so these two link to no other page.
"""

import shlex

import yaml

from purvey_codegen.docs.examples import function_example, resource_example
from purvey_codegen.docs.pages import Page
from purvey_codegen.docs.site import Site
from purvey_codegen.docs.text import escape, fenced
from purvey_schema.findings import printable
from purvey_schema.index import Index, groups_of
from purvey_schema.model import Function, Resource


class _Unlinked(Site):
    def link(self, page: str, section: str, token: str, label: str = "") -> str:
        return escape(label or self.title(token))


def registry_pages(index: Index) -> dict[str, str]:
    site, package = _Unlinked(index), index.package
    title = printable(package.display_name or package.name)
    about = f"The {title} package for Pulumi."
    overview = [site.prose("", package.description) or escape(about), *_example(index)]
    setup = [*_installation(index), *_configuration(site)]
    return {
        "_index.md": _page(title, about, overview),
        "installation-configuration.md": _page(
            f"{title} Installation & Configuration", f"How to install and configure the {title} package.", setup
        ),
    }


def _page(title: str, summary: str, parts: list[str]) -> str:
    head = yaml.safe_dump({"title": title, "meta_desc": summary, "layout": "package"}, sort_keys=False, width=10_000)
    return "\n\n".join([f"---\n{head}---", *parts]) + "\n"


def _example(index: Index) -> list[str]:
    """An example of the first resource, or of the first function if the package has no resources."""
    for kind, write in ((Resource, resource_example), (Function, function_example)):
        for place, token, member in index.members():
            if isinstance(member, kind) and len(place) > 1 and token not in index.method_owners:
                return ["## Example", "\n".join(fenced("yaml", write(index, token, groups_of(place, member)[0])))]
    return []


def _installation(index: Index) -> list[str]:
    package = index.package
    base = package.parameterization.base_provider if package.parameterization else None
    name, version = (base.name, base.version) if base else (package.name, package.version)
    server = ["--server", package.plugin_download_url] if package.plugin_download_url else []
    install = ["pulumi", "plugin", "install", "resource", name, *filter(None, [version]), *server]
    add = ["pulumi", "package", "add", f"{name}@{version}" if version else name, *server, *["ARGS"] * bool(base)]
    return [
        "## Installation",
        "Run this in the folder of your Pulumi program. It installs the plugin, and writes an SDK in the program's "
        "language. To upgrade, change the version under `packages` in `Pulumi.yaml`, and run `pulumi install`.",
        _commands(add),
        "To install only the plugin:",
        _commands(install),
    ]


def _configuration(site: Site) -> list[str]:
    config, name = site.index.config, site.index.package.name
    if not config.properties:
        return ["## Configuration", "The package has no settings."]
    settings = [
        ["pulumi", "config", "set", *["--secret"] * spec.secret, f"{name}:{key}", "VALUE"]
        for key, spec in config.properties.items()
    ]
    variables = [
        ["export", f"{spec.default_info.environment[0]}=VALUE"]
        for spec in config.properties.values()
        if spec.default_info and spec.default_info.environment
    ]
    return [
        "## Configuration",
        Page(site, ("provider",), site.index.provider_token).properties(config),
        "Set the ones that you need in your stack:",
        _commands(*settings),
        *(["Or set them in the environment:", _commands(*variables)] if variables else []),
    ]


def _commands(*commands: list[str]) -> str:
    return "\n".join(fenced("sh", [printable(shlex.join(words)) for words in commands]))
