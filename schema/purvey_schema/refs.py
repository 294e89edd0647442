"""Parses references: `$ref` values, and the `{{% ref %}}` shortcodes in descriptions."""

import posixpath
import re
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from purvey_schema.findings import quoted

PROVIDERS = "pulumi:providers:"
_NUMBER = r"(?:0|[1-9][0-9]*)"
_LABEL = rf"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
SEMVER = rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_LABEL}(?:\.{_LABEL})*)?(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?"
_OTHER_SCHEMA = re.compile(rf"/?([-\w]+)/v({SEMVER}|{_NUMBER}(?:\.{_NUMBER})?)/schema\.json", re.ASCII)
_PROPERTY_PATHS = {
    "types": [["properties"]],
    "resources": [["properties"], ["inputProperties"]],
    "functions": [["inputs", "properties"], ["outputs", "properties"]],
}
DOC_REF = r"\{\{%[ \t]*ref[ \t]+(?P<target>[^\s{}]{1,1000}?)[ \t]*%\}\}"
"""A pattern for the shortcode, with the group `target`."""


@dataclass(frozen=True, slots=True)
class Ref:
    section: str
    """`types`, `resources`, `provider` or, in a description, `functions`."""
    token: str
    package: str = ""
    """Empty, like `version`, when the reference names no schema."""
    version: str = ""
    within: tuple[str, ...] = ()
    """In a description, the path from the member to one of its properties."""


def parse_ref(text: str) -> Ref:
    """Read a `$ref` other than a built-in type. Raises `ValueError` with the reason."""
    package, version, fragment = _split(text)
    section, _, token = posixpath.normpath(fragment).lstrip("/").partition("/")
    if section not in ("types", "resources", "provider") or (section == "provider" and token):
        raise ValueError(f"{quoted(text)} must end in #/types/TOKEN, #/resources/TOKEN or #/provider")
    return Ref(section, unquote(token), package, version)


def parse_doc_ref(text: str) -> Ref:
    """Read the target of a `{{% ref %}}`. Raises `ValueError` with the reason."""
    package, version, fragment = _split(text)
    match [unquote(step) for step in fragment.split("/")]:
        case ["", section, token, *within] if section in _PROPERTY_PATHS and token.count(":") == 2:
            if not within or (within[-1] and within[:-1] in _PROPERTY_PATHS[section]):
                return Ref(section, token, package, version, tuple(within))
    raise ValueError(f"{quoted(text)} must name a resource, function, type or property, with / in a token as %2F")


def release(version: str) -> str:
    """Normalize a version so that equal ones compare equal: `v6` is `6.0.0`."""
    return full_version(version.removeprefix("v").partition("+")[0])


def full_version(version: str) -> str:
    """Pad a version to three parts. A reference may leave out the last parts, but a dependency may not."""
    return version + ".0" * (2 - version.count("."))


def _split(text: str) -> tuple[str, str, str]:
    if re.search(r"%(?![0-9A-Fa-f]{2})", text):
        raise ValueError(f"{quoted(text)} has a % that starts no escape; write a literal % as %25")
    if text.startswith("#"):
        return "", "", text[1:]
    url = urlsplit(text)
    if not url.path:
        return "", "", url.fragment
    other = _OTHER_SCHEMA.fullmatch(unquote(url.path))
    if not other:
        raise ValueError(f"{quoted(text)} must start with # or /PACKAGE/vVERSION/schema.json#, or be a built-in type")
    return other[1], other[2], url.fragment
