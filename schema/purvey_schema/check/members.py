"""Checks each resource, method, function and type definition. Their properties are checked in `properties`."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from purvey_schema.check.type_specs import type_findings, value_problem
from purvey_schema.findings import Finding, Place, error, quoted, warning
from purvey_schema.index import Index, member_name
from purvey_schema.model import Function, NamedType, ObjectSpec, Resource
from purvey_schema.shapes import PRIMITIVES, Named

_WITHDRAWN = "this list is no longer allowed; put plain: true on each property"
_VERSION_TAKEN = "the engine keeps the plugin's version under this name; rename the input"


def findings(index: Index) -> Iterator[Finding]:
    for place, token, member in index.members():
        if isinstance(member, Resource):
            yield from _resource(place, member)
            yield from _methods(index, place, token, member)
        elif isinstance(member, Function):
            yield from _function(index, place, member)
        else:
            yield from _named_type(place, member)
    if "version" in index.provider.input_properties:
        yield error(("provider", "inputProperties", "version"), _VERSION_TAKEN)
    yield from _cycles(index)


def _plain_list(place: Place, spec: ObjectSpec | None) -> Iterator[Finding]:
    if spec and spec.plain:
        yield error((*place, "plain"), _WITHDRAWN)


def _resource(place: Place, resource: Resource) -> Iterator[Finding]:
    yield from _plain_list(place, resource)
    yield from _plain_list((*place, "stateInputs"), resource.state_inputs)
    yield from _plain_list((*place, "listInputs"), resource.list_inputs)
    if resource.plain_inputs:
        yield error((*place, "plainInputs"), _WITHDRAWN)
    for name in ("urn",) if resource.is_component else ("urn", "id"):
        if name in resource.properties:
            yield warning((*place, "properties", name), f"Pulumi already adds an output called {name}; rename this one")
    if resource.state_inputs and "id" in resource.state_inputs.properties:
        yield error(
            (*place, "stateInputs", "properties", "id"), "the resource's get() already takes the ID; remove this"
        )


def _methods(index: Index, place: Place, owner: str, resource: Resource) -> Iterator[Finding]:
    used: set[str] = set()
    for name, token in resource.methods.items():
        at = (*place, "methods", name)
        function = index.package.functions.get(token)
        if function is None:
            yield error(at, f"there is no function {quoted(token)}")
            continue
        arguments = function.inputs.properties if function.inputs else {}
        if token in used:
            yield error(at, f"{quoted(token)} is already the function of another method")
        elif token.rpartition("/")[0] != owner:
            yield error(
                at, f"the function's token must be {quoted(f'{owner}/{name}')}, or differ only after the last /"
            )
        elif "__self__" not in arguments:
            yield error(at, "the function needs an input called __self__")
        elif (first := (function.multi_argument_inputs or sorted(arguments))[0]) != "__self__":
            yield error(at, f"__self__ must be the function's first input, but {quoted(first)} comes before it")
        if name in resource.properties:
            yield error(at, "an output has the same name; rename the method or the output")
        used.add(token)


def _function(index: Index, place: Place, function: Function) -> Iterator[Finding]:
    yield from _plain_list((*place, "inputs"), function.inputs)
    if function.outputs and index.returned(function):
        yield from type_findings(index, (*place, "outputs"), function.outputs)
    if order := function.multi_argument_inputs:
        arguments = function.inputs.properties if function.inputs else {}
        for at, name in enumerate(order):
            if name not in arguments:
                yield error((*place, "multiArgumentInputs", at), f"there is no input {quoted(name)}")
        for name in sorted(arguments.keys() - order):
            yield error((*place, "multiArgumentInputs"), f"leaves out the input {quoted(name)}")


def _named_type(place: Place, named: NamedType) -> Iterator[Finding]:
    if named.type == "object":
        yield from _plain_list(place, named)
    elif named.type not in PRIMITIVES:
        yield error((*place, "type"), f"must be object, or for an enum one of {', '.join(PRIMITIVES)}")
    elif not named.enum:
        yield error((*place, "enum"), "an enum needs at least one value")
    else:
        for at, member in enumerate(named.enum):
            if member.value is not None and (problem := value_problem(member.value, named.type)):
                yield error((*place, "enum", at, "value"), problem)


def _cycles(index: Index) -> Iterator[Finding]:
    needs: dict[str, list[str]] = {}
    for token, named in index.package.types.items():
        shapes = [index.shape(named.properties[name]) for name in named.required if name in named.properties]
        targets = [shape.token for shape in shapes if isinstance(shape, Named) and index.definition(shape)]
        if targets and named.type == "object":
            needs[token] = targets
    while True:
        try:
            TopologicalSorter(needs).prepare()
        except CycleError as found:
            cycle = found.args[1][::-1]
            chain = " -> ".join(map(member_name, cycle))
            yield error(
                ("types", cycle[0]),
                f"required properties form a cycle, so no value can exist: {chain}; make one of them optional",
            )
            for token in cycle[1:]:
                del needs[token]
        else:
            return
