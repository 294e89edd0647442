"""Renders the first page, which says what the package is and links to every other page."""

from purvey_codegen.docs.site import CONTENTS, Site
from purvey_codegen.docs.text import code, escape, web_link
from purvey_schema.model import Function, Resource

_KINDS = ("Resources", "Components", "Functions", "Methods", "Types")


def contents_page(site: Site) -> str:
    index, package = site.index, site.index.package
    facts = {
        "Package": package.name,
        "Version": package.version,
        "Publisher": package.publisher,
        "License": package.license,
    }
    links = {"Home page": package.homepage, "Repository": package.repository}
    about = [f"- {label}: {code(value)}" for label, value in facts.items() if value]
    about += [f"- {web_link(label, url)}" for label, url in links.items() if url]
    about.append(f"- {site.link(CONTENTS, 'provider', '', 'Provider and configuration')}")
    parts = [f"# {escape(package.display_name or package.name)}", "\n".join(about)]
    parts += [site.prose(CONTENTS, text) for text in (package.description, package.attribution)]

    modules: dict[str, dict[str, list[tuple[str, str]]]] = {}
    for place, token, member in index.members():
        if len(place) == 1:
            continue
        if isinstance(member, Resource):
            kind = "Components" if member.is_component else "Resources"
        elif isinstance(member, Function):
            kind = "Methods" if token in index.method_owners else "Functions"
        else:
            kind = "Types"
        deprecated = isinstance(member, (Resource, Function)) and member.deprecation_message
        entry = f"- {site.link(CONTENTS, str(place[0]), token)}{' (deprecated)' if deprecated else ''}"
        module = index.module(index.method_owners.get(token, token))
        modules.setdefault(module, {}).setdefault(kind, []).append((site.title(token).lower(), entry))
    for module, kinds in sorted(modules.items()):
        parts.append(f"## Module {escape(module or 'index')}")
        for kind in _KINDS:
            if kind in kinds:
                parts += [f"### {kind}", "\n".join(entry for _, entry in sorted(kinds[kind]))]
    return "\n\n".join(filter(None, parts)) + "\n"
