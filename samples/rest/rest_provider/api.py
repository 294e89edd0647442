"""The provider's config, and an HTTP client that retries and follows pages."""

import asyncio
import logging
import random
import uuid
from collections.abc import AsyncIterator
from typing import Annotated, Any

import httpx
from pydantic import Field

from purvey import Env, Model, ProviderError, Router, Secret

router = Router()
log = logging.getLogger(__name__)

_TRANSIENT = {429, 502, 503, 504}
_LONGEST_PAUSE = 30


@router.config
class Config(Model):
    url: Annotated[str, Env("REST_URL"), Field(pattern=r"^https?://")]
    """The API's address."""
    token: Annotated[Secret[str], Env("REST_TOKEN"), Field(pattern=r"^[!-~]+$")]
    """The bearer token to send, in ASCII and with no white space."""
    retries: Annotated[int, Field(ge=0)] = 5
    """How often to repeat a request while the API is busy or out of reach."""
    poll_interval: Annotated[float, Field(gt=0)] = 2
    """The seconds between two looks at a server that is starting or stopping."""


class NotFound(ProviderError):
    """The API has no such object."""


class Api:
    def __init__(self, http: httpx.AsyncClient, retries: int) -> None:
        self._http = http
        self._retries = retries

    async def request(self, method: str, path: str, *, json: object = None, query: dict[str, str] | None = None) -> Any:
        """The JSON of a successful response. Raises ProviderError for any other."""
        # Every attempt has the same key, so the API acts once even if its first answer is lost.
        headers = {"Idempotency-Key": str(uuid.uuid4())}
        response = await self._send(self._http.build_request(method, path, json=json, params=query, headers=headers))
        if not response.is_success:
            failure = NotFound if response.status_code == 404 else ProviderError
            raise failure(f"{method} {path} failed with status {response.status_code}: {response.text}")
        return response.json()

    async def items(self, path: str, query: dict[str, str]) -> AsyncIterator[Any]:
        """The items of a collection. A page is fetched only once the one before it is used up."""
        while True:
            page = await self.request("GET", path, query=query)
            for item in page["items"]:
                yield item
            if not page["next"]:
                return
            query = {**query, "cursor": page["next"]}

    async def _send(self, request: httpx.Request, attempt: int = 0) -> httpx.Response:
        what = f"{request.method} {request.url.path}"
        pause = random.uniform(0.25, 0.5) * 2**attempt
        try:
            response = await self._http.send(request)
        except httpx.TransportError as error:
            if attempt == self._retries:
                raise ProviderError(f"{what} got no answer from {request.url.host}: {error!r}") from error
            log.info("%s got no answer; trying again", what)
        else:
            if response.status_code not in _TRANSIENT or attempt == self._retries:
                return response
            log.info("%s got status %d; trying again", what, response.status_code)
            if (asked := response.headers.get("Retry-After", "")).isdecimal():
                pause = int(asked)
        await asyncio.sleep(min(pause, _LONGEST_PAUSE))
        return await self._send(request, attempt + 1)


@router.client
async def open_api(config: Config) -> AsyncIterator[Api]:
    headers = {"Authorization": f"Bearer {config.token}"}
    async with httpx.AsyncClient(base_url=config.url, headers=headers, timeout=30) as http:
        yield Api(http, config.retries)
