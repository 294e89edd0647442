"""Splits a URN, `urn:pulumi:<stack>::<project>::<parent types$type>::<name>`, into its parts."""

from typing import NamedTuple

from purvey._errors import BadRequest


class Urn(NamedTuple):
    project: str
    type: str
    name: str


def parse(urn: str) -> Urn:
    parts = urn.split("::", 3)
    if len(parts) != 4 or not urn.startswith("urn:pulumi:"):
        raise BadRequest(f"{urn!r} is not a Pulumi URN")
    return Urn(parts[1], parts[2].rpartition("$")[2], parts[3])
