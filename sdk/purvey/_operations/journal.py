"""Notes the ID of each object that is being created, so that the object is not lost if the run is killed.

The engine learns an ID only from the reply to the create. A note is a small file under the Pulumi home. It holds no
secret, and a home that cannot be written fails nothing.
"""

import hashlib
import json
import logging
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TextIO

from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._operations.stored import Inputs, Stored
from purvey._runtime.instance import Instance, Settings
from purvey._runtime.operation import Operation
from purvey._values import paths
from purvey._values.model import Properties, Value
from purvey._values.walk import has_secret, reveal, specials

Note = dict[str, Any]


def digest(value: Value) -> str:
    """A short hash of `value`. That of a secret is slow to compute, so that it does not help to guess the secret."""
    text = json.dumps(reveal(value), sort_keys=True, default=lambda item: getattr(item, "hash", None) or repr(item))
    if has_secret(value):
        return hashlib.pbkdf2_hmac("sha256", text.encode(), b"purvey", 20_000).hex()[:16]
    return hashlib.sha256(text.encode()).hexdigest()[:24]


@cache
def config_digest(settings: Settings) -> str:
    return digest(settings.values)


def plain_entries(values: Properties) -> Properties:
    """The entries of `values` that are plain JSON data, and so hold no secret."""
    return {key: value for key, value in values.items() if next(specials(value), None) is None}


def open_private(file: Path) -> TextIO:
    """Opens a new file that only this user can read. Each line is written at once."""
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    return open(str(file), "w", buffering=1, opener=lambda name, flags: os.open(name, flags, 0o600))


def _write(file: Path, note: Note) -> None:
    draft = file.with_name(f".{file.name}")
    with suppress(OSError):
        with open_private(draft) as opened:
            json.dump(note, opened)
        draft.replace(file)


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

    def write(self, operation: Operation, resource: CustomResource, id: str, news: Inputs, **more: Any) -> None:
        """Notes that the create in progress has made the object `id`."""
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
            "config": config_digest(self._instance.settings),
            "inputs": _outline(resource, news.values),
            "generated": sorted(text for text in news.generated if paths.parse(text)[0] in plain_entries(news.values)),
            "values": {key: value for key, value in plain_entries(news.values).items() if key in tops},
        }
        _write(file, note | more)
        self._own[operation.urn] = file
        if earlier not in (None, file):
            self._remove(earlier)

    def replied(self, operation: Operation) -> None:
        """Notes that the create has ended. After an interrupt, the reply may never reach the engine."""
        if (file := self._own.pop(operation.urn, None)) and not operation.interrupted.is_set():
            self._delivered.add(file)

    def tidy_up(self) -> None:
        while self._delivered:
            self._remove(self._delivered.pop())

    def recorded(self, operation: Operation, resource: CustomResource, stored: Stored) -> None:
        """Drops the notes of an object that the engine has shown to be in this stack."""
        for file, note in self._notes(object=digest([resource.token, stored.id]) if self._left else ""):
            ours = file.stem.endswith(self._provider) or (note["urn"] == operation.urn and not _is_foreign(note))
            # An old record can have the ID of its unfinished replacement, which is in another zone.
            outline = _outline(resource, stored.inputs.values)
            alike = all(outline.get(key) == found for key, found in note["inputs"].items() if found)
            if ours and (alike or note.get("contested")):
                self._remove(file)

    def looked_up(self, resource: CustomResource, id: str) -> None:
        """Marks the notes of an object that is being imported, or perhaps only looked up, by any stack."""
        for file, note in self._notes(object=digest([resource.token, id]) if self._left else ""):
            _write(file, note | {"contested": True})

    def generated(self, operation: Operation) -> Inputs | None:
        """The values that Check generated for an object that this resource has left unfinished."""
        for file, note in self._notes(urn=digest(operation.urn) if self._left else ""):
            if self._doubt(file, note) is None:
                return Inputs(note["values"], frozenset(note["generated"]))
        return None

    def unfinished(self, operation: Operation, resource: CustomResource, news: Inputs) -> Note | None:
        """The note of an object that this create has to finish. Raises, once, if that object may be someone else's."""
        for file, note in self._notes(urn=digest(operation.urn) if self._left else ""):
            if _is_foreign(note) and not file.stem.endswith(self._provider):
                continue
            now = _outline(resource, news.values)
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
            self._own[operation.urn] = file
            return note
        return None

    def discard(self, operation: Operation) -> None:
        self._remove(self._own.pop(operation.urn))

    def _doubt(self, file: Path, note: Note) -> str | None:
        if not file.stem.endswith(self._provider):
            return "that was under another stack or another provider"
        if note["config"] != config_digest(self._instance.settings):
            return "the provider's config has changed since"
        return "it may have been imported since" if note.get("contested") else None

    def _notes(self, *, urn: str = "", object: str = "") -> list[tuple[Path, Note]]:
        found = []
        for file in sorted(self._left):
            if file.stem.split("-")[0 if urn else 1] == (urn or object):
                with suppress(OSError, ValueError):  # Another run may have finished with it.
                    found.append((file, json.loads(file.read_text())))
        return found

    def _remove(self, file: Path) -> None:
        self._left.discard(file)
        with suppress(OSError):
            file.unlink()


def _outline(resource: CustomResource, inputs: Properties) -> dict[str, str]:
    """The names of the given inputs, each with a hash of its value if a change to it could need another object."""
    rigid = resource.rigid
    return {key: digest(value) if key in rigid else "" for key, value in inputs.items()}


def _backend() -> str:
    return digest(url) if (url := os.environ.get("PULUMI_BACKEND_URL")) else ""


def _is_foreign(note: Note) -> bool:
    """Whether a note is known to be from a stack in another backend."""
    return "" not in (note["backend"], _backend()) and note["backend"] != _backend()
