"""Sends requests to a REST API, and reads what the HTTP standards say about a response."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote

import httpx

from purvey._errors import NotFound, ProviderError, RetryLater

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_MOST_SENDS = 5
_LONGEST_TEXT = 500
_UNSURE = "The server may have acted on it, so look there before you try again"
_QUOTED = r'"(?:\\.|[^"\\])*"'
_LINK = re.compile(rf'<([^<>]*)>((?:{_QUOTED}|[^,"])*)')
_LINK_PARAMETER = re.compile(rf";\s*([^\s=;]+)\s*(?:=\s*({_QUOTED}|[^;]*))?")


class Unsure(ProviderError):
    """A write failed in a way that does not show whether the server carried it out."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause if _UNSURE in cause else f"{cause.rstrip('.')}. {_UNSURE}")


def names_in(route: str | None) -> list[str]:
    return list(dict.fromkeys(PLACEHOLDER.findall(route or "")))


def plain(value: Any) -> str | int:
    """A part of an ID, which may be an enum's member or a UUID, as JSON."""
    value = getattr(value, "value", value)
    return value if type(value) is int else str(value)


def text(value: Any) -> str:
    return str(plain(value))


def fill(route: str, values: Mapping[str, Any]) -> tuple[str, str]:
    """Returns a route's method and path. Each value is percent-encoded, so that it stays one segment of the path."""

    def step(match: re.Match[str]) -> str:
        value = values.get(match[1])
        if value is None or text(value) in ("", ".", ".."):
            raise ProviderError(f"{route} needs a value for {match[1]} that is not empty, '.' or '..'")
        return quote(text(value), safe="")

    method, _, path = route.partition(" ")
    if "/" in method:
        raise ProviderError(f"the route {route!r} must start with an HTTP method and a space, as in 'GET /labels'")
    return method, PLACEHOLDER.sub(step, path)


def form(value: Any, *, top: bool = True) -> Any:
    """Converts a body into a form's fields. A field that is an object becomes JSON text, which is OpenAPI's default."""
    if isinstance(value, Mapping):
        return {key: form(it, top=False) for key, it in value.items()} if top else json.dumps(value)
    return [form(it, top=False) for it in value] if isinstance(value, list) else value


def title(request: httpx.Request) -> str:
    """Names a request in a message. The query stays out, since it may hold a credential."""
    return f"{request.method} {request.url.path}"


def follow_up(api: httpx.Client, request: httpx.Request, url: httpx.URL) -> httpx.Request:
    """A GET of an address that the reply to `request` gave, with the same headers."""
    headers = {key: it for key, it in request.headers.items() if not re.match("content-|if-|host$|cookie$", key)}
    following = api.build_request("GET", url, headers=headers)
    # The query is the server's own text, so it is encoded again only if the client has parameters to add.
    following.url = url.copy_merge_params(api.params) if api.params else url
    return following


def send(api: httpx.Client, request: httpx.Request, *, repeatable: bool) -> httpx.Response:
    """Returns the response, whatever its status. Raises if there is none."""
    what, changes, lost = title(request), request.method != "GET", False
    for attempt in range(1, _MOST_SENDS + 1):
        if not is_home(api, request.url):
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
            cause = f"{what} cannot reach {request.url.netloc.decode()}: {failure}"
            raise (Unsure if lost else ProviderError)(cause) from None
        except httpx.RequestError as failure:
            lost = changes
            # Try again, since a server may close a kept-alive connection just as the client reuses it.
            if repeatable and attempt < _MOST_SENDS and not isinstance(failure, httpx.TimeoutException):
                continue
            raise (Unsure if lost else ProviderError)(
                f"{what} got no whole answer ({type(failure).__name__})"
            ) from None
        moved = response.next_request
        # A write follows a redirect only to add or drop a slash, since another path may be another object.
        if not moved or (changes and _target(moved) != _target(request)):
            break
        moved.url = moved.url.copy_merge_params(api.params) if api.params else moved.url
        request = moved
    return response


def refusal(response: httpx.Response, *, repeatable: bool) -> ProviderError | None:
    """The error that a response's status calls for. It is a RetryLater if the request can safely be sent again."""
    if response.is_success:
        return None
    status, moved, after = response.status_code, response.next_request, pause(response)
    cause = f"a redirect to {moved.url.path}, which was not followed" if moved else explanation(response)
    message = f"{title(response.request)} failed with status {status}: {cause}"
    # These statuses say that the server did not act. After another 5xx it may have, whatever Retry-After says.
    declined = response.is_client_error or status == 503
    asked = after is not None and response.is_error and (declined or repeatable)
    if asked or status == 429 or (repeatable and status in (502, 503, 504)):
        return RetryLater(message, after=after)
    if (status >= 500 or status in (302, 303)) and not (repeatable and response.request.method == "GET"):
        return Unsure(message)
    return NotFound(message) if status in (404, 410) else ProviderError(message)


def checked(api: httpx.Client, request: httpx.Request) -> httpx.Response:
    """Returns a successful response, or raises."""
    repeatable = request.method == "GET"
    response = send(api, request, repeatable=repeatable)
    if error := refusal(response, repeatable=repeatable):
        raise error
    return response


def is_home(api: httpx.Client, url: httpx.URL) -> bool:
    """Whether `url` has the origin of the client's base URL."""
    return (url.scheme, url.host, url.port) == (api.base_url.scheme, api.base_url.host, api.base_url.port)


def _target(request: httpx.Request) -> tuple[str, str]:
    return request.method, request.url.path.rstrip("/")


def explanation(response: httpx.Response) -> str:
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
    # A token that the client got for itself is in no config, so nothing else would mask it.
    if len(token := response.request.headers.get("Authorization", "").rpartition(" ")[2]) > 5:
        text = text.replace(token, "[secret]")
    # Long text is cut only at a line's end. A cut elsewhere could leave half a secret, which masking would miss.
    lines = text.splitlines() or [""]
    text = text if len(text) <= _LONGEST_TEXT else lines[0] if len(lines[0]) <= 10 * _LONGEST_TEXT else ""
    return "".join(char if char.isprintable() else " " for char in text).strip() or response.reason_phrase


def pause(response: httpx.Response) -> float | None:
    """The seconds that the response's `Retry-After` asks for."""
    asked = response.headers.get("Retry-After", "")
    if asked.isdecimal():
        return float(asked)
    until = http_date(asked)
    now = http_date(response.headers.get("Date", "")) or datetime.now(UTC)
    return max(0.0, (until - now).total_seconds()) if until else None


def http_date(header: str) -> datetime | None:
    with suppress(ValueError):
        found = parsedate_to_datetime(header)
        return found if found.tzinfo else found.replace(tzinfo=UTC)
    return None


def content(response: httpx.Response) -> Any:
    """The reply's JSON, or None if it is empty."""
    try:
        return response.json() if response.content.strip() else None
    except (ValueError, RecursionError):
        raise ProviderError(f"{title(response.request)} did not answer with JSON; is the base URL right?") from None


def next_link(response: httpx.Response) -> str | None:
    """The target of the `Link` to the next page (RFC 8288). httpx's own parser misreads several valid forms."""
    for target, text in _LINK.findall(response.headers.get("Link", "")):
        # Of a parameter that is repeated, the first counts. A link with an anchor is about another resource.
        parameters = {name.lower(): it.strip('" ') for name, it in reversed(_LINK_PARAMETER.findall(text))}
        if "next" in parameters.get("rel", "").lower().split() and not parameters.get("anchor"):
            return str(target).strip()
    return None
