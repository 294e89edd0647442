"""What `build` refuses and which files it takes. `test_shipping.py` has the bundle that works."""

import hashlib
import json
import os
import subprocess
import sys
import tarfile

import pytest

from purvey._cli.errors import Refused
from purvey._cli.shipping import trial
from purvey.testing._launchers import write_launcher
from tests.sdk.cli.support import MAIN, TINY, members, purvey, refusal, write

ONE = ("--source", "--platform", "darwin-arm64")
ARCHIVE = "pulumi-resource-tiny-v1.2.0-darwin-arm64.tar.gz"
ADDED = {"__main__.py", "PulumiPlugin.yaml", "requirements.txt", "purvey-plugin.json"}


def executable(file, *command):
    return write_launcher(file, command)


@pytest.mark.parametrize(
    ("files", "flags", "reason"),
    [
        ({"p.py": TINY.replace('"tiny"', '"t"')}, [], "Pulumi ignores an installed plugin named 't'"),
        ({"dist": ""}, [], "dist is not a folder"),
        ({"pyproject.toml": "[project"}, [], "pyproject.toml: "),
        ({"pyproject.toml": "project.dependencies = ['not-here']"}, [], "depends on not-here, which is not installed"),
        ({"pyproject.toml": "project = 1"}, [], "pyproject.toml: project: "),
        ({"pyproject.toml": "project.dependencies = 'idna'"}, [], "project.dependencies: Input should be a valid list"),
        ({"pyproject.toml": "project.dependencies = ['a b c']"}, [], "pyproject.toml: project.dependencies.0: "),
        ({"pyproject.toml": "a = " + "[" * 5000}, [], "pyproject.toml: nested too deeply"),
        ({}, ["--platform", "windows-arm64"], "cannot build an executable plugin for windows-arm64; pass --source"),
        ({}, ["--version", "soon"], "--version 'soon' is not a version"),
        ({"requirements.txt": "a b c"}, [], "requirements.txt: 'a b c' is not a requirement"),
        ({"uv.lock": "[[package"}, [], "uv.lock is not a lock file"),
        ({"PulumiPlugin.yaml": "runtime: {options: {toolchain: uv}}"}, ["--source"], "without uv.lock"),
        ({}, ["--exclude", "sekret.txt"], "--exclude 'sekret.txt' matches nothing"),
        ({}, ["--include", "../*"], "has to name something inside"),
    ],
)
def test_refusals_leave_nothing(tmp_path, files, flags, reason):
    assert reason in refusal("build", *flags, cwd=write(tmp_path, {"p.py": TINY} | files))
    assert not (tmp_path / "dist").is_dir()


def test_an_output_folder_that_links_to_itself_is_refused(tmp_path):
    (tmp_path / "dist").symlink_to("dist")
    assert "dist: File exists" in refusal("build", *ONE, cwd=write(tmp_path, {"p.py": TINY}))


@pytest.mark.tool
def test_private_files_stay_behind(tmp_path):
    carried = ["data/a b.json", "helper.py", "templates/build/é.txt"]
    left = [".env", "tests/data.txt", "test_p.py", "env/pyvenv.cfg", "env/lib/x.py", "Pulumi.dev.yaml", "key.pem"]
    left += ["demo/Pulumi.yaml", "demo/index.ts", "node_modules/x/y.js", "out/old.txt", "big/one.bin"]
    asked, imported = [".well-known/a", "generated/b"], ["_version.py"]
    write(tmp_path, dict.fromkeys(carried + left + asked + imported, ""))
    write(tmp_path, {"p.py": "import _version" + TINY, ".gitignore": "*.pem\ngenerated/\n_version.py\n"})
    (tmp_path / "data/loop").symlink_to(tmp_path)
    (tmp_path / "link.json").symlink_to("data/a b.json")
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)

    flags = ["--include", ".well-known", "--include", "generated/*", "--exclude", "**/*.bin"]
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    done = purvey("build", *ONE, "--out", "out", *flags, cwd=tmp_path, env=env)
    assert done.stdout == f"out/{ARCHIVE}\n"
    assert members(tmp_path / "out" / ARCHIVE) == {"p.py", "link.json", *carried, *asked, *imported, *ADDED}
    assert "Carrying .well-known/a, data/a b.json, generated/b, link.json, templates/build/é.txt" in done.stderr
    assert (
        "Leaving out .env, .gitignore, Pulumi.dev.yaml, demo, key.pem, node_modules, out, test_p.py, tests "
        in done.stderr
    )
    assert not (tmp_path / "__pycache__").exists()


@pytest.mark.tool
def test_a_repository_that_ignores_the_whole_folder_has_no_say(tmp_path):
    write(tmp_path, {".gitignore": "scratch/", "scratch/a/p.py": TINY, "scratch/a/data/b.txt": ""})
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    purvey("build", "scratch/a", *ONE, cwd=tmp_path)
    assert members(tmp_path / "dist" / ARCHIVE) == {"p.py", "data/b.txt", *ADDED}


@pytest.mark.parametrize("repositories", [[], ["."], ["a", "a/vendor"]])
@pytest.mark.tool
def test_gitignore_counts_with_or_without_a_repository(tmp_path, repositories):
    files = {"p.py": TINY, ".gitignore": "/key.pem", "vendor/.gitignore": "*.key"}
    write(tmp_path / "a", files | dict.fromkeys(["key.pem", "vendor/b.key", "vendor/c.txt"], ""))
    write(tmp_path, {".gitignore": "a/"})
    for folder in repositories:
        subprocess.run(["git", "init", "-q", folder], cwd=tmp_path, check=True)
    purvey("build", "a", *ONE, cwd=tmp_path)
    assert members(tmp_path / "dist" / ARCHIVE) == {"p.py", "vendor/c.txt", *ADDED}


@pytest.mark.parametrize("sign", [".git/HEAD", "pyproject.toml"])
def test_gitignore_counts_on_a_machine_without_git(tmp_path, sign):
    ours = {"p.py": TINY, ".gitignore": "!public.pem\r\ncreds/\r\n"}
    write(tmp_path / "a", ours | dict.fromkeys(["key.pem", "public.pem", "creds/é.json", "prod.env", "b.txt"], ""))
    write(tmp_path, {sign: "", ".gitignore": "\ufeff*.pem"})
    purvey("build", "a", *ONE, cwd=tmp_path, env=os.environ | {"PATH": str(tmp_path)})
    assert members(tmp_path / "dist" / ARCHIVE) == {"p.py", "public.pem", "b.txt", *ADDED}


@pytest.mark.tool
def test_gitignore_counts_behind_a_link_to_a_folder(tmp_path):
    write(tmp_path, dict.fromkeys(["shared/key.pem", "shared/b.txt", "vault/token"], ""))
    project = write(tmp_path / "a", {"p.py": TINY, ".gitignore": "*.pem\nvault/\n"})
    for name in ("shared", "vault"):
        (project / name).symlink_to(tmp_path / name)
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    purvey("build", *ONE, cwd=project)
    assert members(project / "dist" / ARCHIVE) == {"p.py", "shared/b.txt", *ADDED}


def test_a_project_with_a_src_folder_is_built_from_its_top(tmp_path):
    write(tmp_path, {"src/tiny/__init__.py": TINY, "src/tiny/[id]/.keep": "", "src/tiny/token.json": ""})
    flags = ["--include", "src/tiny/[id]/.keep", "--exclude", "src/tiny/token.json"]
    purvey("build", "tiny:provider", *ONE, *flags, cwd=tmp_path, env=os.environ | {"PYTHONPATH": "src"})
    assert members(tmp_path / "dist" / ARCHIVE) == {"src/tiny/__init__.py", "src/tiny/[id]/.keep", *ADDED}
    env = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
    assert "need a provider's folder" in refusal("build", "tiny:provider", *flags[2:], cwd=tmp_path / "dist", env=env)


def test_a_provider_that_changes_folder_as_it_loads_does_not_move_the_output(tmp_path):
    write(tmp_path, {"a/p.py": "import os; os.chdir('a')" + TINY})
    purvey("build", "a", *ONE, cwd=tmp_path)
    purvey("docs", "a", "--out", "pages", cwd=tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"a", "dist", "pages"}


def test_an_archive_is_replaced_only_on_request(tmp_path):
    write(tmp_path, {"p.py": TINY, f"dist/{ARCHIVE}": "mine"})
    assert f"would overwrite dist{os.sep}{ARCHIVE}" in refusal("build", "--source", cwd=tmp_path)
    assert [path.read_text() for path in (tmp_path / "dist").iterdir()] == ["mine"]
    purvey("build", "--source", "--force", cwd=tmp_path)
    names = {path.name for path in (tmp_path / "dist").iterdir()}
    systems = ("linux", "darwin", "windows")
    assert names == {f"pulumi-resource-tiny-v1.2.0-{s}-{cpu}.tar.gz" for s in systems for cpu in ("amd64", "arm64")}
    assert members(tmp_path / "dist" / ARCHIVE) == {"p.py", *ADDED}


@pytest.mark.parametrize(("source", "target"), [(TINY + MAIN, "p.py"), (TINY, "p.py"), (TINY, "p:provider")])
def test_a_source_archive_serves_as_pulumi_starts_it(tmp_path, source, target):
    project = write(tmp_path / "project", {"p.py": source})
    purvey("build", target, *ONE, cwd=project)
    with tarfile.open(project / "dist" / ARCHIVE) as tar:
        tar.extractall(tmp_path / "plugin", filter="data")
    schema = json.loads(purvey("schema", target, cwd=project).stdout)
    trial.check(executable(tmp_path / "run", sys.executable, tmp_path / "plugin"), schema)


@pytest.mark.parametrize("main", ["__main__.py", "p.py"])
def test_a_source_plugin_has_the_version_that_the_build_was_given(tmp_path, main):
    source = TINY.replace("size: int", "image: str = f'tiny:{provider.version}'\n    size: int")
    project = write(tmp_path / "project", {main: source + MAIN})
    archive = purvey("build", *ONE, "--version", "v2.0rc1", cwd=project).stdout.strip()
    assert archive.endswith("pulumi-resource-tiny-v2.0.0-rc.1-darwin-arm64.tar.gz")
    with tarfile.open(project / archive) as tar:
        tar.extractall(tmp_path / "plugin", filter="data")
    schema = json.loads(purvey("schema", "--version", "v2.0rc1", cwd=project).stdout)
    assert schema["version"] == "2.0.0-rc.1"
    assert schema["resources"]["tiny:index:Thing"]["inputProperties"]["image"]["default"] == "tiny:2.0.0-rc.1"
    trial.check(executable(tmp_path / "run", sys.executable, tmp_path / "plugin"), schema)


def test_the_checksums_follow_the_archives(tmp_path):
    def check():
        lines = (tmp_path / "dist/pulumi-resource-tiny-v1.2.0-checksums.txt").read_text().splitlines()
        archives = sorted(tmp_path.glob("dist/*.tar.gz"))
        assert lines == [f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}" for file in archives]
        assert len(lines) == 2

    purvey("build", *ONE, "--platform", "linux-amd64", cwd=write(tmp_path, {"p.py": TINY}))
    check()
    purvey("build", *ONE, "--force", cwd=write(tmp_path, {"p.py": TINY + MAIN}))
    check()


def test_the_trial_notices_a_plugin_that_differs_or_dies(tmp_path):
    schema = json.loads(purvey("schema", cwd=write(tmp_path, {"p.py": TINY + MAIN})).stdout)
    plugin = executable(tmp_path / "run", sys.executable, tmp_path / "p.py")

    write(tmp_path, {"p.py": TINY.replace("How big", "How small") + MAIN})
    with pytest.raises(Refused, match="at #/resources/tiny:index:Thing/inputProperties/size/description"):
        trial.check(plugin, schema)

    write(tmp_path, {"p.py": TINY.replace("size: int", "size: int\n    description: str = ''") + MAIN})
    with pytest.raises(Refused, match="at #/resources/tiny:index:Thing/inputProperties/description"):
        trial.check(plugin, schema)

    write(tmp_path, {"p.py": "open('p.py')"})
    with pytest.raises(Refused, match=r"(?s)does not start.*No such file or directory: 'p\.py'"):
        trial.check(plugin, schema)
