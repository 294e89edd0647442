"""Records the losses: the places where the generated provider's schema differs from the original."""

from collections.abc import Iterator
from dataclasses import dataclass

from purvey_schema.findings import Place, pointer, printable, quoted
from purvey_schema.model import Node, TypeSpec, known_keys


@dataclass(frozen=True, slots=True)
class Loss:
    place: Place
    message: str

    def __str__(self) -> str:
        return f"{pointer(self.place)}: {printable(self.message)}"


class Losses:
    def __init__(self) -> None:
        self._found: list[Loss] = []

    def __iter__(self) -> Iterator[Loss]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)

    def add(self, place: Place, message: str) -> None:
        self._found.append(Loss(place, message))

    def renamed(self, place: Place, name: str, reason: str) -> None:
        """Records a rename. `purvey diff` sees a removal and an addition, so both places are listed."""
        self.add(place, f"renamed to {quoted(name)}: {reason}")
        self.add((*place[:-1], name), f"added in place of {quoted(place[-1])}")

    def unsupported(self, place: Place, node: Node, *keys: str) -> None:
        """Records as dropped each of `keys` that the node has, and each key that Pulumi does not read."""
        for key in keys:
            if getattr(node, known_keys(type(node))[key]):
                self.add((*place, key), "dropped: purvey has no way to declare it here")
        for key, value in (node.unread or {}).items():
            if value is not None:
                self.add((*place, key), "dropped: Pulumi does not read this key")
        if isinstance(node, TypeSpec):
            for key, inner in (("items", node.items), ("additionalProperties", node.additional_properties)):
                if inner:
                    self.unsupported((*place, key), inner)
            for at, member in enumerate(node.one_of or ()):
                self.unsupported((*place, "oneOf", at), member)

    def repeat(self, source: Place, target: Place, since: int = 0) -> None:
        """Copies the losses under `source` to `target`, for one declaration that appears twice in the schema."""
        for loss in self._found[since:]:
            if loss.place[: len(source)] == source:
                self.add((*target, *loss.place[len(source) :]), loss.message)
