"""Writes the source of a purvey provider that has a given schema.

A `Plan` first gathers what is known about the whole schema. Each member then becomes a `Unit` of source, and `assemble`
puts the units into files. Whatever cannot be declared exactly is recorded as a `Loss`.
"""

from dataclasses import dataclass

from purvey_codegen.from_schema.files import assemble
from purvey_codegen.from_schema.functions import write_function
from purvey_codegen.from_schema.losses import Loss
from purvey_codegen.from_schema.named_types import check_dependencies, write_aliases, write_type
from purvey_codegen.from_schema.plan import Plan, has_class
from purvey_codegen.from_schema.provider import provider_call, write_config
from purvey_codegen.from_schema.resources import write_resource
from purvey_schema.model import Function, NamedType, Package

__all__ = ["Generated", "Loss", "generate"]


@dataclass(frozen=True)
class Generated:
    files: dict[str, str]
    """The text of each file, by its relative path. `write_files` formats the Python files."""
    losses: list[Loss]
    """Every way in which the generated provider's schema differs from the original, sorted by place."""


def generate(package: Package) -> Generated:
    """Generates the provider. An invalid schema is accepted too, and its invalid parts are listed as losses."""
    plan = Plan(package)
    provider, config = provider_call(plan), write_config(plan)
    units = [config] if config else []
    for place, _, member in plan.index.members():
        entry = plan.catalog.entries.get(place)
        if entry is None:
            if isinstance(member, NamedType) and not has_class(member):
                plan.losses.add(place, "dropped: it is neither an object nor an enum of strings or numbers")
        elif isinstance(member, NamedType):
            units.append(write_type(plan, entry, member))
        elif isinstance(member, Function):
            units.append(write_function(plan, entry, member))
        else:
            units.append(write_resource(plan, entry, member))
    units += [unit.description for unit in units if unit.description]
    units += write_aliases(plan)
    check_dependencies(plan)
    losses = sorted(dict.fromkeys(plan.losses), key=lambda loss: tuple(map(str, loss.place)))
    return Generated(assemble(plan.catalog.package, provider, units), losses)
