"""Lists what changed between two versions of a schema, and which changes break a consumer."""

from purvey_schema.compare.changes import Change
from purvey_schema.compare.members import member_changes
from purvey_schema.compare.package import package_changes
from purvey_schema.compare.properties import Versions
from purvey_schema.compare.rules import not_compared
from purvey_schema.index import Index
from purvey_schema.model import Package

__all__ = ["Change", "compare", "not_compared"]


def compare(old: Package, new: Package) -> list[Change]:
    """Return the changes, breaking ones first. Their order does not depend on that of the schemas' keys."""
    versions = Versions(Index(old), Index(new))
    changes = {*package_changes(versions), *member_changes(versions)}
    return sorted(changes, key=lambda change: (not change.breaking, tuple(map(str, change.place)), change.message))
