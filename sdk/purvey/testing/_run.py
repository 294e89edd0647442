"""`Run`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from purvey._values import urns
from purvey.testing._results import Log


@dataclass(frozen=True)
class Run:
    """One preview, up, refresh or destroy of the Pulumi CLI."""

    text: str
    """What the CLI printed."""
    events: Sequence[dict[str, Any]] = field(repr=False)
    """The engine's events, as JSON data."""

    def _steps(self, kind: str = "resourcePreEvent") -> list[dict[str, Any]]:
        found = (event[kind]["metadata"] for event in self.events if kind in event)
        return [step for step in found if not step["type"].startswith("pulumi:")]

    def _decided(self) -> list[dict[str, Any]]:
        """A refresh starts as `refresh` for every resource, and only its end tells what it found."""
        started = self._steps()
        ends = {step["urn"]: step for step in reversed(self._steps("resOutputsEvent"))}
        return [ends.get(step["urn"], step) if step["op"] == "refresh" else step for step in started]

    @property
    def changes(self) -> dict[str, str]:
        """By name, what happens to each resource that does not stay the same, with a replacement as one `replace`.

        In a refresh, drift is an `update` and loss a `delete`.
        """
        quiet = ("same", "refresh", "create-replacement", "delete-replaced")
        return {urns.parse(step["urn"]).name: step["op"] for step in self._decided() if step["op"] not in quiet}

    def diff(self, name: str) -> dict[str, str]:
        """The kind of each change to a resource, by path: `add`, `update` or `delete`, perhaps with `-replace`."""
        for step in self._decided():
            if step["urn"].endswith(f"::{name}") and step.get("detailedDiff"):
                return {path: entry["diffKind"] for path, entry in step["detailedDiff"].items()}
        raise LookupError(f"this run has no diff of a resource named {name!r}; its changes are {self.changes}")

    def logs(self, name: str) -> list[Log]:
        """What was logged against a resource."""
        found = (event["diagnosticEvent"] for event in self.events if "diagnosticEvent" in event)
        return [Log(d["severity"], d["message"].strip()) for d in found if d.get("urn", "").endswith(f"::{name}")]
