"""Describes an exception for the user: one line if it was expected, and otherwise with the author's stack frames."""

import sys
import traceback
from collections.abc import Iterator
from types import FrameType

from purvey._errors import NotFound, ProviderError, advice_in

_PLUMBING = frozenset({"purvey", "pulumi", "grpc", *sys.stdlib_module_names})
_MAX_FRAMES = 12


def describe(error: BaseException) -> str:
    """The text to show for `error`. The caller still has to mask the secrets in it."""
    chain = list(_chain(error))
    # Pulumi's runtime wraps errors in others of its own, whose text quotes the value being serialised.
    while len(chain) > 1 and _raised_in(chain[0]) == "pulumi" and chain[0].__cause__ is chain[1]:
        del chain[0]
    error = chain[0]
    if isinstance(error, NotFound):
        return f"{str(error) or 'not found'}; if it was deleted outside Pulumi, run `pulumi refresh` and try again"
    if isinstance(error, ProviderError) or _is_run_error(error):
        return str(error) or type(error).__name__
    if isinstance(error, BaseExceptionGroup):
        return "\n".join(map(describe, error.exceptions))
    if not _frames(error) and _raised_in(error) == "purvey":
        return "purvey itself failed, which is a bug:\n" + "".join(traceback.format_exception(error)).rstrip()
    return "\ncaused by ".join(map(_one, chain[:3]))


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ if error.__suppress_context__ else error.__context__


def _one(error: BaseException) -> str:
    headline = "".join(traceback.format_exception_only(error)).strip()
    if isinstance(error, SystemExit):
        headline = f"the provider's code called sys.exit({error.code!r})"
    if advice := advice_in(headline) or _attribute_advice(error):
        headline += f"\n{advice}"
    frames = _frames(error)
    if len(frames) > _MAX_FRAMES:
        frames = frames[: _MAX_FRAMES - 3] + frames[-3:]
    return "\n".join([headline, *(line.rstrip() for line in traceback.StackSummary.extract(iter(frames)).format())])


def _attribute_advice(error: BaseException) -> str:
    """What to write instead, if `error` is for an attribute that the author expected purvey to provide."""
    if not isinstance(error, AttributeError) or hasattr(error, "__notes__"):  # A note has explained it already.
        return ""
    from purvey._types.annotations import own_annotations
    from purvey._types.markers import Referable
    from purvey._types.members import place

    if error.name == "apply" and isinstance(error.obj, str | int | float | list | dict):
        return (
            "The value is not an Output. A handler or a function always gets plain values, so declare the field as T, "
            "not Output[T], and use the value directly. In a component, wrap the value in Output.from_input(...)."
        )
    for cls in type(error.obj).__mro__ if isinstance(error.obj, Referable) else ():
        if error.name in own_annotations(cls):
            return (
                f"{cls.__name__}.{error.name} ({place(cls, error.name)}) is annotated, but nothing has set it. If "
                "it is an output or a value of your own, assign it before you read it. If purvey should supply it, "
                "register its type with @provider.config or @provider.client, and import that type outside "
                "`if TYPE_CHECKING`."
            )
    return ""


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def _frames(error: BaseException) -> list[tuple[FrameType, int]]:
    found = [entry for entry in traceback.walk_tb(error.__traceback__) if _package(entry[0]) not in _PLUMBING]
    return list(dict.fromkeys(found))


def _raised_in(error: BaseException) -> str:
    frames = list(traceback.walk_tb(error.__traceback__))
    return _package(frames[-1][0]) if frames else ""


def _is_run_error(error: BaseException) -> bool:
    return isinstance(error, getattr(sys.modules.get("pulumi"), "RunError", ()))
