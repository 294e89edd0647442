"""purvey from-openapi writes this file from plan.yaml at every run, so edits here are lost."""

from __future__ import annotations

from typing import Annotated

import httpx
from purvey import Env, Model, Router, Secret
from pydantic import Field

router = Router()
router.include("shop_provider.generated.functions:router", module="index")
router.include("shop_provider.secret:router", module="index")
router.include("shop_provider.widget:router", module="index")


@router.config
class Config(Model):
    base_url: Annotated[str, Env("SHOP_BASE_URL"), Field(pattern="^https?://[^/@]+(/|$)")] = "http://127.0.0.1:9/v1"
    """The API's address. With no path, /v1 is added."""
    api_key: Annotated[Secret[str] | None, Env("SHOP_API_KEY")] = None
    """What to send, as it is, in the query named key."""
    token: Annotated[Secret[str] | None, Env("SHOP_TOKEN")] = None
    """A bearer token."""
    username: Annotated[str | None, Env("SHOP_USERNAME")] = None
    """The user, for basic authentication."""
    password: Annotated[Secret[str] | None, Env("SHOP_PASSWORD")] = None
    """That user's password."""

    def client(self) -> httpx.Client:
        http = httpx.Client(base_url=self.base_url, timeout=60)
        if http.base_url.path == "/":
            http.base_url = http.base_url.copy_with(path="/v1")
        if self.api_key:
            http.params = {"key": self.api_key}
        if self.token:
            http.headers["Authorization"] = f"Bearer {self.token}"
        if self.username:
            http.auth = (self.username, self.password or "")
        return http
