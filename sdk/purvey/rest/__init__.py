"""A base class for resources of a REST API. It needs httpx, which the `rest` extra installs."""

from purvey.rest._openapi import OpenApi
from purvey.rest._resource import RestResource

__all__ = ["OpenApi", "RestResource"]
