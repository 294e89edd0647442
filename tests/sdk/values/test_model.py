"""purvey's own data classes behave as ordinary dataclasses do."""

from collections.abc import Callable
from dataclasses import FrozenInstanceError, field, replace

import pytest

from purvey import Archive, Asset
from purvey._values.model import frozen


def test_a_frozen_class_takes_defaults_as_a_dataclass_does():
    @frozen()
    class Rule:
        name: str
        spell: Callable[[str], str] = lambda text: text.upper()
        notes: list[str] = field(default_factory=list)

    rule = replace(Rule("a"), name="b")
    assert rule.spell(rule.name) == "B"
    assert rule.notes == [] and rule.notes is not Rule("c").notes


def test_assets_and_archives_are_read_only_values_that_do_not_print_their_text():
    archive = Archive(assets={"a": Asset(text="hunter2")})
    assert len({archive, Archive(assets={"a": Asset(text="hunter2")}), Archive(assets={"a": Asset(text="b")})}) == 2
    assert Asset(path="a") != Archive(path="a")
    assert repr(archive.assets["a"]) == "Asset(path=None, uri=None, hash=None)"
    with pytest.raises(FrozenInstanceError):
        archive.path = "a"
