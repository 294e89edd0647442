"""Defines Pulumi's rules for a schema's values beyond their JSON types. The model's annotations carry them."""

from dataclasses import dataclass
from typing import Annotated, TypeAlias

from purvey_schema.refs import SEMVER


@dataclass(frozen=True, slots=True)
class Spelt:
    pattern: str
    description: str
    """What the pattern allows. An error reads "VALUE is not" followed by this text."""


class Needed:
    """Marks a key that has to be there."""


_WORD = "[A-Za-z][A-Za-z0-9_-]*"
_PART = "[^0-9][A-Za-z0-9_./-]*"

Name: TypeAlias = Annotated[str, Spelt(_WORD, "a package name: a letter, then letters, digits, - and _")]
Namespace: TypeAlias = Annotated[str, Spelt("|[a-z][a-z0-9]*(?:-[a-z0-9]+)*", "lower-case words joined by -")]
Token: TypeAlias = Annotated[str, Spelt(f"{_WORD}:(?:{_PART})?:{_PART}", "a token such as package:module:Member")]
Version: TypeAlias = Annotated[str, Spelt(f"|v?{SEMVER}", "a full semantic version such as 1.2.3")]
ExactVersion: TypeAlias = Annotated[str, Spelt(SEMVER, "a full semantic version without a v, such as 1.2.3")]
Base64: TypeAlias = Annotated[str, Spelt("(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?", "base64")]
Language: TypeAlias = Annotated[
    str, Spelt("csharp|go|java|nodejs|python|yaml", "one of csharp, go, java, nodejs, python and yaml")
]
