"""Converts a Python version to semver, which is the only form that the engine accepts."""

import re

from purvey._errors import DefinitionError

_NUMBER = r"(?:0|[1-9][0-9]*)"
_LABEL = rf"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_SEMVER = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_LABEL}(?:\.{_LABEL})*)?(?:\+[0-9A-Za-z.-]+)?")
_PHASES = {"a": "alpha", "b": "beta", "rc": "rc"}


def to_semver(text: str) -> str:
    """`1.2` gives `1.2.0`, and `1.0.0a1` gives `1.0.0-alpha.1`. Semver stays as it is."""
    if _SEMVER.fullmatch(text.removeprefix("v")):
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
