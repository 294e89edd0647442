"""Makes a plan from an OpenAPI document, or reads a plan from its file."""

import re
from pathlib import Path

from purvey_codegen.from_openapi.document import Document, Json, Operation, Skip, read_file, summary, understanding
from purvey_codegen.from_openapi.pairing import groups, nouns, shape, short_names
from purvey_codegen.from_openapi.plan import ADDRESS, ApiKey, Function, Plan, parse_plan, placeholders
from purvey_codegen.from_openapi.resources import Guesser, paging, path_field, renamed
from purvey_codegen.from_openapi.schemas import Schemas, claim, field_names
from purvey_codegen.from_schema.names import pascal, snake
from purvey_schema.findings import SchemaError, printable


def read_plan(spec: str) -> Plan:
    """Reads a plan file, or guesses a plan from an OpenAPI document. Raises `SchemaError`."""
    try:
        if re.match(r"https?://", spec):
            raise SchemaError("purvey never fetches a URL; download the document, and name the file")
        root = read_file(Path(spec))
        return parse_plan(root) if "plan" in root else _guess(Document(Path(spec), root))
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
    operations = list(document.operations(skipped))
    used = _resources(plan, operations, schemas, skipped)
    _functions(plan, [it for it in operations if it.method == "GET"], schemas, skipped)
    for operation in operations:
        if operation.method != "GET":
            skipped.setdefault(str(operation), "it is not part of an object that can be both created and deleted")
    for operation_text, why in skipped.items():
        if operation_text not in used:
            plan.skipped.setdefault(printable(why), []).append(operation_text)
    if not plan.resources and not plan.functions:
        why = "".join(f"; {found[0]}: {reason}" for reason, found in list(plan.skipped.items())[:3])
        raise SchemaError(f"#/paths: nothing here makes a resource or a function{why}")
    plan.types = schemas.types
    return parse_plan(plan.model_dump())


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
    keys: list[Json] = []
    for scheme in map(document.follow, found.values()):
        if scheme["type"] == "apiKey":
            keys.append(scheme)
        elif "basic" in (scheme["type"], scheme.get("scheme", "").lower()):
            plan.basic = True
        elif scheme["type"] != "mutualTLS":
            plan.token = True
    if keys:
        key = min(keys, key=lambda it: (not re.search("(?i)key|token|auth", it["name"]), it["in"] != "header"))
        plan.api_key = ApiKey(place=key["in"], name=key["name"])
        # Swagger 2.0 has no other way to describe a bearer token.
        plan.token |= key["name"].lower() == "authorization"


def _resources(plan: Plan, operations: list[Operation], schemas: Schemas, skipped: dict[str, str]) -> set[str]:
    """Adds the resources to the plan, and returns the operations that they use."""
    found, used = list(groups(operations)), set[str]()
    words = [nouns(it.create.path) for it in found]
    for group, short, own in zip(found, short_names(words), words, strict=True):
        name = schemas.names.claim(short, "".join(own[-2:]) or short, f"{short}Resource")
        try:
            with understanding(), schemas.member():
                resource = Guesser(name, group, schemas).resource()
        except Skip as reason:
            skipped |= {str(it): str(reason) for it in group.operations if it.method != "GET"}
            continue
        if not (plan.token or plan.basic or plan.api_key):
            resource.witnesses = []
        plan.resources[name] = resource
        used |= {str(it) for it in group.operations if it not in group.updates or it is group.create}
        used |= {str(it) for it in group.updates if resource.update and resource.update.startswith(it.method)}
    plan.resources = dict(sorted(plan.resources.items()))
    return used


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
        words = [nouns(operation.path) for operation, _ in chosen]
        for own, (operation, _) in zip(words, chosen, strict=True):
            if own and "{" not in (last := shape(operation.path)[-1]):
                own[-1] = pascal(last)
        for short, (_, function) in zip(short_names(words), chosen, strict=True):
            plan.functions[names.claim(f"{verb}_{snake(short)}")] = function
    plan.functions = dict(sorted(plan.functions.items()))


def _function(operation: Operation, schemas: Schemas) -> Function:
    query = operation.parameters["query"]
    if set(operation.needs) - query.keys():
        raise Skip("it needs a header")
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
    route = renamed(operation, list(arguments))
    for api, schema in query.items():
        schema = schemas.flat(schema)
        plain = schemas.flat(schema.get("items")) if schema.get("type") == "array" else schema
        if plain.get("type") in ("string", "integer", "number", "boolean") and api != cursor:
            name = claim(names, api)
            field = arguments[name] = schemas.field(api, schema, hint, sent=False)
            field.api, field.required = None if api == name else api, api in operation.needs
        elif api in operation.needs and api != cursor:
            raise Skip("it needs an object in its query")
    return Function(
        about=operation.about,
        read=route,
        returns=f"list[{returns}]" if items else returns,
        paging=pages,
        arguments=arguments,
    )
