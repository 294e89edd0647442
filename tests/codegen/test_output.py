import pytest

from purvey_codegen.formatting import Draft
from purvey_codegen.output import OutputError, write_files


def tree(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_text("utf-8") for path in folder.rglob("*")
    }


def test_writes_beside_other_files(tmp_path):
    (tmp_path / "mine").write_text("mine")
    write_files(tmp_path, {"a/b.md": "é"})
    assert tree(tmp_path) == {"mine": "mine", "a": False, "a/b.md": "é"}


def test_overwrites_only_with_force(tmp_path):
    write_files(tmp_path, {"a": "old"})
    write_files(tmp_path, {"a": "old"})
    with pytest.raises(OutputError, match=r"would overwrite .*a; pass --force"):
        write_files(tmp_path, {"b": "new", "a": "new"})
    assert tree(tmp_path) == {"a": "old"}
    write_files(tmp_path, {"b": "new", "a": "new"}, force=True)
    assert tree(tmp_path) == {"a": "new", "b": "new"}


def test_only_drafts_are_formatted_whatever_the_folders_settings(tmp_path):
    files = {"ruff.toml": "line-length = 1", "a.py": Draft("x=['é']"), "b.py": "x=['é']"}
    for _ in range(2):
        write_files(tmp_path, files)
    assert tree(tmp_path) == files | {"a.py": 'x = ["é"]\n'}


def test_a_drafts_imports_are_sorted_and_the_unused_ones_dropped(tmp_path):
    write_files(
        tmp_path, {"a.py": Draft("from purvey import Secret, Env, Model\nimport os, json\nx = Secret, Model, os")}
    )
    assert tree(tmp_path) == {"a.py": "import os\n\nfrom purvey import Model, Secret\n\nx = Secret, Model, os\n"}


def test_a_draft_that_cannot_be_formatted_writes_nothing(tmp_path):
    with pytest.raises(OutputError, match="ruff could not format"):
        write_files(tmp_path, {"a": "", "b.py": Draft("x = (")})
    assert tree(tmp_path) == {}


def test_a_late_failure_undoes_everything(tmp_path):
    write_files(tmp_path, {"a": "old", "file": "in the way"})
    with pytest.raises(OutputError, match=r"cannot write .*file"):
        write_files(tmp_path, {"a": "new", "new/b": "new", "file/c": "new"}, force=True)
    assert tree(tmp_path) == {"a": "old", "file": "in the way"}


def test_a_failure_leaves_no_new_folder(tmp_path):
    with pytest.raises(OutputError):
        write_files(tmp_path / "x" / "y", {"a": "", "a/b": ""})
    assert tree(tmp_path) == {}


def test_force_does_not_replace_a_folder(tmp_path):
    write_files(tmp_path, {"a/b": "kept"})
    with pytest.raises(OutputError, match="cannot write"):
        write_files(tmp_path, {"a": ""}, force=True)
    assert tree(tmp_path) == {"a": False, "a/b": "kept"}


@pytest.mark.parametrize("name", ["../x", "link/x", "{outside}/x", "."])
def test_nothing_is_written_outside(tmp_path, name):
    out, outside = tmp_path / "out", tmp_path / "outside"
    out.mkdir()
    outside.mkdir()
    (out / "link").symlink_to(outside)
    with pytest.raises(OutputError, match="leads outside"):
        write_files(out, {name.format(outside=outside): ""}, force=True)
    assert set(tree(tmp_path)) == {"out", "outside", "out/link"}
