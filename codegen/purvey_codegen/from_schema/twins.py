"""Finds the types that a schema declares twice: for the provider's inputs, and again for its `config` section."""

from collections.abc import Mapping

from purvey_codegen.from_schema.catalog import is_valid_token
from purvey_schema.index import Index
from purvey_schema.model import NamedType, Property
from purvey_schema.shapes import Named, levels

_TYPE_KEYS = {"type", "ref", "items", "additional_properties", "one_of", "unread"}


def find_twins(index: Index) -> dict[str, str]:
    """Maps each such type's token to its copy's token. The result is empty unless every pair can share a class."""
    twins: dict[str, str] = {}
    pending = [(index.provider.input_properties, index.package.config.variables)]
    while pending:
        ours, theirs = pending.pop()
        for name in (name for name in ours if name in theirs):
            for one, other in zip(levels(index.shape(ours[name])), levels(index.shape(theirs[name])), strict=False):
                first, second = index.definition(one), index.definition(other)
                if first and second and first is not second and isinstance(one, Named) and one.token not in twins:
                    twins[one.token] = str(other)
                    pending.append((first.properties, second.properties))
    return twins if twins and _are_copies(index, twins) else {}


def _are_copies(index: Index, twins: Mapping[str, str]) -> bool:
    types, copies = index.package.types, set(twins.values())
    if len({token.lower() for token in (*twins, *copies)}) != 2 * len(twins):
        return False
    if not all(is_valid_token(index.package.name, token) for token in (*twins, *copies)):
        return False
    elsewhere = [
        index.shape(spec)
        for group in index.groups
        if group.role != "config" and not (group.role == "field" and group.place[1] in copies)
        for spec in index.exposed(group).properties.values()
    ]
    elsewhere += filter(None, map(index.returned, index.package.functions.values()))
    if any(isinstance(level, Named) and level.token in copies for shape in elsewhere for level in levels(shape)):
        return False
    return all(_same_type(index, types[token], types[copy], twins) for token, copy in twins.items())


def _same_type(index: Index, ours: NamedType, theirs: NamedType, twins: Mapping[str, str]) -> bool:
    """Whether two types are the same, ignoring `language`.

    A provider bridged from Terraform uses `language` to tell the Node SDK that each copy is used in one direction only.
    That does not make the copies different types.
    """
    first, second = (
        (it.model_dump(exclude={"properties", "required", "language"}), {*it.properties}, {*it.required})
        for it in (ours, theirs)
    )
    return first == second and all(
        same_property(index, spec, theirs.properties[name], twins) for name, spec in ours.properties.items()
    )


def same_property(index: Index, ours: Property, theirs: Property, twins: Mapping[str, str]) -> bool:
    """Whether the two properties are equal once each type in `ours` is replaced by its copy from `twins`."""
    shape = repr(index.shape(ours))
    for token, copy in twins.items():
        shape = shape.replace(repr(token), repr(copy))
    first, second = (it.model_dump(exclude=_TYPE_KEYS) for it in (ours, theirs))
    return shape == repr(index.shape(theirs)) and first == second
