"""Serves List, which gives the IDs and names of existing resources, a page at a time."""

import inspect
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from itertools import islice
from typing import Any

from purvey._codec.dump import sort_key
from purvey._definitions.model import CustomResource
from purvey._errors import BadRequest, ProviderError
from purvey._operations import arguments
from purvey._operations.handlers import Handlers, as_id, id_of
from purvey._runtime.operation import Operation
from purvey._runtime.threads import run_shared
from purvey_proto import provider_pb2 as pb

_MAX_PAUSED = 16


class _Listing:
    """One call of the author's `list_ids`, which is paused between pages."""

    def __init__(self, handlers: Handlers, filters: dict[str, Any]) -> None:
        self.context = handlers.context
        source = handlers.call("list_ids", kwargs=filters, retry=False)
        if not (isinstance(source, Iterable | AsyncIterable) or hasattr(source, "__getitem__")):
            raise ProviderError(f"list_ids must yield the IDs or return a list of them, not {type(source).__name__}")
        self._items = aiter(source) if isinstance(source, AsyncIterable) else iter(source)
        self.ahead: list[Any] = []
        """The results that have been taken from `list_ids` but not sent yet."""

    def take(self, operation: Operation, count: int | None) -> list[Any]:
        ahead, self.ahead = self.ahead, []
        more = None if count is None else count - len(ahead)
        taking = _take_async if isinstance(self._items, AsyncIterator) else _take
        return ahead + list(operation.call(taking, (self._items, more), retry=False))

    def close(self) -> None:
        if inspect.isasyncgen(self._items):
            run_shared(self._items.aclose())
        elif inspect.isgenerator(self._items):
            self._items.close()


def list_ids(operation: Operation, request: pb.ListRequest) -> list[pb.ListResponse]:
    """Returns one page of results. The continuation token is the number of IDs that have been sent already.

    The process that sent those IDs continues its paused listing. Any other process starts again and skips that many.
    """
    resource, query = operation.instance.package.resource(request.token), operation.decode(request.query)
    limit, page_size, continuation = request.limit, request.page_size, request.continuation_token
    if resource.filters is None:
        raise ProviderError(f"{resource.token} cannot be listed, because it has no `list_ids` handler")
    if continuation and not (continuation.isascii() and continuation.isdecimal() and len(continuation) < 18):
        raise BadRequest("the continuation token is not one that this provider gave out")
    filters = arguments.validated(operation, resource.filters, arguments.prepared(operation, resource.filters, query))
    start, paused, subject = int(continuation or 0), operation.instance.listings, (resource.token, sort_key(query))
    paged = page_size > 0 and not 0 < limit <= page_size
    # Fetch one result more than the page holds, to find out whether there is a next page.
    count = page_size + 1 if paged else limit if limit > 0 else None

    def fetch() -> tuple[_Listing, list[Any]]:
        if listing := paused.pop((subject, start), None):
            listing.context.belong_to(operation)
        else:
            listing = _Listing(Handlers(operation, resource), filters)
            listing.take(operation, start)
        return listing, listing.take(operation, count)

    listing, found = operation.retrying(fetch)
    if paged and len(found) > page_size:
        listing.ahead.append(found.pop())
        paused[subject, start + page_size] = listing
        if not start:
            operation.instance.close_later(listing.close)
        for stale in list(paused)[:-_MAX_PAUSED]:
            paused.pop(stale, None)
    else:
        listing.close()
    more = [pb.ListResponse(continuation={"continuation_token": str(start + page_size)})] if listing.ahead else []
    return [_result(resource, item) for item in found] + more


def _result(resource: CustomResource, item: Any) -> pb.ListResponse:
    id, name = item if isinstance(item, tuple) and len(item) == 2 else (item, "")
    if resource.id and not as_id(id):
        id = id_of(resource, id)
    if not as_id(id):
        raise ProviderError("list_ids gave an ID that is empty or not a string; yield each ID, or an (id, name) pair")
    return pb.ListResponse(result={"id": as_id(id), "name": as_id(name)})


def _take(source: Any, count: int | None) -> list[Any]:
    return list(islice(source, count))


async def _take_async(source: AsyncIterator[Any], count: int | None) -> list[Any]:
    found: list[Any] = []
    while len(found) != count and (item := await anext(source, found)) is not found:
        found.append(item)
    return found
