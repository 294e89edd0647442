"""Finds the values that a partial update may have reset, from the object's JSON before and after it.

A server that resets what an update leaves out has its defaults there after every such write. So the stack keeps a
checksum of each value that the server chose in one of the stack's writes. A write may have undone somebody's choice if
it turns another value into that one.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from purvey.rest._json import Json, echo, mark, same

NEVER_RESET = -1
"""Stands in place of a checksum for a key that the server was seen to keep, or to change only on purpose."""

_STANDING = re.compile(
    r"(?i)[\W_]*((resource|lock|row)_?)?(version|rev|serial|state|status|phase|mtime|timestamp|links)"
    r"|.*(updated|modified|edited|revision|generation|etag|checksum).*|.*(verified|confirmed|approved|synced|ready)"
)
"""The keys in which servers keep track of an object, even if a client may set them."""
_BOOKKEEPING = re.compile(
    _STANDING.pattern + r"|.*(changed|status|error|progress).*|(last|next)(?-i:[-_A-Z]).*|.*(?-i:[-_]at|[a-z]At)"
)
"""The same, for keys that show no input."""


@dataclass(frozen=True)
class Watch:
    """The values that one write leaves out."""

    old: Json
    """The object's JSON before the write."""
    defaults: dict[str, int]
    """The stack's checksums, which this class adds to."""
    asked: Collection[str]
    """The keys that the write may change without that being a reset."""
    inputs: Collection[str]
    """The keys that show inputs."""
    outputs: Collection[str]
    """The keys of all the declared fields. The provider knows that no client sets those that are no inputs."""
    secrets: Collection[str]
    """The keys that hold secrets, of which the stack keeps no checksum."""
    edits: Sequence[tuple[Any, Any]]
    """The old and the new value of each input."""

    def at_stake(self) -> Json:
        """The values that somebody may have chosen."""
        chosen = {key: it for key, it in self.old.items() if self.defaults.get(key) != _checksum(it)}
        return self.suspects({key: it for key, it in chosen.items() if self._is_watched(key)})

    def lost(self, new: Json) -> Json:
        """The earlier value of each key that may have been reset."""
        # An API that leaves out empty values shows their reset only as a key that is back.
        added = (key for key in new.keys() - self.old.keys() if self.defaults.get(key) == _checksum(new[key]))
        old = self.old | {key: type(new[key])() for key in added}
        return {key: _earlier(it, new.get(key)) for key, it in old.items() if self._fell(key, it, new.get(key))}

    def suspects(self, lost: Json) -> Json:
        """Those of the `lost` values that can be written back before it is known whether they were reset."""
        return {key: it for key, it in lost.items() if self._is_setting(key) and echo({key: it}) == {key: it}}

    def is_back(self, key: str, value: Any) -> bool:
        """Whether `value` is the one from before the write."""
        old = self.old.get(key)
        return same(old, value) if key in self.inputs else same(_settings(old), _settings(value))

    def is_reset_again(self, key: str, first: Any, second: Any) -> bool:
        """Whether a value that was written back fell again in a write that changed no input."""
        return not self.is_back(key, second) and (key in self.inputs or same(_settings(first), _settings(second)))

    def learn(self, new: Json) -> None:
        """Records what a write that has taken effect shows about the server."""
        for key in filter(self._is_watched, new.keys() - self.secrets):
            known, now = self.defaults.get(key), _checksum(new[key])
            outlived = known not in (None, now) and key in self.old and _checksum(self.old[key]) == now
            self.defaults[key] = NEVER_RESET if outlived else now

    def _is_watched(self, key: str) -> bool:
        return key not in self.asked and self.defaults.get(key) != NEVER_RESET

    def _is_setting(self, key: str) -> bool:
        if key in self.inputs:
            return not _STANDING.fullmatch(key)
        return key not in self.outputs and not _BOOKKEEPING.fullmatch(key)

    def _fell(self, key: str, old: Any, new: Any) -> bool:
        if self.is_back(key, new) or not self._is_watched(key):
            return False
        default = self.defaults.get(key)
        if new in (None, "", [], {}) or default == _checksum(new):
            return True
        # The default is unknown after an import, and one that is an object may have a part that varies.
        unknown = default is None or (isinstance(new, dict) and default != _checksum(old))
        return unknown and not any(_follows(old, new, *edit) for edit in self.edits)


def _follows(old: Any, new: Any, before: Any, after: Any) -> bool:
    """Whether a value has counted up, or has changed in step with an input, as a slug or a price does."""
    values = (old, new, before, after)
    if type(old) is type(new) is int and new == old + 1:
        return True
    if all(type(it) in (int, float) for it in values):
        return bool(old * after == new * before != 0)
    if not all(isinstance(it, str) for it in values):
        return False
    old, new, before, after = (re.sub(r"[\W_]", "", it).casefold() for it in values)
    return bool(before != after and old.replace(before, after) == new)


def _checksum(value: Any) -> int:
    return mark(_settings(value))


def _settings(value: Any) -> Any:
    """`value` without the keys in which servers keep track of writes."""
    if isinstance(value, dict):
        return {key: _settings(it) for key, it in value.items() if not _BOOKKEEPING.fullmatch(key)}
    return [*map(_settings, value)] if isinstance(value, list) else value


def _earlier(old: Any, new: Any) -> Any:
    """`old`, with the bookkeeping of `new`."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return old
    return {
        key: new[key] if key in new and _STANDING.fullmatch(key) else _earlier(it, new.get(key))
        for key, it in old.items()
    }
