"""Decides what a reply says about an object: that it is present, absent, pending or failed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypeAlias

import httpx

from purvey._errors import NotFound, ProviderError, RetryLater
from purvey.rest import _http
from purvey.rest._json import Json, Where, alike, dig, shows

Condition: TypeAlias = Mapping[str, Collection[Any]]


@dataclass(frozen=True)
class Signs:
    """How an API speaks of one kind of object. Most of these are the settings of `RestResource`."""

    envelope: str | None = None
    ready_when: Condition = field(default_factory=dict)
    failed_when: Condition = field(default_factory=dict)
    absent_when: Condition = field(default_factory=dict)
    absent_statuses: Collection[int] = ()
    absent_if_empty: bool = False
    inputs: Collection[Where] = ()
    """The places at which the object shows its inputs."""
    outputs: Collection[Sequence[str]] = ()
    """The places of all the object's fields."""
    once: Collection[str] = ()
    """The keys of the fields that reads may lack. The reply to a write may show one beside its envelope."""
    keys: Collection[Where] = ()
    """The places of the fields in its ID."""
    needs: Literal["a key or an input", "a field", "an object", "nothing"] = "nothing"
    """What the body of a successful read must have, to show that the object is there."""


@dataclass(frozen=True)
class Reply:
    kind: Literal["present", "absent", "pending", "failed"]
    response: httpx.Response
    values: Json | None = None
    """The object's JSON. A reply that is pending or failed and has no values is about the request, not the object."""
    reason: str = ""

    def about_an_object(self) -> Self:
        """Returns this reply, unless it says only that the request has failed or has to be repeated."""
        if self.values is None and self.kind == "pending":
            raise RetryLater(self.reason, after=_http.pause(self.response))
        if self.values is None and self.kind == "failed":
            raise ProviderError(self.reason)
        return self


def classify(
    signs: Signs, response: httpx.Response, *, reading: bool, repeatable: bool = True, item: Any = None
) -> Reply:
    """Says what a response means. `item` is the part of a list's response that describes the object."""
    what, error = _http.title(response.request), _http.refusal(response, repeatable=repeatable)
    if isinstance(error, RetryLater):
        return Reply("pending", response, None, str(error))
    if isinstance(error, NotFound) or (reading and response.status_code in signs.absent_statuses):
        return Reply("absent", response, None, str(error or f"{what} answered {response.status_code}"))
    if error:
        return Reply("failed", response, None, str(error))
    try:
        body = _http.content(response) if item is None else item
    except ProviderError as failure:
        # A write may well answer with plain text, and the read that follows it decides.
        return Reply("failed", response, None, str(failure)) if reading else Reply("present", response, {})

    inner = body.get(signs.envelope, body) if signs.envelope and isinstance(body, dict) else body
    if not reading and isinstance(inner, list) and len(inner) == 1:
        inner = inner[0]
    values = inner if isinstance(inner, dict) else {}
    if values and not reading:
        values = {key: body[key] for key in signs.once if key in body and key != signs.envelope} | values
    if sign := holds(signs.absent_when, values) or holds(signs.absent_when, body):
        return Reply("absent", response, values, f"its {sign}")
    own = {place[0] for place in signs.outputs} if inner is body and shows(signs.keys, values) else ()
    if is_error(body, own) and not shows(signs.inputs, values):
        return Reply("failed", response, None, f"{what} answered with an error: {_http.explanation(response)}")
    if reading and response.status_code == 202 and not shows(signs.inputs, values):
        return Reply("pending", response, None, f"{what} answered 202")
    if reading and signs.absent_if_empty and inner in (None, {}, [], ""):
        return Reply("absent", response, None, f"{what} answered with nothing")
    enough = {
        "a key or an input": shows([*signs.keys, *signs.inputs], values),
        "a field": shows(signs.outputs, values),
        "an object": inner is values,
        "nothing": True,
    }[signs.needs]
    if reading and not (enough and (inner is not None or not response.content.strip())):
        cure = "if that means that the object is gone, the provider should set absent_if_empty"
        if inner:
            cure = "if the object is inside one of the reply's keys, the provider should set envelope"
        return Reply("failed", response, None, f"{what} succeeded, but the reply does not show the object; {cure}")
    if sign := holds(signs.failed_when, values):
        return Reply("failed", response, values, f"its {sign}")
    if signs.ready_when and not holds(signs.ready_when, values):
        now = (f"{place} is {dig(values, place)!r}" for place in signs.ready_when if shows([place], values))
        return Reply("pending", response, values, f"its {next(now, f'{next(iter(signs.ready_when))} is not shown')}")
    return Reply("present", response, values)


def holds(condition: Condition, data: Any) -> str:
    """The part of a condition that `data` meets, in words, or "" if it meets none."""
    for place, options in condition.items():
        found = dig(data, place)
        for option in options if isinstance(options, list | tuple | set | frozenset) else [options]:
            # Some servers write "never" as the first day of their calendar.
            is_set = found and not str(found).startswith(("0001-01-01", "0000-00-00", "1970-01-01"))
            if is_set if option == "*" else alike(found, option):
                return f"{place} is {found!r}"
    return ""


def is_error(body: Any, own: Collection[str] = ()) -> bool:
    """Whether the body of a successful response reports an error. The keys in `own` are the object's fields."""
    found = {key: it for key, it in body.items() if key not in own} if isinstance(body, dict) else {}
    denied = found.get("success") is False or found.get("ok") is False or alike(found.get("status"), "error")
    return bool(denied or found.get("error") or found.get("errors"))
