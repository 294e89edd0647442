"""Finds the job that a write has started, and waits for it."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx

from purvey._errors import ProviderError, RetryLater
from purvey.rest import _http
from purvey.rest._json import dig, shows
from purvey.rest._replies import Reply, Signs, classify
from purvey.rest._target import Target

_MONITORS = ("Operation-Location", "Azure-AsyncOperation")
_BUSY = re.compile("(?i)run|pend|queue|progress|start|accept|wait")


class Failed(ProviderError):
    """A job has ended without doing its work."""


def body(response: httpx.Response) -> Any:
    """A response's JSON, or else its text."""
    with suppress(ProviderError):
        return _http.content(response)
    return response.text.strip()


def find(target: Target, response: httpx.Response) -> httpx.Request | None:
    """The request that reads the job which `response` announces, if there is one."""
    rest = target.rest
    if rest.job_route:
        values = {place: dig(body(response), place) for place in _http.names_in(rest.job_route)}
        if None not in values.values():
            return rest._build(rest.job_route, values)
    for name in (*_MONITORS, *["Location"] * (response.status_code == 202)):
        if address := response.headers.get(name):
            url = response.url.join(address)
            if _http.is_home(rest.api, url) and target.key_in(url) is None:
                return _http.follow_up(rest.api, response.request, url)
    return None


def has_key(job: httpx.Request, key: Any) -> bool:
    """Whether `key` is a part of the job's address, and so may be the job's own."""
    address = " ".join([job.url.path, *job.url.params.values()])
    return bool(re.search(rf"(?<![^/ ]){re.escape(str(key).strip('/'))}(?![^/ ])", address))


def wait(
    target: Target, job: httpx.Request, delay: float | None, note: Callable[[Reply, bool], None] | None = None
) -> bool:
    """Waits until a job has finished, and raises if it fails. Returns False if it vanished without saying which.

    The first look comes after `delay`. `note` gets each reply, and whether that reply is the object itself.
    """
    rest, name = target.rest, f"the job {job.url.path}"
    places = [*rest.job_done_when, *rest.job_failed_when]
    signs = Signs(rest.envelope, rest.job_done_when, rest.job_failed_when, inputs=places)

    def attempt() -> bool:
        nonlocal delay
        if delay:
            asked, delay = delay, None
            raise RetryLater(f"waiting for {name}", after=asked)
        response = _http.send(rest.api, job, repeatable=True)
        reply = classify(signs, response, reading=False).about_an_object()
        # A finished job may vanish, or lead on to its result. Either way, a read of the object decides.
        if reply.kind == "absent":
            return False
        # An address from a header may report progress by its status alone, and in the end show the object itself.
        running, tells = response.status_code == 202, shows(rest.job_done_when, reply.values)
        own_id = has_key(job, dig(reply.values, "id")) and (reply.kind != "pending" or _BUSY.search(reply.reason))
        is_job = rest.job_route or running or (tells and own_id)
        is_object = target.key_in(response.url) is not None or (not is_job and target.echoes(reply.values))
        if note:
            note(reply, is_object)
        if reply.kind == "failed" and not is_object:
            raise Failed(f"{name} has failed: {_http.explanation(response)}")
        if running or (reply.kind == "pending" and (tells or rest.job_route) and not is_object):
            raise RetryLater(f"waiting for {name}" + f": {reply.reason}" * tells, after=_http.pause(response))
        return True

    return target.patiently(attempt)
