"""purvey from-openapi writes this file from plan.yaml at every run, so edits here are lost."""

from __future__ import annotations

from typing import Annotated, Any

import httpx
from purvey import Router
from purvey.rest import RestResource
from pydantic import Field

from . import models

router = Router()
Rest = RestResource[Any, Any]


@router.function()
def get_widget(api: httpx.Client, *, store: str, number: str) -> models.StoreWidgetInfo:
    _reply = Rest(api=api).request("GET /stores/{store}/widgets/{number}", {"store": store, "number": number})
    return models.StoreWidgetInfo.from_remote(_reply)


@router.function(description="Lists widgets.")
def list_widgets(
    api: httpx.Client, *, id: int, min_size: Annotated[int | None, Field(description="The smallest to list.")] = None
) -> list[models.WidgetInfo]:
    _reply = Rest(api=api).pages(
        "GET /stores/{id}/widgets", {"id": id}, query={"minSize": min_size}, paging="cursor={meta.nextCursor}"
    )
    return [models.WidgetInfo.from_remote(_item) for _item in _reply]
