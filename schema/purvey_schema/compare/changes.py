"""Defines a change, and the comparisons that several kinds of member share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from purvey_schema.findings import Place, pointer, printable, quoted
from purvey_schema.model import Node, known_keys


@dataclass(frozen=True, slots=True)
class Change:
    breaking: bool
    place: Place
    """Where the change is in the new schema or, for something removed, in the old one."""
    message: str

    def __str__(self) -> str:
        return f"{'breaking' if self.breaking else 'harmless'}: {pointer(self.place)}: {printable(self.message)}"


def transition(old: object, new: object) -> str:
    """Describe a change of value, where `None` means that there is no value."""
    if old is None:
        return f"set to {quoted(new)}"
    return f"removed; was {quoted(old)}" if new is None else f"changed from {quoted(old)} to {quoted(new)}"


def harmless_edits(place: Place, old: Node, new: Node, *keys: str) -> Iterator[Change]:
    """Compare keys that no program depends on. White space around a text is no change."""
    for key in keys:
        name = known_keys(type(old))[key]
        before, after = getattr(old, name), getattr(new, name)
        if isinstance(before, str):
            before, after = before.strip(), after.strip()
        if before != after and (before or after):
            yield Change(False, (*place, key), "changed" if before and after else "added" if after else "removed")


# The options that decide what generated code is called, and which forms of it exist.
_NAMING = {
    "python": {"packageName", "moduleNameOverrides", "inputTypes"},
    "nodejs": {"packageName", "moduleToPackage", "disableUnionOutputTypes", "requiredInputs", "requiredOutputs"},
    "go": {"importBasePath", "modulePath", "rootPackageName", "moduleToPackage", "generics"},
    "csharp": {"rootNamespace", "namespaces", "name"},
    "java": {"basePackage", "packages"},
}
_NAMING_EVERYWHERE = {"compatibility", "liftSingleValueMethodReturns"}
_ADDS_CODE = {"generateResourceContainerTypes", "generateExtraInputTypes"}
_DEFAULTS = {"inputTypes": "classes-and-dicts", "generics": "none", "basePackage": "com.pulumi"}


def language_changes(place: Place, old: dict[str, Any] | None, new: dict[str, Any] | None) -> Iterator[Change]:
    if old == new:
        return
    before, after = _options(old), _options(new)
    for language, option in before.keys() | after.keys():
        was, now = (options.get((language, option)) or _DEFAULTS.get(option) for options in (before, after))
        if was == now:
            continue
        if option in _ADDS_CODE:
            breaking = not now
        elif (option, now) in (("inputTypes", "classes-and-dicts"), ("generics", "side-by-side")):
            breaking = was == "generics-only"
        elif isinstance(was, dict) and isinstance(now, dict) and all(now.get(key) == was[key] for key in was):
            breaking = False  # The option is a map that only gained entries, such as the name of a new module.
        else:
            breaking = option in _NAMING_EVERYWHERE or option in _NAMING.get(language, ())
        yield Change(breaking, (*place, "language", language, option), transition(was, now))


def _options(blocks: dict[str, Any] | None) -> dict[tuple[str, str], Any]:
    return {
        (language, option): value
        for language, block in (blocks or {}).items()
        if isinstance(block, dict) and language != "purvey"
        for option, value in block.items()
    }
