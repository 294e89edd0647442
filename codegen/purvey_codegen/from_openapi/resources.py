"""Guesses a resource's identity and fields from its operations."""

import re
from collections.abc import Iterator

from purvey_codegen.from_openapi.document import FORM, Json, Operation, Skip, summary
from purvey_codegen.from_openapi.pairing import Group, nouns
from purvey_codegen.from_openapi.plan import TAKEN_BY_PULUMI, Field, Resource, Sends, Use, placeholders
from purvey_codegen.from_openapi.schemas import Schemas, claim, field_names
from purvey_codegen.from_schema.names import snake

_IDS = ("id", "uuid", "sid", "uid", "gid")
_NUMBERS = ("number", "index", "iid")
_NAMES = ("name", "slug", "key", "username", "login")
_CREDENTIAL = re.compile(r"(Secret|Token|Credential|Password|ApiKey)\d*$")
_HARMLESS = re.compile(r"(^|_)(id|sid|name|description|type|status|url|uri|at|date|created|updated)$")


def paging(operation: Operation, schemas: Schemas) -> tuple[str | None, str]:
    """Guesses how to get the next page when there is no `Link` header.

    Returns the plan's `paging` setting, or None, and the query parameter that paging uses, or "".
    """
    places = dict.fromkeys(schemas.properties(operation.reply), "")
    for _ in range(2):
        for place in list(places):
            schema = operation.reply
            for step in place.split("."):
                schema = schemas.properties(schema)[step]
            places |= {f"{place}.{name}": "" for name in schemas.properties(schema)}
    ends = {snake(place.rpartition(".")[2]): place for place in reversed(places)}
    query = {snake(name): name for name in operation.parameters["query"]}
    for name in ("cursor", "page_token", "marker", "after", "starting_after", "next_token", "continuation_token"):
        found = (f"next_{name}", "next_cursor", "next_token", "last_id", name, "next")
        if name in query and (end := next((it for it in found if it in ends), None)):
            return f"{query[name]}={{{ends[end]}}}", query[name]
    if end := next((it for it in ("next_page_uri", "next_page_url", "next_url", "next_link") if it in ends), None):
        return f"{{{ends[end]}}}", ""
    for name, value in (("page", "page"), ("page_number", "page"), ("offset", "count"), ("skip", "count")):
        if name in query:
            return f"{query[name]}={{{value}}}", query[name]
    return (f"{{{ends['next']}}}" if "next" in ends else None), ""


def renamed(operation: Operation, names: list[str]) -> str:
    """The operation's route, with its path parameters renamed to `names`, in order."""
    remaining = iter(names)
    return re.sub(r"\{[^{}]*\}", lambda _: f"{{{next(remaining)}}}", str(operation))


def path_field(operation: Operation, parameter: str, schemas: Schemas) -> Field:
    schema = schemas.flat(operation.parameters["path"].get(parameter))
    type = "integer" if schema.get("type") == "integer" else "string"
    return Field(type=type, about=summary(schema.get("description")))


def _is_deprecated(schema: Json) -> bool:
    return bool(schema.get("deprecated")) or "deprecated" in summary(schema.get("description")).lower()


def _uses(*, create: object = None, update: object = None, read: object = None) -> list[Use]:
    found: dict[Use, object] = {"create": create, "update": update, "read": read}
    return [use for use, there in found.items() if there]


class _Body:
    """The properties that an operation sends, with their places in the JSON. An envelope around them is unwrapped."""

    def __init__(self, operation: Operation | None, noun: str, schemas: Schemas) -> None:
        schema, prefix = schemas.flat(operation.body if operation else None), ""
        found = schemas.properties(schema)
        if len(found) == 1 and (key := _envelope(found, noun)):
            schema, prefix = found[key], f"{key}."
        found = {api: it for api, it in schemas.properties(schema).items() if not it.get("readOnly")}
        self.operation = operation
        self.fields = {snake(api): (prefix + api, it) for api, it in found.items()}
        self.required = {snake(api) for api in found if api in schema["required"]}
        self.usable = bool(operation and found and ("json" in operation.media or operation.media == FORM))


def _envelope(properties: dict[str, Json], noun: str) -> str | None:
    """The property that wraps the real object, as `data` does in `{"data": {...}}`, or None."""
    objects = [key for key, it in properties.items() if "properties" in it]
    if any(snake(key) in (*_IDS, "name") for key in properties):
        return None
    named = (key for key in objects if snake(key) in (noun, "data", "result", "item") or noun.endswith(snake(key)))
    return next(named, None)


class Guesser:
    """Guesses one resource of the plan from its group of operations. `resource` raises `Skip` if it cannot."""

    def __init__(self, name: str, group: Group, schemas: Schemas) -> None:
        self._name, self._group, self._schemas = name, group, schemas
        self._noun = snake((nouns(group.delete.path) or ["item"])[-1])
        self._names = field_names(*TAKEN_BY_PULUMI)
        self._fields: dict[str, Field] = {}
        self._guesses: list[str] = []
        self._create = _Body(group.create, self._noun, schemas)
        # Choose the update that can change the most fields, so that the fewest changes need a replacement.
        usable = (body for it in group.updates if (body := _Body(it, self._noun, schemas)).usable)
        self._update = max(
            usable, key=lambda it: len(it.fields.keys() & self._create.fields), default=_Body(None, "", schemas)
        )
        self._listed = schemas.items(group.collection.reply) if group.collection and not group.read else None
        read = schemas.properties(group.read.reply if group.read else self._listed)
        created = schemas.properties(group.create.reply)
        self._envelope = None
        for reply in (read, created):
            key = _envelope(reply, self._noun)
            if not key and len(reply) == 1 and "properties" in next(iter(reply.values())):
                key = next(iter(reply))
            if key and self._envelope in (None, key):
                self._envelope, inner = key, schemas.properties(reply[key])
                reply.clear()
                reply.update(inner)
        self._reply = {snake(api): (api, it) for api, it in (created | read).items() if not it.get("writeOnly")}
        self._created = set(map(snake, created))
        self._only_created = self._created - set(map(snake, read))

    def resource(self) -> Resource:
        group, create = self._group, self._group.create
        for operation in (create, group.delete):
            if operation.needs:
                raise Skip(f"its {operation.method} needs a query parameter or a header")
        if self._schemas.flat(group.delete.body).get("required"):
            raise Skip("its DELETE needs a body")
        if not self._create.usable and (self._create.fields or (create.body and not self._is_empty(create.body))):
            raise Skip("its request body is neither a JSON object nor a form")
        given = [self._given(parameter) for parameter in placeholders(create.path)]
        wanted = placeholders(group.delete.path)
        identity = [] if group.elsewhere else list(given)
        if len(identity) == len(wanted):
            signs = [
                create.method == "POST",
                not group.read,
                given[-1].rpartition("_")[2] in _IDS and bool(create.body),
            ]
            if sum(signs) > 1 or (create.method == "POST" and given[-1].rpartition("_")[2] in _IDS):
                raise Skip("its create route seems to act on an object that exists already")
            self._given_key(given[-1])
        elif self._schemas.flat(create.reply).get("type") == "array":
            raise Skip("its POST answers with a list instead of the object that it created")
        elif group.elsewhere and {f"{self._noun}_{it}" for it in _IDS} & self._create.fields.keys():
            raise Skip("its POST seems to attach an object that exists, which its DELETE would destroy")
        elif create.statuses == ["202"] and self._created & {*_IDS} and not self._created & self._create.fields.keys():
            raise Skip("its POST seems to answer with a job, whose ID may be that of another object")
        elif not (group.read or self._listed):
            raise Skip("the server chooses the object's key, and no route reads the object back")
        identity += [self._key(it, last=it == wanted[-1]) for it in wanted[len(identity) :]]
        self._inputs(identity)
        self._outputs()
        changeable = (it for name, it in self._fields.items() if name not in (*identity, *given))
        updates = self._update.operation if any("update" in it.use for it in changeable) else None
        for field in () if updates else self._fields.values():
            field.use = [use for use in field.use if use != "update"]
        listed = group.collection if self._listed and "read" in self._fields[identity[-1]].use else None
        self._remarks(identity, bool(group.read or listed), bool(updates))
        stamps = (api for key, (api, _) in self._reply.items() if key in ("created", "created_at", "date_created"))
        return Resource(
            about=summary(self._schemas.flat(group.read.reply if group.read else None).get("description"))
            or create.about,
            create=renamed(create, given),
            read=renamed(group.read, identity) if group.read else None,
            update=renamed(updates, identity) if updates else None,
            delete=renamed(group.delete, identity),
            collection=renamed(listed, identity) if listed else None,
            paging=paging(listed, self._schemas)[0] if listed else None,
            envelope=self._envelope,
            form=FORM in (create.media, updates and updates.media),
            update_sends=self._sends(updates) if updates else "inputs",
            created_status=201 if {"200", "201"} <= set(create.statuses) else None,
            created_at=next(stamps, None),
            witnesses=[renamed(it, identity) for it in dict.fromkeys(group.above[:1] + group.above[-1:])],
            fields=self._fields,
            guesses=self._guesses,
        )

    def _sends(self, update: Operation) -> Sends:
        insists = self._update.required & self._update.fields.keys() - self._create.required
        if update.method == "PUT" or insists:
            return "everything"
        return "patch" if "merge-patch" in update.media else "inputs"

    def _is_empty(self, body: Json) -> bool:
        return self._schemas.flat(body).get("type") == "object" and "multipart" not in self._group.create.media

    def _add(self, name: str, field: Field, sent: str | None = None, read: str | None = None) -> str:
        api = sent or read
        field.api, field.read_from = api if api != name else None, read if read != api else None
        self._fields[name] = field
        return name

    def _given(self, parameter: str) -> str:
        """Adds the field for a parameter in the path of `create`, which the user gives. Returns the field's name."""
        path, key = self._group.create.path, snake(parameter)
        before = snake((nouns(path.partition(f"{{{parameter}}}")[0]) or ["parent"])[-1])
        own = path.rstrip("/").endswith(f"{{{parameter}}}")
        if key in _IDS or (key in (*_NAMES, *_NUMBERS) and not own and key in self._create.fields | self._reply):
            key = f"{before}_{key}"
        field = path_field(self._group.create, parameter, self._schemas)
        created, updated = self._create.fields.pop(key, None), self._update.fields.pop(key, None)
        field.use = _uses(create=created, update=key in self._update.required)
        self._reply.pop(key, None)
        sent = created or updated
        return self._add(claim(self._names, key), field, sent[0] if sent else None)

    def _given_key(self, name: str) -> None:
        """Adjusts the fields for a key that the user gives in the path of `create`, as in `PUT /users/{name}`.

        This finds the reply's property that holds the same key. That property is dropped from updates where possible,
        so that an update cannot rename the object. It is also used to find the object in a list.
        """
        parameter = placeholders(self._group.create.path)[-1]
        key = next(self._candidates(parameter, self._fields[name].type), None)
        if key and key not in self._create.fields and key not in self._update.required:
            self._update.fields.pop(key, None)
        if self._listed:
            self._fields[name].use.append("read")
            self._fields[name].read_from = self._reply.pop(key)[0] if key else parameter

    def _candidates(self, parameter: str, type: str) -> Iterator[str]:
        """The reply's properties that a path's parameter may stand for, the likeliest first."""
        word = snake(parameter)
        last, first = word.rpartition("_")[2], word.partition("_")[0]
        names = sorted(_NAMES, key=lambda it: it not in self._create.fields)
        current = [key for key, (_, it) in self._reply.items() if not _is_deprecated(it)]
        compound = [key for key in current if key.endswith(f"_{last}") and last in _NAMES]
        own = [f"{self._noun}_id"]
        if last in _NUMBERS:
            order = [word, *_NUMBERS, *_IDS]
        elif {first, last} & {*_IDS, "identifier"} or type == "integer":
            order = [word, *([last] if last in _IDS else []), *_IDS, *own, last, *_NUMBERS]
        else:
            order = [word, last, *names, *compound, *_IDS, *own]
        for key in order:
            if key in self._reply and self._reply[key][1].get("type") in ("string", "integer"):
                yield key

    def _key(self, parameter: str, *, last: bool) -> str:
        """Adds the field for a parameter of the item's path whose value comes from the reply or the request's body."""
        word, declared = snake(parameter), path_field(self._group.delete, parameter, self._schemas)
        if not last and word in self._reply and (inner := self._schemas.properties(self._reply[word][1])):
            order = _IDS if declared.type == "integer" else ("login", *_NAMES, *_IDS)
            if step := next((it for it in order if it in inner), None):
                declared.use, place = ["read"], f"{self._reply.pop(word)[0]}.{step}"
                self._guesses.append(f"{{{parameter}}} is the reply's {place}")
                return self._add(claim(self._names, word), declared, read=place)
        key = next((it for it in self._candidates(parameter, declared.type) if last or it == word), None)
        source = word if word in self._create.fields else key
        if source is None:
            raise Skip("no reply has a field that looks like the key in its path")
        sent = self._create.fields.pop(source, None)
        api, schema = self._reply.pop(key) if key else (None, None)
        field = self._schemas.field(source, self._schemas.flat(sent[1] if sent else schema), self._name, sent=False)
        field.use = _uses(create=sent, read=key)
        if any(it.get("format") == "password" for it in (schema or {}, sent[1] if sent else {})):
            raise Skip("its key is a password, and Pulumi never keeps an ID secret")
        if field.secret:
            self._guesses.append(f"its key, {source}, may be a credential, and Pulumi never keeps an ID secret")
        field.required, field.secret = source in self._create.required, False
        if self._update.fields.pop(source, None) and source in self._update.required:
            field.use.append("update")
        if key and key != word and not (key in _IDS and key in word.split("_")):
            self._guesses.append(f"{{{parameter}}} is the reply's {api}")
        name = claim(self._names, source, f"{self._noun}_{source}")
        return self._add(name, field, sent[0] if sent else None, api)

    def _inputs(self, identity: list[str]) -> None:
        derived = "slug" in identity[-1] and "create" not in self._fields[identity[-1]].use
        for key, (api, schema) in (self._update.fields | self._create.fields).items():
            field = self._schemas.field(key, schema, self._name, sent=True)
            field.secret |= self._is_credential(key, field) and key not in self._reply
            field.required = key in self._create.required
            field.use = ["create"] if key in self._create.fields else []
            # When the slug is derived from the name, a new name would change the ID, so the name is not updatable.
            if key in self._update.fields and not (derived and key in ("name", "title")):
                field.use.append("update")
            read = self._reply.get(key)
            if read and field.secret:
                del self._reply[key]
            elif read and self._alike(schema, read[1]) and key not in self._only_created:
                field.use.append("read")
                del self._reply[key]
                field.enforced = field.type == "boolean" or bool(field.values and field.type == "string")
                # Never set `clear` on a list, a map or a field with a default, since the server fills those in. A
                # program can still clear a list or map by giving an empty one.
                plain = "[" not in field.type and schema.get("default") is None
                if "update" in field.use and not field.required and plain:
                    field.clear = bool(self._update.fields[key][1].get("nullable") and read[1].get("nullable"))
            if field.use:
                name = claim(self._names, key, f"{self._noun}_{key}")
                self._add(name, field, api, read[0] if read and "read" in field.use else None)

    def _alike(self, sent: Json, read: Json, depth: int = 0) -> bool:
        """Whether a value comes back in the form that it was sent in."""
        if sent.get("$mixed") or not sent.get("type") or depth > 3:
            return True
        if {sent["type"], read.get("type") or sent["type"]} not in ({sent["type"]}, {"integer", "number"}):
            return False
        if sent["type"] == "array":
            return self._alike(self._schemas.flat(sent.get("items")), self._schemas.flat(read.get("items")), depth + 1)
        mine, theirs = self._schemas.properties(sent), self._schemas.properties(read)
        return all(self._alike(it, theirs[api], depth + 1) for api, it in mine.items() if api in theirs)

    def _outputs(self) -> None:
        for key, (api, schema) in self._reply.items():
            field = self._schemas.field(key, schema, self._name, sent=False)
            field.use, field.secret = ["read"], field.secret or self._is_credential(key, field)
            if key in self._only_created and (self._group.read or self._listed):
                # Only the reply to a create has this field. If it is a string, it is most often a credential, so keep
                # it as a secret. Otherwise drop it, because it would be lost at the first read.
                if field.type != "string" or (_HARMLESS.search(key) and not field.secret):
                    continue
                field.secret = True
            other = f"{self._noun}_{key}" if key in TAKEN_BY_PULUMI else f"{key}_info"
            self._add(claim(self._names, key, other), field, read=api)

    def _is_credential(self, key: str, field: Field) -> bool:
        return bool(_CREDENTIAL.search(self._name)) and field.type == "string" and not _HARMLESS.search(key)

    def _remarks(self, identity: list[str], readable: bool, updatable: bool) -> None:
        def note(text: str, *, use: str, lacks: str) -> None:
            found = [name for name, it in self._fields.items() if use in it.use and lacks not in it.use]
            if found := [name for name in found if name not in identity]:
                self._guesses.append(f"{text}: {', '.join(found)}")

        if self._group.elsewhere:
            self._guesses.append(f"what it creates lives at {self._group.delete.path}")
        if not readable:
            self._guesses.append("nothing reads it, so an existing one is overwritten, and drift is not seen")
        else:
            note("not read back", use="create", lacks="read")
        if updatable:
            note("a change replaces it", use="create", lacks="update")
