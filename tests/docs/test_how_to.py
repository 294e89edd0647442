"""The how-to guides that tell the reader to run Pulumi, with each page's own code, programs and commands."""

import json
import shlex

import pytest

from tests.docs.pages import DOCS, blocks

pytestmark = pytest.mark.engine


def blocks_of(page, *languages):
    text = (DOCS / "how-to" / page).read_text()
    return [blocks(text, language) for language in languages]


def install(stack, code, version):
    file = stack.folder / f"acme-{version}.py"
    file.write_text(code)
    stack.install("acme", file, version)


def write_program(stack, resources):
    (stack.project / "Pulumi.yaml").write_text(f"name: test\nruntime: yaml\n{resources}")


def run(stack, commands):
    """Runs each line of a shell block, and returns what each printed."""
    return [stack.cli(*shlex.split(line.removeprefix("pulumi "))) for line in commands.splitlines()]


def test_users_are_imported_by_the_command_and_by_the_option(stack):
    (code, _), (users,), (printed, with_option), (import_, preview, up) = blocks_of(
        "import-what-exists.md", "python", "json", "yaml", "sh"
    )
    install(stack, code, "1.0.0")
    service = stack.project / "users.json"
    service.write_text(users)

    assert printed in run(stack, import_)[0]
    write_program(stack, printed)
    run(stack, preview)

    backup = with_option.removeprefix("resources:\n")
    write_program(stack, printed + backup)
    assert "1 imported" in run(stack, up)[0]
    assert [stack.stored()[name]["id"] for name in ("deploy", "backup")] == ["shop/deploy", "shop/backup"]
    assert service.read_text() == users

    # The page also says that the option updates an object which differs from the program.
    service.write_text(json.dumps(json.loads(users) | {"audit@shop": {"role": "admin"}}))
    write_program(stack, printed + backup + backup.replace("backup", "audit"))
    stack.up()
    assert json.loads(service.read_text())["audit@shop"] == {"role": "member"}


def test_a_disk_becomes_a_volume_in_a_yaml_program(stack):
    (old, _, new, _), (before, after), (upgrade,) = blocks_of("rename-a-field-or-a-type.md", "python", "yaml", "sh")
    install(stack, old, "1.0.0")
    write_program(stack, before)
    assert stack.up().changes == {"data": "create"}

    install(stack, new, "2.0.0")
    assert 'unable to find resource type "acme:index:Disk"' in stack.preview(fails=True).text

    write_program(stack, after)
    shown = stack.preview("--diff").text
    assert "sizeGb" in shown and "sizeMb" not in shown
    previewed, deployed = run(stack, upgrade)
    assert "1 to update" in previewed and "1 updated" in deployed
    data = stack.stored()["data"]
    assert (data["type"], data["id"]) == ("acme:index:Volume", "disk-1")
    assert data["outputs"] == {"sizeMb": 2048, "description": "orders", "device": "/dev/sdb", "__version": 2}
    stack.preview("--expect-no-changes")
