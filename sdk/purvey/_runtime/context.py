"""Implements the Context that an author's code gets in a real operation."""

from __future__ import annotations

import logging
import sys
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from purvey._api.context import Context
from purvey._types.names import suggestion
from purvey._values import urns

if TYPE_CHECKING:
    from purvey._runtime.operation import Operation


class LiveContext(Context[Any, Any]):
    def __init__(self, operation: Operation, *, fields: Collection[str] = (), **known: Any) -> None:
        """`fields` are the Python names of the inputs."""
        name = urns.parse(operation.urn).name if operation.urn else ""
        super().__init__(**{"changed": (), **known}, name=name, urn=operation.urn, deadline=operation.deadline)
        self._fields = fields
        self.belong_to(operation)

    def belong_to(self, operation: Operation) -> None:
        self._operation, self._interrupted, operation.context = operation, operation.interrupted, self

    def changed(self, *fields: str) -> bool:
        for field in fields:
            if field not in self._fields:
                hint = suggestion(field, self._fields)
                raise ValueError(f"changed() was asked about {field!r}, which is not the Python name of an input{hint}")
        return super().changed(*fields)

    def checkpoint(self, id: Any, state: Any = None) -> None:
        """Only warns. The Context of a custom resource's handlers overrides this method."""
        caller = sys._getframe(1)
        self._operation.warn(
            f"checkpoint() does nothing in a component or a function ({caller.f_code.co_filename}:{caller.f_lineno}); "
            "remove the call, or move the work to the `create` or `update` handler of a custom resource"
        )

    def status(self, message: str) -> None:
        self._operation.log(logging.INFO, message, ephemeral=True)
