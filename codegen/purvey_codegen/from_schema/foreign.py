"""Writes an alias for each type and resource of another package that the schema refers to."""

from collections.abc import Iterator
from urllib.parse import quote

from purvey_codegen.from_schema.catalog import Entry
from purvey_codegen.from_schema.plan import Plan
from purvey_codegen.from_schema.syntax import call, lay_out, subscript
from purvey_codegen.from_schema.unit import Unit
from purvey_schema.model import Dependency
from purvey_schema.refs import PROVIDERS, full_version


def write_aliases(plan: Plan) -> Iterator[Unit]:
    """Writes the aliases that members have asked for. Call this only after every member has been written."""
    for (shape, version, base), name in plan.aliases.items():
        provider = shape.token == PROVIDERS + shape.package
        target = "provider" if provider else f"{shape.section}/{quote(shape.token, safe=':/')}"
        hint = subscript("Annotated", base, call("Published", ref=f"/{shape.package}/v{version}/schema.json#/{target}"))
        unit = Unit(plan, Entry((), shape.token, name, ""), "alias", early=True)
        unit.use(hint)
        unit.definition = lay_out(hint, before=f"{name} = ")
        yield unit


def check_dependencies(plan: Plan) -> None:
    packages = sorted({(shape.package, full_version(version)) for shape, version, _ in plan.aliases})
    derived = [Dependency.model_validate({"name": name, "version": version}) for name, version in packages]
    if derived != plan.index.package.dependencies:
        listed = ", ".join(map(" ".join, packages)) or "none"
        plan.losses.add(("dependencies",), f"now lists the packages that are referred to: {listed}")
