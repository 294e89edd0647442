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
from purvey_codegen.from_schema.text import INDENT, call, docstring, literal, string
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
_IMPORTS = {
    "enum": {"StrEnum"},
    "typing": {"Annotated", "Any", "ClassVar"},
    "pydantic": {"Field"},
    "purvey": {"Compare", "Computed", "Enforced", "Key", "Model", "Remote", "Replace", "Router", "Secret", "Stable"}
    | {"Unreadable"},
    "purvey.rest": {"RestResource"},
}
"""All that a generated file may need. Formatting drops what the file does not use."""


def module_name(resource: str) -> str:
    name = snake(resource)
    return f"{name}_" if keyword.iskeyword(name) or name in ("functions", "generated", "models") else name


def own_files(name: str, plan: Plan) -> dict[str, str]:
    """The files that are written once and then belong to the author. They stay valid when the plan changes."""
    setup = call("Provider", string(name), version=VERSION, description=plan.about)
    imports = [["import httpx", "from purvey import Provider"], ["from .generated import Config, router"]]
    client = [
        "@provider.client",
        "def connect(config: Config) -> httpx.Client:",
        f'{INDENT}"""Every request goes through this client, so headers, certificates and timeouts belong here."""',
        f"{INDENT}return config.client()",
    ]
    statements = [[f"provider = {setup}", "provider.include(router)"], client]
    files = {"__init__.py": source_file(f"The {name} provider.", imports, statements)}
    return files | {f"{module_name(resource)}.py": stub(resource, it.about) for resource, it in plan.resources.items()}


def stub(resource: str, about: str) -> str:
    imports = [["import purvey"], import_from(f".generated.{module_name(resource)}", [f"{resource}Base"])]
    body = [
        *_described(resource, about),
        f"{INDENT}# Override create, read, update or delete here. This file is never written again.",
    ]
    return source_file(
        "", imports, [["router = purvey.Router()"], ["@router.resource", f"class {resource}({resource}Base):", *body]]
    )


def _described(resource: str, about: str) -> Lines:
    return docstring(about.strip() or f"A {resource} of the API.", INDENT)


def generated_files(name: str, plan: Plan, package: str) -> dict[str, str]:
    """The files of the package's `generated` folder."""
    models = _File(Namespace([*plan.types, *plan.resources], key=str.lower))
    types = _Types(plan, models.names)
    files = {
        module_name(resource): _resource(resource, spec, plan, types, _File(models.names, models))
        for resource, spec in plan.resources.items()
    }
    if plan.functions:
        files["functions"] = _functions(plan, _File(models.names, models))
    types.write(models)
    if models.statements:
        files["models"] = models
    texts = {"__init__": _package(name, plan, package)} | {stem: file.text() for stem, file in files.items()}
    return {f"generated/{stem}.py": text for stem, text in texts.items()}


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
        self._classes: set[str] = set()
        self._models = models or self
        self._prefix = "models." if models else ""

    def hint(self, type: str, leaf: str | None = None, *, sent: bool = False) -> str:
        outer, _, inner = type.removesuffix("]").partition("[")
        if not inner:
            return SCALARS[type] if type in SCALARS and not leaf else self._prefix + (leaf or type)
        values = self.hint(inner, leaf, sent=sent)
        hint = f"dict[str, {values}]" if outer == "map" else f"list[{values}]"
        # A Python set would neither hold objects nor send its elements in the program's order.
        return f"Annotated[{hint}, {self._unordered()}]" if outer == "set" and sent else hint

    def _unordered(self) -> str:
        if self._models.statements[:1] != [[_UNORDERED]]:
            self._models.statements.insert(0, [_UNORDERED])
        return f"Compare({self._prefix}unordered)"

    def field(self, owner: str, name: str, field: Field, *markers: str, sent: bool = True) -> Lines:
        more = [f"Remote({string(field.api)})"] if field.api and field.api != name else []
        more += [call("Key", *map(string, field.key))] if field.key else []
        enum = self._models.enum(owner + pascal(name), field.values) if field.values else None
        hint = self.hint(field.type, enum, sent=sent)
        declared = _declaration(name, field, hint, [*more, *map(call, markers)], required=field.required)
        return [INDENT + declared, *docstring(field.about, INDENT)]

    def enum(self, stem: str, values: list[str]) -> str:
        name, members = self.names.claim(f"{stem}Choice"), Namespace(["I", "O"])
        lines = [f"{INDENT}{members.claim(snake(it).upper())} = {string(it)}" for it in dict.fromkeys(values)]
        self.cls(name, "StrEnum", lines)
        return name

    def model(self, name: str, body: Lines) -> None:
        self.cls(name, "Model", body)

    def cls(self, name: str, base: str, body: Lines) -> None:
        self._classes.add(name)
        self.statements.append([f"class {name}({base}):", *(body or [f"{INDENT}pass"])])

    def text(self) -> str:
        imports = [["from __future__ import annotations", "import json", "import httpx"]]
        imports += [import_from(home, sorted(names - self._classes)) for home, names in _IMPORTS.items()]
        if self._prefix and self._models.statements:
            imports.append(["from . import models"])
        return source_file(GENERATED, imports, self.statements)


def _declaration(name: str, field: Field, hint: str, markers: list[str], *, required: bool) -> str:
    """An attribute or a parameter."""
    hint = f"Secret[{hint}]" if field.secret else hint
    hint = hint if required else f"{hint} | None"
    hint = f"Annotated[{hint}, {', '.join(markers)}]" if markers else hint
    return f"{name}: {hint}" if required else f"{name}: {hint} = None"


def _resource(name: str, spec: Resource, plan: Plan, types: _Types, file: _File) -> _File:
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
        if isinstance(value, dict):
            body.append(f"{INDENT}{key}: ClassVar = {literal(value)}")
        elif value is not None:
            body.append(f"{INDENT}{key} = {literal(tuple(value) if isinstance(value, list) else value)}")
    file.cls(f"{name}Base", f"RestResource[{name}Args, {name}State]", body)
    return file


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


def _functions(plan: Plan, file: _File) -> _File:
    file.statements.append(["router = Router()", "Rest = RestResource[Any, Any]"])
    for name, spec in plan.functions.items():
        decorator = call("@router.function", description=spec.about)
        file.statements.append([decorator, *_function(name, spec, file)])
    return file


def _function(name: str, spec: Function, file: _File) -> Lines:
    in_path = placeholders(spec.read)
    parameters = ["api: httpx.Client", *(["*"] if spec.arguments else [])]
    for key, field in spec.arguments.items():
        required, about = field.required or key in in_path, [call("Field", description=field.about)]
        parameters.append(
            _declaration(key, field, file.hint(field.type), about if field.about else [], required=required)
        )

    def by_name(label: str, fields: Fields) -> list[str]:
        entries = [
            f"{string(key if key in in_path else it.api or key)}: {_joined(key, it)}" for key, it in fields.items()
        ]
        return [f"{label}{{{', '.join(entries)}}}"] if entries else []

    arguments = [
        string(spec.read),
        *by_name("", {key: it for key, it in spec.arguments.items() if key in in_path}),
        *by_name("query=", {key: it for key, it in spec.arguments.items() if key not in in_path}),
    ]
    many = spec.returns.startswith("list[")
    request = (
        call("Rest(api=api).pages", *arguments, headers=spec.headers, paging=spec.paging)
        if many
        else call("Rest(api=api).request", *arguments, headers=spec.headers)
    )
    decode = f"models.{spec.returns.removeprefix('list[').rstrip(']')}.from_remote"
    result = f"[{decode}(_item) for _item in _reply]" if many else f"{decode}(_reply)"
    return [
        f"def {name}({', '.join(parameters)}) -> {file.hint(spec.returns)}:",
        f"{INDENT}_reply = {request}",
        f"{INDENT}return {result}",
    ]


def _joined(name: str, field: Field) -> str:
    """The expression for an argument in a query."""
    if field.separator is None or "[" not in field.type:
        return name
    item = "str(_it).lower()" if innermost(field.type) == "boolean" else "str(_it)"
    return f"{string(field.separator)}.join({item} for _it in {name}) if {name} else None"


def _package(name: str, plan: Plan, package: str) -> str:
    modules = [*(["generated.functions"] if plan.functions else []), *map(module_name, plan.resources)]
    includes = (call("router.include", string(f"{package}.{it}:router"), module="index") for it in modules)
    imports, statements = config_source(name, plan)
    router = ["router = Router()", *includes]
    return source_file(GENERATED, imports, [router, *statements])
