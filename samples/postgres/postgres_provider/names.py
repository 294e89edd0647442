"""Validates PostgreSQL names, and builds resource IDs from them."""

from typing import Annotated
from urllib.parse import quote, unquote

from pydantic import AfterValidator

from purvey import ProviderError


def _storable(name: str) -> str:
    # The server would cut a longer name short without failing, and the object could not be found again.
    if not 0 < len(name.encode()) <= 63 or "\0" in name:
        raise ValueError("a PostgreSQL name has 1 to 63 bytes, none of them NUL")
    return name


Name = Annotated[str, AfterValidator(_storable)]


def join_id(*names: str) -> str:
    """Joins names into an ID. Each name is percent-encoded, because it may contain a slash."""
    return "/".join(quote(name, safe="") for name in names)


def split_id(id: str) -> list[str]:
    try:
        return [_storable(unquote(name)) for name in id.split("/")]
    except ValueError as error:
        raise ProviderError(f"the ID {id!r} holds a bad name: {error}") from None
