"""`RestResource`: its settings, and the handlers that follow from them."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import Any, ClassVar, Literal

import httpx

from purvey._api.bases import A, Resource, S
from purvey._errors import ProviderError
from purvey.rest import _http, _lists
from purvey.rest._bodies import Layout, layout_of
from purvey.rest._lifecycle import Lifecycle
from purvey.rest._target import Target

_DONE = ("succeeded", "success", "successful", "done", "completed", "complete", "finished")
_FAILED = ("failed", "failure", "error", "errored", "canceled", "cancelled", "aborted")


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
    """The route that creates an object, such as `"POST /orgs/{org}/labels"`. Only a `singleton` does without it."""
    delete_route: ClassVar[str]
    """The route that deletes an object. Only a `singleton` does without it.

    The fields in this route make up the ID. If `create_route` lacks one of them, its value comes from the reply to the
    create, from the inputs, from a `Location` header that leads to the object, or from the job that makes the object.
    """
    read_route: ClassVar[str | None] = None
    """The route that reads one object.

    If the resource has neither `read_route` nor `collection_route`, a refresh keeps the stored state and an import is
    refused.
    """
    update_route: ClassVar[str | None] = None
    """The route that changes an object in place."""
    collection_route: ClassVar[str | None] = None
    """A route that lists objects, or their bare keys.

    It gives the resource a `list_ids` handler, whose filters are the fields in the route. Without a `read_route`,
    purvey reads an object by searching this list.
    """
    paging: ClassVar[str | None] = None
    """How to ask for the next page of `collection_route`. It takes the same values as `paging` in `pages`."""
    singleton: ClassVar[bool] = False
    """Set it to `True` for an object that always exists, such as an account's settings.

    A create is then an update, and the fields in `update_route` make up the ID. If there are none, the ID is the path.
    A delete sends `delete_route` or writes `reset_to`. If the class has neither, it leaves the object as it is.
    """
    reset_to: ClassVar[Mapping[str, Any] | None] = None
    """The JSON that the delete of a `singleton` writes with `update_route`, such as `{"theme": "light"}`."""

    create_fields: ClassVar[Collection[str] | None] = None
    """The Python names of the fields in the body of a create.

    The default is every input that `create_route` does not name. An input that only an update takes is sent in an
    update right after the create.
    """
    update_fields: ClassVar[Collection[str] | None] = None
    """The Python names of the fields in the body of an update.

    The default is every input that `update_route` does not name.
    """
    update_sends: ClassVar[Literal["inputs", "everything", "patch"] | None] = None
    """What the body of an update holds.

    The default is `"everything"` for a `PUT` or a route that also creates, and otherwise `"inputs"`.

    - `"inputs"` sends the inputs that are set, and null for an input that was removed. If a value that was left
      out seems to be reset, purvey writes it back and repeats the update. If the value then stays, the server had
      changed it on purpose, and purvey restores that change. Otherwise this object gets `"everything"` from then on.
    - `"everything"` also sends back the rest of what the server has just shown, with the keys that no field declares.
      It leaves out masks such as `********`, and the keys that the server refuses as unknown or read-only.
    - `"patch"` sends `context.patch()` as a JSON merge patch.

    An object or a list that is sent whole always keeps the values inside it that the program leaves to the server.
    """
    renames: ClassVar[Mapping[str, str]] = {}
    """The inputs in the ID that an update can change, each with its key in the body, as in `{"name": "new_name"}`.

    A change to any other input in the ID replaces the object.
    """
    if_match: ClassVar[Literal["strong", "any", "never"]] = "strong"
    """Which `ETag` of the preceding read an update or a delete sends as `If-Match`. `"any"` includes weak tags.

    If the server answers 412, somebody else has changed the object, so purvey reads it again and starts over.
    """
    idempotency_key: ClassVar[str | None] = None
    """The header by which the API recognises a repeated create, such as `"Idempotency-Key"`.

    With it, purvey repeats a create whose answer is lost.
    """
    headers: ClassVar[Mapping[str, str]] = {}
    """Headers for every request of this resource."""
    media_type: ClassVar[str | None] = None
    """The `Content-Type` of JSON bodies, if it is not `application/json`."""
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
    """The place in the JSON of the object's time of creation.

    If that time is more than five seconds before a create, the object existed already and the create fails. The time
    is not checked when the status is 201 or `created_status`.

    The time also tells the stack's object from a later one with the same key. For that, purvey knows usual names such
    as `created_at` without the setting. Set it to `""` for an API that renews the time at each edit.
    """

    absent_when: ClassVar[Mapping[str, Collection[Any]]] = {}
    """The condition under which an object counts as gone, such as `{"deleted": [True], "deleted_at": ["*"]}`.

    A condition maps places in the JSON, spelt as for `Remote`, to lists of values. It holds if any place has one of its
    values. Case does not matter. `None` stands for a missing value, and `"*"` for any value that is not null, false,
    zero, empty or a zero time.
    """
    deleted_when: ClassVar[Mapping[str, Collection[Any]]] = {
        "deleted": [True],
        "is_deleted": [True],
        "status": ["deleted"],
        "state": ["deleted"],
    }
    """A condition that ends the wait after a delete, such as `{"archived": [True]}`. A refresh ignores it.

    The default knows `deleted` and `is_deleted`, and the word "deleted" in `status` or `state`.
    """
    absent_statuses: ClassVar[Collection[int]] = ()
    """The statuses besides 404 and 410 with which a read says that the object is gone."""
    absent_if_empty: ClassVar[bool] = False
    """Set it to `True` if a read says that the object is gone with an empty body, `null`, `{}` or `[]`.

    For `collection_route`, it says that a reply with no list in it is an empty list.
    """
    witnesses: ClassVar[Collection[str]] = ()
    """Routes that show whether the credentials still have access, such as the route of the collection.

    Some APIs answer 404 when the credentials lack a permission. With `witnesses`, a refresh or a delete believes a 404
    only if one of these routes answers with 405, or successfully and with no web page. Otherwise the operation fails.
    """

    ready_when: ClassVar[Mapping[str, Collection[Any]]] = {}
    """The condition that a create or an update waits for, such as `{"status": ["running"]}`. See `absent_when`."""
    failed_when: ClassVar[Mapping[str, Collection[Any]]] = {}
    """The condition under which a create or an update fails, such as `{"status": ["failed"]}`."""
    job_route: ClassVar[str | None] = None
    """The route of the job that a write starts, with places in the write's reply in braces: `"GET /jobs/{job.id}"`.

    You do not need it for a 202 that gives the job's address in `Location` or `Operation-Location`.
    """
    job_done_when: ClassVar[Mapping[str, Collection[Any]]] = {
        "status": _DONE,
        "state": _DONE,
        "done": [True],
    }
    """The condition under which a job has finished. The default knows usual words in `status`, `state` and `done`."""
    job_failed_when: ClassVar[Mapping[str, Collection[Any]]] = {
        "status": _FAILED,
        "state": _FAILED,
        "error": ["*"],
    }
    """The condition under which a job has failed. The default knows usual words in `status`, `state` and `error`."""
    job_result: ClassVar[str | None] = None
    """The place in a job of the new object, its key or its address. Usual ones such as `resourceLocation` are known."""
    poll_interval: ClassVar[float] = 2
    """The longest pause between two looks at an object or a job, in seconds, unless `Retry-After` asks for more."""
    poll_timeout: ClassVar[float] = 1200
    """The seconds after which a wait fails. A resource's custom timeout takes its place."""

    _fixed: ClassVar[Collection[str]] = ()
    """The places inside inputs, such as `spec.zone`, that an update does not take although it takes the input."""
    _ways_out: ClassVar[str] = "The provider can mark it with Replace(), so that a change replaces the object"
    """The last sentence of the refusal of an input that no request can change."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        route = getattr(cls, "delete_route", None) or cls.update_route
        own = vars(cls).keys() & ({"delete_route"} if hasattr(cls, "delete_route") else {"singleton", "update_route"})
        if route and own and (cls.singleton or hasattr(cls, "delete_route")) and "id" not in vars(cls):
            path = route.partition(" ")[2].partition("?")[0].strip("/")
            cls.id = "/".join(f"{{{name}}}" for name in _http.names_in(route)) or path  # type: ignore[attr-defined]
        cls.__purvey_renames__ = tuple(cls.renames)  # type: ignore[attr-defined]
        if cls.collection_route and (cls.list_ids is Resource.list_ids or hasattr(cls.list_ids, "route")):
            cls.list_ids = _lister(cls.collection_route)  # type: ignore[method-assign]

    def request(
        self,
        route: str,
        values: Mapping[str, Any] | None = None,
        *,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        """Sends one request, and returns the reply's JSON, or `None` if the reply is empty.

        An example is `self.request("POST /repos/{name}/sync", {"name": args.name}, body={"force": True})`.

        A 429 or a refusal with `Retry-After` raises `RetryLater`, and so does a 502, 503 or 504 in reply to a `GET`. A
        404 or a 410 raises `NotFound`. Any other failure raises `ProviderError`, with the server's explanation.

        Args:
            route: The HTTP method and the path, with names in braces.
            values: The value for each name in the route. Each value is percent-encoded.
            query: The query parameters. A parameter whose value is `None` is left out, and a list repeats it.
            body: The body, which is sent as JSON, or as a form if `form` is set.
            headers: Headers to send besides the client's and those of the setting `headers`.
        """
        return _http.content(_http.checked(self.api, self._build(route, values or {}, query, body, headers)))

    def pages(
        self,
        route: str,
        values: Mapping[str, Any] | None = None,
        *,
        query: Mapping[str, Any] | None = None,
        paging: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Iterator[Any]:
        """Yields the items of a list, from all its pages.

        Each reply must be a list, or an object that holds one list. `route`, `values`, `query` and `headers` are the
        same as for `request`.

        The method follows a `Link` header, or an address under a usual key such as `next`. For any other API, `paging`
        says how to ask for the next page. Without it, a reply which shows that the list goes on is an error.

        | `paging` | Next request |
        |---|---|
        | `"page={page}"` | The query parameter `page` counts up. |
        | `"offset={count}"` | The query parameter `offset` is the number of items so far. |
        | `"cursor={meta.next}"` | The query parameter `cursor` is the reply's field `meta.next`. |
        | `"{links.next}"` | The address is the reply's field `links.next`. |
        """
        request = self._build(route, values or {}, query, None, headers)
        found = _lists.pages(self.api, request, paging, partial(_http.checked, self.api))
        return (item for items, _ in found for item in items)

    def create(self, args: A) -> S:
        """Creates the object, waits until it is ready, and reads it back. It fails if the object existed already.

        It calls `checkpoint` as soon as it knows the ID. So an override can call `super().create(args)` and then do
        more work, and a failure in that work leaves no orphan.
        """
        state: S = Lifecycle(self, None, args).create()
        return state

    def read(self, id: str, state: S | None) -> S | None:
        """Returns the object's present state, or `None` if the object is gone."""
        found: S | None = Lifecycle(self, state).read()
        return found

    def update(self, id: str, args: A, state: S) -> S:
        """Checks that the object is still the one that the stack recorded, changes it, and waits until that shows."""
        updated: S = Lifecycle(self, state, args).update()
        return updated

    def delete(self, id: str, state: S) -> None:
        """Checks that the object is still the one that the stack recorded, deletes it, and waits until it is gone."""
        Lifecycle(self, state).delete()

    def preview(self, args: A, outputs: dict[str, Any]) -> dict[str, Any]:
        """Refuses a change to an input that no request can update."""
        if type(self).update is RestResource.update:
            Lifecycle(self, None, args).refuse_the_impossible()
        return outputs

    @property
    def _layout(self) -> Layout:
        cls: type = type(self)
        return layout_of(cls)

    def _build(
        self,
        route: str,
        values: Mapping[str, Any],
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
    ) -> httpx.Request:
        if not hasattr(self, "api"):
            raise ProviderError(f"{type(self).__name__} needs a @provider.client function that returns an httpx.Client")
        method, path = _http.fill(route, values)
        path, _, fixed = path.partition("?")
        params = httpx.QueryParams(fixed).merge({key: it for key, it in (query or {}).items() if it is not None})
        json, data = (None, _http.form(body or {})) if self.form else (body, None)
        merges = route == self.update_route and self.update_sends == "patch"
        media_type = "application/merge-patch+json" if merges else self.media_type
        sent = httpx.Headers({"Content-Type": media_type} if media_type and json is not None else {})
        for more in (self.headers, headers):
            sent.update(more)
        request = self.api.build_request(method, path, params=params, json=json, data=data, headers=sent)
        if not request.url.scheme:
            raise ProviderError(f"{route} cannot be sent: the httpx.Client needs a base_url such as https://host/api")
        return request


def _lister(route: str) -> Callable[..., Any]:
    """Makes a `list_ids` handler whose filters are the fields in `route`."""

    def list_ids(self: RestResource[Any, Any], **filters: Any) -> Iterator[tuple[dict[str, Any], str]]:
        return Target(self, None).listed(filters)

    names = _http.names_in(route)
    parameters = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in ("self", *names)]
    list_ids.__annotations__ = dict.fromkeys(names, str)
    vars(list_ids).update(__signature__=inspect.Signature(parameters), route=route)
    return list_ids
