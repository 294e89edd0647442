"""Writes a plan as a Python package.

No other code interprets a plan. A parameterized plugin also runs this module, and imports the result from memory.
"""

import keyword
from collections.abc import Iterable

from purvey_codegen.from_openapi.config import config_source
from purvey_codegen.from_openapi.habits import harmless
from purvey_codegen.from_openapi.plan import (
    ROUTES,
    SCALARS,
    Field,
    Fields,
    Function,
    Plan,
    Resource,
    innermost,
    placeholders,
    with_innermost,
)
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
    flat,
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
_WAYS_OUT = "If such a change may always delete the object, give the field `replaces: true` in the provider's plan"
_NOT_SETTINGS = {*ROUTES, "about", "fields", "fixed", "delete_first", "guesses", "needs_headers"}
"""Every other key of a resource in the plan is the `RestResource` setting of the same name."""
_UNORDERED = '''\
def unordered(items: list[Any]) -> list[str]:
    """The elements of a set, in a form that is the same for every order."""
    return sorted(json.dumps(it, sort_keys=True, default=Model.to_remote) for it in items)'''
_STANDARD = {"enum": {"StrEnum"}, "typing": {"Annotated", "Any", "ClassVar"}}
_LIBRARIES = {
    "pydantic": {"Field"},
    "purvey": {"Compare", "Computed", "Enforced", "Key", "Model", "Remote", "Replace", "Router", "Secret", "Stable"}
    | {"Unreadable"},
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
    types = _Types(plan, models.names)
    files = {"__init__.py": _package(name, plan, package)}
    for resource, spec in plan.resources.items():
        files[f"{module_name(resource)}.py"] = _resource(resource, spec, plan, types, _File(models.names, models))
    if plan.functions:
        files["functions.py"] = _functions(plan, _File(models.names, models))
    types.write(models)
    if models.statements:
        files["models.py"] = models.text()
    return {f"generated/{path}": text for path, text in files.items()}


class _Types:
    """The classes of the plan's types.

    What a request requires, a reply may lack, and a newer server may show a value that an enum lacks. So a type with
    such a rule gets a second class without it, for the state.
    """

    def __init__(self, plan: Plan, names: Namespace) -> None:
        self._types = plan.types
        fields = [(it.is_input(name), field) for it in plan.resources.values() for name, field in it.fields.items()]
        self._stored = self._below(field for _, field in fields)
        self._sent = self._below(field for is_input, field in fields if is_input)
        self._keys = {(innermost(it.type), key) for _, it in plan.every_field() for key in it.key}
        read = self._below(field for _, field in fields if "read" in field.use)
        strict = {type for type in read if any(it.required or it.values for it in plan.types[type].values())}
        strict |= {type for type in read if any(it.replaces for it in plan.types[type].values())}
        while more := {type for type in read - strict if self._inside(plan.types[type].values()) & strict}:
            strict |= more
        self._lenient = {
            type: names.claim(type.removesuffix("Spec") + "Shown") for type in plan.types if type in strict
        }

    def _inside(self, fields: Iterable[Field]) -> set[str]:
        return {innermost(field.type) for field in fields} & self._types.keys()

    def _below(self, fields: Iterable[Field]) -> set[str]:
        found, level = set[str](), self._inside(fields)
        while level:
            found |= level
            level = self._inside(it for type in level for it in self._types[type].values()) - found
        return found

    def shown(self, field: Field, *, required: bool) -> Field:
        """The field as the state has it."""
        type = with_innermost(field.type, self._lenient.get(innermost(field.type), innermost(field.type)))
        return field.model_copy(update={"type": type, "required": required, "values": []})

    def write(self, file: "_File") -> None:
        for type, fields in self._types.items():
            sent: Lines = []
            shown: Lines = []
            for name, it in fields.items():
                key = (type, name) in self._keys
                unshown = "read" not in it.use if it.use else it.secret and not it.required
                hidden = ["Unreadable"] if type in self._stored and unshown and not key else []
                field = it.model_copy(update={"required": False}) if hidden else it
                chosen = ["Computed"] if type in self._sent and it.computed and not (field.required or key) else []
                chosen += ["Replace"] if type in self._sent and it.replaces else []
                sent += file.field(type, name, field, *chosen, *hidden, sent=type in self._sent)
                if type in self._lenient:
                    shown += file.field(type, name, self.shown(it, required=key), *hidden, sent=False)
            file.model(type, sent)
            if type in self._lenient:
                file.model(self._lenient[type], shown)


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

    def hint(self, type: str, leaf: str | None = None, *, sent: bool = False) -> Expr:
        outer, _, inner = type.removesuffix("]").partition("[")
        if inner:
            values = self.hint(inner, leaf, sent=sent)
            hint = subscript("dict", "str", values) if outer == "map" else subscript("list", values)
            # A Python set would neither hold objects nor send its elements in the program's order.
            return self.use(subscript("Annotated", hint, self._unordered()) if outer == "set" and sent else hint)
        return self.use(SCALARS[type] if type in SCALARS and not leaf else self._prefix + (leaf or type))

    def _unordered(self) -> Expr:
        if "json" not in self._models.used:
            self._models.used |= {"json", "Any", "Model"}
            self._models.statements.insert(0, _UNORDERED.splitlines())
        return call("Compare", f"{self._prefix}unordered")

    def annotation(self, field: Field, hint: Expr, markers: Iterable[Expr], *, required: bool) -> Expr:
        hint = subscript("Secret", hint) if field.secret else hint
        hint = hint if required else either(hint, "None")
        return self.use(subscript("Annotated", hint, *found) if (found := [*markers]) else hint)

    def field(self, owner: str, name: str, field: Field, *markers: str, sent: bool = True) -> Lines:
        more = [call("Remote", Text(field.api))] if field.api and field.api != name else []
        more += [call("Key", *map(Text, field.key))] if field.key else []
        enum = self._models.enum(owner + pascal(name), field.values) if field.values else None
        hint = self.hint(field.type, enum, sent=sent)
        annotation = self.annotation(field, hint, [*more, *map(call, markers)], required=field.required)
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
            [*(["import json"] if "json" in self.used else []), *imports(_STANDARD)],
            [*(["import httpx"] if "httpx" in self.used else []), *imports(_LIBRARIES)],
            ["from . import models"] if "models" in self.used else [],
        ]
        return source_file(GENERATED, sections, self.statements)


def _resource(name: str, spec: Resource, plan: Plan, types: _Types, file: _File) -> str:
    inputs: Lines = []
    state: Lines = []
    in_path = placeholders(spec.first_write)
    for key, field in spec.fields.items():
        if spec.is_input(key):
            required, readable = field.required or key in in_path, "read" in field.use
            markers = {
                "Computed": not (required or field.clear),
                "Replace": spec.is_replacing(key),
                "Enforced": field.enforced and readable and not field.secret,
                "Unreadable": field.secret and readable and not required,
            }
            sent = field.model_copy(update={"required": required})
            inputs += file.field(name, key, sent, *(marker for marker, holds in markers.items() if holds))
        if "read" in field.use or key in spec.identity:
            api = field.read_from or field.api
            # A server may derive a slug from an input, and derive it again at an update.
            lasting = api == "id" or (key in spec.identity and "slug" not in key)
            markers = {"Stable": lasting and not spec.is_input(key), "Unreadable": field.secret}
            read = types.shown(field, required=key in spec.identity).model_copy(update={"api": api})
            state += file.field(name, key, read, *(marker for marker, holds in markers.items() if holds), sent=False)
    file.model(f"{name}Args", inputs)
    file.model(f"{name}State", state)

    def unless_usual(use: str, route: str | None) -> list[str] | None:
        usual = [key for key in spec.fields if spec.is_input(key) and key not in placeholders(route)]
        found = [key for key, field in spec.fields.items() if use in field.use]
        return found if route and found != usual else None

    settings = {
        **{f"{it}_route": getattr(spec, it) for it in ROUTES if getattr(spec, it)},
        **({"delete_before_replace": True} if spec.delete_first else {}),
        "create_fields": unless_usual("create", spec.create),
        "update_fields": unless_usual("update", spec.update),
        **spec.model_dump(exclude=_NOT_SETTINGS, exclude_defaults=True),
        "renames": spec.renamed_by or None,
        "witnesses": _witnesses(spec, plan),
        "_fixed": spec.fixed or None,
        "_ways_out": _WAYS_OUT,
    }
    body = _described(name, spec.about)
    for key, value in settings.items():
        if isinstance(value, list):
            items = tuple(map(literal, value))
            body += [f"{INDENT}{key} = ({flat(items[0])},)"] if len(value) == 1 else _tuple(key, items)
        elif isinstance(value, dict):
            body += assignment(f"{key}: {file.use('ClassVar')}", literal(value))
        elif value is not None:
            body += assignment(key, literal(value))
    file.cls(f"{name}Base", subscript("RestResource", f"{name}Args", f"{name}State"), body)
    return file.text()


def _witnesses(spec: Resource, plan: Plan) -> list[str]:
    """The routes of which one must answer before a 404 counts as gone. There is always one, so the guard is never off.

    If the API has credentials, a 404 may also mean that they have lost access to a parent. A route that has nothing to
    do with the object cannot show that, so it then serves only if there is no other.
    """
    near = spec.witnesses or ([spec.collection] if spec.collection else [])
    if near and (plan.token or plan.basic or plan.api_key or plan.oauth):
        return near
    plain = (it.read for it in plan.functions.values() if not any(arg.required for arg in it.arguments.values()))
    far = plan.probes or harmless([route for route in plain if not placeholders(route)])
    # The path of the create shows that the API is there even by refusing the method.
    last = spec.first_write if set(placeholders(spec.first_write)) <= set(spec.identity) else spec.delete or ""
    return list(dict.fromkeys([*near, *far])) or [f"GET {last.partition(' ')[2]}"]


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
        annotation = file.annotation(field, file.hint(field.type), [about] if field.about else [], required=required)
        parameters.append(Labelled(f"{key}: ", annotation, "" if required else " = None"))

    def by_name(label: str, fields: Fields) -> list[Expr]:
        entries = tuple(
            Labelled(f"{string(key if key in in_path else it.api or key)}: ", _joined(key, it))
            for key, it in fields.items()
        )
        return [Labelled(label, Brackets("", "{}", entries))] if entries else []

    arguments = [
        Text(spec.read),
        *by_name("", {key: it for key, it in spec.arguments.items() if key in in_path}),
        *by_name("query=", {key: it for key, it in spec.arguments.items() if key not in in_path}),
        *([Labelled("headers=", literal(spec.headers))] if spec.headers else []),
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


def _joined(name: str, field: Field) -> str:
    """The expression for an argument in a query."""
    if field.separator is None or "[" not in field.type:
        return name
    item = "str(_it).lower()" if innermost(field.type) == "boolean" else "str(_it)"
    return f"{string(field.separator)}.join({item} for _it in {name}) if {name} else None"


def _package(name: str, plan: Plan, package: str) -> str:
    modules = [*(["generated.functions"] if plan.functions else []), *map(module_name, plan.resources)]
    includes = (call("router.include", Text(f"{package}.{it}:router"), module="index") for it in modules)
    imports, statements = config_source(name, plan)
    router = ["router = Router()", *(line for it in includes for line in lay_out(it))]
    return source_file(GENERATED, imports, [router, *statements])
