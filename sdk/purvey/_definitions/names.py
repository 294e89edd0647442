"""Checks the names of a package and its members, and converts its version, to the forms that Pulumi accepts."""

import re
from itertools import takewhile

from purvey._errors import DefinitionError
from purvey._types.annotations import Unsupported

ENGINE_CONFIG_KEYS = frozenset({"version", "pluginDownloadURL", "pluginChecksums"})

_NUMBER = r"(?:0|[1-9][0-9]*)"
_LABEL = rf"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_LABELS = rf"(?:-{_LABEL}(?:\.{_LABEL})*)?(?:\+[0-9A-Za-z.-]+)?"
_PHASES = {"a": "alpha", "b": "beta", "rc": "rc"}


def check_package_name(name: str, namespace: str | None) -> None:
    if not re.fullmatch(r"[a-zA-Z][-a-zA-Z0-9_]*", name) or name in ("pulumi", "input"):
        raise DefinitionError(
            f"{name!r} cannot name a package: start with a letter and use only letters, digits, '-' and '_', "
            "as in 'my-cloud'. Pulumi reserves the names 'pulumi' and 'input'"
        )
    if namespace is not None and not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", namespace):
        raise DefinitionError(f"{namespace!r} cannot be a namespace: join lowercase words with '-', as in 'my-org'")


def make_token(package: str, module: str | None, name: str) -> str:
    module = module or "index"
    if not re.fullmatch(r"[A-Za-z_][\w./-]*:[A-Za-z_][\w.-]*", f"{module}:{name}", re.ASCII):
        raise Unsupported(f"{module}:{name} is no valid token; use ASCII letters, digits and '_' in name= and module=")
    if name == "pulumi" or (name.lower() == "provider" and module == "index"):
        raise Unsupported(f"Pulumi reserves the name {name!r}; choose another with name=")
    return f"{package}:{module}:{name}"


def nearness(one: str, other: str) -> int:
    """How many leading parts the names of two Python modules share."""
    return len(list(takewhile(bool, map(str.__eq__, one.split("."), other.split(".")))))


def to_semver(text: str) -> str:
    """`1.2` gives `1.2.0`, and `1.0.0a1` gives `1.0.0-alpha.1`. Semver stays as it is."""
    # The pattern for labels is slow to compile, and most versions have none.
    numbers = re.match(rf"v?{_NUMBER}\.{_NUMBER}\.{_NUMBER}", text)
    if numbers and (numbers[0] == text or re.fullmatch(_LABELS, text[numbers.end() :])):
        return text.removeprefix("v")
    from packaging.version import InvalidVersion, Version

    try:
        version = Version(text)
    except InvalidVersion:
        raise DefinitionError(f"the version {text!r} is neither semver nor PEP 440; write it like '1.2.0'") from None
    if version.epoch or any(version.release[3:]):
        raise DefinitionError(
            f"the version {text!r} has an epoch or a fourth number, which semver cannot hold; write it like '1.2.0'"
        )
    before = [f"{_PHASES[version.pre[0]]}.{version.pre[1]}"] if version.pre else []
    before += [] if version.dev is None else [f"dev.{version.dev}"]
    after = ([] if version.post is None else [f"post.{version.post}"]) + ([version.local] if version.local else [])
    labels = (f"-{'.'.join(before)}" if before else "") + (f"+{'.'.join(after)}" if after else "")
    return f"{version.major}.{version.minor}.{version.micro}{labels}"
