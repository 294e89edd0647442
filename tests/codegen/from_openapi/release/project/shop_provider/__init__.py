"""The shop provider."""

import httpx
from purvey import Provider

from .generated import Config, router

provider = Provider("shop", version="0.1.0", description="Shop")
provider.include(router)


@provider.client
def connect(config: Config) -> httpx.Client:
    """Every request goes through this client, so headers, certificates and timeouts belong here."""
    return config.client()
