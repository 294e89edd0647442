"""purvey's replacements for slow steps of Pulumi's runtime give what the originals give."""

import asyncio
import importlib.util

import pytest
from pulumi.runtime import resource

from purvey._components import internals, shortcuts


@pytest.fixture(scope="module")
def original():
    """A second copy of the runtime's module, which purvey has not touched."""
    spec = importlib.util.spec_from_file_location("pulumi.runtime.untouched", resource.__file__)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Nested:
    def __init__(self, constructors, captures):
        self.traces = Nested(constructors - 1, captures).traces if constructors > 1 else [get() for get in captures]


@pytest.mark.parametrize("file", ["/project/a b/é.py", "relative.py", "<string>", ""])
@pytest.mark.parametrize("constructors", [1, 2, 3, 5])
def test_stack_traces_are_the_same(original, constructors, file):
    names = {"Nested": Nested, "captures": [original._get_stack_trace, shortcuts.stack_trace]}
    theirs, ours = eval(compile(f"Nested({constructors}, captures)", file, "eval"), names).traces
    assert ours == theirs
    assert bool(ours.frames) == (constructors >= 3)


@pytest.mark.parametrize(
    "parent", ["urn:pulumi:dev::test::a:b:C$a:b:D::it", "urn:pulumi:dev::test::a:b:C::x::y", "", None]
)
def test_urns_are_the_same(original, parent):
    async def both():
        arguments = "name", "a:b:E", parent, "test", "dev"
        made = original.create_urn(*arguments), resource.create_urn(*arguments)
        return [await urn._data for urn in made]

    internals.prepare()
    theirs, ours = asyncio.run(both())
    assert ours == theirs and ours.value.endswith("a:b:E::name")
