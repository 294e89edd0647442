"""Defines the plan: which operations make up each resource, what identifies it, and what each field does.

Authors edit plans and stacks store them, so a plan of version 1 must keep its meaning. Every name that becomes an
identifier in generated source is checked here.
"""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, JsonValue, PositiveFloat, ValidationError, model_validator

from purvey_codegen.from_schema.names import GLOBALS, RESERVED, snake
from purvey_codegen.from_schema.unit import MODEL_ATTRIBUTES
from purvey_schema.findings import SchemaError, pointer, printable, quoted

SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "any": "Any"}
_OWN = {"to_remote", "from_remote", "models", "httpx", "api", "opts"}
TAKEN_FIELDS = frozenset(name for name in RESERVED | MODEL_ATTRIBUTES | _OWN if name[0].islower())
TAKEN_BY_PULUMI = frozenset({"id", "urn", "get", "get_provider", "resource_name"})
TAKEN_CLASSES = frozenset({"Config", "Provider", "ProviderHeader", "Index", "None", "True", "False", "I", "O"})
_TAKEN_TYPES = TAKEN_CLASSES | GLOBALS | {"Remote", "Compare", "Key", "Unreadable", "ClassVar"}
ROUTES = ("create", "read", "update", "delete", "collection")
SETTINGS = frozenset(
    {"base_url", "api_key", "token", "username", "password", "client_id", "client_secret", "token_url", "scopes"}
    | {"headers", "plain_headers", "ca_file", "client_cert_file", "client_key_file", "client", "ssl"}
)
"""The names that the provider's config uses for itself."""


def placeholders(route: str | None) -> list[str]:
    return re.findall(r"\{([^{}]*)\}", route or "")


def place_of(key: str) -> str:
    """A key of a JSON object as `Remote` spells it."""
    return '["' + key.replace('"', '\\"') + '"]' if re.search(r"[.\[]", key) else key


def innermost(type: str) -> str:
    return type.rpartition("[")[2].rstrip("]")


def with_innermost(type: str, name: str) -> str:
    return re.sub(r"\w+(?=\]*$)", name, type)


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
SettingName = Annotated[str, _matching(r"[a-z][a-z0-9_]*", "a name such as app_key", TAKEN_FIELDS | SETTINGS)]
Condition = dict[str, list[JsonValue]]
Sends = Literal["inputs", "everything", "patch"]
Use = Literal["create", "update", "read"]
Route = Annotated[str, _matching(r"(GET|POST|PUT|PATCH|DELETE) /[^\s#]*", "a method and a path: GET /widgets/{name}")]
ADDRESS = r"(https?://(\[[0-9A-Fa-f:]+\](:\d+)?|[^\[\]{}\s/]+)|(?!//))(/[^{}\s]*)?"
BaseUrl = Annotated[str, _matching(ADDRESS, "an address, or a path such as /api/v1")]
Type = Annotated[str, _matching(r"((list|set|map)\[){0,16}\w+\]*", "a type such as string or list[RuleSpec]")]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Field(Part):
    type: Type
    use: list[Use] = []
    """Which requests and replies hold the field.

    A field in the path of `create` needs no `use`. Nor does a field of a type, unless replies lack it.
    """
    api: str | None = None
    """The field's place in the API's JSON, if that differs from its name."""
    read_from: str | None = None
    """The field's place in replies, if that differs from `api`."""
    required: bool = False
    secret: bool = False
    enforced: bool = False
    clear: bool = False
    """Whether an update sends null when the field is removed from the program. If not, the server keeps the value."""
    computed: bool = False
    """Whether the server chooses a value for this field of a type if the program leaves it out."""
    replaces: bool = False
    """Whether a change may delete the object and make a new one. If not, a change that needs that is refused."""
    key: list[FieldName] = []
    """The fields that identify an element of this list."""
    separator: str | None = None
    """What joins the elements of a list in a query. With none, the parameter is repeated."""
    values: list[str] = []
    about: str = ""


Fields = dict[FieldName, Field]


class Resource(Part):
    about: str = ""
    singleton: bool = False
    create: Route | None = None
    read: Route | None = None
    update: Route | None = None
    delete: Route | None = None
    collection: Route | None = None
    """The route that lists the objects. The list is searched when there is no `read`."""
    paging: str | None = None
    envelope: str | None = None
    form: bool = False
    media_type: str | None = None
    headers: dict[str, str] = {}
    update_sends: Sends | None = None
    renames: dict[FieldName, str] = {}
    fixed: list[str] = []
    """The places inside inputs, such as `spec.zone`, that the update does not take although it takes the input."""
    if_match: Literal["strong", "any", "never"] = "strong"
    idempotency_key: str | None = None
    created_status: int | None = None
    created_at: str | None = None
    absent_when: Condition = {}
    deleted_when: Condition = {}
    absent_statuses: list[int] = []
    absent_if_empty: bool = False
    ready_when: Condition = {}
    failed_when: Condition = {}
    job_route: Route | None = None
    job_done_when: Condition = {}
    job_failed_when: Condition = {}
    job_result: str | None = None
    poll_interval: PositiveFloat | None = None
    poll_timeout: PositiveFloat | None = None
    reset_to: dict[str, JsonValue] | None = None
    witnesses: list[Route] = []
    delete_first: bool = False
    fields: Fields
    guesses: list[str] = []
    """Notes on what the ID was guessed from."""
    needs_headers: list[str] = []
    """A note of the headers that the user has to give in the config."""

    @property
    def identity(self) -> list[str]:
        return list(dict.fromkeys(placeholders(self.delete or self.read or self.update)))

    @property
    def first_write(self) -> str:
        """The route that a create sends. A singleton exists already, so that route is its update."""
        return self.create or self.update or ""

    @property
    def renamed_by(self) -> dict[str, str]:
        """The inputs of the ID that an update can change, with their places in its body.

        A route that also creates would take a body with another key for a mistake or a second object.
        """
        own = (name for name in self.identity[-1:] if self.is_input(name) and self.update != self.first_write)
        taken = {name: self.fields[name].api or name for name in own if "update" in self.fields[name].use}
        return {name: place for name, place in (taken | self.renames).items() if not self.fields[name].replaces}

    def is_replacing(self, name: str) -> bool:
        """Whether a change to an input replaces the object."""
        return self.fields[name].replaces or (name in self.identity and name not in self.renamed_by)

    def is_input(self, name: str) -> bool:
        use = self.fields[name].use
        given = name in placeholders(self.first_write)
        return given or "create" in use or ("update" in use and name not in self.identity)

    @model_validator(mode="after")
    def _paths_name_fields(self) -> Self:
        for name in self.fields.keys() & TAKEN_BY_PULUMI:
            raise ValueError(f"Pulumi reserves the name {name!r}; rename the field, and give it `api: {name}`")
        if self.singleton and (self.create or not self.update):
            raise ValueError("a singleton exists already, so it needs an update route and no create route")
        if not self.singleton and not (self.create and self.delete):
            raise ValueError("a resource needs a create route and a delete route, unless it has `singleton: true`")
        if not self.identity and self.first_write.split()[1] != (self.delete or self.first_write).split()[1]:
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
        for name in self.renames:
            if not (name in self.identity and self.is_input(name) and self.update):
                raise ValueError(f"`renames` has {name}, which must be an input in the path of an update route")
        for name in set(self.identity) - set(placeholders(self.first_write)):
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
    headers: dict[str, str] = {}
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


class OAuth(Part):
    token_url: str = ""
    scopes: list[str] = []


class Plan(Part):
    plan: Literal[1]
    about: str = ""
    base_url: BaseUrl = ""
    """The default address, or only the path that follows the host."""
    token: bool = False
    basic: bool = False
    api_key: ApiKey | None = None
    more_keys: dict[SettingName, ApiKey] = {}
    oauth: OAuth | None = None
    probes: list[Route] = []
    """Routes that show that the API is there, for the resources that have no witnesses of their own."""
    resources: dict[ClassName, Resource] = {}
    functions: dict[FunctionName, Function] = {}
    types: dict[TypeName, Fields] = {}
    skipped: dict[str, list[str]] = {}
    """The operations that were skipped, grouped by the reason."""

    def every_field(self) -> Iterator[tuple[tuple[str, ...], Field]]:
        groups: dict[tuple[str, ...], Fields] = {("types", name): it for name, it in self.types.items()}
        groups |= {("resources", name, "fields"): it.fields for name, it in self.resources.items()}
        groups |= {("functions", name, "arguments"): it.arguments for name, it in self.functions.items()}
        yield from (((*at, name), it) for at, fields in groups.items() for name, it in fields.items())

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        in_use = [((*place, "type"), field.type) for place, field in self.every_field()]
        for place, type in in_use + [
            (("functions", name, "returns"), it.returns) for name, it in self.functions.items()
        ]:
            known = innermost(type) in SCALARS or innermost(type) in self.types
            if not known or type.count("[") != type.count("]"):
                raise ValueError(f"{pointer(place)}: {type} is none of {', '.join(SCALARS)}, nor is it under types")
        for place, field in self.every_field():
            inner = innermost(field.type)
            if field.key and (field.type != f"list[{inner}]" or set(field.key) - self.types.get(inner, {}).keys()):
                raise ValueError(f"{pointer((*place, 'key'))}: this should name fields of the type in a list[...]")
        for route in (route for route in self.probes if placeholders(route) or not route.startswith("GET ")):
            raise ValueError(f"#/probes: {route} should be a GET with no {{field}} in its path")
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
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_dict(self, data: Any) -> yaml.MappingNode:
        """Writes each field and each condition on one line."""
        node = self.represent_mapping("tag:yaml.org,2002:map", data, flow_style=isinstance(data.get("type"), str))
        for key, value in node.value:
            if key.value.endswith("_when") and isinstance(value, yaml.MappingNode):
                value.flow_style = True
        return node

    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Quotes a string that starts like a number, since purvey's YAML reader accepts more numbers than PyYAML."""
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="'" if re.match(r"[-+]?\d", data) else None)


_Dumper.add_representer(dict, _Dumper.represent_dict)
_Dumper.add_representer(str, _Dumper.represent_str)


def plan_text(plan: Plan, comment: str = "Correct what is wrong here, and run `purvey from-openapi` again.") -> str:
    return f"# {comment}\n{yaml_text(plan.model_dump(exclude_defaults=True))}"


def yaml_text(data: dict[str, Any]) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, width=10_000, allow_unicode=True)
