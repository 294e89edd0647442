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
from purvey.rest._json import dig, mark
from purvey.rest._replies import is_error

_ITEMS = ("items", "data", "results", "result", "value", "values")
_NOT_ITEMS = ("errors", "messages", "warnings", "links", "_links")
_ABOUT_THE_LIST = re.compile("(?i)total|count|next|prev|pag|cursor|limit|offset|more|link|meta|kind|etag|success|^ok$")
_VERDICTS = ("code", "status", "errcode", "errno", "msg", "message")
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
) -> Iterator[tuple[list[Any], int | None]]:
    """Yields, for each page, those of its items that no earlier page had.

    With them comes a checksum of the reply's form if the page has no list at all, and otherwise None.
    """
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
            yield [], None
            return
        reply = _http.content(response)
        listed = _items(reply, response)
        items = listed or []
        fresh = [item for item in items if repr(item) not in known]
        yield fresh, _form(reply) if listed is None else None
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
        url = request.url
        if value:
            url = url.copy_set_param(parameter, value) if parameter and not linked else response.url.join(str(value))
        if url in visited:
            # With the wrong `paging`, the first page seems to be the last, or the server sends it again.
            stuck = not paging or (items and (number == 1 or not fresh))
            if stuck and not linked and _goes_on(reply, response, len(known) if paging else seen, number):
                raise Truncated(
                    f"{_http.title(request)} has more pages, and the provider should set paging to get them"
                )
            return
        visited.add(url)
        request = _http.follow_up(api, request, url)


def _items(reply: Any, response: httpx.Response) -> list[Any] | None:
    """The items of a page, or None if it has no list at all.

    Go writes an empty list as null, and JSON that is made from protobuf leaves it out. So may a server that is failing.
    """
    if isinstance(reply, list) or reply is None:
        return [] if response.status_code == 204 else reply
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
        counts_none = any(_TOTAL.match(key) and it == 0 for key, it in _facts(reply))
        if not lists and len(others) == 1 and isinstance(others[0], dict):
            return _items(others[0], response)
        if len(found) < 2 and (lists or not others or None in others):
            has_null = any(parts.get(key, ...) is None for key in _ITEMS)
            return [] if usual or counts_none or (lists and not has_null) else None
    raise ProviderError(
        f"{_http.title(response.request)} answered with neither a list nor an object that holds one list"
    )


def _form(reply: Any) -> int:
    """A checksum of a reply's keys, and of what it says about its own success."""
    return mark([reply and sorted(key for key, _ in _facts(reply)), *(dig(reply, [key]) for key in _VERDICTS)])


def _next_address(reply: Any) -> str | None:
    found = (dig(reply, place) for place in _NEXT_ADDRESSES)
    return next((it for it in found if isinstance(it, str) and re.match(r"https?://|/.*\?|\?", it)), None)


def _facts(reply: Any) -> list[tuple[str, Any]]:
    """The entries of a reply, and of the objects directly in it."""
    parts = [reply, *reply.values()] if isinstance(reply, dict) else []
    return [fact for part in parts if isinstance(part, dict) for fact in part.items()]


def _goes_on(reply: Any, response: httpx.Response, seen: int, number: int) -> bool:
    facts = [*response.headers.items(), *_facts(reply)]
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
    blank: int | None = None
    """The form of the last page, if that had no list at all."""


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
