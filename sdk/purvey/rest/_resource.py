"""`RestResource`, which derives a resource's handlers from its routes."""

import logging
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any, ClassVar, Literal
from urllib.parse import unquote

import httpx
from pydantic import TypeAdapter

from purvey._api.resource import A, Resource, S
from purvey._codec import remote
from purvey._errors import NotFound, ProviderError, RetryLater
from purvey._types.annotations import type_arguments
from purvey._types.markers import Computed, Unreadable
from purvey._types.names import suggestion
from purvey._types.shapes import Field, Record
from purvey._values.model import MAX_SAFE_INTEGER
from purvey.rest import _bodies, _http

log = logging.getLogger("purvey.rest")

_CLOCK_SLACK = 5
"""The seconds by which a new object may seem older than the request that made it."""
_SETTLING = (0.2, 0.8, 2.0)
"""The seconds to wait before each further attempt to read an object that was just written."""
_Data = dict[str, Any]


class RestResource(Resource[A, S]):
    """A custom resource that gets its `create`, `read`, `update` and `delete` handlers from a few routes.

    ```python
    import httpx


    @provider.client
    def connect() -> httpx.Client:
        return httpx.Client(base_url="https://forge.example/api", timeout=60)


    class LabelArgs(Model):
        org: str
        name: str


    class LabelState(LabelArgs):
        number: Annotated[int, Remote("id"), Stable()]


    @provider.resource
    class Label(RestResource[LabelArgs, LabelState]):
        create_route = "POST /orgs/{org}/labels"
        read_route = "GET /orgs/{org}/labels/{number}"
        update_route = "PATCH /orgs/{org}/labels/{number}"
        delete_route = "DELETE /orgs/{org}/labels/{number}"
    ```

    A route is an HTTP method and a path, with the Python names of fields in braces. The fields in `delete_route` make
    up the resource's ID, so a label has an ID such as `acme/7`.

    The args and the state must be subclasses of `Model`. Use `Remote` to give a field's place in the JSON. Mark each
    input that no update can change with `Replace()`. The provider needs a client function that returns an
    `httpx.Client` with a `base_url`.

    You can override any handler, and call `super()` for the usual work. Send your own requests with `request` and
    `pages`, which have the same errors and retries as the handlers. In a function, call those two methods on
    `RestResource(api=api)`.
    """

    api: httpx.Client
    """The provider's HTTP client, which purvey supplies."""

    create_route: ClassVar[str]
    """The route that creates an object, such as `"POST /orgs/{org}/labels"`. It is required."""
    delete_route: ClassVar[str]
    """The route that deletes an object. It is required.

    The fields in this route make up the ID. If `create_route` lacks one of them, its value comes from the reply to the
    create. purvey looks in the reply's body, then in the inputs, and then in a `Location` header that leads to the
    object.
    """
    read_route: ClassVar[str | None] = None
    """The route that reads one object.

    If the resource has neither `read_route` nor `collection_route`, a refresh keeps the stored state and an import is
    refused.
    """
    update_route: ClassVar[str | None] = None
    """The route that changes an object in place."""
    collection_route: ClassVar[str | None] = None
    """A route that lists objects. Without a `read_route`, purvey reads an object by searching this list."""
    paging: ClassVar[str | None] = None
    """How to ask for the next page of `collection_route`. It takes the same values as `paging` in `pages`."""
    create_fields: ClassVar[Collection[str] | None] = None
    """The Python names of the fields in the body of a create.

    The default is every input that `create_route` does not name. An input that only an update takes is sent in an
    update right after the create.
    """
    update_fields: ClassVar[Collection[str] | None] = None
    """The Python names of the fields in the body of an update.

    The default is every input that `update_route` does not name.
    """
    update_sends: ClassVar[Literal["inputs", "everything", "patch"]] = "inputs"
    """What the body of an update holds.

    - `"inputs"`, the default, sends the inputs that are set, and null for an input that was removed. It leaves out a
      `Computed` input that is not set.
    - `"everything"` also sends the server's present values for the other fields. Use it for an API that resets the
      fields that an update leaves out.
    - `"patch"` sends `context.patch()` as a JSON merge patch.
    """
    envelope: ClassVar[str | None] = None
    """The key under which the API's replies hold the object, such as `"data"`."""
    form: ClassVar[bool] = False
    """Set it to `True` to send bodies as forms instead of JSON. A field that is an object is sent as JSON text."""
    created_status: ClassVar[int | None] = None
    """The HTTP status with which the API says that it made a new object, such as 201.

    Set it for an API that answers a create with another status when the object exists already. The create then fails,
    so that the stack does not take over that object.
    """
    created_at: ClassVar[str | None] = None
    """The key under which the reply to a create holds the object's time of creation.

    If that time is more than five seconds before the request, the object existed already and the create fails. The time
    is not checked when the status is 201 or `created_status`.
    """
    witnesses: ClassVar[Collection[str]] = ()
    """Routes that show whether the credentials still have access, such as the route of the collection.

    Some APIs answer 404 when the credentials lack a permission. With `witnesses`, a refresh or a delete believes a 404
    only if one of these routes answers successfully. Otherwise the operation fails.
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "delete_route" in vars(cls) and "id" not in vars(cls):
            cls.id = "/".join(f"{{{name}}}" for name in _names(cls.delete_route))  # type: ignore[attr-defined]

    def request(
        self,
        route: str,
        values: Mapping[str, Any] | None = None,
        *,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
    ) -> Any:
        """Sends one request, and returns the reply's JSON, or `None` if the reply is empty.

        An example is `self.request("POST /repos/{name}/sync", {"name": args.name}, body={"force": True})`.

        A 404 or a 410 raises `NotFound`. A 429 raises `RetryLater`, and so does a 502, 503 or 504 in reply to a `GET`.
        Any other failure raises `ProviderError`, with the server's explanation on one line.

        Args:
            route: The HTTP method and the path, with names in braces.
            values: The value for each name in the route. Each value is percent-encoded.
            query: The query parameters. A parameter whose value is `None` is left out.
            body: The body, which is sent as JSON, or as a form if `form` is set.
        """
        return _http.content(self._send(route, values or {}, query, body))

    def pages(
        self,
        route: str,
        values: Mapping[str, Any] | None = None,
        *,
        query: Mapping[str, Any] | None = None,
        paging: str | None = None,
    ) -> Iterator[Any]:
        """Yields the items of a list, from all its pages.

        Each reply must be a list, or an object that holds one list. `route`, `values` and `query` are the same as for
        `request`.

        The method follows a `Link` header if the API sends one. Otherwise `paging` says how to ask for the next page:

        | `paging` | Next request |
        |---|---|
        | `"page={page}"` | The query parameter `page` counts up. |
        | `"offset={count}"` | The query parameter `offset` is the number of items so far. |
        | `"cursor={meta.next}"` | The query parameter `cursor` is the reply's field `meta.next`. |
        | `"{links.next}"` | The address is the reply's field `links.next`. |
        """
        return _http.pages(self.api, self._build(route, values or {}, query, None), paging)

    def create(self, args: A) -> S:
        """Creates the object and reads it back. The handler fails if it finds that the object existed already.

        It calls `checkpoint` as soon as it knows the ID. So an override can call `super().create(args)` and then do
        more work, and a failure in that work leaves no orphan.
        """
        self._check_routes()
        given = dict(vars(args))
        known = {name: given[name] for name in self._identity if given.get(name) is not None}
        named = len(known) == len(self._identity)
        if named and self._readable and self._look(known) is not None:
            raise ProviderError(f"{self._path(known)} exists already. To manage it, import it")
        names = self._sent(self.create_route, self.create_fields)
        body = _bodies.body_of(self._shapes[0], args, names)
        response = self._send(self.create_route, given, None, body, repeatable=False)
        reply: _Data = {}
        with suppress(ProviderError):
            reply = self._unwrapped(_http.content(response))
        ids = self._keys(known, reply, response)
        self._refuse_adoption(ids, reply, response)
        self.context.checkpoint(self._shapes[1].type.cls.model_construct(**ids))
        # If the inputs give the whole key, the reply may describe something else, such as a job, so ignore its `id`.
        made = self._decode({key: it for key, it in reply.items() if not (named and key == "id")}, ids, given)
        self.context.checkpoint(made)
        state = self._read_back(ids, made)
        later = self._sent(self.update_route, self.update_fields) - names - ids.keys()
        if any(given[name] is not None for name in later):
            self.context.checkpoint(state)
            return self._write(args, ids, state, "inputs" if self.update_sends == "patch" else self.update_sends)
        return state

    def read(self, id: str, state: S | None) -> S | None:
        """Returns the object's present state, or `None` if the object is gone."""
        ids = dict(self.context.id_parts)
        if not self._readable:
            if state is None and not self.context.old_args:
                raise ProviderError("the API has no way to read this kind of object, so it cannot be imported")
            return state or self._decode({}, ids, {})
        data = self._look(ids)
        if data is None:
            self._confirm_absence(ids)
        elif self._is_another(data, state):
            log.warning("%s is now another object than the one that this stack made", self._path(ids))
            return None
        return None if data is None else self._decode(data, ids, vars(state) if state else {})

    def update(self, id: str, args: A, state: S) -> S:
        """Checks that the object is still the one that the stack recorded, changes it, and reads it back."""
        ids, old = dict(self.context.id_parts), self.context.old_args
        names = self._sent(self.update_route, self.update_fields)
        for name in () if self.context.resuming else sorted(self.context.changes - names):
            if getattr(old, name, None) is not None:
                raise ProviderError(f"no request can change {name}; the provider should mark it with Replace()")
        now = self._own(ids, state)
        if now is None:
            raise NotFound(f"{self._path(ids)} was not found")
        changed = {name for name in names - ids.keys() if self.context.changed(name)}
        wanted = any(getattr(args, name) is not None or getattr(old, name, None) is not None for name in changed)
        return self._write(args, ids, now, self.update_sends) if wanted else now

    def delete(self, id: str, state: S) -> None:
        """Checks that the object is still the one that the stack recorded, and deletes it."""
        ids = dict(self.context.id_parts)
        if self._own(ids, state) is not None:
            try:
                self._send(self.delete_route, ids, None, None, repeatable=True)
                return
            except NotFound as failure:
                if self._readable and self._look(ids) is not None:
                    raise ProviderError(f"{failure}, yet it exists; the credentials may not delete it") from None
        self._confirm_absence(ids)

    @property
    def _shapes(self) -> tuple[Record, Record]:
        cls: type = type(self)
        return _shapes_of(cls)

    @property
    def _state_fields(self) -> Mapping[str, Field]:
        return self._shapes[1].type.by_name

    @property
    def _identity(self) -> list[str]:
        return _names(self.delete_route)

    @property
    def _guessed(self) -> list[str]:
        """The fields of the ID that `create_route` lacks, whose values are taken from the reply."""
        return [name for name in self._identity if name not in _names(self.create_route)]

    @property
    def _readable(self) -> bool:
        return bool(self.read_route or self.collection_route)

    def _check_routes(self) -> None:
        """Runs before the create is sent, since these mistakes would otherwise leave an object that has no ID."""
        cls, fields = type(self).__name__, self._state_fields
        for name, example in (("create_route", "POST /labels"), ("delete_route", "DELETE /labels/{name}")):
            if not hasattr(self, name):
                raise ProviderError(f'{cls} has no {name}; set it in the class, as in {name} = "{example}"')
        for name in (name for name in self._identity if name not in fields):
            raise ProviderError(
                f"{cls}.delete_route names {name!r}, which is not a field of {self._shapes[1].type.name}"
                + suggestion(name, fields)
            )

    def _path(self, ids: _Data) -> str:
        return _http.fill(self.delete_route, ids)[1]

    def _sent(self, route: str | None, fields: Collection[str] | None) -> set[str]:
        """The names of the fields in a route's body."""
        if route and fields is None:
            return self._shapes[0].type.by_name.keys() - _names(route)
        return set(fields or ())

    def _build(
        self, route: str, values: Mapping[str, Any], query: Mapping[str, Any] | None, body: Any
    ) -> httpx.Request:
        if not hasattr(self, "api"):
            raise ProviderError(f"{type(self).__name__} needs a @provider.client function that returns an httpx.Client")
        method, path = _http.fill(route, values)
        path, _, fixed = path.partition("?")
        params = httpx.QueryParams(fixed).merge({key: it for key, it in (query or {}).items() if it is not None})
        merges = route == self.update_route and self.update_sends == "patch"
        headers = {"Content-Type": "application/merge-patch+json"} if merges else None
        json, data = (None, _http.form(body or {})) if self.form else (body, None)
        request = self.api.build_request(method, path, params=params, json=json, data=data, headers=headers)
        if not request.url.scheme:
            raise ProviderError(f"{route} cannot be sent: the httpx.Client needs a base_url such as https://host/api")
        return request

    def _send(
        self,
        route: str,
        values: Mapping[str, Any],
        query: Mapping[str, Any] | None,
        body: Any,
        repeatable: bool | None = None,
    ) -> httpx.Response:
        request = self._build(route, values, query, body)
        return _http.send(self.api, request, repeatable=request.method == "GET" if repeatable is None else repeatable)

    def _unwrapped(self, reply: Any) -> _Data:
        inner = _http.dig(reply, [self.envelope]) if self.envelope else None
        return inner if isinstance(inner, dict) else reply if isinstance(reply, dict) else {}

    def _in_reply(self, data: Any, name: str) -> Any:
        return _bodies.value_of(self._state_fields[name], data)

    def _look(self, ids: _Data) -> _Data | None:
        """The object's JSON, or None if it is not found.

        Raises if the reply's key differs from the key that was asked for, so that no handler acts on the wrong object.
        Such a reply can mean that the API looks objects up by another field than the one in the ID.
        """
        try:
            if not self.read_route:
                return self._search(ids)
            data = self._unwrapped(self.request(self.read_route, ids))
        except NotFound:
            return None
        for name in self._guessed:
            if (found := self._in_reply(data, name)) is not None and str(found).lower() != str(ids[name]).lower():
                raise ProviderError(
                    f"{self._path(ids)} answered with an object whose {name} is {found!r}, so it was left alone. "
                    f"Either it has been renamed, or the key in that path is another field than {name}"
                )
        return data

    def _search(self, ids: _Data) -> _Data | None:
        assert self.collection_route is not None
        keys = [name for name in self._identity if name not in _names(self.collection_route)]
        wanted, near = [str(ids[name]) for name in keys], None
        for item in self.pages(self.collection_route, ids, paging=self.paging):
            data = (
                item if isinstance(item, dict) and self._in_reply(item, keys[-1]) is not None else self._unwrapped(item)
            )
            found = [str(self._in_reply(data, name)) for name in keys]
            if found == wanted:
                return data
            # Some servers change the case of a name that they were given.
            if [it.lower() for it in found] == [it.lower() for it in wanted] and not self._guessed:
                near = data
        return near

    def _own(self, ids: _Data, state: S | None) -> S | None:
        """The object's present state, or None if it is gone. Raises if the ID leads to another object."""
        data = self._look(ids) if self._readable else {}
        if data is not None and self._is_another(data, state):
            raise ProviderError(
                f"{self._path(ids)} is another object than the one that this stack made, so it was left alone. "
                "If the stack's own object is gone, run `pulumi refresh`"
            )
        if not self._readable and state is not None:
            return state
        return None if data is None else self._decode(data, ids, vars(state) if state else {})

    def _is_another(self, data: _Data, state: S | None) -> bool:
        """Whether the API's own `id` differs from the stored one, as when a name has passed to a new object."""
        names = (name for name, field in self._state_fields.items() if remote.place_of(field) == ("id",))
        ids = data.get("id"), getattr(state, next(names, ""), None)
        return None not in ids and str(ids[0]).lower() != str(ids[1]).lower()

    def _confirm_absence(self, ids: _Data) -> None:
        """Checks that a 404 means that the object is gone, and not that the credentials lack a permission.

        Raises if the class has `witnesses` and none of those routes answers successfully.
        """
        failure = None
        for route in self.witnesses:
            try:
                self._send(route, ids, None, None)
                return
            except RetryLater:
                raise
            except ProviderError as refusal:
                failure = refusal
        if failure:
            raise ProviderError(
                f"{self._path(ids)} was not found, but the credentials may only lack the permission to see it, since "
                f"{failure}. If it is really gone, remove it with `pulumi state delete`"
            )

    def _keys(self, known: _Data, reply: _Data, response: httpx.Response) -> _Data:
        """The values of the ID's fields for a new object, from the inputs, the reply or its `Location`."""
        ids = known | {name: it for name in self._guessed if (it := self._in_reply(reply, name)) is not None}
        missing = [name for name in self._identity if name not in ids]
        if missing == self._identity[-1:] and (location := response.headers.get("Location")):
            *before, key = response.url.join(location).raw_path.decode().partition("?")[0].rstrip("/").split("/")
            found = ids | {missing[0]: unquote(key)}
            # The header may lead to something else, such as a job, whose key could be that of another object.
            if key and unquote("/".join([*before, key])).endswith(unquote(self._path(found).rstrip("/"))):
                ids, missing = found, []
        if missing:
            raise ProviderError(
                f"{self.create_route} made an object, but the reply lacks its {' and '.join(missing)}, so the stack "
                f"cannot record it; delete it by hand. The reply has: {', '.join(reply) or 'nothing'}"
            )
        integers = (name for name in ids if getattr(self._state_fields[name].shape, "type", "") == "integer")
        numbers = {name: int(ids[name]) for name in integers if str(ids[name]).isdecimal()}
        for name in (name for name, it in numbers.items() if it > MAX_SAFE_INTEGER):
            raise ProviderError(
                f"{self.create_route} made {self._path(ids)}, but its {name} is too large for Pulumi's numbers, so the "
                f"stack cannot record it. Make {name} a string in the provider, and then import the object"
            )
        return {name: str(it) if type(it) is int else it for name, it in ids.items()} | numbers

    def _refuse_adoption(self, ids: _Data, reply: _Data, response: httpx.Response) -> None:
        """Raises if the status or the time of creation shows that the object existed before the create."""
        old = self.created_status not in (None, response.status_code)
        now = _http.http_date(response.headers.get("Date", ""))
        if self.created_at and now and response.status_code not in (201, self.created_status):
            with suppress(ValueError):
                made = TypeAdapter(datetime).validate_python(reply.get(self.created_at))
                # A time with no zone could be hours off.
                if made.tzinfo and made.astimezone(UTC).year > 1970:
                    old |= (now - made - response.elapsed).total_seconds() > _CLOCK_SLACK
        if old:
            raise ProviderError(
                f"{self.create_route} answered with {self._path(ids)}, which existed already and which it may have "
                "changed. To manage it, import it"
            )

    def _read_back(self, ids: _Data, written: S) -> S:
        state = self._own(ids, written)
        for pause in _SETTLING:
            if state is None and not self.context.cancelled:
                time.sleep(pause)
                state = self._own(ids, written)
        if state is None:
            raise ProviderError(
                f"the object was written, but {self._path(ids)} is not found. If the key in that path is another field "
                f"than {self._identity[-1]}, the object exists under that other key, and has to be imported or deleted "
                "by hand"
            )
        return state

    def _write(self, args: Any, ids: _Data, now: Any, sends: str) -> S:
        """Sends an update and returns the new state. `now` is the old state, and `sends` an `update_sends` value."""
        assert self.update_route is not None
        fields, names = self._shapes[0].type.by_name, self._sent(self.update_route, self.update_fields)
        body = self.context.patch() if sends == "patch" else _bodies.body_of(self._shapes[0], args, names) or {}
        present = now.to_remote()
        for name in names if sends != "patch" else ():
            field, twin = fields.get(name), self._state_fields.get(name)
            if getattr(args, name, None) is not None or not twin:
                continue
            if field and not field.shape.marker(Computed) and getattr(self.context.old_args, name, None) is not None:
                remote.put(body, field, None)
            elif (sends == "everything" or name in ids) and getattr(now, name) is not None:
                remote.put(body, field or twin, self._in_reply(present, name))
        reply = self._send(self.update_route, ids, None, body, repeatable=self.update_route.startswith("PUT "))
        written = now
        with suppress(ProviderError):
            written = now.model_copy(
                update=self._unreadable(self._decode(self._unwrapped(_http.content(reply)), ids, vars(now)))
            )
        if not self._readable:
            return self._decode({}, ids, vars(written) | vars(args))
        state = self._read_back(ids, written)
        kept = (name for name in names - ids.keys() if name in self._state_fields and getattr(args, name) is None)
        left = (name for name in kept if fields[name].shape.marker(Computed))
        values = {name: (getattr(now, name), getattr(state, name)) for name in left}
        # An API may spell "nothing" in several ways, so a change between two empty values does not count.
        if reset := sorted(name for name, (old, new) in values.items() if old not in (None, new) and (old or new)):
            log.warning(
                "the update also changed %s, which the program does not set; if the API resets the fields that an "
                "update leaves out, set update_sends to 'everything'",
                ", ".join(reset),
            )
        return state

    def _unreadable(self, state: Any) -> _Data:
        return {name: getattr(state, name) for name, it in self._state_fields.items() if it.shape.marker(Unreadable)}

    def _decode(self, data: _Data, ids: _Data, earlier: Mapping[str, Any]) -> S:
        state: S = _bodies.state_of(self._shapes[1], data, ids, earlier)
        return state


@cache
def _shapes_of(cls: type) -> tuple[Record, Record]:
    found = type_arguments(cls, {})[Resource]
    state = found.get(S, A)
    return remote.shape_of(found[A]), remote.shape_of(found[A] if state in (A, Any) else state)


def _names(route: str) -> list[str]:
    return list(dict.fromkeys(_http.PLACEHOLDER.findall(route)))
