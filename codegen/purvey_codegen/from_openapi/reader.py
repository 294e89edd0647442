"""Makes a plan from an OpenAPI document, or reads a plan from its file."""

import re
from collections.abc import Iterator
from pathlib import Path

from purvey_codegen.from_openapi.document import Document, Json, Operation, Skip, read_file, summary, understanding
from purvey_codegen.from_openapi.habits import paging, probes
from purvey_codegen.from_openapi.pairing import Group, Routes, nouns, shape, short_names
from purvey_codegen.from_openapi.plan import ADDRESS, SETTINGS, ApiKey, Function, OAuth, Plan, parse_plan, placeholders
from purvey_codegen.from_openapi.resources import Guesser, path_field
from purvey_codegen.from_openapi.schemas import Schemas, claim, field_names
from purvey_codegen.from_schema.names import pascal, snake
from purvey_schema.findings import SchemaError, printable


def read_plan(spec: str) -> Plan:
    """Reads a plan file, or guesses a plan from an OpenAPI document. Raises `SchemaError`."""
    return read_spec(spec)[0]


def read_spec(spec: str) -> tuple[Plan, bool]:
    """The same as `read_plan`, together with whether the plan is a guess."""
    try:
        if re.match(r"https?://", spec):
            raise SchemaError("purvey never fetches a URL; download the document, and name the file")
        root = read_file(Path(spec))
        return (parse_plan(root), False) if "plan" in root else (_guess(Document(Path(spec), root)), True)
    except SchemaError as failure:
        raise SchemaError(f"{printable(spec)}: {failure}") from None


def _guess(document: Document) -> Plan:
    plan, schemas = Plan(plan=1), Schemas(document)
    for place, read in (("info", _about), ("servers", _address), ("security", _credentials)):
        try:
            with understanding():
                read(document, plan)
        except Skip as reason:
            raise SchemaError(f"#/{place}: {reason}") from None
    skipped: dict[str, str] = {}
    keys = [it.name for it in (plan.api_key, *plan.more_keys.values()) if it]
    operations = list(document.operations(skipped, keys))
    plan.probes = probes(operations)
    used = _resources(plan, operations, schemas, skipped)
    _functions(plan, [it for it in operations if it.method == "GET"], schemas, skipped)
    for operation in operations:
        if operation.method != "GET":
            skipped.setdefault(
                str(operation), "it is part of neither settings nor an object that can be created and deleted"
            )
    for operation_text, why in skipped.items():
        if operation_text not in used:
            plan.skipped.setdefault(printable(why), []).append(operation_text)
    if not plan.resources and not plan.functions:
        why = "".join(f"; {found[0]}: {reason}" for reason, found in list(plan.skipped.items())[:3])
        raise SchemaError(f"#/paths: nothing here makes a resource or a function{why}")
    plan.types = schemas.types
    return parse_plan(plan.model_dump(exclude_defaults=True))


def _about(document: Document, plan: Plan) -> None:
    plan.about = summary((document.root.get("info") or {}).get("title"))


def _address(document: Document, plan: Plan) -> None:
    root = document.root
    if servers := root.get("servers"):
        variables = servers[0].get("variables") or {}
        url = re.sub(r"\{(.*?)\}", lambda it: str(variables.get(it[1], {}).get("default", it[0])), servers[0]["url"])
    else:
        scheme = "http" if root.get("schemes") == ["http"] else "https"
        url = (f"{scheme}://{root['host']}" if root.get("host") else "") + root.get("basePath", "")
    plan.base_url = url.rstrip("/") if re.fullmatch(ADDRESS, url) else ""


def _credentials(document: Document, plan: Plan) -> None:
    root = document.root
    found = root.get("securityDefinitions") or (root.get("components") or {}).get("securitySchemes") or {}
    keys: dict[tuple[str, str], ApiKey] = {}
    for scheme in map(document.follow, found.values()):
        if scheme["type"] == "apiKey":
            keys[scheme["in"], scheme["name"].lower()] = ApiKey(place=scheme["in"], name=scheme["name"])
        elif "basic" in (scheme["type"], scheme.get("scheme", "").lower()):
            plan.basic = True
        elif scheme["type"] != "mutualTLS":
            plan.token = True
        flow = scheme if scheme.get("flow") == "application" else (scheme.get("flows") or {}).get("clientCredentials")
        if flow and not plan.oauth:
            plan.oauth = OAuth(token_url=flow.get("tokenUrl") or "")
    ranked = sorted(keys.values(), key=lambda it: (not re.search("(?i)key|token|auth", it.name), it.place != "header"))
    if ranked:
        plan.api_key, names = ranked[0], field_names(*SETTINGS)
        # Swagger 2.0 has no other way to describe a bearer token.
        plan.token |= ranked[0].name.lower() == "authorization"
        for key in ranked[1:]:
            stem = snake(snake(key.name).removeprefix("x_"))
            plan.more_keys[names.claim(stem, f"{stem}_{key.place}")] = key
    if plan.oauth:
        plan.oauth.scopes = [scope for need in root.get("security") or () for it in need.values() for scope in it or ()]


def _resources(plan: Plan, operations: list[Operation], schemas: Schemas, skipped: dict[str, str]) -> set[str]:
    """Adds the resources to the plan, and returns the operations that they use."""
    routes, used = Routes(operations, schemas), set[str]()
    plain = list(routes.plain())
    # The plain objects choose their names first, so that a singleton never changes the name of one.
    for found in (plain, list(routes.others(plain))):
        words = [_keyless(it) if it.keyless else nouns(it.create.path) for it in found]
        for group, short, own in zip(found, short_names(words), words, strict=True):
            name = schemas.names.claim(short, "".join(own[-2:]) or short, f"{short}Resource")
            try:
                with understanding(), schemas.member():
                    resource = Guesser(name, group, schemas).resource()
            except Skip as reason:
                skipped |= {str(it): str(reason) for it in group.operations if it.method != "GET"}
                continue
            plan.resources[name] = resource
            # Of several updates, the resource uses one, and the others add nothing.
            used |= {str(it) for it in group.operations if resource.update or it not in group.updates}
            used.add(str(group.create))
    plan.resources = dict(sorted(plan.resources.items()))
    return used


def _keyless(group: Group) -> list[str]:
    """The words for an object that has no key. The last step alone says too little of one that belongs to a parent."""
    words = _words(group.item) if group.singleton else nouns(group.item.path)
    return [*words[:-2], "".join(words[-2:])] if placeholders(group.item.path) else words


def _words(operation: Operation) -> list[str]:
    """The nouns of a path, but with a last step such as `settings` left in the plural."""
    words, last = nouns(operation.path), shape(operation.path)[-1]
    return [*words[:-1], pascal(last)] if words and "{" not in last else words


def _functions(plan: Plan, reads: list[Operation], schemas: Schemas, skipped: dict[str, str]) -> None:
    found: list[tuple[Operation, str, Function]] = []
    for operation in reads:
        try:
            with understanding(), schemas.member():
                function = _function(operation, schemas)
        except Skip as reason:
            skipped[str(operation)] = str(reason)
        else:
            found.append((operation, "list" if function.returns.startswith("list[") else "get", function))
    names = field_names()
    for verb in ("get", "list"):
        chosen = [(operation, function) for operation, kind, function in found if kind == verb]
        words = [_words(operation) for operation, _ in chosen]
        for short, (_, function) in zip(short_names(words), chosen, strict=True):
            plan.functions[names.claim(f"{verb}_{snake(short)}")] = function
    plan.functions = dict(sorted(plan.functions.items()))


def _function(operation: Operation, schemas: Schemas) -> Function:
    reply = schemas.flat(operation.reply)
    items = schemas.items(reply) if reply.get("type") == "array" or shape(operation.path)[-1] != "{}" else None
    # An object that holds a list is taken for a page only if it has few other fields, or the operation has paging.
    if items and reply.get("type") != "array" and len(schemas.properties(reply)) > 3:
        items = items if paging(operation, schemas)[0] else None
    if not schemas.properties(items or reply):
        raise Skip("its reply is neither a JSON object with fields nor a list of them")
    hint = "".join(nouns(operation.path)[-2:])
    returns = schemas.named(items or reply, hint, sent=False)
    pages, cursor = paging(operation, schemas) if items else (None, "")
    names = field_names()
    arguments = {claim(names, it): path_field(operation, it, schemas) for it in placeholders(operation.path)}
    route = operation.route(arguments)
    for api, schema, required in _query(operation, schemas):
        plain = schemas.flat(schema.get("items")) if schema.get("type") == "array" else schema
        if plain.get("type") in ("string", "integer", "number", "boolean") and api != cursor:
            name = claim(names, api)
            field = arguments[name] = schemas.field(api, schema, hint, sent=False)
            field.api, field.required = None if api == name else api, required
            field.separator = None if plain is schema else schema.get("$separator")
        elif required and api != cursor:
            raise Skip("it needs an object in its query")
    return Function(
        about=operation.about,
        read=route,
        returns=f"list[{returns}]" if items else returns,
        paging=pages,
        headers=operation.headers,
        arguments=arguments,
    )


def _query(operation: Operation, schemas: Schemas) -> Iterator[tuple[str, Json, bool]]:
    """Each name in the query, with its schema and whether it is required. An object has one for each property."""
    for api, parameter in operation.parameters["query"].items():
        schema, required = schemas.flat(parameter), api in operation.needs
        inner, deep = schemas.properties(schema), schema["$style"] == "deepObject"
        if inner and (deep or schema["$separator"] is None):
            for key, it in inner.items():
                yield f"{api}[{key}]" if deep else key, it, required and key in schema["required"]
        else:
            yield api, schema, required
