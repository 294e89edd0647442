"""A folder that a component deploys from its plugin arrives whole, or the deployment fails."""

import tarfile

import pytest

from tests.sdk.cli.support import MAIN, members, purvey, write

pytestmark = pytest.mark.engine

PROVIDER = """
from pathlib import Path

import pulumi
from purvey import Archive, Component, Model, Provider, Resource

provider = Provider("lib", version="1.0.0")
HERE = Path(__file__).parent


class UploadArgs(Model):
    code: Archive | None = None
    text: str | None = None


@provider.resource
class Upload(Resource[UploadArgs]):
    def create(self, args):
        return "it", args


class AppArgs(Model):
    how: str
    folder: str


@provider.component
class App(Component[AppArgs]):
    def construct(self, args):
        folder, name = HERE / args.folder, f"{self.context.name}-upload"
        if args.how == "archive":
            import handler.main  # Even this leaves no bytecode in the folder.

            Upload.new(name, code=pulumi.FileArchive(str(folder)))
        elif args.how == "nested":
            Upload.new(name, code=pulumi.Output.secret(pulumi.AssetArchive({"a": pulumi.FileArchive(str(folder))})))
        elif args.how == "version":
            Upload.new(name, text=provider.version)
        elif args.how == "path":
            import handler.main  # A folder may be both imported and deployed.

            Upload.new(name, text=str(folder))
        elif args.how == "command":
            Upload.new(name, text=f"aws s3 sync {folder} s3://bucket")
        else:
            import handler.main

            Upload.new(name, text=" ".join(sorted(path.name for path in folder.rglob("*") if path.is_file())))
"""
FILES = {
    "__main__.py": PROVIDER + MAIN,
    "handler/main.py": "",
    "handler/node_modules/pad/index.js": "",
    "handler/.env": "TOKEN=1",
    "site/index.html": "",
    "site/.well-known/security.txt": "",
    "whole/a.txt": "",
    "dist/page.html": "",
}


def app(how, folder):
    return {"type": "lib:index:App", "properties": {"how": how, "folder": folder}}


def test_a_folder_that_lost_files_is_not_deployed(tmp_path, stack):
    done = purvey("build", "--out", tmp_path / "out", cwd=write(tmp_path / "lib", FILES))
    assert "Leaving out dist, handler/.env, handler/node_modules, site/.well-known " in done.stderr
    stack.cli("plugin", "install", "resource", "lib", "1.0.0", "--file", done.stdout.strip())
    for how, folder, lost in [
        ("archive", "handler", "handler/.env"),
        ("nested", "site", "site/.well-known"),
        ("path", "site", "site/.well-known"),
        ("walk", "site", "site/.well-known"),
        ("walk", "dist", "dist"),
        ("command", "site", "site/.well-known"),
        ("path", "handler", "handler/.env"),
        ("walk", "handler", "handler/.env"),
    ]:
        stack.yaml({"app": app(how, folder)})
        assert f"again with --include '{lost}'" in stack.up(fails=True).text, how
        assert "app-upload" not in stack.stored()
    allowed = [("archive", "whole"), ("walk", "whole"), ("path", "."), ("command", "whole")]
    stack.yaml({name: app(*each) for name, each in zip("abcd", allowed, strict=True)})
    stack.up()
    assert stack.stored()["b-upload"]["inputs"]["text"] == "a.txt"


def test_a_folder_has_the_same_hash_as_in_the_source(tmp_path, stack):
    project = write(tmp_path / "lib", FILES | {"handler/__pycache__/main.cpython-311.pyc": ""})
    flags = ["--include", "handler", "--exclude", "handler/.env", "--include", "site/.well-known", "--version", "1.1.0"]
    archive = project / purvey("build", *flags, cwd=project).stdout.strip()
    assert {name for name in members(archive) if "/handler/" in name} == {
        "lib-runtime/provider/handler/main.py",
        "lib-runtime/provider/handler/node_modules/pad/index.js",
    }
    stack.cli("plugin", "install", "resource", "lib", "1.1.0", "--file", archive)
    write(stack.project, {"copy/main.py": "", "copy/node_modules/pad/index.js": ""})
    direct = {"type": "lib:index:Upload", "properties": {"code": {"fn::fileArchive": "copy"}}}
    stack.yaml({"a": app("archive", "handler"), "b": app("walk", "site"), "c": app("version", ""), "direct": direct})
    stack.up()
    stored = stack.stored()
    assert stored["a-upload"]["inputs"]["code"]["hash"] == stored["direct"]["inputs"]["code"]["hash"]
    assert stored["b-upload"]["inputs"]["text"] == "index.html security.txt"
    assert stored["c-upload"]["inputs"]["text"] == "1.1.0"


def test_a_source_plugin_refuses_too(tmp_path, stack):
    archive = purvey(
        "build", "--source", "--platform", "linux-amd64", cwd=write(tmp_path / "lib", FILES)
    ).stdout.strip()
    with tarfile.open(tmp_path / "lib" / archive) as tar:
        tar.extractall(tmp_path / "plugin", filter="data")
    stack.install("lib", tmp_path / "plugin", "1.0.0")
    stack.yaml({"app": app("archive", "site")})
    assert "again with --include 'site/.well-known'" in stack.up(fails=True).text
