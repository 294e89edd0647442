"""Writes object types as models, enum types as Python enums, and other packages' members as aliases."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote

from purvey_codegen.from_schema.catalog import Entry
from purvey_codegen.from_schema.fields import INT32, enum_members, read_fields, typed
from purvey_codegen.from_schema.hints import Style
from purvey_codegen.from_schema.names import upper_first
from purvey_codegen.from_schema.plan import Plan
from purvey_codegen.from_schema.text import INDENT, call
from purvey_codegen.from_schema.unit import MODEL_ATTRIBUTES, Unit
from purvey_schema.index import groups_of
from purvey_schema.model import Dependency, NamedType
from purvey_schema.refs import PROVIDERS, full_version

_BASES = {"string": "StrEnum", "integer": "IntEnum", "number": "Enum"}


def write_type(plan: Plan, entry: Entry, named: NamedType) -> Unit:
    token, start = str(entry.place[1]), len(plan.losses)
    unit = Unit(plan, entry, "type", implicit=bool(plan.uses[token]))
    plan.losses.unsupported(entry.place, named, "isOverlay", "overlaySupportedLanguages", "plain")
    (_object if named.type == "object" else _enum)(unit, named)
    if copy := plan.twins.get(token):
        unit.options["config_token"] = copy
        plan.losses.repeat(entry.place, ("types", copy), start)
    for own in filter(None, (token, copy)):
        plan.losses.unsupported(("types", own), plan.index.package.types[own], "language")
    return unit


def _object(unit: Unit, named: NamedType) -> None:
    plan, entry = unit.plan, unit.entry
    group = groups_of(entry.place, named)[0]
    endless = [name for name in group.required if _leads_back(plan, named, name)]
    for name in endless:
        plan.losses.add((*group.place, name), "no longer required, since each value would have to contain another")
    group = replace(group, required=[name for name in group.required if name not in endless])
    fields = read_fields(plan, group, Style(plan.uses[str(entry.place[1])], reserved=MODEL_ATTRIBUTES))
    unit.definition = unit.cls(entry.identifier, "Model", unit.describe(named.description), unit.attributes(fields))


def _leads_back(plan: Plan, start: NamedType, name: str) -> bool:
    """Whether the required property `name` makes every `start` contain another `start`, at any depth."""
    seen, pending = set(), [(start, name)]
    while pending:
        owner, name = pending.pop()
        if name in owner.properties:
            target = plan.index.definition(plan.expressible(plan.index.shape(owner.properties[name]), lambda _: None))
            if target is start:
                return True
            if target and id(target) not in seen:
                seen.add(id(target))
                pending += [(target, name) for name in target.required]
    return False


def _enum(unit: Unit, named: NamedType) -> None:
    place, losses = unit.entry.place, unit.plan.losses
    members, lines, names = enum_members(named), [], {}
    if len(members) < len(named.enum):
        losses.add((*place, "enum"), "keeps only the members whose values have its type")
    if named.type == "integer" and any(int(it.value or 0) not in INT32 for it in members.values()):
        losses.add((*place, "type"), "became number: Pulumi's integers have 32 bits")
    alike = Counter(name.replace("_", "") for name in members)
    firsts: dict[object, str] = {}
    for at, (name, member) in enumerate(members.items()):
        wanted, first = member.constant, firsts.setdefault(member.value, name)
        derived = "".join(map(str.capitalize, name.split("_")))
        if upper_first(wanted) != derived or first != name or alike[name.replace("_", "")] > 1:
            names[name] = wanted
        text, deprecation = member.description.strip(), member.deprecation_message.strip()
        misread = bool(re.search(r"(\A|\n\n)Deprecated:", text))
        text += f"\n\nDeprecated: {deprecation}" if deprecation else ""
        start = len(losses)
        lines.append(f"{INDENT}{name} = {typed(member.value, named.type) if first == name else first}")
        lines += unit.docstring((*place, "enum", at), text, misread=misread)
        losses.repeat((*place, "enum", at, "description"), (*place, "enum", at, "deprecationMessage"), start)
        losses.unsupported((*place, "enum", at), member)
    unit.options["member_names"], unit.early = names, True
    unit.definition = unit.cls(unit.entry.identifier, _BASES[named.type], unit.describe(named.description), lines)


def write_aliases(plan: Plan) -> Iterator[Unit]:
    """Writes the aliases that members have asked for. Call this only after every member has been written."""
    for (shape, version, base), name in plan.aliases.items():
        provider = shape.token == PROVIDERS + shape.package
        target = "provider" if provider else f"{shape.section}/{quote(shape.token, safe=':/')}"
        published = call("Published", ref=f"/{shape.package}/v{version}/schema.json#/{target}")
        unit = Unit(plan, Entry((), shape.token, name, ""), "alias", early=True)
        unit.definition = [f"{name} = Annotated[{base}, {published}]"]
        yield unit


def check_dependencies(plan: Plan) -> None:
    packages = sorted({(shape.package, full_version(version)) for shape, version, _ in plan.aliases})
    derived = [Dependency.model_validate({"name": name, "version": version}) for name, version in packages]
    if derived != plan.index.package.dependencies:
        listed = ", ".join(map(" ".join, packages)) or "none"
        plan.losses.add(("dependencies",), f"now lists the packages that are referred to: {listed}")
