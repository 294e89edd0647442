"""List: the IDs of existing resources, a page at a time."""

import inspect
from collections.abc import AsyncIterable, Iterable
from itertools import islice
from typing import Any, NamedTuple

from purvey._definitions.model import CustomResource
from purvey._errors import BadRequest, ProviderError
from purvey._operations import arguments
from purvey._operations.handlers import Handlers, as_id
from purvey._runtime.operation import Operation
from purvey._values.model import Properties


class Page(NamedTuple):
    ids: list[str]
    continuation: str


def list_ids(
    operation: Operation, resource: CustomResource, query: Properties, limit: int, page_size: int, continuation: str
) -> Page:
    """The continuation is the number of IDs already sent, so that any process can serve the next page."""
    if resource.filters is None:
        raise ProviderError(f"{resource.token} cannot be listed")
    if continuation and not (continuation.isascii() and continuation.isdecimal() and len(continuation) < 18):
        raise BadRequest("the continuation token is not one that this provider gave out")
    filters = arguments.validated(operation, resource.filters, arguments.prepared(operation, resource.filters, query))
    start = int(continuation or 0)
    paged = page_size > 0 and not 0 < limit <= page_size
    count = page_size if paged else limit if limit > 0 else None
    # One more than the page holds shows whether there is a next one.
    stop = None if count is None else start + count + paged
    source = Handlers(operation, resource).call("list_ids", **filters)
    found = operation.call(_take_async if isinstance(source, AsyncIterable) else _take, source, stop)
    ids = [as_id(item) for item in found[start:]]
    if not all(ids):
        raise ProviderError("list_ids gave an ID that is empty or not a string")
    return Page(ids[:count], str(start + page_size) if paged and len(ids) > page_size else "")


def _take(source: Iterable[Any], stop: int | None) -> list[Any]:
    return list(islice(source, stop))


async def _take_async(source: AsyncIterable[Any], stop: int | None) -> list[Any]:
    found = []
    async for item in source:
        found.append(item)
        if len(found) == stop:
            break
    if inspect.isasyncgen(source):
        await source.aclose()
    return found
