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


def test_a_user_is_imported_and_its_drift_is_repaired(stack):
    (*code, _), (user,), (printed,), (import_,) = blocks_of("write-a-resource.md", "python", "json", "yaml", "sh")
    install(stack, "\n".join([*code, "provider.main()"]), "0.1.0")
    file = stack.project / "deploy@shop.json"
    file.write_text(user)

    assert printed in run(stack, import_)[0]
    write_program(stack, printed)
    stack.preview("--expect-no-changes")
    assert file.read_text() == user

    file.write_text(user.replace("admin", "member"))
    stack.up("--refresh")
    assert json.loads(file.read_text()) == json.loads(user)

    # The page also says that the option updates an object which differs from the program.
    audit = stack.project / "audit@shop.json"
    audit.write_text(user.replace("deploy", "audit").replace("admin", "member"))
    declared = printed.removeprefix("resources:\n").replace("deploy", "audit")
    write_program(stack, printed + declared.replace("protect: true", "import: shop/audit"))
    stack.up()
    assert stack.stored()["audit"]["id"] == "shop/audit"
    assert json.loads(audit.read_text())["role"] == "admin"
