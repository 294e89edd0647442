"""The way over from a dynamic provider, with the page's own code."""

import dill
import pytest

from tests.docs.pages import python_blocks
from tests.support import sdks
from tests.support.engine_tools import ROOT

pytestmark = pytest.mark.engine


def test_a_dynamic_resource_moves_over_in_place(stack, gensdk, tmp_path):
    try:
        dill.dumps(lambda: None)
    except AttributeError as error:
        pytest.skip(f"Pulumi's dynamic providers need dill, which fails on this Python: {error}")
    old, new = python_blocks(ROOT / "docs/how-to/move-from-dynamic-providers.md")
    (tmp_path / "dynamic.py").write_text("import runpy\nrunpy.run_module('pulumi.dynamic', run_name='__main__')")
    (tmp_path / "notes.py").write_text(new)
    stack.install("pulumi-python", tmp_path / "dynamic.py")
    stack.install("notes", tmp_path / "notes.py")
    site = sdks.install_python(gensdk, tmp_path, sdks.schema_of(tmp_path / "notes.py"))

    # A dynamic provider is pickled by value only if it is in `__main__`.
    stack.python(f"__name__ = '__main__'\n{old}\nprogram()", site)
    assert stack.up().changes == {"note": "create"}
    stack.python('import pulumi_notes\npulumi_notes.Note("note", note_text="hello")', site)
    assert stack.preview().changes == stack.up().changes == {"note": "update"}
    note = stack.stored()["note"]
    assert (note["type"], note["id"]) == ("notes:index:Note", "note-1")
    assert note["outputs"] == {"noteText": "hello", "__version": 1}
    stack.up("--expect-no-changes")
