"""`Run`, which reads the events of one Pulumi command for a test."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from purvey._values.paths import parse_urn
from purvey.testing._results import Log


@dataclass(frozen=True)
class Run:
    """The result of one `preview`, `up`, `refresh` or `destroy` of a `Stack`."""

    text: str
    """Everything that the CLI printed."""
    events: Sequence[dict[str, Any]] = field(repr=False)
    """The engine's events, as the dicts that the CLI writes to its JSON event log."""

    def _steps(self, kind: str = "resourcePreEvent") -> list[dict[str, Any]]:
        found = (event[kind]["metadata"] for event in self.events if kind in event)
        return [step for step in found if not step["type"].startswith("pulumi:")]

    def _decided(self) -> list[dict[str, Any]]:
        """Each resource's step. A refresh starts every step as `refresh`, so its result comes from the end event."""
        started = self._steps()
        ends = {step["urn"]: step for step in reversed(self._steps("resOutputsEvent"))}
        return [ends.get(step["urn"], step) if step["op"] == "refresh" else step for step in started]

    @property
    def changes(self) -> dict[str, str]:
        """What happened to each resource that changed, by the resource's name, as in `{"note": "create"}`.

        A replacement appears as a single `"replace"`. After a refresh, a resource that drifted is an `"update"` and a
        resource that is gone is a `"delete"`.
        """
        quiet = ("same", "refresh", "create-replacement", "delete-replaced")
        return {parse_urn(step["urn"]).name: step["op"] for step in self._decided() if step["op"] not in quiet}

    def diff(self, name: str) -> dict[str, str]:
        """Returns the kind of change to each property of the named resource, by path.

        A kind is `"add"`, `"update"` or `"delete"`, followed by `-replace` if the change causes a replacement. The
        method raises `LookupError` if the run has no diff for the resource.
        """
        for step in self._decided():
            if step["urn"].endswith(f"::{name}") and step.get("detailedDiff"):
                return {path: entry["diffKind"] for path, entry in step["detailedDiff"].items()}
        raise LookupError(f"this run has no diff of a resource named {name!r}; its changes are {self.changes}")

    def logs(self, name: str) -> list[Log]:
        """Returns the messages that were logged for the named resource."""
        found = (event["diagnosticEvent"] for event in self.events if "diagnosticEvent" in event)
        return [Log(d["severity"], d["message"].strip()) for d in found if d.get("urn", "").endswith(f"::{name}")]
