"""purvey from-openapi writes this file from plan.yaml at every run, so edits here are lost."""

from __future__ import annotations

from typing import Annotated, Any

from purvey import Computed, Enforced, Model, Remote, Replace, Secret, Stable
from purvey.rest import RestResource

from . import models


class WidgetArgs(Model):
    store_id: Annotated[int, Replace()]
    display_name: Annotated[str, Remote("displayName")]
    """What customers see."""
    note: str | None = None
    state: Annotated[models.WidgetStateChoice | None, Computed(), Enforced()] = None
    pin: Annotated[Secret[str] | None, Computed()] = None
    parts: Annotated[list[models.PartSpec] | None, Computed()] = None
    price: Annotated[Any | None, Computed()] = None
    size: Annotated[int | None, Computed(), Replace()] = None


class WidgetState(Model):
    store_id: int
    number: Annotated[int, Stable()]
    display_name: Annotated[str | None, Remote("displayName")] = None
    """What customers see."""
    note: str | None = None
    state: str | None = None
    parts: list[models.PartSpec] | None = None
    price: Any | None = None
    size: int | None = None
    widget_id: Annotated[str | None, Remote("id"), Stable()] = None


class WidgetBase(RestResource[WidgetArgs, WidgetState]):
    """A Widget of the API."""

    create_route = "POST /stores/{store_id}/widgets"
    read_route = "GET /stores/{store_id}/widgets/{number}"
    update_route = "PATCH /stores/{store_id}/widgets/{number}"
    delete_route = "DELETE /stores/{store_id}/widgets/{number}"
    delete_before_replace = True
    update_fields = ("display_name", "note", "state", "pin", "parts", "price")
    envelope = "data"
    witnesses = ("GET /stores/{store_id}/widgets",)
