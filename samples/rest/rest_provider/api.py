"""Defines the provider's config, and an HTTP client that retries requests and follows pages."""

import asyncio
import random
import uuid
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated, Any

import httpx
from pydantic import Field

from purvey import Env, Model, NotFound, ProviderError, RetryLater, Router, Secret, current_context

router = Router()

_TRANSIENT = {429, 502, 503, 504}
_LONGEST_PAUSE = 30


@router.config
class Config(Model):
    url: Annotated[str, Env("REST_URL"), Field(pattern=r"^https?://")]
    """The API's address."""
    token: Annotated[Secret[str], Env("REST_TOKEN"), Field(pattern=r"^[!-~]+$")]
    """The bearer token to send, in ASCII and with no white space."""
    retries: Annotated[int, Field(ge=0)] = 5
    """How often to repeat a request while the API is unavailable or out of reach."""
    poll_interval: Annotated[float, Field(gt=0)] = 2
    """The seconds between two looks at a server that is starting or stopping."""


class NoAnswer(ProviderError):
    """The answer to a POST was lost, so nobody knows whether the API created the object."""


@dataclass
class Api:
    http: httpx.AsyncClient
    retries: int

    async def request(self, method: str, path: str, **content: Any) -> Any:
        """The JSON of a successful response. Raises ProviderError for any other."""
        # Every attempt sends the same idempotency key, so the API acts only once even if an answer is lost.
        request = self.http.build_request(method, path, headers={"Idempotency-Key": str(uuid.uuid4())}, **content)
        lost, attempt = False, 0
        while True:
            try:
                response = await self.http.send(request)
                if response.is_success:
                    return response.json()
            except (httpx.RequestError, ValueError) as error:  # A reply that was cut short is not JSON.
                status, asked, problem = 504, "", f"{method} {path} got no answer from {request.url.host}: {error!r}"
            else:
                status, asked = response.status_code, response.headers.get("Retry-After", "")
                problem = f"{method} {path} failed with status {status}: {response.text}"
            lost = lost or status in (500, 502, 504)
            pause = int(asked) if asked.isdecimal() else None
            # RetryLater makes purvey run the whole handler again, which sends a new key. That is safe only if no
            # earlier attempt can have had an effect.
            if status == 429 and not lost:
                raise RetryLater(problem, after=pause)
            if status not in _TRANSIENT or attempt == self.retries:
                break
            current_context().status(f"{problem}; trying again")
            await asyncio.sleep(min(random.uniform(0.25, 0.5) * 2**attempt if pause is None else pause, _LONGEST_PAUSE))
            attempt += 1
        # After a lost answer, a POST may have created the object. The exception is a conflict: every attempt with this
        # key gets the same answer, so the lost attempts failed too.
        if lost and method == "POST" and status != 409:
            raise NoAnswer(problem)
        raise (NotFound if status == 404 else ProviderError)(problem)

    async def items(self, path: str, query: dict[str, str]) -> AsyncIterator[Any]:
        """The items of a collection. A page is fetched only once the one before it is used up."""
        while True:
            page = await self.request("GET", path, params=query)
            for item in page["items"]:
                yield item
            if not page["next"]:
                return
            query = {**query, "cursor": page["next"]}


@router.client
async def open_api(config: Config) -> AsyncIterator[Api]:
    headers = {"Authorization": f"Bearer {config.token}"}
    async with httpx.AsyncClient(base_url=config.url, headers=headers, timeout=30) as http:
        yield Api(http, config.retries)
