"""Reports what a plan has, what it skipped, and which of its guesses could cost data."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from purvey_codegen.from_openapi.plan import Plan, Resource
from purvey_codegen.from_openapi.secrecy import looks_secret
from purvey_codegen.from_schema.names import camel
from purvey_schema.findings import printable

_EXAMPLES = 3
_REASONS = 12


def _inputs(resource: Resource) -> list[str]:
    return [name for name in resource.fields if resource.is_input(name)]


def _unread(resource: Resource) -> list[str]:
    """The inputs that are never compared with a reply. A secret is one, since a reply may mask or hash it."""
    inputs = (name for name in _inputs(resource) if name not in resource.identity)
    return [name for name in inputs if resource.fields[name].secret or "read" not in resource.fields[name].use]


def _fixed(resource: Resource) -> list[str]:
    changeable = {name for name, it in resource.fields.items() if "update" in it.use} | resource.renamed_by.keys()
    whole = (name for name in _inputs(resource) if name not in changeable and not resource.is_replacing(name))
    return [*whole, *resource.fixed]


def _resettable(resource: Resource) -> list[str]:
    optional = (
        it for it in _unread(resource) if "update" in resource.fields[it].use and not resource.fields[it].required
    )
    return list(optional) if resource.update_sends == "everything" else []


_RISKS: dict[str, Callable[[Resource], Iterable[str]]] = {
    "If the key is guessed wrongly, the ID could lead to another object": lambda it: (
        note for note in it.guesses if note.startswith(("{", "what it creates"))
    ),
    "A change deletes the object and makes a new one, since the plan says `replaces`": lambda it: (
        name for name in _inputs(it) if it.fields[name].replaces
    ),
    "Nothing reads the object, so a create overwrites one that exists": lambda it: (
        [] if it.read or it.collection else [it.first_write]
    ),
    "Part of the ID may be a credential, and Pulumi never keeps an ID secret": lambda it: (
        name for name in it.identity if looks_secret(name)
    ),
    "A new key makes a new object, and then deletes the old one with its data": lambda it: (
        name for name in _inputs(it) if it.delete and it.is_replacing(name) and not it.fields[name].replaces
    ),
    "A refresh takes the object for deleted, and forgets it, when a reply has": lambda it: (
        f"{place} = {' or '.join(map(str, values))}".replace("= *", "set") for place, values in it.absent_when.items()
    ),
    "The settings exist already, and these routes overwrite or reset them": lambda it: (
        filter(None, [it.update, it.delete]) if it.singleton else []
    ),
    "An update sends the whole object, and may reset what is neither in the program nor read back": _resettable,
    "No request can update these inputs, so a change is refused until the field has `replaces: true`": _fixed,
    "These inputs are not read back, so their drift is not seen": _unread,
    "The API needs these headers, so give them in the config's `headers` or `plainHeaders`": lambda it: (
        it.needs_headers
    ),
}
"""What to check in a plan, the worst first."""


def report(plan: Plan) -> Iterator[str]:
    yield f"Resources: {len(plan.resources)}"
    width = max(map(len, plan.resources), default=0)
    for name, resource in plan.resources.items():
        yield printable(f"  {name:{width}}  {resource.first_write}")
    yield f"Functions: {len(plan.functions)}"
    if plan.functions:
        yield f"  {_some([camel(name) for name in plan.functions])}"
    yield f"Skipped: {sum(map(len, plan.skipped.values()))}"
    for reason, operations in list(plan.skipped.items())[:_REASONS]:
        yield printable(f"  {len(operations)}, because {reason}: {_some(operations)}")
    if len(plan.skipped) > _REASONS:
        yield f"  and for {len(plan.skipped) - _REASONS} more reasons, which the plan lists"
    if risks := list(_risks(plan)):
        yield from ("Guesses to check, the worst first:", *risks)


def _risks(plan: Plan) -> Iterator[str]:
    for heading, find in _RISKS.items():
        if found := {name: text for name, it in plan.resources.items() if (text := ", ".join(find(it)))}:
            yield f"  {heading}:"
            yield from (printable(f"    {name}: {text}") for name, text in found.items())


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_EXAMPLES]) + (f" and {len(names) - _EXAMPLES} more" if names[_EXAMPLES:] else "")
