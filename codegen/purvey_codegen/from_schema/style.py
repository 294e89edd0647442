"""Describes how the properties of one class or signature are declared."""

from collections.abc import Set
from dataclasses import dataclass

from purvey_codegen.from_schema.plan import Use


@dataclass(frozen=True)
class Style:
    uses: Set[Use]
    wrapper: str = ""
    """`Input` or `Output`, if each property's whole annotation is wrapped in it."""
    reserved: Set[str] = frozenset()
    """Python names that mean something else here."""
    insisted: Set[str] = frozenset()
    """Schema names that purvey accepts only as an explicit alias."""
    refused: Set[str] = frozenset()
    """Schema names that purvey does not accept."""
    after: str = ""
    """Schema names must sort after this one. Pulumi requires `__self__` to be a method's first input."""

    @property
    def output(self) -> bool:
        return bool(self.uses) and self.uses <= {Use.OUTPUT, Use.COMPONENT_OUTPUT}

    @property
    def replaces(self) -> bool:
        return bool(self.uses & {Use.INPUT, Use.CONFIG})

    @property
    def takes_outputs(self) -> bool:
        """Whether the values are a component's inputs, which are plain unless they are wrapped in `Input[...]`."""
        return Use.COMPONENT_INPUT in self.uses

    @property
    def keeps_plain(self) -> bool:
        return self.takes_outputs and not self.uses & {Use.INPUT, Use.CONFIG, Use.QUERY}

    @property
    def in_component(self) -> bool:
        """Whether only components see the values, which are then Pulumi's own assets and resources."""
        return bool(self.uses) and self.uses <= {Use.COMPONENT_INPUT, Use.COMPONENT_OUTPUT}
