"""Finds what Pulumi would reject in a schema (errors), and what would break an SDK generated from it (warnings)."""

from typing import Any

from purvey_schema.check import doc_refs, members, package, properties, sdk_members, sdk_properties, tokens, unknown
from purvey_schema.findings import Finding, SchemaError
from purvey_schema.index import Index
from purvey_schema.parsing import parse
from purvey_schema.structure import structure_errors

_RULES = (package, tokens, members, properties, doc_refs, unknown, sdk_members, sdk_properties)


def check(document: dict[str, Any]) -> list[Finding]:
    """Return every finding, errors first. A value of the wrong JSON type stops the later rules from running."""
    found = structure_errors(document)
    try:
        index = Index(parse(document))
    except SchemaError:
        if not found:
            raise
        return found
    for rules in _RULES:
        found += rules.findings(index)
    return sorted(dict.fromkeys(found), key=lambda finding: finding.severity)
