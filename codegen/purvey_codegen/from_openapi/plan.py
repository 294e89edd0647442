"""Defines the plan: which operations make up each resource, what identifies it, and what each field does.

Authors edit plans and stacks store them, so a plan of version 1 must keep its meaning. Every name that becomes an
identifier in generated source is checked here.
"""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from purvey_codegen.from_schema.names import GLOBALS, RESERVED, snake
from purvey_codegen.from_schema.unit import MODEL_ATTRIBUTES
from purvey_schema.findings import SchemaError, pointer, printable, quoted

SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "any": "Any"}
_OWN = {"to_remote", "from_remote", "models", "httpx", "api", "opts"}
TAKEN_FIELDS = frozenset(name for name in RESERVED | MODEL_ATTRIBUTES | _OWN if name[0].islower())
TAKEN_BY_PULUMI = frozenset({"id", "urn", "get", "get_provider", "resource_name"})
TAKEN_CLASSES = frozenset({"Config", "Provider", "Index", "None", "True", "False", "I", "O"})
_TAKEN_TYPES = TAKEN_CLASSES | GLOBALS | {"Remote"}


def placeholders(route: str | None) -> list[str]:
    return re.findall(r"\{([^{}]*)\}", route or "")


def innermost(type: str) -> str:
    return type.rpartition("[")[2].rstrip("]")


def _matching(pattern: str, advice: str, taken: frozenset[str] = frozenset()) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"{quoted(text)} should be {advice}")
        if text in taken:
            raise ValueError(f"{quoted(text)} means something else in the generated code; choose another name")
        return text

    return AfterValidator(check)


FieldName = Annotated[str, _matching(r"[a-z][a-z0-9_]*", "a name such as display_name", TAKEN_FIELDS)]
ClassName = Annotated[str, _matching(r"[A-Z][A-Za-z0-9]*", "a name such as WebHook", TAKEN_CLASSES)]
TypeName = Annotated[str, _matching(r"[A-Z][A-Za-z0-9]*", "a name such as RuleSpec", _TAKEN_TYPES)]
FunctionName = Annotated[str, _matching(r"[a-z][a-z0-9_]*", "a name such as get_user", TAKEN_FIELDS | {"router"})]
Sends = Literal["inputs", "everything", "patch"]
Use = Literal["create", "update", "read"]
Route = Annotated[str, _matching(r"(GET|POST|PUT|PATCH|DELETE) /[^\s#]*", "a method and a path: GET /widgets/{name}")]
ADDRESS = r"(https?://(\[[0-9A-Fa-f:]+\](:\d+)?|[^\[\]{}\s/]+)|(?!//))(/[^{}\s]*)?"
BaseUrl = Annotated[str, _matching(ADDRESS, "an address, or a path such as /api/v1")]
Type = Annotated[str, _matching(r"((list|map)\[){0,16}\w+\]*", "a type such as string or list[RuleSpec]")]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Field(Part):
    type: Type
    use: list[Use] = []
    """Which requests and replies of a resource hold the field. A field in the path of `create` needs no `use`."""
    api: str | None = None
    """The field's place in the API's JSON, if that differs from its name."""
    read_from: str | None = None
    """The field's place in replies, if that differs from `api`."""
    required: bool = False
    secret: bool = False
    enforced: bool = False
    clear: bool = False
    """Whether an update sends null when the field is removed from the program. If not, the server keeps the value."""
    values: list[str] = []
    about: str = ""


Fields = dict[FieldName, Field]


class Resource(Part):
    about: str = ""
    create: Route
    read: Route | None = None
    update: Route | None = None
    delete: Route
    collection: Route | None = None
    """The route that lists the objects. The list is searched when there is no `read`."""
    paging: str | None = None
    envelope: str | None = None
    form: bool = False
    update_sends: Sends = "inputs"
    created_status: int | None = None
    created_at: str | None = None
    witnesses: list[Route] = []
    delete_first: bool = True
    fields: Fields
    guesses: list[str] = []

    @property
    def identity(self) -> list[str]:
        return list(dict.fromkeys(placeholders(self.delete)))

    def is_input(self, name: str) -> bool:
        use = self.fields[name].use
        return name in placeholders(self.create) or "create" in use or ("update" in use and name not in self.identity)

    @model_validator(mode="after")
    def _paths_name_fields(self) -> Self:
        for name in self.fields.keys() & TAKEN_BY_PULUMI:
            raise ValueError(f"Pulumi reserves the name {name!r}; rename the field, and give it `api: {name}`")
        if not self.identity:
            raise ValueError("the path of delete needs a {field} that tells one object from another")
        for name in placeholders(self.create) + self.identity:
            if name not in self.fields or self.fields[name].type not in ("string", "integer"):
                raise ValueError(
                    f"a path has {{{name}}}, so the resource needs a field {name} of type string or integer"
                )
        for route in (self.read, self.update, self.collection, *self.witnesses):
            for name in set(placeholders(route)) - set(self.identity):
                raise ValueError(
                    f"{route} has {{{name}}}, which the path of delete lacks; "
                    "this route can use only the fields in the path of delete, which make up the ID"
                )
        for name in set(self.identity) - set(placeholders(self.create)):
            if not (self.read or self.collection) or not {"read", "create"} & set(self.fields[name].use):
                raise ValueError(
                    f"{name} is part of the ID and comes from the server; "
                    "give the field `use: [read]`, and give the resource a read or collection route"
                )
        for name, field in self.fields.items():
            if "update" in field.use and not self.update:
                raise ValueError(
                    f"{name} has update in its `use`, but the resource has no update route; "
                    "add the route, or remove update from `use`"
                )
            if field.secret and name in self.identity:
                raise ValueError(
                    f"{name} is part of the ID, which Pulumi never keeps secret; "
                    "remove `secret`, or identify the object by another field"
                )
        return self


class Function(Part):
    about: str = ""
    read: Route
    returns: Type
    paging: str | None = None
    arguments: Fields = {}
    """The function's arguments. An argument that the path does not name goes into the query string."""

    @model_validator(mode="after")
    def _path_names_arguments(self) -> Self:
        for name in set(placeholders(self.read)) - self.arguments.keys():
            raise ValueError(f"the path has {{{name}}}, which needs an argument of that name")
        if not self.read.startswith("GET "):
            raise ValueError("a function runs in previews too, so its read route must be a GET")
        if innermost(self.returns) in SCALARS or self.returns.count("[") != self.returns.startswith("list["):
            raise ValueError("`returns` must be a name under types, or list[...] of such a name")
        return self


class ApiKey(Part):
    place: Literal["header", "query", "cookie"]
    name: str


class Plan(Part):
    plan: Literal[1]
    about: str = ""
    base_url: BaseUrl = ""
    """The default address, or only the path that follows the host."""
    token: bool = False
    basic: bool = False
    api_key: ApiKey | None = None
    resources: dict[ClassName, Resource] = {}
    functions: dict[FunctionName, Function] = {}
    types: dict[TypeName, Fields] = {}
    skipped: dict[str, list[str]] = {}
    """The operations that were skipped, grouped by the reason."""

    def _types_in_use(self) -> Iterator[tuple[tuple[str, ...], str]]:
        groups: dict[tuple[str, ...], Fields] = {("types", name): it for name, it in self.types.items()}
        groups |= {("resources", name, "fields"): it.fields for name, it in self.resources.items()}
        groups |= {("functions", name, "arguments"): it.arguments for name, it in self.functions.items()}
        yield from (((*at, name, "type"), it.type) for at, fields in groups.items() for name, it in fields.items())
        yield from ((("functions", name, "returns"), it.returns) for name, it in self.functions.items())

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        for place, type in self._types_in_use():
            known = innermost(type) in SCALARS or innermost(type) in self.types
            if not known or type.count("[") != type.count("]"):
                raise ValueError(f"{pointer(place)}: {type} is none of {', '.join(SCALARS)}, nor is it under types")
        files: dict[str, str] = {}
        for name in self.resources:
            if files.setdefault(snake(name), name) != name or name in self.types:
                raise ValueError(
                    f"{pointer(('resources', name))}: a type or another resource has the same name; rename one"
                )
        return self


def parse_plan(data: Any) -> Plan:
    try:
        return Plan.model_validate(data)
    except ValidationError as failure:
        raise SchemaError(explain(failure)) from None


def explain(failure: ValidationError) -> str:
    first = failure.errors()[0]
    cause = "a plan has no such setting" if first["type"] == "extra_forbidden" else first["msg"]
    place = tuple(step for step in first["loc"] if step != "[key]")
    return printable((f"{pointer(place)}: " if place else "") + cause.removeprefix("Value error, "))


class _Dumper(yaml.SafeDumper):
    def represent_dict(self, data: Any) -> yaml.MappingNode:
        """Writes each field on one line."""
        return self.represent_mapping("tag:yaml.org,2002:map", data, flow_style=isinstance(data.get("type"), str))

    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Quotes a string that starts like a number, since purvey's YAML reader accepts more numbers than PyYAML."""
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="'" if re.match(r"[-+]?\d", data) else None)


_Dumper.add_representer(dict, _Dumper.represent_dict)
_Dumper.add_representer(str, _Dumper.represent_str)


def plan_text(plan: Plan) -> str:
    data = plan.model_dump(exclude_defaults=True)
    body = yaml.dump(data, Dumper=_Dumper, sort_keys=False, width=10_000, allow_unicode=True)
    return f"# Correct what is wrong here, and run `purvey from-openapi` again.\n{body}"
