"""Notes the ID of each object that is being created, so that the object is not lost if the run is killed.

The engine learns an ID only from the reply to the create. A note is a small file under the Pulumi home. It holds no
secret, and a home that cannot be written fails nothing.
"""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._operations.handlers import Handlers
from purvey._operations.run import Run, digest, open_private, plain_entries
from purvey._operations.stored import Inputs, Stored
from purvey._runtime.instance import Instance
from purvey._runtime.operation import Operation
from purvey._values import paths
from purvey._values.model import Properties, Value

Note = dict[str, Any]


class Journal:
    """The notes that earlier runs left, and those of this run.

    A note's name has three hashes: of the resource's URN, of its type and ID, and of the ID of its provider resource.
    The engine draws that last ID at random for each stack, so it tells apart stacks that have the same name.
    """

    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        self._folder = instance.home and instance.home / "journal"
        self._left: set[Path] = set()
        self._own: dict[str, Path] = {}
        self._delivered: set[Path] = set()
        with suppress(OSError):
            self._left = set(self._folder.glob("[!.]*.json")) if self._folder else set()

    @property
    def _provider(self) -> str:
        return digest(self._instance.settings.id)

    def write(self, create: Handlers, news: Inputs, **more: Any) -> None:
        """Notes that the create in progress has made its object."""
        operation, resource, id, plain = create.operation, create.resource, create.id, plain_entries(news.values)
        if self._folder is None:
            return
        file = self._folder / f"{digest(operation.urn)}-{digest([resource.token, id])}-{self._provider}.json"
        if (earlier := self._own.get(operation.urn)) != file:
            operation.log(logging.INFO, f"the new object has the ID {id!r}")
        tops = {paths.parse(text)[0] for text in news.generated}
        note = {
            "id": id,
            "urn": operation.urn,
            "backend": _backend(),
            "config": self._instance.record(Run).config,
            "inputs": _outline(resource, news.values),
            "generated": sorted(text for text in news.generated if paths.parse(text)[0] in plain),
            "values": {key: value for key, value in plain.items() if key in tops},
            "memo": create.memo,
        }
        _write(file, note | more)
        self._own[operation.urn] = file
        if earlier not in (None, file):
            self._remove(earlier)

    def ended(self, operation: Operation) -> None:
        """Notes that the create has ended. After an interrupt, the reply may never reach the engine."""
        if (file := self._own.pop(operation.urn, None)) and not operation.interrupted.is_set():
            self._delivered.add(file)

    def discard(self, operation: Operation) -> None:
        if file := self._own.pop(operation.urn, None):
            self._remove(file)

    def tidy_up(self) -> None:
        while self._delivered:
            self._remove(self._delivered.pop())

    def recorded(self, operation: Operation, resource: CustomResource, stored: Stored) -> None:
        """Drops the notes of an object that the engine has shown to be in this stack."""
        for file, note in self._notes([resource.token, stored.id]):
            ours = file.stem.endswith(self._provider) or (note["urn"] == operation.urn and not _is_foreign(note))
            # An old record can have the ID of its unfinished replacement, which is in another zone.
            outline = _outline(resource, stored.inputs.values)
            alike = all(outline.get(key) == found for key, found in note["inputs"].items() if found)
            if ours and (alike or note.get("contested")):
                self._remove(file)

    def looked_up(self, resource: CustomResource, id: str) -> None:
        """Marks the notes of an object that is being imported, or perhaps only looked up, by any stack."""
        for file, note in self._notes([resource.token, id]):
            _write(file, note | {"contested": True})

    def generated(self, operation: Operation) -> Inputs | None:
        """The values that Check generated for an object that this resource has left unfinished."""
        for file, note in self._notes(operation.urn):
            if self._doubt(file, note) is None:
                return Inputs(note["values"], frozenset(note["generated"]))
        return None

    def unfinished(self, create: Handlers) -> Note | None:
        """The note of an object that this create has to finish. Raises, once, if that object may be someone else's."""
        for file, note in self._notes(create.operation.urn):
            if _is_foreign(note) and not file.stem.endswith(self._provider):
                continue
            now = _outline(create.resource, create.inputs)
            changed = any(now.get(key) != found for key, found in note["inputs"].items())
            changed = changed or any(found for key, found in now.items() if key not in note["inputs"])
            if doubt := self._doubt(file, note) or (changed and "its inputs have changed since"):
                self._remove(file)
                raise ProviderError(
                    f"a run that was killed had made the object {note['id']!r} for a resource of this name, but "
                    f"{doubt}, so this run has not taken it over. If no stack has that object, import it or delete "
                    "it. The next `pulumi up` creates a new object"
                )
            self._left.discard(file)
            self._own[create.operation.urn] = file
            return note
        return None

    def _doubt(self, file: Path, note: Note) -> str | None:
        if not file.stem.endswith(self._provider):
            return "that was under another stack or another provider"
        if note["config"] != self._instance.record(Run).config:
            return "the provider's config has changed since"
        return "it may have been imported since" if note.get("contested") else None

    def _notes(self, subject: Value) -> Iterator[tuple[Path, Note]]:
        """The notes that earlier runs left for a URN, or for a type and an ID."""
        wanted = digest(subject) if self._left else ""
        for file in sorted(file for file in list(self._left) if wanted in file.name):
            with suppress(OSError, ValueError):  # Another run may have finished with it.
                yield file, json.loads(file.read_text())

    def _remove(self, file: Path) -> None:
        self._left.discard(file)
        with suppress(OSError):
            file.unlink()


def _write(file: Path, note: Note) -> None:
    draft = file.with_name(f".{file.name}")
    with suppress(OSError):
        with open_private(draft) as opened:
            json.dump(note, opened)
        draft.replace(file)


def _outline(resource: CustomResource, inputs: Properties) -> dict[str, str]:
    """The names of the given inputs, each with a hash of its value if a change to it could need another object."""
    rigid = resource.rigid
    return {key: digest(value) if key in rigid else "" for key, value in inputs.items()}


def _backend() -> str:
    return digest(url) if (url := os.environ.get("PULUMI_BACKEND_URL")) else ""


def _is_foreign(note: Note) -> bool:
    """Whether a note is known to be from a stack in another backend."""
    return "" not in (note["backend"], _backend()) and note["backend"] != _backend()
