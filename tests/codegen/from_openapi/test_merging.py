"""A newer document is merged into the plan that the author has edited."""

import copy

import pytest
import yaml
from click.testing import CliRunner

from purvey._cli import main
from purvey_codegen.from_openapi.reader import read_plan
from tests.codegen.from_openapi.support import NUMBER, SERVED, TEXT, crud, document, operation, saved, thing
from tests.codegen.from_openapi.survey import convert, edit_plan

TAG = thing(id=SERVED, note=TEXT, style=thing(color=TEXT))
TAGS = crud("/v1/tags", "id", TAG)


class Project:
    def __init__(self, folder, keeps_guess):
        self.folder, self.file, self._keeps_guess = folder, folder / "plan.yaml", keeps_guess

    def take(self, paths, *flags, **more):
        if not self._keeps_guess:
            (self.folder / "guess.yaml").unlink(missing_ok=True)
        output = convert(saved(document(paths, **more), self.folder), "acme", self.folder, *flags)
        self.plan = read_plan(str(self.file))
        return output

    def replace(self, *pairs):
        text = self.file.read_text()
        for old, new in pairs:
            assert old in text
            text = text.replace(old, new)
        self.file.write_text(text)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, keeps_guess=True)


@pytest.fixture(params=[True, False], ids=["with the earlier guess", "without"])
def any_project(tmp_path, request):
    return Project(tmp_path, request.param)


def test_edits_stay_and_new_routes_arrive(any_project):
    project = any_project
    project.take(TAGS | crud("/v1/pins", "id", thing(id=SERVED, size=NUMBER)))
    project.replace(
        ("      note: {", "      # It holds a password.\n      remark: {api: note, secret: true, replaces: true, "),
        ("    color: {type: string}", "    color: {type: string, secret: true}"),
        ("TagStyleSpec", "Look"),
    )
    text = project.file.read_text()
    project.file.write_text(text[: text.index("  Pin:")] + text[text.index("  Tag:") :])
    bigger = copy.deepcopy(TAG)
    bigger["properties"] |= {"size": NUMBER, "remark": TEXT}
    newer = crud("/v1/pins", "id", thing(id=SERVED, size=NUMBER)) | crud("/v1/teams/{team}/tags", "id", TAG)
    newer |= crud("/v1/tags", "tagId", bigger)

    output = project.take(newer)
    assert {name: it.create for name, it in project.plan.resources.items()} == {
        "Tag": "POST /v1/tags",
        "TeamTag": "POST /v1/teams/{team}/tags",
    }
    fields = project.plan.resources["Tag"].fields
    assert {name: it.api for name, it in fields.items()} == {
        "tag_id": "id",
        "remark": "note",
        "style": None,
        "size": None,
        "remark_value": "remark",
    }
    assert fields["remark"].secret and fields["remark"].replaces and not fields["remark_value"].secret
    assert fields["style"].type == "Look" and project.plan.types["Look"]["color"].secret
    assert "# It holds a password." in project.file.read_text()
    assert "  TeamTag: added" in output and "  Tag.fields.size: added" in output

    text = project.file.read_text()
    assert "Changes to" not in project.take(newer)
    assert project.file.read_text() == text


def test_a_renamed_type_keeps_its_name_and_gets_new_fields(any_project):
    any_project.take(TAGS)
    any_project.replace(("  Tag:", "  Label:"))
    any_project.take(crud("/v1/tags", "id", thing(id=SERVED, note=TEXT, size=NUMBER)))
    assert list(any_project.plan.resources) == ["Label"]
    assert "size" in any_project.plan.resources["Label"].fields


def test_a_conflict_is_printed_and_the_plan_wins(any_project):
    any_project.take(TAGS)
    any_project.replace(("note: {type: string", "note: {type: any"))
    output = any_project.take(crud("/v1/tags", "id", thing(id=SERVED, note=NUMBER)))
    assert 'Tag.fields.note.type: the plan has "any", and the document suggests "integer"' in output
    assert any_project.plan.resources["Tag"].fields["note"].type == "any"


def test_a_type_that_leaves_the_document_stays_and_so_does_its_name(any_project):
    any_project.take(TAGS)
    assert "Tag: the document lacks it" in any_project.take(crud("/v1/admin/tags", "id", TAG))
    assert {name: it.create for name, it in any_project.plan.resources.items()} == {
        "Tag": "POST /v1/tags",
        "AdminTag": "POST /v1/admin/tags",
    }


def test_what_was_not_edited_follows_the_document(project):
    project.take(crud("/v1/tags", "id", TAG, update=None))
    output = project.take(crud("/v2/tags", "id", thing(id=SERVED, note=TEXT)))
    tag = project.plan.resources["Tag"]
    assert (tag.update, list(tag.fields)) == ("PATCH /v2/tags/{tag_id}", ["tag_id", "note"])
    assert "update" in tag.fields["note"].use and "TagStyleSpec" not in project.plan.types
    assert "Tag.fields.style: removed" in output


def test_a_new_document_never_changes_an_id(any_project):
    any_project.take(crud("/tags", "name", thing("name", id=SERVED, name=TEXT)))
    output = any_project.take(crud("/tags", "id", thing("name", id=SERVED, name=TEXT, size=NUMBER)))
    tag = any_project.plan.resources["Tag"]
    assert (tag.identity, tag.update, "size" in tag.fields) == (["name"], "PATCH /tags/{name}", True)
    assert "suggests an ID of tag_id" in output


def test_a_new_route_gets_the_key_that_the_author_chose(project):
    tag = thing(id=SERVED, code=SERVED, note=TEXT)
    project.take(crud("/tags", "id", tag, update=None))
    project.replace(("{tag_id}", "{code}"))
    assert "Conflicts" not in project.take(crud("/tags", "id", tag))
    assert project.plan.resources["Tag"].update == "PATCH /tags/{code}"


def test_a_secret_stays_secret_whatever_the_document_says(project):
    def paths(note, style):
        return crud("/tags", "id", thing(id=SERVED, note=note, style=style, **gone))

    gone = {"token": SERVED}
    project.take(paths(TEXT | {"format": "password"}, thing(color=TEXT)))
    project.replace(("color: {type: string", "color: {secret: true, type: string"))
    gone = {}
    project.take(paths(TEXT, {"type": "object"}))
    fields = project.plan.resources["Tag"].fields
    assert [name for name, it in fields.items() if it.secret] == ["note", "style", "token"]


def test_a_new_output_that_shows_a_secret_is_secret(project):
    project.take(TAGS)
    project.replace(("note: {", "note: {secret: true, "))
    project.take(crud("/v1/tags", "id", TAG, shown=thing(id=SERVED, note=thing(text=TEXT))))
    assert project.plan.resources["Tag"].fields["note_info"].secret


def test_a_removed_update_stays_removed_while_fields_arrive(any_project):
    any_project.take(TAGS)
    any_project.replace(("    update: PATCH /v1/tags/{tag_id}\n", ""), ("update, ", ""))
    any_project.take(crud("/v1/tags", "id", thing(id=SERVED, note=TEXT, size=NUMBER)))
    tag = any_project.plan.resources["Tag"]
    assert (tag.update, tag.fields["size"].use) == (None, ["create", "read"])


def test_a_secret_arrives_unless_the_plan_says_otherwise(any_project):
    def paths(schema):
        return crud("/tags", "id", thing(id=SERVED, a=schema, b=schema))

    any_project.take(paths(TEXT))
    any_project.replace(("      a: {", "      a: {secret: false, "))
    any_project.take(paths(TEXT | {"format": "password"}))
    assert [name for name, it in any_project.plan.resources["Tag"].fields.items() if it.secret] == ["b"]


def test_replan_drops_edits_but_no_name_and_no_secret(any_project):
    any_project.take(TAGS)
    any_project.replace(("  Tag:", "  Label:"), ("note: {", "note: {secret: true, replaces: true, "))
    any_project.take(TAGS | crud("/v1/teams/{team}/tags", "id", TAG), "--replan")
    note = any_project.plan.resources["Label"].fields["note"]
    assert (note.secret, note.replaces, len(any_project.plan.resources)) == (True, False, 2)


def test_a_plan_that_a_tool_has_rewritten_is_merged(project):
    project.take(TAGS)
    edit_plan(project.folder, lambda resources: resources["Tag"].update(poll_timeout=5))
    project.file.write_bytes(b"\xef\xbb\xbf" + project.file.read_bytes().replace(b"\n", b"\r\n"))
    project.take(TAGS | crud("/v1/pins", "id", TAG))
    assert (project.plan.resources["Tag"].poll_timeout, len(project.plan.resources)) == (5, 2)
    assert (text := project.file.read_bytes()).count(b"\n") == text.count(b"\r\n") == text.count(b"\r")


def test_a_change_to_a_shared_part_writes_nothing(project):
    project.take(crud("/tags", "id", thing(id=SERVED, a=TEXT, b=TEXT)))
    plan = yaml.safe_load(project.file.read_text())
    plan["resources"]["Tag"]["fields"]["b"] = plan["resources"]["Tag"]["fields"]["a"]
    project.file.write_text(text := yaml.safe_dump(plan))
    newer = saved(document(crud("/tags", "id", thing(id=SERVED, a=NUMBER, b=TEXT))), project.folder)
    result = CliRunner().invoke(main, ["from-openapi", newer, "--name", "acme", "--out", str(project.folder)])
    assert (result.exit_code, "anchor" in result.output, project.file.read_text()) == (2, True, text)


@pytest.mark.parametrize("summary", ["Delete them", "Reset them"])
def test_a_singleton_never_gains_a_delete(any_project, summary):
    def paths(schema, **more):
        return {"/settings": {"get": operation(None, schema), "put": operation(schema), **more}}

    any_project.take(paths(thing(a=TEXT)))
    newer = paths(thing(a=TEXT, b=TEXT), delete=operation(summary=summary))
    assert "would change what a destroy does" in any_project.take(newer)
    any_project.take(newer)
    settings = any_project.plan.resources["Settings"]
    assert (settings.singleton, settings.delete, list(settings.fields)) == (True, None, ["a", "b"])


def test_a_field_that_moves_into_an_envelope_keeps_its_name_and_its_edits(project):
    project.take(TAGS)
    project.replace(("      note: {", "      note: {secret: true, "))
    project.take(crud("/v1/tags", "id", thing(tag=TAG)))
    fields = project.plan.resources["Tag"].fields
    assert (list(fields), fields["note"].api, fields["note"].secret) == (["tag_id", "note", "style"], "tag.note", True)
