"""Sends requests to a REST API, turns failed replies into errors, and follows pages."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import count
from typing import Any
from urllib.parse import quote

import httpx

from purvey._errors import NotFound, ProviderError, RetryLater

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_MOST_SENDS = 5
_LONGEST_TEXT = 500
_UNSURE = "The server may have acted on it, so look there before you try again"


def fill(route: str, values: Mapping[str, Any]) -> tuple[str, str]:
    """Returns a route's method and path. Each value is percent-encoded, so that it stays one segment of the path."""

    def step(match: re.Match[str]) -> str:
        value = values.get(match[1])
        if value is None or (text := str(getattr(value, "value", value))) in ("", ".", ".."):
            raise ProviderError(f"{route} needs a value for {match[1]} that is not empty, '.' or '..'")
        return quote(text, safe="")

    method, _, path = route.partition(" ")
    if "/" in method:
        raise ProviderError(f"the route {route!r} must start with an HTTP method and a space, as in 'GET /labels'")
    return method, PLACEHOLDER.sub(step, path)


def form(value: Any, *, top: bool = True) -> Any:
    """Converts a body into a form's fields. A field that is an object becomes JSON text, which is OpenAPI's default."""
    if isinstance(value, Mapping):
        return {key: form(it, top=False) for key, it in value.items()} if top else json.dumps(value)
    return [form(it, top=False) for it in value] if isinstance(value, list) else value


def send(api: httpx.Client, request: httpx.Request, *, repeatable: bool) -> httpx.Response:
    """Returns a successful response or raises. If the request is not `repeatable`, only a 429 raises RetryLater."""
    what, changes = f"{request.method} {request.url.path}", request.method != "GET"
    for attempt in range(1, _MOST_SENDS + 1):
        if _origin(request.url) != _origin(api.base_url):
            raise ProviderError(
                f"{what} leads to {request.url.scheme}://{request.url.netloc.decode()}, "
                "which is not the configured address and gets no credentials"
            )
        try:
            response = api.send(request, follow_redirects=False)
        except httpx.LocalProtocolError:
            raise ProviderError(
                f"{what} cannot be sent: a credential or header has a line break or a space at its end"
            ) from None
        except (httpx.ConnectError, httpx.ConnectTimeout) as failure:
            raise ProviderError(f"{what} cannot reach {request.url.netloc.decode()}: {failure}") from None
        except httpx.RequestError as failure:
            # Try again, since a server may close a kept-alive connection just as the client reuses it.
            if repeatable and attempt < _MOST_SENDS and not isinstance(failure, httpx.TimeoutException):
                continue
            advice = "" if repeatable else f". {_UNSURE}"
            raise ProviderError(f"{what} got no whole answer ({type(failure).__name__}){advice}") from None
        moved = response.next_request
        # A write follows a redirect only to add or drop a slash, since another path may be another object.
        if not moved or (changes and _target(moved) != _target(request)):
            break
        moved.url = moved.url.copy_merge_params(api.params) if api.params else moved.url
        request = moved
    status = response.status_code
    if response.is_success:
        return response
    cause = f"a redirect to {moved.url.path}, which was not followed" if moved else _explanation(response)
    message = f"{what} failed with status {status}: {cause}"
    if status == 429 or (repeatable and status in (502, 503, 504)):
        raise RetryLater(message, after=_pause(response))
    if (status >= 500 or status in (302, 303)) and not repeatable:
        raise ProviderError(f"{message.rstrip('.')}. {_UNSURE}")
    raise NotFound(message) if status in (404, 410) else ProviderError(message)


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _target(request: httpx.Request) -> tuple[str, str]:
    return request.method, request.url.path.rstrip("/")


def _explanation(response: httpx.Response) -> str:
    """The server's error message, on one line. Any request values that a validator echoes are left out."""

    def words(value: Any) -> str:
        if isinstance(value, list):
            return "; ".join(filter(None, map(words, value)))
        if not isinstance(value, dict):
            return "" if value is None else str(value)
        known = [key for key in value if re.search(r"(?i)message|^msg$|detail|^errors?$|description|title|reason", key)]
        place = ".".join(map(str, value["loc"])) if isinstance(value.get("loc"), list) else value.get("field")
        found = (words(value[key]) if known else f"{key}: {words(value[key])}" for key in known or value)
        return ": ".join(filter(None, [place and str(place), *found]))

    try:
        text = words(response.json())
    except (ValueError, RecursionError):
        text = "" if "html" in response.headers.get("Content-Type", "") else response.text
    # Long text is cut only at a line's end. A cut elsewhere could leave half a secret, which masking would miss.
    lines = text.splitlines() or [""]
    text = text if len(text) <= _LONGEST_TEXT else lines[0] if len(lines[0]) <= 10 * _LONGEST_TEXT else ""
    return "".join(char if char.isprintable() else " " for char in text).strip() or response.reason_phrase


def _pause(response: httpx.Response) -> float | None:
    asked = response.headers.get("Retry-After", "")
    if asked.isdecimal():
        return float(asked)
    until = http_date(asked)
    now = http_date(response.headers.get("Date", "")) or datetime.now(UTC)
    return max(0.0, (until - now).total_seconds()) if until else None


def http_date(text: str) -> datetime | None:
    with suppress(ValueError):
        found = parsedate_to_datetime(text)
        return found if found.tzinfo else found.replace(tzinfo=UTC)
    return None


def content(response: httpx.Response) -> Any:
    """The reply's JSON, or None if it is empty."""
    try:
        return response.json() if response.content.strip() else None
    except ValueError:
        request = response.request
        raise ProviderError(
            f"{request.method} {request.url.path} did not answer with JSON; is the base URL right?"
        ) from None


def dig(data: Any, steps: tuple[str, ...] | list[str]) -> Any:
    for step in steps:
        data = data.get(step) if isinstance(data, dict) else None
    return data


def pages(api: httpx.Client, request: httpx.Request, paging: str | None) -> Iterator[Any]:
    seen, known, linked = 0, set[str](), False
    parameter, _, source = (paging or "").rpartition("=")
    source, visited = source.strip("{}"), {request.url}
    for number in count(1):
        response = send(api, request, repeatable=True)
        reply = content(response)
        items = _items(reply, request)
        fresh = [item for item in items if repr(item) not in known]
        # Pages may count from 0 or from 1, so a second request that repeats the first page is not the end.
        if items and not fresh and not (source == "page" and number == 2):
            return
        yield from fresh
        seen += len(items)
        known.update(map(repr, fresh))
        link = response.links.get("next", {}).get("url")
        linked = linked or bool(link)
        value = (
            link
            if linked
            else {"page": items and number, "count": items and seen}.get(source, dig(reply, source.split(".")))
        )
        if not value:
            return
        url = request.url.copy_set_param(parameter, value) if parameter and not linked else request.url.join(str(value))
        if url in visited:
            return
        visited.add(url)
        request = api.build_request("GET", url.copy_with(query=None), params=url.params)


def _items(reply: Any, request: httpx.Request) -> list[Any]:
    if isinstance(reply, list) or reply is None:
        return reply or []
    lists = [it for it in reply.values() if isinstance(it, list)] if isinstance(reply, dict) else []
    found = [it for it in lists if it and isinstance(it[0], dict)]
    if len(found) > 1 or not (lists or (isinstance(reply, dict) and None in reply.values())):
        raise ProviderError(f"GET {request.url.path} answered with neither a list nor an object that holds one list")
    return found[0] if found else []
