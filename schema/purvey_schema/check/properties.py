"""Checks every property, wherever it is in the schema."""

import re
from collections.abc import Iterator

from purvey_schema.check.tokens import is_visible
from purvey_schema.check.type_specs import constant_problem, default_problem, type_findings
from purvey_schema.findings import Finding, Place, error, quoted, warning
from purvey_schema.index import Index
from purvey_schema.model import Property

_NOT_ALPHANUMERIC = re.compile("[^A-Za-z0-9]")


def findings(index: Index) -> Iterator[Finding]:
    for group in index.groups:
        if group.role == "field" and index.package.types[str(group.place[1])].type != "object":
            continue
        first: dict[str, str] = {}
        for name, spec in group.properties.items():
            place = (*group.place, name)
            letters = _NOT_ALPHANUMERIC.sub("", name).lstrip("0123456789").lower()
            if name == "pulumi":
                yield error(place, "the name 'pulumi' is reserved; rename the property")
            elif not is_visible(name):
                yield error(place, "a name cannot hold white space or unprintable characters")
            elif not letters:
                yield error(place, "a name needs at least one ASCII letter")
            elif first.setdefault(letters, name) != name:
                yield warning(place, f"an SDK may give this and {quoted(first[letters])} the same name; rename one")
            yield from type_findings(index, place, spec)
            yield from _values(index, place, spec)
        for at, name in enumerate(group.required):
            if name not in group.properties:
                yield error((*group.required_place, at), f"there is no property {quoted(name)}")


def _values(index: Index, place: Place, spec: Property) -> Iterator[Finding]:
    if spec.const is not None and (problem := constant_problem(spec.const, index.shape(spec))):
        yield error((*place, "const"), problem)
    if spec.default is not None and (problem := default_problem(index, spec.default, index.shape(spec))):
        yield error((*place, "default"), problem)
    if spec.default_info and not spec.default_info.environment:
        yield error((*place, "defaultInfo"), "needs at least one variable under environment")
