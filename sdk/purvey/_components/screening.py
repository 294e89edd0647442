"""Looks at what a component sends to the engine, for mistakes that the engine would deploy without a word."""

from typing import Any

from google.protobuf.struct_pb2 import Struct

from purvey._components import assumptions
from purvey._components.monitor import Send, intercept
from purvey._errors import ProviderError
from purvey._runtime.operation import Operation

NO_TEXT = "<an Output, which has no text>"
"""The `repr` of an input that arrived as an Output. It shows in the text of a list or dict that holds the input."""

_CODE = "__provider"
"""The input in which a dynamic resource sends its code."""


def refuse_text(subject: str, values: Struct) -> None:
    """Raises ProviderError if `values` hold the `str` or the `repr` of an Output."""
    data = values.SerializeToString()
    if any(text.encode() in data for text in (NO_TEXT, assumptions.NO_TEXT, assumptions.REPR)):
        raise ProviderError(
            f"{subject} holds an Output that was formatted as text, and not the Output's value; "
            "build the text with Output.concat, Output.format or Output.json_dumps"
        )


def begin(operation: Operation) -> None:
    def screen_call(request: Any, send: Send) -> Any:
        refuse_text(f"an argument of {request.tok}", request.args)
        return send(request)

    def screen(request: Any, send: Send) -> Any:
        subject = f"{request.type} {request.name!r}"
        refuse_text(f"an input of {subject}", request.object)
        if _CODE in request.object:
            operation.warn(
                f"{subject} is a dynamic resource. Pulumi runs its code in the environment of the calling program, "
                "which may lack your modules or have no Python at all. Make it a real resource: subclass "
                "purvey.Resource, decorate the class with @provider.resource, and declare it with `.new`"
            )
        return send(request)

    intercept("RegisterResource", screen)
    intercept("Invoke", screen_call)
    intercept("Call", screen_call)
