"""What `build` refuses and which files it takes. `test_shipping.py` has the bundle that works."""

import json
import os
import subprocess
import sys
import tarfile

import pytest

from purvey._cli.errors import Refused
from purvey._cli.origin import purvey_requirement
from purvey._cli.shipping import archives, trial
from purvey.testing._launchers import write_launcher
from tests.sdk.cli.support import MAIN, TINY, members, purvey, refusal, write

ONE = ("--source", "--platform", "darwin-arm64")
ARCHIVE = "pulumi-resource-tiny-v1.2.0-darwin-arm64.tar.gz"
ADDED = {"__main__.py", "PulumiPlugin.yaml", "requirements.txt"}


def executable(file, *command):
    return write_launcher(file, command)


def test_another_platform_is_refused(tmp_path):
    other = next(name for name in archives.PLATFORMS if name != archives.this_platform())
    said = refusal("build", "--platform", other, cwd=write(tmp_path, {"p.py": TINY}))
    assert f"cannot build for {other} on {archives.this_platform()}" in said
    assert not (tmp_path / "dist").exists()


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
    done = purvey("build", *ONE, "--out", "out", *flags, cwd=tmp_path)
    assert done.stdout == f"out/{ARCHIVE}\n"
    assert members(tmp_path / "out" / ARCHIVE) == {"p.py", "link.json", *carried, *asked, *imported, *ADDED}
    assert "Carrying .well-known/a, data/a b.json, generated/b, link.json, templates/build/é.txt" in done.stderr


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


def test_a_source_plugin_needs_purvey_whatever_the_project_lists(tmp_path):
    write(tmp_path, {"p.py": TINY})
    (tmp_path / "pyproject.toml").write_text("[project]\r\ndependencies = ['idna']\r\n", "utf-8-sig")
    purvey("build", *ONE, cwd=tmp_path)
    with tarfile.open(tmp_path / "dist" / ARCHIVE) as tar:
        assert tar.extractfile("requirements.txt").read().decode().splitlines() == [purvey_requirement(), "idna"]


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
    project = write(tmp_path / "project", {"p.py": "import idna" + source})
    purvey("build", target, *ONE, cwd=project)
    with tarfile.open(project / "dist" / ARCHIVE) as tar:
        tar.extractall(tmp_path / "plugin", filter="data")
    requirements = (tmp_path / "plugin/requirements.txt").read_text().splitlines()
    assert requirements[0] == purvey_requirement()
    assert any(line.startswith("idna==") for line in requirements)
    schema = json.loads(purvey("schema", target, cwd=project).stdout)
    trial.check(executable(tmp_path / "run", sys.executable, tmp_path / "plugin"), schema, prose=True)


def test_the_trial_notices_a_plugin_that_differs_or_dies(tmp_path):
    schema = json.loads(purvey("schema", cwd=write(tmp_path, {"p.py": TINY + MAIN})).stdout)
    plugin = executable(tmp_path / "run", sys.executable, tmp_path / "p.py")

    write(tmp_path, {"p.py": TINY.replace("How big", "How small") + MAIN})
    trial.check(plugin, schema, prose=False)
    with pytest.raises(Refused, match="at #/resources/tiny:index:Thing/inputProperties/size/description"):
        trial.check(plugin, schema, prose=True)

    write(tmp_path, {"p.py": TINY.replace("size: int", "size: int\n    description: str = ''") + MAIN})
    with pytest.raises(Refused, match="at #/resources/tiny:index:Thing/inputProperties/description"):
        trial.check(plugin, schema, prose=False)

    write(tmp_path, {"p.py": "open('p.py')"})
    with pytest.raises(Refused, match=r"(?s)does not start.*No such file or directory: 'p\.py'"):
        trial.check(plugin, schema, prose=False)
