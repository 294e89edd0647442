"""Runs a resource's hooks around its create, update or delete, by the engine's rules."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

from purvey.testing._ledger import Entry, Hook, Ledger
from purvey.testing._plugin import Journal, struct
from purvey.testing._results import OperationFailed

T = TypeVar("T")

_MAX_ATTEMPTS = 100

SHARED = "a cached function"
"""The owner of the hooks and resources that components share."""


class Hooks:
    def __init__(self, ledger: Ledger, journal: Journal, owner: str, *, preview: bool, declares_all: bool) -> None:
        """If `declares_all` is set, a hook that `owner` registered only in an earlier run counts as removed."""
        self._ledger = ledger
        self._journal = journal
        self._owner = owner
        self._preview = preview
        self._declares_all = declares_all
        self._added: set[str] = set()

    def add(self, name: str, hook: Hook, *, shared: bool = False) -> None:
        """A `shared` hook comes from a cached function, so any component may be the one to register it."""
        owner = SHARED if shared else self._owner
        if name in self._added or self._ledger.hooks.get(name, (owner,))[0] != owner:
            raise OperationFailed(f"a hook named {name!r} is registered already; name a hook after its component")
        self._added.add(name)
        self._ledger.hooks[name] = owner, hook

    def _find(self, name: str) -> Hook:
        owner, hook = self._ledger.hooks.get(name, ("", None))
        if hook is None or (self._declares_all and owner == self._owner and name not in self._added):
            raise OperationFailed(f"the hook {name!r} was not registered; keep it until its resource has been deleted")
        return hook

    def run(self, moment: str, old: Entry | None, new: Entry | None) -> None:
        entry = new or old
        assert entry is not None
        for name in entry.hooks.get(moment, ()):
            hook = self._find(name)
            outputs = {"new_outputs": struct(new.outputs)} if new and moment.startswith("after") else {}
            try:
                if hook.on_preview or not self._preview:
                    hook.call(**_about(entry, old, new), **outputs)
            except OperationFailed as failure:
                message = f"the {moment} hook {name!r} of {entry.name!r} failed: {failure}"
                if not hook.ignore_errors:
                    raise OperationFailed(message) from None
                self._journal.log(logging.WARNING, message, entry.urn)

    def retrying(self, verb: str, old: Entry | None, new: Entry | None, attempt: Callable[[], T]) -> T:
        """Calls `attempt` until it works, or no error hook asks for another try."""
        entry = new or old
        assert entry is not None
        errors: list[str] = []
        while True:
            try:
                return attempt()
            except OperationFailed as failure:
                errors.insert(0, str(failure))
                names = entry.hooks.get("on_error", ()) if len(errors) < _MAX_ATTEMPTS else ()
                answers = [
                    self._find(name).call(**_about(entry, old, new), failed_operation=verb, errors=errors)
                    for name in names
                ]
                if not any(answers):
                    raise


def _about(entry: Entry, old: Entry | None, new: Entry | None) -> dict[str, Any]:
    fields: dict[str, Any] = {"urn": entry.urn, "id": (old or entry).id, "name": entry.name, "type": entry.type}
    fields |= {"new_inputs": struct(new.inputs)} if new else {}
    return fields | ({"old_inputs": struct(old.inputs), "old_outputs": struct(old.outputs)} if old else {})
