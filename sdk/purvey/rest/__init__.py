"""Base classes for providers that manage the objects of a REST API.

`RestResource` gives a resource its handlers from a few routes. `OpenApi` makes a whole package from an OpenAPI
document. This module needs `httpx`, which purvey's `rest` extra installs.

The examples below leave out their imports and the line `provider = Provider("acme", version="1.0.0")`.
"""

from purvey.rest._openapi import OpenApi
from purvey.rest._resource import RestResource

__all__ = ["OpenApi", "RestResource"]
