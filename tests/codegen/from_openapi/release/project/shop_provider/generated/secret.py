"""purvey from-openapi writes this file from plan.yaml at every run, so edits here are lost."""

from __future__ import annotations

from typing import Annotated

from purvey import Model, Replace, Secret
from purvey.rest import RestResource


class SecretArgs(Model):
    name: Annotated[str, Replace()]
    value: Secret[str]


class SecretState(Model):
    name: str


class SecretBase(RestResource[SecretArgs, SecretState]):
    """A Secret of the API."""

    create_route = "PUT /secrets/{name}"
    update_route = "PUT /secrets/{name}"
    delete_route = "DELETE /secrets/{name}"
    delete_before_replace = True
    update_sends = "everything"
