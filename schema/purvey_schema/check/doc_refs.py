"""Checks that each `{{% ref %}}` in a description refers to something that exists."""

import re
from collections.abc import Iterator

from purvey_schema.findings import Finding, Place, error, quoted
from purvey_schema.index import Index, groups_of
from purvey_schema.markdown import CODE_SPAN, Code, blocks
from purvey_schema.model import Function, NamedType, Resource
from purvey_schema.refs import DOC_REF, parse_doc_ref

_REF_OUTSIDE_CODE = re.compile(rf"\\.|{CODE_SPAN}|{DOC_REF}")


def findings(index: Index) -> Iterator[Finding]:
    for place, text in _texts(index):
        if "{{%" not in text:
            continue
        for block in blocks(text):
            for found in () if isinstance(block, Code) else _REF_OUTSIDE_CODE.finditer(block):
                if found["target"] and (problem := _problem(index, found["target"])):
                    yield error(place, problem)


def _texts(index: Index) -> Iterator[tuple[Place, str]]:
    yield ("description",), index.package.description
    for place, _, member in index.members():
        yield (*place, "description"), member.description
        if isinstance(member, NamedType):
            for at, value in enumerate(member.enum):
                yield (*place, "enum", at, "description"), value.description
                yield (*place, "enum", at, "deprecationMessage"), value.deprecation_message
            continue
        yield (*place, "deprecationMessage"), member.deprecation_message
        if isinstance(member, Resource) and member.state_inputs:
            yield (*place, "stateInputs", "description"), member.state_inputs.description
        if isinstance(member, Function) and member.inputs:
            yield (*place, "inputs", "description"), member.inputs.description
    for group in index.groups:
        # Pulumi does not look at the descriptions of results and list filters.
        for name, spec in () if group.role in ("result", "filter") else group.properties.items():
            yield (*group.place, name, "description"), spec.description
            if spec.deprecation_message:
                yield (*group.place, name, "deprecationMessage"), spec.deprecation_message


def _problem(index: Index, target: str) -> str | None:
    try:
        ref = parse_doc_ref(target)
    except ValueError as reason:
        return str(reason)
    if ref.package:
        return None
    member = index.find(ref.section, ref.token)
    if member is None:
        return f"refers to {quoted(ref.token)}, which is not under {ref.section}"
    if not ref.within:
        return None
    names = next(group.properties for group in groups_of((), member) if group.place == ref.within[:-1])
    if isinstance(member, Function) and ref.within[0] == "outputs":
        returned = index.definition(index.returned(member))
        names = returned.properties if returned else names
    return None if ref.within[-1] in names else f"refers to {'/'.join(ref.within)}, which {quoted(ref.token)} lacks"
