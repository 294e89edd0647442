"""Writes a plan as a Python package.

No other code interprets a plan. A parameterized plugin also runs this module, and imports the result from memory.
"""

import keyword
from collections.abc import Iterable
from urllib.parse import urlsplit

from purvey_codegen.from_openapi.plan import SCALARS, Field, Fields, Function, Plan, Resource, innermost, placeholders
from purvey_codegen.from_schema.files import import_from, source_file
from purvey_codegen.from_schema.names import Namespace, pascal, snake
from purvey_codegen.from_schema.syntax import (
    Brackets,
    Expr,
    Labelled,
    Text,
    assignment,
    attribute,
    call,
    either,
    lay_out,
    literal,
    names_in,
    signature,
    subscript,
)
from purvey_codegen.from_schema.text import INDENT, docstring, string
from purvey_codegen.new import VERSION

Lines = list[str]
GENERATED = "purvey from-openapi writes this file from plan.yaml at every run, so edits here are lost."
_STANDARD = {"enum": {"StrEnum"}, "typing": {"Annotated", "Any"}}
_LIBRARIES = {
    "pydantic": {"Field"},
    "purvey": {"Computed", "Enforced", "Env", "Model", "Remote", "Replace", "Router", "Secret", "Stable", "Unreadable"},
    "purvey.rest": {"RestResource"},
}


def module_name(resource: str) -> str:
    name = snake(resource)
    return f"{name}_" if keyword.iskeyword(name) or name in ("functions", "generated", "models") else name


def own_files(name: str, plan: Plan) -> dict[str, str]:
    """The files that are written once and then belong to the author. They stay valid when the plan changes."""
    setup = call("Provider", Text(name), version=VERSION, description=plan.about)
    imports = [["import httpx", "from purvey import Provider"], ["from .generated import Config, router"]]
    client = [
        "@provider.client",
        "def connect(config: Config) -> httpx.Client:",
        f'{INDENT}"""Every request goes through this client, so headers, certificates and timeouts belong here."""',
        f"{INDENT}return config.client()",
    ]
    statements = [[*lay_out(setup, before="provider = "), "provider.include(router)"], client]
    files = {"__init__.py": source_file(f"The {name} provider.", imports, statements)}
    return files | {f"{module_name(resource)}.py": stub(resource, it.about) for resource, it in plan.resources.items()}


def stub(resource: str, about: str) -> str:
    imports = [["import purvey"], import_from(f".generated.{module_name(resource)}", [f"{resource}Base"])]
    head = lay_out(Brackets(f"class {resource}", "()", (f"{resource}Base",)), after=":")
    body = [
        *_described(resource, about),
        f"{INDENT}# Override create, read, update or delete here. This file is never written again.",
    ]
    return source_file("", imports, [["router = purvey.Router()"], ["@router.resource", *head, *body]])


def _described(resource: str, about: str) -> Lines:
    return [*docstring(about.strip() or f"A {resource} of the API.", INDENT), ""]


def generated_files(name: str, plan: Plan, package: str) -> dict[str, str]:
    """The files of the package's `generated` folder."""
    models = _File(Namespace([*plan.types, *plan.resources], key=str.lower))
    files = {"__init__.py": _config(name, plan, package, _File(models.names, models))}
    for resource, spec in plan.resources.items():
        files[f"{module_name(resource)}.py"] = _resource(resource, spec, _File(models.names, models))
    if plan.functions:
        files["functions.py"] = _functions(plan, _File(models.names, models))
    stored = _types_of_resources(plan)
    for type, fields in plan.types.items():
        lines = (
            models.field(type, key, it, *["Unreadable"] * (type in stored and it.secret and not it.required))
            for key, it in fields.items()
        )
        models.model(type, [line for field in lines for line in field])
    if models.statements:
        files["models.py"] = models.text()
    return {f"generated/{path}": text for path, text in files.items()}


def _types_of_resources(plan: Plan) -> set[str]:
    found, pending = set[str](), [resource.fields for resource in plan.resources.values()]
    while pending:
        new = {innermost(field.type) for field in pending.pop().values()} & plan.types.keys() - found
        found |= new
        pending += (plan.types[name] for name in new)
    return found


class _File:
    def __init__(self, names: Namespace, models: "_File | None" = None) -> None:
        self.names = names
        self.statements: list[Lines] = []
        self.used: set[str] = set()
        self._models = models or self
        self._prefix = "models." if models else ""

    def use(self, expr: Expr) -> Expr:
        self.used.update(names_in(expr))
        return expr

    def hint(self, type: str, leaf: str | None = None) -> Expr:
        outer, _, inner = type.removesuffix("]").partition("[")
        if inner:
            values = self.hint(inner, leaf)
            return self.use(subscript("list", values) if outer == "list" else subscript("dict", "str", values))
        return self.use(SCALARS[type] if type in SCALARS and not leaf else self._prefix + (leaf or type))

    def annotation(self, field: Field, markers: Iterable[Expr], *, required: bool, enum: str | None = None) -> Expr:
        hint = self.hint(field.type, enum)
        hint = subscript("Secret", hint) if field.secret else hint
        hint = hint if required else either(hint, "None")
        return self.use(subscript("Annotated", hint, *found) if (found := [*markers]) else hint)

    def field(self, owner: str, name: str, field: Field, *markers: str) -> Lines:
        remote = [call("Remote", Text(field.api))] if field.api and field.api != name else []
        enum = self._models.enum(owner + pascal(name), field.values) if field.values else None
        annotation = self.annotation(field, [*remote, *map(call, markers)], required=field.required, enum=enum)
        return [*attribute(name, annotation, None if field.required else "None"), *docstring(field.about, INDENT)]

    def enum(self, stem: str, values: list[str]) -> str:
        name, members = self.names.claim(f"{stem}Choice"), Namespace(["I", "O"])
        lines = (assignment(members.claim(snake(it).upper()), Text(it)) for it in dict.fromkeys(values))
        self.cls(name, "StrEnum", [line for member in lines for line in member])
        return name

    def model(self, name: str, body: Lines) -> None:
        self.cls(name, "Model", body)

    def cls(self, name: str, base: Expr, body: Lines, decorator: Iterable[str] = ()) -> None:
        head = lay_out(Brackets(f"class {name}", "()", (self.use(base),)), after=":")
        self.statements.append([*decorator, *head, *(body or [f"{INDENT}pass"])])

    def text(self) -> str:
        def imports(homes: dict[str, set[str]]) -> Lines:
            found = {home: names & self.used for home, names in sorted(homes.items())}
            return [line for home, names in found.items() if names for line in import_from(home, names)]

        sections = [
            ["from __future__ import annotations"],
            imports(_STANDARD),
            [*(["import httpx"] if "httpx" in self.used else []), *imports(_LIBRARIES)],
            ["from . import models"] if "models" in self.used else [],
        ]
        return source_file(GENERATED, sections, self.statements)


def _resource(name: str, spec: Resource, file: _File) -> str:
    inputs: Lines = []
    state: Lines = []
    in_path = placeholders(spec.create)
    for key, field in spec.fields.items():
        if spec.is_input(key):
            required, readable = field.required or key in in_path, "read" in field.use
            markers = {
                "Computed": not (required or field.clear),
                "Replace": "update" not in field.use or key in (*in_path, *spec.identity),
                "Enforced": field.enforced and readable,
            }
            sent = field.model_copy(update={"required": required})
            inputs += file.field(name, key, sent, *(marker for marker, holds in markers.items() if holds))
        if "read" in field.use or key in spec.identity:
            api = field.read_from or field.api
            markers = {
                "Stable": not spec.is_input(key) and (key in spec.identity or api == "id"),
                "Unreadable": field.secret and not spec.is_input(key),
            }
            read = field.model_copy(update={"required": key in spec.identity, "api": api, "values": []})
            state += file.field(name, key, read, *(marker for marker, holds in markers.items() if holds))
    file.model(f"{name}Args", inputs)
    file.model(f"{name}State", state)

    def unless_usual(use: str, route: str | None) -> list[str] | None:
        usual = [key for key in spec.fields if spec.is_input(key) and key not in placeholders(route)]
        found = [key for key, field in spec.fields.items() if use in field.use]
        return found if route and found != usual else None

    settings = {
        **{f"{it}_route": getattr(spec, it) for it in ("create", "read", "update", "delete", "collection")},
        "delete_before_replace": spec.delete_first,
        "create_fields": unless_usual("create", spec.create),
        "update_fields": unless_usual("update", spec.update),
        "update_sends": None if spec.update_sends == "inputs" else spec.update_sends,
        **spec.model_dump(include={"paging", "envelope", "form", "created_status", "created_at", "witnesses"}),
    }
    body = _described(name, spec.about)
    for key, value in settings.items():
        if isinstance(value, list) and (value or key != "witnesses"):
            items = tuple(map(Text, value))
            body += [f"{INDENT}{key} = ({string(value[0])},)"] if len(value) == 1 else _tuple(key, items)
        elif value:
            body += assignment(key, literal(value))
    file.cls(f"{name}Base", subscript("RestResource", f"{name}Args", f"{name}State"), body)
    return file.text()


def _tuple(key: str, items: tuple[Expr, ...]) -> Lines:
    return lay_out(Brackets("", "()", items), INDENT, f"{key} = ")


def _functions(plan: Plan, file: _File) -> str:
    file.used |= {"Router", "RestResource", "Any", "httpx"}
    file.statements.append(["router = Router()", "Rest = RestResource[Any, Any]"])
    for name, spec in plan.functions.items():
        decorator = call("router.function", description=spec.about)
        file.statements.append([*lay_out(decorator, before="@"), *_function(name, spec, file)])
    return file.text()


def _function(name: str, spec: Function, file: _File) -> Lines:
    in_path = placeholders(spec.read)
    parameters: list[Expr] = ["api: httpx.Client", *(["*"] if spec.arguments else [])]
    for key, field in spec.arguments.items():
        required, about = field.required or key in in_path, call("Field", description=field.about)
        annotation = file.annotation(field, [about] if field.about else [], required=required)
        parameters.append(Labelled(f"{key}: ", annotation, "" if required else " = None"))

    def by_name(label: str, fields: Fields) -> list[Expr]:
        entries = tuple(
            Labelled(f"{string(key if key in in_path else it.api or key)}: ", key) for key, it in fields.items()
        )
        return [Labelled(label, Brackets("", "{}", entries))] if entries else []

    arguments = [
        Text(spec.read),
        *by_name("", {key: it for key, it in spec.arguments.items() if key in in_path}),
        *by_name("query=", {key: it for key, it in spec.arguments.items() if key not in in_path}),
    ]
    many = spec.returns.startswith("list[")
    request = (
        call("Rest(api=api).pages", *arguments, paging=spec.paging)
        if many
        else call("Rest(api=api).request", *arguments)
    )
    decode = f"models.{spec.returns.removeprefix('list[').rstrip(']')}.from_remote"
    result = f"[{decode}(_item) for _item in _reply]" if many else call(decode, "_reply")
    return [
        *signature(name, parameters, file.hint(spec.returns), ""),
        *lay_out(request, INDENT, "_reply = "),
        *lay_out(result, INDENT, "return "),
    ]


def _config(name: str, plan: Plan, package: str, file: _File) -> str:
    prefix, body = snake(name).upper(), list[str]()

    def setting(key: str, about: str, *, secret: bool = True) -> None:
        field = Field(type="string", secret=secret)
        annotation = file.annotation(field, [call("Env", Text(f"{prefix}_{key.upper()}"))], required=False)
        body.extend([*attribute(key, annotation, "None"), *docstring(about, INDENT)])

    url = urlsplit(plan.base_url)
    marks = [call("Env", Text(f"{prefix}_BASE_URL")), call("Field", pattern="^https?://[^/@]+(/|$)")]
    annotation = file.annotation(Field(type="string"), marks, required=True)
    body += attribute("base_url", annotation, Text(plan.base_url) if url.netloc else None)
    body += docstring("The API's address." + (f" With no path, {url.path} is added." if url.path else ""), INDENT)
    client = ["http = httpx.Client(base_url=self.base_url, timeout=60)"]
    if url.path:
        client += [
            'if http.base_url.path == "/":',
            *lay_out(call("http.base_url.copy_with", path=url.path), INDENT, "http.base_url = "),
        ]
    if key := plan.api_key:
        setting("api_key", f"What to send, as it is, in the {key.place} named {key.name}.")
        place = {"header": "headers", "query": "params", "cookie": "cookies"}[key.place]
        entry = Brackets("", "{}", (Labelled(f"{string(key.name)}: ", "self.api_key"),))
        client += ["if self.api_key:", *lay_out(entry, INDENT, f"http.{place} = ")]
    if plan.token:
        setting("token", "A bearer token.")
        client += ["if self.token:", f'{INDENT}http.headers["Authorization"] = f"Bearer {{self.token}}"']
    if plan.basic:
        setting("username", "The user, for basic authentication.", secret=False)
        setting("password", "That user's password.")
        client += ["if self.username:", f'{INDENT}http.auth = (self.username, self.password or "")']
    body += ["", f"{INDENT}def client(self) -> httpx.Client:", *(INDENT * 2 + it for it in [*client, "return http"])]
    modules = [*(["generated.functions"] if plan.functions else []), *map(module_name, plan.resources)]
    includes = (call("router.include", Text(f"{package}.{it}:router"), module="index") for it in modules)
    file.used |= {"Router", "httpx"}
    file.statements.append(["router = Router()", *(line for it in includes for line in lay_out(it))])
    file.cls("Config", "Model", body, ["@router.config"])
    return file.text()
