"""Follows the pages of a list, and shares one listing among the operations that search it at the same time."""

import re
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

import httpx

from purvey._api.context import Context
from purvey._errors import NotFound, ProviderError, RetryLater
from purvey.rest import _http
from purvey.rest._json import dig
from purvey.rest._replies import is_error

_ITEMS = ("items", "data", "results", "result", "value", "values")
_NOT_ITEMS = ("errors", "messages", "warnings", "links", "_links")
_ABOUT_THE_LIST = re.compile("(?i)total|count|next|prev|pag|cursor|limit|offset|more|link|meta|kind|etag|success|^ok$")
_NEXT_ADDRESSES = ("next", "nextLink", '["@odata.nextLink"]', "next_page", "links.next", "_links.next.href")
_MORE = re.compile("(?i)^((x-)?next|has_?(more|next)|(is_?)?truncated|continu)")
_TOTAL = re.compile("(?i)^(x-)?(total[-_]?(count|items|size|results|elements)?|count)$")
_PAGES = re.compile("(?i)^(x-)?((total|last|num)[-_]?pages?|page_?count)$")
_MOST_LISTINGS = 4
_KEPT_SECONDS = 30


class Truncated(ProviderError):
    """The API says that a list goes on, but the rest cannot be had."""


def pages(
    api: httpx.Client, request: httpx.Request, paging: str | None, fetch: Callable[[httpx.Request], httpx.Response]
) -> Iterator[list[Any]]:
    """Yields, for each page, those of its items that no earlier page had."""
    seen, known, linked = 0, set[str](), False
    parameter, _, source = (paging or "").rpartition("=")
    source, visited = source.strip("{}"), {request.url}
    for number in count(1):
        try:
            response = fetch(request)
        except NotFound as failure:
            if number == 1:
                raise
            if linked or source not in ("page", "count"):
                raise Truncated(f"the list breaks off: {failure}") from None
            yield []
            return
        reply = _http.content(response)
        items = _items(reply, response)
        fresh = [item for item in items if repr(item) not in known]
        yield fresh
        seen += len(items)
        known.update(map(repr, fresh))
        link = _http.next_link(response) or (None if paging else _next_address(reply))
        linked = linked or bool(link)
        if linked or not paging:
            value: Any = link
        elif source in ("page", "count"):
            # Pages may count from 0 or from 1, so a second request that repeats the first page is not the end.
            value = (fresh or (items and source == "page" and number == 2)) and (number if source == "page" else seen)
        else:
            value = dig(reply, source)
        if not value:
            if not (linked or paging) and _goes_on(reply, response, seen, number):
                raise Truncated(
                    f"{_http.title(request)} has more pages, and the provider should set paging to get them"
                )
            return
        url = (
            request.url.copy_set_param(parameter, value) if parameter and not linked else response.url.join(str(value))
        )
        if url in visited:
            return
        visited.add(url)
        request = _http.follow_up(api, request, url)


def _items(reply: Any, response: httpx.Response) -> list[Any]:
    if isinstance(reply, list) or reply is None:
        return reply or []
    if isinstance(reply, dict):
        parts = {key: it for key, it in reply.items() if key not in _NOT_ITEMS}
        lists = {key: it for key, it in parts.items() if isinstance(it, list)}
        usual = [it for key, it in lists.items() if key in _ITEMS]
        filled = [it for it in lists.values() if it]
        found = usual if len(usual) == 1 else [it for it in filled if isinstance(it[0], dict)] or filled
        if len(found) == 1 and found[0]:
            return found[0]
        if is_error(reply):
            raise ProviderError(
                f"{_http.title(response.request)} answered with an error: {_http.explanation(response)}"
            )
        others = [it for key, it in parts.items() if not _ABOUT_THE_LIST.search(key)]
        if not lists and len(others) == 1 and isinstance(others[0], dict):
            return _items(others[0], response)
        # JSON that is made from protobuf leaves an empty list out, and Go writes it as null.
        if len(found) < 2 and (lists or not others or None in others):
            return []
    raise ProviderError(
        f"{_http.title(response.request)} answered with neither a list nor an object that holds one list"
    )


def _next_address(reply: Any) -> str | None:
    found = (dig(reply, place) for place in _NEXT_ADDRESSES)
    return next((it for it in found if isinstance(it, str) and re.match(r"https?://|/.*\?|\?", it)), None)


def _goes_on(reply: Any, response: httpx.Response, seen: int, number: int) -> bool:
    parts = [reply, *reply.values()] if isinstance(reply, dict) else []
    facts = [*response.headers.items(), *(fact for part in parts if isinstance(part, dict) for fact in part.items())]
    facts.append(("total", response.headers.get("Content-Range", "").rpartition("/")[2]))
    numbers = [(key, int(it)) for key, it in facts if str(it).isdecimal()]
    more = any((_TOTAL.match(key) and it > seen) or (_PAGES.match(key) and it > number) for key, it in numbers)
    return more or any(it and _MORE.match(key) for key, it in facts)


@dataclass
class Snapshot:
    """One pass over a list."""

    started: float
    items: dict[Hashable, list[Any]] = field(default_factory=dict)
    pages: int = 0
    truncated: Truncated | None = None
    blank: bool = False


class Listing:
    """The latest passes over one collection."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._passes: list[Snapshot] = []
        self._finished = 0.0
        self._shared: float | None = None
        """The start of the pass from which on refreshes are served."""
        self._served: set[Hashable] = set()

    def search(self, key: Hashable, take: Callable[[], Snapshot], context: Context, *, refreshing: bool) -> Snapshot:
        """Returns a pass that has the item with this key, or that can be believed to lack it.

        A pass serves every operation that began before it did. The engine refreshes only a few resources at a time, so
        once refreshes have overlapped, a recent pass also serves later ones. It serves each object once, and no write
        relies on it.
        """
        since = time.monotonic()
        context.poll(lambda: self._lock.acquire(timeout=0.1), interval=0)
        try:
            if not refreshing or key in self._served or since - self._finished > _KEPT_SECONDS:
                self._served.clear()
                self._shared = None
            if refreshing:
                self._served.add(key)
                if self._shared is None and self._finished > since:
                    self._shared = self._passes[-1].started
            return self._search(key, take, min(since, self._shared or since))
        finally:
            self._lock.release()

    def _search(self, key: Hashable, take: Callable[[], Snapshot], since: float) -> Snapshot:
        for left in reversed(range(_MOST_LISTINGS + 1)):
            if recent := [it for it in self._passes if it.started >= since]:
                first, last = recent[0], recent[-1]
                if key in last.items or (last.pages < 2 and not last.truncated):
                    return last
                # A pass skips an item only if one that it has already met is deleted meanwhile, which shifts the pages.
                steady = first is not last and key not in first.items and first.items.keys() <= last.items.keys()
                if steady and (first.truncated and last.truncated):
                    raise ProviderError(str(last.truncated))
                if steady and not (first.truncated or last.truncated):
                    return last
            if left:
                self._passes = [*self._passes[-1:], take()]
                self._finished = time.monotonic()
        raise RetryLater("the list keeps changing between its pages")


_listings: WeakKeyDictionary[httpx.Client, dict[Hashable, Listing]] = WeakKeyDictionary()
_REGISTRY = threading.Lock()


def listing(api: httpx.Client, collection: Hashable) -> Listing:
    with _REGISTRY:
        return _listings.setdefault(api, {}).setdefault(collection, Listing())
