"""Guesses a resource's identity and fields from its operations."""

import re
from collections.abc import Iterator

from purvey_codegen.from_openapi import habits
from purvey_codegen.from_openapi.document import FORM, Json, Operation, Skip, is_json, summary
from purvey_codegen.from_openapi.pairing import Group, nouns
from purvey_codegen.from_openapi.plan import (
    TAKEN_BY_PULUMI,
    Field,
    Resource,
    Sends,
    Use,
    innermost,
    place_of,
    placeholders,
)
from purvey_codegen.from_openapi.schemas import Schemas, claim, field_names
from purvey_codegen.from_openapi.secrecy import is_secret, may_be_the_secret
from purvey_codegen.from_schema.names import Namespace, snake

_IDS = ("id", "uuid", "sid", "uid", "gid")
_NUMBERS = ("number", "index", "iid")
_NAMES = ("name", "slug", "key", "username", "login")
_CREDENTIAL = re.compile(r"(Secret|Token|Credential|Password|ApiKey)\d*$")
_MEMBERS = ("user", "member", "account")
_STAMPS = ("created", "created_at", "date_created")
_Properties = dict[str, tuple[str, Json]]
"""The place and the schema of each property, by its name in snake case."""


def path_field(operation: Operation, parameter: str, schemas: Schemas) -> Field:
    schema = schemas.flat(operation.parameters["path"].get(parameter))
    type = "integer" if schema.get("type") == "integer" else "string"
    return Field(type=type, about=summary(schema.get("description")))


def _is_deprecated(schema: Json) -> bool:
    return bool(schema.get("deprecated")) or "deprecated" in summary(schema.get("description")).lower()


def _uses(*, create: object = None, update: object = None, read: object = None) -> list[Use]:
    found: dict[Use, object] = {"create": create, "update": update, "read": read}
    return [use for use, there in found.items() if there]


def _by_key(properties: dict[str, Json], prefix: str = "") -> _Properties:
    """Properties whose names differ only in punctuation, such as `a.b` and `a_b`, get keys of their own."""
    names = Namespace()
    keys = {api: names.claim(snake(api)) for api in sorted(properties, key=lambda it: (it != snake(it), it))}
    return {keys[api]: (prefix + place_of(api), it) for api, it in properties.items()}


class _Body:
    """The properties that an operation sends. An envelope around them is unwrapped."""

    def __init__(self, operation: Operation | None, noun: str, schemas: Schemas) -> None:
        schema, prefix = schemas.flat(operation.body if operation else None), ""
        found = schemas.properties(schema)
        if len(found) == 1 and (key := _envelope(found, noun)):
            schema, prefix = found[key], f"{place_of(key)}."
        every = _by_key(schemas.properties(schema), prefix)
        self.operation = operation
        self.fields = {
            key: (place, it)
            for key, (place, it) in every.items()
            if not it.get("readOnly") and not habits.marks_deletion(key, it)
        }
        needed = {prefix + place_of(api) for api in schema.get("required") or ()} if every else set()
        self.required = {key for key, (place, _) in self.fields.items() if place in needed}
        self.usable = bool(operation and self.fields and (is_json(operation.media) or operation.media == FORM))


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
        self._noun = snake((nouns(group.item.path) or ["item"])[-1])
        self._names = field_names(*TAKEN_BY_PULUMI)
        self._fields: dict[str, Field] = {}
        self._located = False
        self._renames: dict[str, str] = {}
        self._guesses: list[str] = []
        self._update = self._best_update()
        creates = self._update.operation if group.singleton else group.create
        self._create = _Body(creates, self._noun, schemas)
        self._listed = self._element() if not group.read else None
        read = schemas.properties(group.read.reply if group.read else self._listed)
        created = schemas.properties(None if self._answers_with_a_job() else group.create.reply)
        self._envelope = None
        for reply in (read, created):
            key = _envelope(reply, self._noun)
            if not key and len(reply) == 1 and "properties" in next(iter(reply.values())):
                key = next(iter(reply))
            if key and self._envelope in (None, key):
                self._envelope, inner = key, schemas.properties(reply.pop(key))
                # The reply to a create may show a secret, this once, beside the object.
                beside = {api: it for api, it in reply.items() if is_secret(api, it, it.get("description"))}
                reply.clear()
                reply.update(beside | inner if reply is created else inner)
        self._signs: Json = habits.signs(read, self._create.fields | self._update.fields, schemas)
        self._reply = _by_key({api: it for api, it in (created | read).items() if not it.get("writeOnly")})
        self._only_created = _by_key(created).keys() - _by_key(read).keys()
        self._lift_keys()
        self._find_the_member()

    def _best_update(self) -> _Body:
        """The update that can change the most fields.

        Of two that take the same body, one whose summary names a list in that body is likely to be for that list alone.
        """
        created = _Body(self._group.create, self._noun, self._schemas).fields

        def reach(body: _Body) -> tuple[int, bool]:
            words = re.findall(r"\w+", body.operation.about.lower() if body.operation else "")
            narrow = any(key in words and it.get("type") == "array" for key, (_, it) in body.fields.items())
            return len(body.fields.keys() & created), not narrow

        usable = (body for it in self._group.updates if (body := _Body(it, self._noun, self._schemas)).usable)
        return max(usable, key=reach, default=_Body(None, "", self._schemas))

    def _element(self) -> Json | None:
        """The schema of the objects, or the bare keys, that the collection lists."""
        if not (listing := self._group.collection):
            return None
        reply = self._schemas.flat(listing.reply)
        if found := self._schemas.items(reply):
            return found
        # Some documents give the schema of one element for the whole list.
        if reply.get("$from") and reply["$from"] == self._schemas.flat(self._group.create.body).get("$from"):
            return reply
        lists = [it for it in (reply, *self._schemas.properties(reply).values()) if it.get("type") == "array"]
        bare = self._schemas.flat(lists[0].get("items")) if len(lists) == 1 else {}
        return bare if bare.get("type") in ("string", "integer") else None

    def _answers_with_a_job(self) -> bool:
        create = self._group.create
        answer, sent = (set(map(snake, self._schemas.properties(it))) for it in (create.reply, create.body))
        return create.statuses == ["202"] and bool(self._group.job or (answer & {*_IDS} and not answer & sent))

    def _lift_keys(self) -> None:
        """Makes a field of its own of each key of the path that the JSON has in a place such as `metadata.name`."""
        sides = (self._create.fields, self._update.fields, self._reply)
        parameters = placeholders(self._group.item.path)
        for parameter in parameters:
            words = [snake(parameter), snake(parameter).rpartition("_")[2]][: 1 + (parameter == parameters[-1])]
            if any(word in side for word in words for side in sides):
                continue
            # Any other nested object may be a reference to something else, whose key is not this object's.
            keyless = parameter == parameters[-1] and not self._reply.keys() & {*_IDS, *_NAMES, *_NUMBERS}
            holders: list[str] = [key for key in ("metadata", "meta") if key in self._reply]
            holders += [key for key in self._reply if key in self._create.fields and keyless]
            inside = {key: _by_key(self._schemas.properties(self._reply[key][1])) for key in holders}
            words += ["name"] if keyless else []
            for holder, word in [(key, word) for word in words for key in inside if word in inside[key]][:1]:
                for side, required in zip(sides, (self._create.required, self._update.required, set()), strict=True):
                    self._lift(side, required, holder, word)

    def _lift(self, side: _Properties, required: set[str], holder: str, word: str) -> None:
        place, schema = side.get(holder, ("", {}))
        inner = self._schemas.properties(schema)
        if not (api := next((it for it in inner if snake(it) == word), None)):
            return
        if side is self._reply or not inner[api].get("readOnly"):
            side[word] = f"{place}.{place_of(api)}", inner[api]
        required |= {word} if holder in required and api in schema["required"] else set()
        rest = {name: it for name, it in schema["properties"].items() if name != api}
        side[holder] = place, {"type": "object", "properties": rest, "required": schema["required"]}
        if not rest.keys() & schema["required"]:
            required.discard(holder)
        if not rest:
            del side[holder]

    def _find_the_member(self) -> None:
        """Gives the reply the property `user_id` where the path ends in `{user_id}`, and the reply has only `user`.

        The reply's own `id` is then that of the membership, which the path does not take.
        """
        word = snake("".join(placeholders(self._group.item.path)[-1:]))
        stem, _, last = word.rpartition("_")
        if word in self._reply or stem == self._noun or word in (*_IDS, "name"):
            return
        for key, (place, schema) in list(self._reply.items()):
            inner = _by_key(self._schemas.properties(schema), f"{place}.")
            if key == stem and schema.get("type") in ("string", "integer") and last in _IDS:
                self._reply[word] = place, schema
            elif found := inner.get(last) if key == stem else inner.get(word) if key in _MEMBERS else None:
                self._reply[word] = found

    def resource(self) -> Resource:
        group, create = self._group, self._create.operation or self._group.create
        self._check_requests()
        parameters, wanted = placeholders(create.path), placeholders(group.item.path)
        own = not group.elsewhere and len(parameters) == len(wanted) and not group.keyless
        given = [self._given(it, own=own and it == parameters[-1]) for it in parameters]
        identity = [] if group.elsewhere else list(given)
        if own:
            self._check_own_key(given[-1])
        elif len(identity) < len(wanted):
            self._check_reply()
        identity += [self._key(it, last=it == wanted[-1]) for it in wanted[len(identity) :]]
        self._inputs()
        self._outputs()

        own_key = identity[-1:] if identity and "create" in self._fields[identity[-1]].use else []
        changeable = (it for name, it in self._fields.items() if name in own_key or name not in (*given, *identity))
        updates = self._update.operation if self._renames or any("update" in it.use for it in changeable) else None
        for field in () if updates else self._fields.values():
            field.use = [use for use in field.use if use != "update"]
        findable = identity and "read" in self._fields[identity[-1]].use and not self._located
        listed = group.collection if findable and (self._listed or (group.read and self._element())) else None
        others = {"read": group.read, "update": updates, "delete": group.delete, "collection": listed}
        used = [create, *filter(None, others.values())]
        settings: Json = {use: it.route(identity) for use, it in others.items() if it}
        if group.elsewhere:
            self._guesses.append(f"what it creates lives at {group.item.path}")
        return Resource(
            about=summary(self._schemas.flat(group.read.reply if group.read else None).get("description"))
            or create.about,
            singleton=group.singleton,
            create=None if group.singleton else create.route(given),
            paging=habits.paging(listed, self._schemas)[0] if listed else None,
            envelope=self._envelope,
            form=FORM in (create.media, updates and updates.media),
            update_sends=self._sends(updates) if updates else None,
            renames=self._renames,
            fixed=[
                place
                for key, (api, schema) in self._create.fields.items()
                if updates and key in self._update.fields
                for place in self._untaken(api, schema, self._update.fields[key][1])
            ],
            created_status=201 if {"200", "201"} <= set(create.statuses) and not group.singleton else None,
            # The reply to a membership's create describes the member, who may well be old.
            created_at=next((self._reply[it][0] for it in _STAMPS if it in self._reply and self._makes()), None),
            job_route=group.job.route([self._job_key(group.job)]) if group.job else None,
            witnesses=[it.route(identity) for it in dict.fromkeys(group.above[:1] + group.above[-1:])],
            fields=self._fields,
            guesses=self._guesses,
            needs_headers=habits.missing_headers(used),
            **settings | habits.requests(group, used) | self._signs,
        )

    def _untaken(self, place: str, created: Json, updated: Json, depth: int = 0) -> Iterator[str]:
        """The places inside a value that the create takes and the update does not."""
        for key in () if self._schemas.properties(created) or depth > 3 else ("items", "additionalProperties"):
            if isinstance(created.get(key), dict) and isinstance(updated.get(key), dict):
                elements = self._schemas.flat(created[key]), self._schemas.flat(updated[key])
                yield from self._untaken(f"{place}[*]", *elements, depth + 1)
        taken = self._schemas.properties(updated)
        if not taken or updated.get("additionalProperties") or depth > 3:
            return
        for api, it in self._schemas.properties(created).items():
            if api in taken and not taken[api].get("readOnly"):
                yield from self._untaken(f"{place}.{place_of(api)}", it, taken[api], depth + 1)
            elif not it.get("readOnly"):
                yield f"{place}.{place_of(api)}"

    def _makes(self) -> bool:
        return not self._group.singleton and bool(self._group.create.body or self._group.create.method == "POST")

    def _job_key(self, job: Operation) -> str:
        word, found = snake(placeholders(job.path)[0]), _by_key(self._schemas.properties(job.reply))
        for key in (word, word.rpartition("_")[2], *_IDS):
            if key in found:
                return found[key][0]
        raise Skip("its POST answers with a job that has no key")

    def _check_requests(self) -> None:
        create, delete = self._group.create, self._group.delete
        for operation in (create, delete):
            if operation and operation.needs:
                raise Skip(f"its {operation.method} needs a query parameter whose value the document does not give")
        if delete and self._schemas.flat(delete.body).get("required"):
            raise Skip("its DELETE needs a body")
        empty = self._schemas.flat(create.body).get("type") == "object" and "multipart" not in create.media
        if not self._create.usable and (self._create.fields or self._group.singleton or (create.body and not empty)):
            raise Skip("its request body is neither a JSON object nor a form")

    def _check_own_key(self, name: str) -> None:
        """Raises if a write to the object's own path seems to need an object that is there, instead of making one."""
        create, (stem, _, last) = self._group.create, name.rpartition("_")
        unread = not self._group.read and "read" not in self._fields[name].use
        # The ID of something else, as in `/members/{user_id}`, is the key of a membership.
        if last in _IDS and stem != self._noun and not (unread and create.body):
            return
        if sum([create.method == "POST", unread, last in _IDS and bool(create.body)]) > 1:
            raise Skip("its create route seems to act on an object that exists already")

    def _check_reply(self) -> None:
        """Raises unless the reply to the create can be trusted for the key of a new object."""
        group = self._group
        if self._schemas.flat(group.create.reply).get("type") == "array":
            raise Skip("its POST answers with a list instead of the object that it created")
        if group.elsewhere and {f"{self._noun}_{it}" for it in _IDS} & self._create.fields.keys():
            raise Skip("its POST seems to attach an object that exists, which its DELETE would destroy")
        if self._answers_with_a_job() and not (group.job or group.create.points_on):
            raise Skip("its POST seems to answer with a job, and no route shows how that job ends")
        if not (group.read or self._listed):
            raise Skip("the server chooses the object's key, and no route reads the object back")

    def _sends(self, update: Operation) -> Sends | None:
        if "merge-patch" in update.media:
            return "patch"
        insists = self._update.required & self._update.fields.keys() - self._create.required
        if update.method == "PUT" or insists or (update is self._group.create and update.method == "POST"):
            return "everything"
        return None

    def _add(self, name: str, field: Field, sent: str | None = None, read: str | None = None) -> str:
        api = sent or read
        field.api, field.read_from = api if api != name else None, read if read != api else None
        self._fields[name] = field
        return name

    def _given(self, parameter: str, *, own: bool) -> str:
        """Adds the field for a parameter in the path of `create`, which the user gives. Returns the field's name.

        `own` says that this is the object's own key, as in `PUT /users/{name}`, and not that of a parent.
        """
        path, word = self._group.create.path, snake(parameter)
        before = snake((nouns(path.partition(f"{{{parameter}}}")[0]) or ["parent"])[-1])
        clashes = word in (*_NAMES, *_NUMBERS) and not own and word in self._create.fields | self._reply
        key = f"{before}_{word}" if word in _IDS or clashes else word
        field = path_field(self._group.create, parameter, self._schemas)
        twin = next(self._candidates(self._group.create, parameter), None) if own else None
        # A body that repeats the key gets it from this field, so the two cannot disagree.
        same = word if own and word in self._create.fields | self._update.fields else key
        created, updated = self._create.fields.pop(same, None), self._update.fields.pop(same, None)
        field.use = _uses(create=created, update=updated and self._repeats(same))
        name, read = claim(self._names, key), None
        if own and not updated and twin and twin not in self._create.fields and twin not in self._update.required:
            updated = self._update.fields.pop(twin, None)
        if own and self._listed and (twin or "properties" not in self._listed):
            field.use.append("read")
            read = self._reply.pop(twin)[0] if twin else None
            if twin and not _spells(word, twin):
                self._guesses.append(f"{{{parameter}}} is the list's {read}")
        self._reply.pop(key, None)
        if own:
            self._rename(name, word, None if field.use.count("update") else updated)
        sent = created or (updated if "update" in field.use else None)
        return self._add(name, field, sent[0] if sent else None, read)

    def _repeats(self, key: str) -> bool:
        """Whether every update sends a key of the path in its body too. A whole object must have it."""
        return key in self._update.required or bool(
            self._update.operation and self._sends(self._update.operation) == "everything"
        )

    def _rename(self, name: str, key: str, sent: tuple[str, Json] | None) -> None:
        """Notes where the update takes a new value for the key, if it does. `sent` is the key's own property there."""
        spare = (it for it in (f"new_{key}", f"new_{key.rpartition('_')[2]}") if it in self._update.fields)
        explicit = next((self._update.fields.pop(it) for it in spare if it not in self._create.fields), None)
        # A route that also creates would take a body with another key for a mistake or a second object.
        plain = None if self._update.operation is self._group.create or key.rpartition("_")[2] in _IDS else sent
        if found := explicit or plain:
            self._renames[name] = found[0]

    def _candidates(self, operation: Operation, parameter: str) -> Iterator[str]:
        """The reply's properties that a path's parameter may stand for, the likeliest first."""
        word, declared = snake(parameter), self._schemas.flat(operation.parameters["path"].get(parameter))
        last, first = word.rpartition("_")[2], word.partition("_")[0]
        said = set(re.findall(r"\w+", summary(declared.get("description")).lower()))
        names = sorted(_NAMES, key=lambda it: (it not in said, it not in self._create.fields))
        current = [key for key, (_, it) in self._reply.items() if not _is_deprecated(it)]
        compound = [key for key in current if key.endswith(f"_{last}") and last in _NAMES]
        own = [f"{self._noun}_id"]
        numbered = declared.get("type") == "integer" or declared.get("format") == "uuid"
        if last in _NUMBERS:
            order = [word, *_NUMBERS, *_IDS]
        elif {first, last} & {*_IDS, "identifier"} or numbered:
            order = [word, *([last] if last in _IDS else []), *_IDS, *own, last, *_NUMBERS]
        elif "id" in said and said.isdisjoint(_NAMES):
            order = [word, last, *_IDS, *own, *names, *compound]
        else:
            # An object that may have no name cannot be found by it.
            optional = self._create.fields.keys() - self._create.required - said if not word.endswith(_NAMES) else ()
            order = [word, last, *(it for it in names if it not in optional), *compound, *_IDS, *own, *names]
        for key in order:
            if key in self._reply and self._reply[key][1].get("type") in ("string", "integer"):
                yield key

    def _key(self, parameter: str, *, last: bool) -> str:
        """Adds the field for a parameter of the item's path whose value comes from the reply or the request's body."""
        word, declared = snake(parameter), path_field(self._group.item, parameter, self._schemas)
        if not last and word in self._reply and (inner := self._schemas.properties(self._reply[word][1])):
            order = _IDS if declared.type == "integer" else ("login", *_NAMES, *_IDS)
            if step := next((it for it in order if it in inner), None):
                declared.use, place = ["read"], f"{self._reply.pop(word)[0]}.{step}"
                self._guesses.append(f"{{{parameter}}} is the reply's {place}")
                return self._add(claim(self._names, word), declared, read=place)
        key = next((it for it in self._candidates(self._group.item, parameter) if last or it == word), None)
        source = word if word in self._create.fields else key
        if source is None and last and self._group.read and self._gives_an_address():
            declared.use, self._located = ["read"], True
            self._guesses.append(f"{{{parameter}}} comes from the Location header of the create's reply")
            return self._add(claim(self._names, word, f"{self._noun}_{word}"), declared)
        if source is None:
            raise Skip("no reply has a field that looks like the key in its path")
        sent = self._create.fields.pop(source, None)
        api, schema = self._reply.pop(key) if key else (None, None)
        field = self._schemas.field(source, self._schemas.flat(sent[1] if sent else schema), self._name, sent=False)
        if any(it.get("format") == "password" for it in (schema or {}, sent[1] if sent else {})):
            raise Skip("its key is a password, and Pulumi never keeps an ID secret")
        updated = self._update.fields.pop(source, None)
        bare = self._listed is not None and "properties" not in self._listed
        field.use = _uses(create=sent, update=updated and self._repeats(source), read=key or bare)
        field.required, field.secret = source in self._create.required, False
        if key and not _spells(word, key):
            self._guesses.append(f"{{{parameter}}} is the reply's {api}")
        name = claim(self._names, source, f"{self._noun}_{source}")
        if sent and last:
            self._rename(name, source, None if "update" in field.use else updated)
        return self._add(name, field, sent[0] if sent else None, api)

    def _gives_an_address(self) -> bool:
        """Whether the reply to a create seems to give the object's address, as it does for one that has its own URL."""
        return self._group.create.points_on or bool(self._reply.get("url", ("", {}))[1].get("readOnly"))

    def _inputs(self) -> None:
        for key, (api, schema) in (self._update.fields | self._create.fields).items():
            twin = self._twin(key)
            place, shown = self._reply.get(twin, (None, {}))
            field = self._schemas.field(key, schema, self._name, sent=True, shown=shown)
            field.secret |= self._is_credential(key, field) and key not in self._reply
            field.secret |= shown.get("type") == "string" and is_secret(key, shown, shown.get("description"))
            field.required = key in self._create.required and not self._group.singleton
            created = key in self._create.fields and not self._group.singleton
            # A server may make up a secret that is left out, and show it only in its reply to the create.
            made_up = field.secret and not field.required
            read = place and self._alike(schema, shown) and (made_up or twin not in self._only_created)
            field.use = _uses(create=created, update=key in self._update.fields, read=read)
            if read or (place and field.secret):
                del self._reply[twin]
            if read and not field.secret:
                field.enforced = field.type == "boolean" or bool(field.values and field.type == "string")
                # Never set `clear` on a list, a map or a field with a default, since the server fills those in. A
                # program can still clear a list or map by giving an empty one.
                plain = "[" not in field.type and schema.get("default") is None and not self._group.singleton
                if "update" in field.use and not field.required and plain:
                    field.clear = bool(self._update.fields[key][1].get("nullable") and shown.get("nullable"))
            self._add(claim(self._names, key, f"{self._noun}_{key}"), field, api, place if read else None)

    def _twin(self, key: str) -> str:
        """The reply's property that shows an input. One that is described as "the value" shows the input `value`."""
        sent = self._create.fields | self._update.fields
        called = re.compile(rf"(?i)the {key} of the {self._noun}\.?")
        others = (it for it, (_, schema) in self._reply.items() if called.fullmatch(summary(schema.get("description"))))
        return key if key in self._reply else next((it for it in others if it not in sent), key)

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
                # Only the reply to a create has this field. If it is text, it is most often a credential, so keep
                # it as a secret. Otherwise drop it, because it would be lost at the first read.
                text = innermost(field.type) == "string" and may_be_the_secret(key)
                if not (field.secret or text or self._schemas.hides_secret(schema)):
                    continue
                field.secret = True
            other = f"{self._noun}_{key}" if key in TAKEN_BY_PULUMI else f"{key}_info"
            self._add(claim(self._names, key, other), field, read=api)

    def _is_credential(self, key: str, field: Field) -> bool:
        return bool(_CREDENTIAL.search(self._name)) and field.type == "string" and may_be_the_secret(key)


def _spells(parameter: str, key: str) -> bool:
    """Whether a path's parameter plainly names a property, as `user_id` names `id`."""
    return key == parameter or (key in (*_IDS, *_NAMES) and key in parameter.split("_"))
