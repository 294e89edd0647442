"""Finds the one object that an operation is about, and tells it from others that may have its key."""

from __future__ import annotations

import hashlib
import logging
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import unquote

import httpx
from pydantic import TypeAdapter

from purvey._codec import api_json
from purvey._codec.dump import static_default
from purvey._errors import NotFound, ProviderError, RetryLater
from purvey._types.markers import Unreadable
from purvey.rest import _bodies, _http, _lists
from purvey.rest._json import Json, alike, dig, is_mask
from purvey.rest._replies import Reply, Signs, classify, holds

if TYPE_CHECKING:
    from purvey.rest._resource import RestResource

log = logging.getLogger("purvey.rest")
T = TypeVar("T")

_FIRST_PAUSE = 0.1
_CREATED = re.compile("(?i)(date|time)?[-_]?(created?|creation|inserted)([-_]?(at|on|date|time|stamp|utc))*")
_TIMES = TypeAdapter(datetime)


class Target:
    """The object of one operation.

    The stack keeps a memo beside the object's state, with these keys:

    - `address`: a digest of the base URL at which the object was last seen.
    - `created`: its time of creation.
    - `shown`: the fields that reads have shown, and a sign for each input that they showed with the wrong type.
    - `defaults`: a checksum of each value that the server chose in one of the stack's writes.
    - `empty`: the form of the collection's reply if it was empty before the create, or None if that was a real list.
    - `resets`: set once an update has reset what its body left out.
    - `secret`: the values that an unfinished update may have reset, as JSON text, which the engine encrypts.
    - `unseen`: set from a create until a read finds the object.
    - `job`: the address of the job that makes it, while the ID is only a stand-in.
    - `imported`: set if the stack did not create it.
    - `moving`: the key that a rename or a job may have given it, until an update has succeeded.
    - `sent`: the inputs that an unfinished write may have set.
    """

    def __init__(self, rest: RestResource[Any, Any], state: Any, args: Any = None) -> None:
        self.args = args
        """The new inputs, in a create or an update."""
        self.rest, self.context, self.layout = rest, rest.context, rest._layout
        self.memo = self.context._memo
        self.state = state
        """The latest state that is known."""
        self.identity = _http.names_in(getattr(rest, "delete_route", None) or rest.update_route)
        given = self.identity if rest.singleton else _http.names_in(getattr(rest, "create_route", None))
        self.guessed = [name for name in self.identity if name not in given]
        """The fields of the ID that `create_route` lacks."""
        self._snapshot = _lists.Snapshot(0)
        """The latest search of the collection."""
        self.readable = bool(rest.read_route or rest.collection_route)

    @cached_property
    def old_args(self) -> Any:
        return self.context.old_args if self.args is not None else None

    @cached_property
    def ids(self) -> Json:
        return dict(self.context.id_parts)

    @cached_property
    def signs(self) -> Signs:
        rest, fields = self.rest, self.layout.state.type.by_name
        inputs = self.layout.readable.values()
        has_values = any(twin.name not in self.identity for twin in inputs)
        made_of_inputs = fields.keys() <= {twin.name for twin in self.layout.twins.values()}
        keys = [fields[name] for name in self.identity if name in fields]
        return Signs(
            rest.envelope,
            rest.ready_when,
            rest.failed_when,
            rest.absent_when,
            rest.absent_statuses,
            rest.absent_if_empty,
            [api_json.place_of(twin) for twin in inputs],
            [api_json.place_of(field) for field in fields.values()],
            [api_json.place_of(field)[0] for field in fields.values() if field.shape.marker(Unreadable)],
            [api_json.place_of(field) for field in keys],
            "a key or an input"
            if any(field.wire in self.memo.get("shown", ()) for field in keys)
            else "a field"
            if self.guessed and (has_values or not made_of_inputs)
            else "an object"
            if has_values
            else "nothing",
        )

    def path(self, ids: Json | None = None) -> str:
        route = getattr(self.rest, "delete_route", None) or self.rest.update_route or ""
        return _http.fill(route, ids or self.ids)[1].partition("?")[0]

    def field(self, data: Any, name: str) -> Any:
        return dig(data, api_json.place_of(self.layout.state.type.by_name[name]))

    def key_in(self, url: httpx.URL) -> Json | None:
        """The parts of the ID in an address, or None if that cannot be the address of this object."""
        route = self.rest.read_route or getattr(self.rest, "delete_route", None) or self.rest.update_route or ""
        pieces = _http.PLACEHOLDER.split(route.partition(" ")[2].partition("?")[0].rstrip("/"))
        # A proxy may change the start of the path. A route with no word of its own has nothing else to go by.
        start = "" if "".join(pieces[::2]).strip("/") else "^" + re.escape(self.rest.api.base_url.path.rstrip("/"))
        pattern = start + "([^/]+)".join(map(re.escape, pieces[::2])) + "/?$"
        found = re.search(pattern, url.raw_path.decode().partition("?")[0])
        parts = dict(zip(pieces[1::2], map(unquote, found.groups()), strict=True)) if found else {}
        agree = all(alike(it, _http.text(self.ids.get(name, it))) for name, it in parts.items())
        return parts if found and agree else None

    def _agreement(self, values: Json | None) -> list[bool]:
        """For each plain input that `values` shows, whether it has the program's value. A default proves nothing."""
        sent, pairs = _bodies.json_of(self.layout.args, self.args or self.context.old_args), []
        for field, twin in self.layout.readable.items():
            if (given := dig(sent, api_json.place_of(field))) != static_default(field):
                pairs.append((given, self.field(values, twin.name)))
        return _agreement(pairs)

    def echoes(self, values: Json | None, how: Callable[[list[bool]], bool] = all) -> bool:
        """Whether `values` repeats the inputs, and so describes the object and not a job."""
        agreement = self._agreement(values)
        return bool(agreement) and how(agreement)

    def contradicts(self, values: Json | None) -> bool:
        return not all(self._agreement(values))

    def patiently(self, attempt: Callable[[], T]) -> T:
        """Repeats `attempt` while it raises RetryLater, with a status line, until the timeout or Ctrl-C.

        The error must not reach the core, which would start the whole handler again.
        """
        longest, pause, due, reason = self.rest.poll_interval, _FIRST_PAUSE, 0.0, ""

        def step() -> list[T] | ProviderError | None:
            nonlocal pause, due, reason
            try:
                return [attempt()] if time.monotonic() >= due else None
            except RetryLater as signal:
                if reason != (reason := str(signal)):
                    self.context.status(reason)
                due, pause = time.monotonic() + max(min(pause, longest), signal.after or 0), min(2 * pause, longest)
                return None
            except ProviderError as failure:
                return failure

        try:
            outcome = self.context.poll(step, interval=min(longest, _FIRST_PAUSE), timeout=self.rest.poll_timeout)
        except ProviderError as stop:
            raise ProviderError(f"{stop} ({reason})") from None
        if isinstance(outcome, ProviderError):
            raise outcome
        return outcome[0]

    def fetch(self, request: httpx.Request) -> httpx.Response:
        def attempt() -> httpx.Response:
            response = _http.checked(self.rest.api, request)
            if response.status_code == 202:
                raise RetryLater(f"{_http.title(request)} answered 202", _http.pause(response))
            return response

        return self.patiently(attempt)

    def read(self) -> Any:
        adopting = self.state is None and not self.context.old_args
        if not self.readable:
            if adopting:
                raise ProviderError("the API has no way to read this kind of object, so it cannot be imported")
            return self.state or self.decode({}, whole=True)
        found = self.locate(refreshing=not adopting)
        if found.kind == "absent" or self.is_another(found):
            self.confirm_absence()
            if found.kind != "absent":
                log.warning("%s is now another object than the one that this stack made", self.path())
            return None
        if adopting:
            self.memo["imported"] = True
        self.remember(found.values)
        return self.decode(found.values or {}, read=True, whole=not self.context._deleting)

    def decode(self, data: Json, *, read: bool = False, whole: bool = False) -> Any:
        """Makes the state from the object's JSON. `read` says that a read gave it, and not a write."""
        reading = _bodies.Reading(self.layout, self.memo.get("shown"), read=read, whole=whole)
        self.state = reading.state(data, self.ids, self.state, self.args, self.old_args)
        if read:
            self.memo["shown"] = sorted(reading.shown)
        return self.state

    def locate(self, *, refreshing: bool = False, written: bool = False) -> Reply:
        """Looks for the object under its key, and under the one that an unfinished operation may have given it.

        `written` says that this operation has just written the object, which may have renewed its time of creation.
        """
        found, moved = None, self.ids | self.memo.get("moving", {})
        if moved != self.ids:
            found = self.look(moved)
            if found.kind == "absent" or self.is_another(found, timed=not written):
                found = None
        old = self.look(self.ids, refreshing=refreshing)
        if found and old.kind != "absent" and old.values != found.values and not self.is_another(old):
            if written:
                return old
            raise ProviderError(
                f"a rename has not finished, and both {self.path()} and {self.path(moved)} exist. Try again later, or "
                "remove the resource with `pulumi state delete` and import the right object"
            )
        self.ids = moved if found else self.ids
        return found or old

    def look(self, ids: Json, *, refreshing: bool = False) -> Reply:
        """Reads an object. The reply either is absent or has the object's values."""

        def attempt() -> Reply:
            rest = self.rest
            if not rest.read_route:
                return self._search(ids, refreshing)
            response = _http.send(rest.api, rest._build(rest.read_route, ids), repeatable=True)
            return classify(self.signs, response, reading=True).about_an_object()

        found = self.patiently(attempt)
        for name in self.guessed if found.kind != "absent" else ():
            # After a rename, the old key may still lead to the object.
            key, keys = self.field(found.values, name), (ids[name], self.memo.get("moving", {}).get(name, ids[name]))
            if key is not None and not any(alike(key, _http.text(it)) for it in keys):
                raise ProviderError(
                    f"{self.path(ids)} answered with an object whose {name} is {key!r}, so it was left alone. "
                    f"Either it has been renamed, or the key in that path is another field than {name}"
                )
        return found

    @cached_property
    def _item_keys(self) -> list[str]:
        """The fields that tell the items of the collection apart."""
        return [name for name in self.identity if name not in _http.names_in(self.rest.collection_route)]

    def _items(self, request: httpx.Request) -> Iterator[tuple[list[tuple[list[str], Json]], int | None]]:
        """Yields each page of the collection, with the key and the JSON of each of its items, and its blank form."""

        def keyed(item: Any) -> tuple[list[str], Json]:
            if not isinstance(item, dict):
                item, bare = {}, item
                api_json.put(item, self.layout.state.type.by_name[self._item_keys[-1]], bare)
            inner = item.get(self.rest.envelope)
            if isinstance(inner, dict) and any(self.field(item, name) is None for name in self._item_keys):
                item = inner
            return [self.field(item, name) for name in self._item_keys], item

        for items, form in _lists.pages(self.rest.api, request, self.rest.paging, self.fetch):
            found = [([*map(str, key)], item) for key, item in map(keyed, items) if None not in key]
            if items and not found:
                raise ProviderError(
                    f"the items of {_http.title(request)} have no {' and '.join(self._item_keys)}, so the object "
                    "cannot be told from the others; the provider should give the field's place with Remote"
                )
            yield found, form

    def _search(self, ids: Json, refreshing: bool) -> Reply:
        request = self.rest._build(self.rest.collection_route or "", ids)
        wanted = [_http.text(ids[name]) for name in self._item_keys]

        def index(key: list[str]) -> tuple[str, ...]:
            # Some servers change the case of a name that they were given.
            return tuple(key if self.guessed else map(str.lower, key))

        def take() -> _lists.Snapshot:
            snapshot = _lists.Snapshot(time.monotonic())
            try:
                for items, form in self._items(request):
                    snapshot.blank = form
                    snapshot.pages += 1
                    for key, item in items:
                        snapshot.items.setdefault(index(key), []).append((key, item))
            except _lists.Truncated as failure:
                snapshot.truncated = failure
            except NotFound:
                pass  # The collection has gone with its owner.
            return snapshot

        kind: type = type(self.rest)
        listing = _lists.listing(self.rest.api, (kind, str(request.url), self.rest.paging, *self._item_keys))
        snapshot = listing.search(index(wanted), take, self.context, refreshing=refreshing)
        self._snapshot = snapshot
        # The list's own headers, such as its ETag, say nothing about the item.
        response = httpx.Response(200, request=request)
        matches = sorted(snapshot.items.get(index(wanted), []), key=lambda match: match[0] != wanted)
        replies = [classify(self.signs, response, reading=True, item=item) for _, item in matches]
        absent = replies[0] if replies else Reply("absent", response)
        return next((reply.about_an_object() for reply in replies if reply.kind != "absent"), absent)

    def learn_emptiness(self, values: Json) -> None:
        """Notes how the API writes an empty list, if the collection is empty before the create."""
        with suppress(ProviderError):
            items, form = next(self._items(self.rest._build(self.rest.collection_route or "", values)))
            if not items:
                self.memo["empty"] = form

    @property
    def listed_vaguely(self) -> bool:
        """Whether the latest search of the collection ended with a reply that had no list in it."""
        return self._snapshot.blank is not None and not self.rest.absent_if_empty

    def _blank_means_empty(self) -> bool:
        """Whether that reply is known to be how this API writes an empty list."""
        # Numbered pages have to be asked for until one is empty, so every listing ends with such a reply.
        if self._snapshot.items and re.search("{(page|count)}", self.rest.paging or ""):
            return self.memo.get("empty", ...) is not None
        return bool(self.memo.get("empty") == self._snapshot.blank)

    def listed(self, filters: Mapping[str, Any]) -> Iterator[tuple[Json, str]]:
        """Yields the parts of the ID and the name of each object in the collection."""
        for items, _ in self._items(self.rest._build(self.rest.collection_route or "", filters)):
            for key, item in items:
                if not holds(self.rest.absent_when, item):
                    name = self.layout.state.type.by_name.get("name")
                    label = self.field(item, "name") if name and not name.shape.secret else ""
                    yield self.typed({**filters, **dict(zip(self._item_keys, key, strict=True))}), label

    def typed(self, ids: Json) -> Json:
        """The parts of an ID, each as a number or as text, whichever its field is."""
        fields = self.layout.state.type.by_name
        numbers = {name for name in ids if name in fields and getattr(fields[name].shape, "type", "") == "integer"}
        texts = {name: str(it) if type(it) is int else it for name, it in ids.items()}
        return texts | {name: int(ids[name]) for name in numbers if str(ids[name]).removeprefix("-").isdecimal()}

    @cached_property
    def _address(self) -> str:
        """A digest of the base URL, which may be a secret."""
        url = self.rest.api.base_url
        return hashlib.sha256(repr((url.scheme, url.host, url.port, url.path)).encode()).hexdigest()[:16]

    @property
    def _moved(self) -> bool:
        return bool(self.memo.get("address", self._address) != self._address)

    def created(self, data: Any) -> datetime | None:
        setting = self.rest.created_at
        parts = (it for it in (data, dig(data, "meta"), dig(data, "metadata")) if isinstance(it, dict))
        usual = (part[key] for part in parts for key in sorted(part) if _CREATED.fullmatch(key))
        for value in usual if setting is None else [dig(data, setting)] if setting else []:
            if isinstance(value, str):
                value = _http.http_date(value) or re.sub(" UTC$", "Z", value)
            with suppress(ValueError):
                if (found := _TIMES.validate_python(value)).year > 1970:
                    return found
        return None

    def remember(self, values: Json | None, *, seen: bool = True) -> None:
        """Notes what later operations need in order to recognise the object."""
        self.memo["address"] = self._address
        if created := self.created(values):
            self.memo["created"] = created.isoformat()
        if seen:
            self.memo.pop("unseen", None)

    @property
    def id_is_key(self) -> bool:
        return any(api_json.place_of(self.layout.state.type.by_name[name]) == ("id",) for name in self.guessed)

    def is_another(self, found: Reply, *, timed: bool = True) -> bool:
        """Whether the API's own `id` or, if `timed`, the time of creation shows that the key has passed on."""
        if self.rest.singleton:
            return False
        stored, values = _bodies.json_of(self.layout.state, self.state), found.values or {}
        ids = stored.get("id"), values.get("id")
        if None not in ids and not alike(*ids) and not self.id_is_key:
            return True
        # A stack from an earlier release has no memo, but its state may have the time.
        noted = self.memo.get("created")
        then = datetime.fromisoformat(noted) if noted else None if "unseen" in self.memo else self.created(stored)
        now = self.created(values)
        if timed and then and now and (then.tzinfo is None) == (now.tzinfo is None):
            # One route may show a time more precisely than another.
            return abs((now - then).total_seconds()) >= (0.001 if then.microsecond and now.microsecond else 1)
        # Under a new address, and with nothing else to go by, only the same values show that it is the same object.
        pairs = ((dig(stored, place), dig(values, place)) for place in self.signs.inputs)
        return self._moved and not all(_agreement(pairs))

    def own(self) -> Reply:
        """Reads the object before it is changed. Raises if the ID leads to another object."""
        found = self.locate()
        if found.kind != "absent":
            if self.is_another(found):
                self.refuse_another_address()
                raise self.stranger()
            self.remember(found.values)
        return found

    def stranger(self) -> ProviderError:
        return ProviderError(
            f"{self.path()} is another object than the one that this stack made, so it was left alone. "
            "If the stack's own object is gone, run `pulumi refresh`"
        )

    def refuse_another_address(self) -> None:
        if self._moved:
            raise ProviderError(
                f"the stack's {self.path()} was not found, but the API's address has changed since the object was last "
                "seen. Set the earlier address again or, if the object is really gone, run `pulumi state delete`"
            )

    def confirm_absence(self) -> None:
        """Raises if a 404 may only mean that the address is wrong, or that the credentials lack a permission."""
        self.refuse_another_address()
        if self.listed_vaguely and not self._blank_means_empty():
            raise ProviderError(
                f"{self.rest.collection_route} answered with no list, so {self.path()} may still exist. If that is how "
                "the API shows an empty list, the provider should set absent_if_empty. If the object is really gone, "
                "remove it with `pulumi state delete`"
            )

        def ask(route: str) -> ProviderError | None:
            response = _http.send(self.rest.api, self.rest._build(route, self.ids), repeatable=True)
            error = None if response.status_code == 405 else _http.refusal(response, repeatable=True)
            if isinstance(error, RetryLater):
                raise error
            # A proxy that has lost its way to the API may still serve a page of its own, at any path.
            if not error and "html" in response.headers.get("Content-Type", "") and response.text.lstrip()[:1] == "<":
                return ProviderError(f"{_http.title(response.request)} answered with a web page")
            return error

        failure = None
        for route in self.rest.witnesses:
            if not (failure := self.patiently(lambda route=route: ask(route))):  # type: ignore[misc]
                return
        if failure:
            raise ProviderError(
                f"{self.path()} was not found, but the address may be wrong or the credentials may only lack the "
                f"permission to see it, since {failure}. If it is really gone, remove it with `pulumi state delete`"
            )


def _agreement(pairs: Iterable[tuple[Any, Any]]) -> list[bool]:
    plain = (pair for pair in pairs if all(isinstance(it, str | int) and not is_mask(it) for it in pair))
    return [alike(*pair) for pair in plain]
