"""Converts Python names to schema names, and suggests a known name for a misspelt one.

Splits a URN, `urn:pulumi:<stack>::<project>::<parent types$type>::<name>`, into its parts.
"""

from collections.abc import Iterable
from typing import NamedTuple

from purvey._errors import BadRequest


def wire_name(name: str) -> str:
    """`s3_bucket` gives `s3Bucket`, `k8s_name` gives `k8sName`, and `lambda_` gives `lambda`."""
    first, *rest = name.split("_")
    return first + "".join(map(upper_first, rest))


def upper_first(name: str) -> str:
    return name[:1].upper() + name[1:]


def suggestion(name: str, known: Iterable[str]) -> str:
    """Returns "; did you mean ...?" with the nearest of the `known` names, or nothing if none is near."""
    import difflib

    folded = {candidate.lower().replace("_", ""): candidate for candidate in known}
    nearest = difflib.get_close_matches(name[:200].lower().replace("_", ""), folded, n=1)
    return f"; did you mean {folded[nearest[0]]!r}?" if nearest else ""


class Urn(NamedTuple):
    project: str
    type: str
    name: str


def parse_urn(urn: str) -> Urn:
    parts = urn.split("::", 3)
    if len(parts) != 4 or not urn.startswith("urn:pulumi:"):
        raise BadRequest(f"{urn!r} is not a Pulumi URN")
    return Urn(parts[1], parts[2].rpartition("$")[2], parts[3])
