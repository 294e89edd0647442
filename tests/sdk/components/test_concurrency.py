"""Many components at once: none waits for another, and nothing of theirs is left behind."""

import pytest

pytestmark = pytest.mark.engine

NESTING = """
    import pulumi
    import pulumi_kit as kit

    names = [kit.Nest(f"nest{index}", depth=1).innermost for index in range(50)]
    pulumi.export("names", names)
    deep = kit.Nest("deep", depth=20).innermost
    pulumi.export("deep", deep)
    pulumi.export("census", kit.census_output(threads=8, after=[*names, deep]))
"""


@pytest.mark.parametrize("flags", [(), ("--parallel", 256)], ids=["default", "256"])
def test_fifty_components_nest_and_release_what_they_used(kit_stack, flags):
    stack = kit_stack(NESTING)
    stack.env["PULUMI_SKIP_CHECKPOINTS"] = "true"
    stack.up(*flags)
    outputs = stack.outputs()
    assert outputs["names"] == [f"nest{index}-in" for index in range(50)]
    assert outputs["deep"] == "deep" + "-in" * 20
    # The one channel that may remain is the log's.
    census = outputs["census"]
    assert (census["threads"] <= 8, census["loops"], census["channels"] <= 1) == (True, 0, True), census


def test_blocking_constructors_run_side_by_side_and_share_nothing(kit_stack):
    stack = kit_stack()
    stack.yaml({f"guest{index}": {"type": "kit:Guest", "properties": {"party": 24}} for index in range(24)})
    stack.up("--parallel", 64)
    stored = stack.stored()
    for index in range(24):
        part = stored[f"guest{index}-part"]
        assert (part["parent"], part["inputs"]) == (stored[f"guest{index}"]["urn"], {"value": f"guest{index}"})
