"""Keeps a delete away from an object that a live resource holds.

The engine deletes a stack's old record of an object after it has made or kept a new record, as when a resource was
renamed. It cannot know that both describe one object. So purvey lists the resources that the run keeps, and compares.
"""

import json
import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple, TextIO

from purvey._codec.compare import Comparer, same
from purvey._codec.fitting import may_replace
from purvey._codec.matching import never_read
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._operations.handlers import Handlers
from purvey._operations.journal import config_digest, digest, open_private, plain_entries
from purvey._operations.reply import Report, sealed
from purvey._operations.stored import Inputs, Stored
from purvey._runtime.instance import Instance
from purvey._runtime.operation import Operation
from purvey._types.shapes import Field
from purvey._values.model import Properties, Value
from purvey._values.paths import parse_urn
from purvey._values.walk import entries, equal, map_leaves


class Holder(NamedTuple):
    """A resource that the run keeps."""

    record: Stored
    config: str
    """A hash of its provider's config."""
    is_new: bool
    """Whether it has just been created or imported."""
    is_whole: bool = True
    """False if it comes from another process, and so lacks every value that is not plain and public."""


class Holders:
    """The live resources of one run, by their objects' IDs.

    After an upgrade of the provider, the old records are deleted by another process than the one that keeps the new
    records. So each process also lists its resources, without their secrets, in a file that lasts as long as the run.
    """

    def __init__(self, instance: Instance) -> None:
        self.checked: set[str] = set()
        """The resources that the program has declared. A refresh sends Diff too, but no Check."""
        self._instance = instance
        self._lock = threading.Lock()
        self._objects: dict[str, str] = {}
        self._held: dict[str, dict[str, Holder]] = {}
        self._run = digest(instance.engine.address)
        self._folder = instance.home and instance.home / "runs"
        self._file: TextIO | None = None

    @cached_property
    def _place(self) -> str:
        """A hash of the config's `Replace` fields. Providers that differ in those manage different objects."""
        config, values = self._instance.package.config, self._instance.settings.values
        fields = config.shape.type.by_wire if config else {}
        return digest({key: values.get(key) for key in fields if may_replace(fields[key].shape)})

    def _key(self, token: str, id: str) -> str:
        return digest([token, id, self._place])

    def add(self, urn: str, token: str, holder: Holder) -> None:
        self.remove(urn)
        with self._lock:
            key = self._objects[urn] = self._key(token, holder.record.id)
            self._held.setdefault(key, {})[urn] = holder
            self._share(key, urn, holder)

    def remove(self, urn: str) -> None:
        with self._lock:
            if key := self._objects.pop(urn, None):
                del self._held[key][urn]
                self._share(key, urn, None)

    def _share(self, key: str, urn: str, holder: Holder | None) -> None:
        if self._folder:
            sides = (holder.record.inputs.values, holder.record.outputs) if holder else ()
            values = holder and [*map(plain_entries, sides), holder.config, holder.is_new]
            with suppress(OSError):
                if self._file is None:
                    self._file = open_private(self._folder / f"{self._run}-{os.urandom(8).hex()}")
                    _claim(self._file)
                self._file.write(f"{key} {json.dumps([urn, values])}\n")

    def of(self, token: str, id: str) -> dict[str, Holder]:
        """By URN, the live resources that have this ID."""
        with self._lock:
            key = self._key(token, id)
            found: dict[str, Holder | None] = {
                urn: values and Holder(Stored(id, Inputs(values[0]), values[1]), values[2], values[3], is_whole=False)
                for urn, values in self._shared(key)
            }
            return {urn: holder for urn, holder in (found | self._held.get(key, {})).items() if holder}

    def _shared(self, key: str) -> Iterator[Any]:
        for file in self._folder.glob("*") if self._folder else ():
            with suppress(OSError, ValueError):  # The other process may be ending, or writing its last line.
                if not (self._file and self._file.name == str(file)) and _is_in_use(file):
                    lines = file.read_text().splitlines() if file.name.startswith(self._run) else []
                    yield from (json.loads(line[len(key) :]) for line in lines if line.startswith(key))

    def tidy_up(self) -> None:
        with self._lock, suppress(OSError):
            if file := self._file:
                self._file = None
                file.close()
                os.unlink(file.name)


def _claim(file: IO[Any]) -> None:
    """Marks an open file as in use until it is closed. Windows does that by itself."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _is_in_use(file: Path) -> bool:
    """Removes a list whose process was killed. A later run may have the same address, and must not believe it."""
    try:
        if file.stat().st_size:  # An empty list may not have been claimed yet.
            with file.open("a") as opened:
                _claim(opened)
            file.unlink()
    except OSError:
        return True
    return False


def declare(operation: Operation) -> None:
    """Notes a Check. The engine checks a resource again if it is going to replace it, so any hold ends here."""
    holders = operation.instance.record(Holders)
    holders.checked.add(operation.urn)
    holders.remove(operation.urn)


def hold(operation: Operation, resource: CustomResource, report: Report, *, is_sealed: bool = False) -> None:
    """Notes that the run keeps the resource in `report`. `is_sealed` says that its secrets are all marked already."""
    result = report.result
    if "delete" in resource.handlers and not report.preview:
        outputs = result.outputs if is_sealed else sealed(operation, resource, report, result.outputs, warn=False)
        is_new = report.stored is None or report.stored.unread is not None
        holder = Holder(replace(result, outputs=outputs), config_digest(operation.instance.settings), is_new)
        operation.instance.record(Holders).add(operation.urn, resource.token, holder)


def is_declared(operation: Operation) -> bool:
    return operation.urn in operation.instance.record(Holders).checked


def is_held(operation: Operation, resource: CustomResource, old: Stored) -> bool:
    """Whether a live resource holds the object of the record `old`. Raises if nothing can tell."""
    for urn, live in operation.instance.record(Holders).of(resource.token, old.id).items():
        holder = "its replacement" if urn == operation.urn else f"the resource {parse_urn(urn).name!r}"
        verdict = _Comparison(operation, resource, old, live).same_object()
        if verdict is None:
            which = ", in a terminal, choosing the one that is pending deletion" if urn == operation.urn else ""
            raise ProviderError(
                f"{holder} has the same ID, {old.id!r}, and nothing shows whether it is the same object, so nothing "
                "was deleted. If they are two objects, delete the old one by hand. In either case, remove the old "
                f"record with `pulumi state delete '{operation.urn}'`{which}. The provider can settle this for good "
                "with an id= template, a `read` handler or delete_before_replace=True"
            )
        if verdict:
            operation.log(logging.INFO, f"the object {old.id!r} stays, because {holder} holds it")
            return True
    return False


class _Comparison:
    """Finds out whether an old record and a live one, which have the same ID, describe one object."""

    def __init__(self, operation: Operation, resource: CustomResource, old: Stored, holder: Holder) -> None:
        self._operation, self._resource, self._old, self._holder = operation, resource, old, holder
        self._live = live = holder.record
        changes = Comparer().changes(resource.inputs, old.inputs.values, live.inputs.values)
        # A generated value tells nothing, since it did not lead to another ID.
        blind = old.inputs.generated & live.inputs.generated
        if not holder.is_whole:
            blind = old.inputs.generated | (old.inputs.values.keys() - plain_entries(old.inputs.values).keys())
        self._differing = {str(change.path[0]) for change in changes if not change.quiet} - blind

    def same_object(self) -> bool | None:
        reads = "read" in self._resource.handlers
        if self._holder.config != config_digest(self._operation.instance.settings):
            # Resources of two accounts often share an ID. But one that has just come may be the old one, moved to a
            # provider that differs only in a setting such as a timeout.
            return self._holder.is_new and (self._across_configs() if reads else None)
        if not self._differing and equal(self._old.outputs, self._live.outputs):
            return True
        if reads and (verdict := self._by_reading()) is not None:
            return verdict
        return True if self._resource.id or not self._differing else None

    def _across_configs(self) -> bool | None:
        """Reads the old record's object, and sees whose values it has. The live one cannot be read from here."""
        if (ours := self._read(self._old)) is None:
            return True
        olds, lives = self._old.outputs, self._live.outputs
        apart = {key for key in self._shown(ours) if key in lives and not equal(olds.get(key), lives[key])}
        kept = {key for key in apart if equal(ours[key], olds.get(key))}
        if apart and all(equal(ours[key], lives[key]) for key in apart):
            return True
        return False if kept and self._is_real(kept) else None

    def _shown(self, outputs: Properties) -> dict[str, Field]:
        fields = self._resource.outputs.type.by_wire
        return {key: field for key, field in fields.items() if key in outputs and not never_read(field.shape)}

    def _is_real(self, keys: set[str]) -> bool:
        """Whether any of the outputs `keys` comes from the server, or decides which object `read` finds."""
        with suppress(Exception):
            return bool(keys - self._echoed(keys))
        return True

    def _read(self, record: Stored, *, retry: bool = True) -> Properties | None:
        handlers = Handlers(self._operation, self._resource, record)
        state = handlers.load_state(record.id, handlers.assumed_outputs() | record.outputs)
        found = handlers.call("read", record.id, state, retry=retry)
        return None if found is None else handlers.salvage(found)[0]

    def _by_reading(self) -> bool | None:
        resource, old = self._resource, self._old
        if (ours := self._read(old)) is None:
            return True  # The old object is gone, so a delete could only hit the live one.
        if (theirs := self._read(self._live)) is None:
            return None
        shown = self._shown(ours)
        # A value that differs from the stored one too may only change from read to read, as a time does.
        apart = {
            key
            for key, field in shown.items()
            if not same(field.shape, ours[key], theirs.get(key))
            if not same(field.shape, old.outputs.get(key), self._live.outputs.get(key))
            if same(field.shape, ours[key], old.outputs.get(key))
        }
        twins = {key: twin.wire for key, field in shown.items() if (twin := resource.inputs.type.twin(field))}
        try:
            echoed = self._echoed(apart) if apart else set()
        except Exception:  # `read` has used a made-up value. That proves something only if the value can be an address.
            return False if any(twins.get(key) in resource.rigid for key in apart) and not resource.id else None
        if apart - echoed:
            return False
        compared = {twins[key] for key in twins if key in echoed or equal(ours[key], theirs.get(key))}
        return None if (self._differing - compared) & resource.rigid or (echoed and self._finds_anything()) else True

    def _finds_anything(self) -> bool:
        """Whether `read` returns a state even for an object that does not exist, and so shows nothing."""
        outputs = entries(map_leaves(self._old.outputs, _altered))
        with suppress(Exception):
            return self._read(replace(self._old, id=f"{self._old.id}-0", outputs=outputs), retry=False) is not None
        return False

    def _echoed(self, keys: set[str]) -> set[str]:
        """Those of the outputs `keys` that `read` only copies from the state that it is given.

        Such outputs would make one object look like two. They show when `read` is given values that no object has.
        """
        made_up = {key: map_leaves(self._old.outputs.get(key), _altered) for key in keys}
        found = self._read(replace(self._old, outputs=self._old.outputs | made_up), retry=False)
        return set() if found is None else {key for key in keys if equal(found.get(key, made_up[key]), made_up[key])}


def _altered(leaf: Value) -> Value:
    if type(leaf) is bool:
        return not leaf
    return f"{leaf}-0" if type(leaf) is str else leaf + 1 if type(leaf) is int or type(leaf) is float else leaf
