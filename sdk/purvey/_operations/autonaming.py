"""Makes the value of an omitted AutoName input."""

import os
import random

from purvey._definitions.field_rules import name_limit
from purvey._operations.requests import Autonaming
from purvey._types.markers import AutoName
from purvey._types.shapes import Field
from purvey._values import paths
from purvey._values.paths import Path


class NoName(Exception):
    """The stack's autonaming settings allow no name that this field can take."""


def make_name(field: Field, path: Path, resource_name: str, seed: bytes, settings: Autonaming | None) -> str:
    marker, limit = field.shape.marker(AutoName), name_limit(field)
    assert marker is not None
    if settings is None:
        # Using the engine's seed gives the same name when a saved update plan is applied.
        chance = random.Random((seed or os.urandom(32)) + paths.render(path).encode())
        suffix = "".join(chance.choices(marker._alphabet, k=marker.random_length))
        stem = _adapted(resource_name, marker)
        stem = stem[: max(limit - len(suffix) - len(marker.separator), 0)] if limit else stem
        stem = stem.strip(marker.separator) if marker.separator else stem
        return f"{stem}{marker.separator}{suffix}" if stem else suffix
    if settings.mode == "disable":
        raise NoName("automatic naming is disabled for this stack, so give a name")
    name = _adapted(settings.proposal, marker)
    if limit and len(name) > limit:
        # The cut keeps the end of the proposed name, where its random part is likely to be.
        name = name[: limit - marker.random_length] + name[-marker.random_length :]
    if not name or (settings.mode == "enforce" and name != settings.proposal):
        rules = [f"at most {limit} characters"] if limit else []
        rules += [f"only the characters {marker.charset}"] if marker.charset else []
        raise NoName(
            f"the stack's autonaming gives {settings.proposal!r}, but a name here has {' and '.join(rules)}; give a "
            "name, or change the stack's pulumi:autonaming setting"
        )
    return name


def _adapted(name: str, marker: AutoName) -> str:
    allowed = marker.charset
    if allowed is None:
        return name
    return "".join(
        c if c in allowed else c.swapcase() if c.swapcase() in set(allowed) else marker.separator for c in name
    )
