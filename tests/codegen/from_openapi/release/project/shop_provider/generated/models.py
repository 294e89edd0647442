"""purvey from-openapi writes this file from plan.yaml at every run, so edits here are lost."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated, Any

from purvey import Model, Remote, Secret


class WidgetStateChoice(StrEnum):
    ON_SALE = "on-sale"
    SOLD = "sold"


class PartSpec(Model):
    part_name: Annotated[str, Remote("partName")]
    parts: list[PartSpec] | None = None


class WidgetInfo(Model):
    display_name: Annotated[str | None, Remote("displayName")] = None
    """What customers see."""
    note: str | None = None
    state: str | None = None
    pin: Secret[str] | None = None
    parts: list[PartInfo] | None = None
    price: Any | None = None
    id: str | None = None
    number: int | None = None
    size: int | None = None


class PartInfo(Model):
    part_name: Annotated[str | None, Remote("partName")] = None
    parts: list[PartInfo] | None = None


class StoreWidgetInfo(Model):
    data: WidgetInfo | None = None
    """Something for sale."""
