"""Finds the values that a partial update may have reset, from the object's JSON before and after it.

A server that resets what an update leaves out has its defaults there after every such write. So the stack keeps a
checksum of each value that the server chose in one of the stack's writes. If a later write changes a value that was no
longer that one, it may have undone somebody's choice. If it was still that one, the server has only derived it anew.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any

from purvey.rest._json import Json, mark, same

SERVERS_OWN = -1
"""Stands in place of a checksum for a key that the server does not let a client set."""

_BOOKKEEPING = re.compile(
    r"(?i).*(updated|modified|changed|edited|revision|generation|etag|checksum|status|error|progress).*"
    r"|last(?-i:[-_A-Z]).*|[\W_]*((resource|lock|row)_?)?(version|rev|serial|state|phase|mtime|timestamp|links)"
)


def lost(old: Json, new: Json, known: Mapping[str, int], inputs: Collection[str]) -> Json:
    """The earlier value of each key that may have been reset. `inputs` are the keys that show inputs."""
    # An API that leaves out empty values shows their reset only as a key that is back.
    emptied = {key: type(it)() for key, it in new.items() if key not in old and known.get(key) == mark(it)}
    found, before, after = {}, _settings(old | emptied), _settings(new)
    for key, it in (old | emptied).items():
        unchanged = same(it, new.get(key)) if key in inputs else same(before.get(key), after.get(key))
        if not unchanged and known.get(key) != SERVERS_OWN and (known.get(key) != mark(it) or is_empty(new.get(key))):
            found[key] = it
    return found


def is_empty(value: Any) -> bool:
    return value in (None, "", [], {})


def _settings(value: Any) -> Any:
    """`value` without the keys in which servers keep track of writes."""
    if isinstance(value, dict):
        return {key: _settings(it) for key, it in value.items() if not _BOOKKEEPING.fullmatch(key)}
    return [*map(_settings, value)] if isinstance(value, list) else value
