"""From `purvey new`, by its printed steps, to a plugin that deploys with no Python in reach."""

import json
import os
import re
import shutil
import tarfile
from types import SimpleNamespace

import pytest

from tests.sdk.cli.support import MAIN, activated, members, purvey, shell, write
from tests.support import sdks

pytestmark = pytest.mark.engine

VAULT = """
from purvey import Model, Provider, Resource

provider = Provider("vault", version="2.3.4")


class BoxArgs(Model):
    label: str


@provider.resource(module="storage")
class Box(Resource[BoxArgs]):
    def create(self, args: BoxArgs) -> tuple[str, BoxArgs]:
        return args.label, args
"""

ADDITIONS = """

import importlib
import importlib.metadata
import importlib.resources
import multiprocessing
import ssl
import subprocess
import sys
import zoneinfo

import psycopg
import pulumi_vault
import shapes


class ShelfArgs(Model):
    label: Input[str]
    size: shapes.Size | None = None


@provider.component
class Shelf(Component[ShelfArgs]):
    label: Output[str]

    def construct(self, args: ShelfArgs) -> None:
        self.label = pulumi_vault.storage.Box(f"{self.context.name}-box", label=args.label).label


class Facts(Model):
    carried: list[str]
    child_environment: list[str]
    search_path: list[str]


def in_a_worker() -> str:
    return f"a worker that trusts someone: {ssl.create_default_context().cert_store_stats()['x509_ca'] > 0}"


@provider.function
def inspect_plugin() -> Facts:
    carried = [
        (Path(__file__).parent / "data/größe.txt").read_text(),
        importlib.import_module(f"{__name__}.late").VALUE,
        importlib.import_module("google.ours").VALUE,
        importlib.import_module("by_name.deep").VALUE,
        importlib.resources.files("shapes").joinpath("table.csv").read_text(),
        importlib.metadata.version("by-name"),
        f"libpq answers: {psycopg.pq.version() > 0}",
        f"trusts someone: {ssl.create_default_context().cert_store_stats()['x509_ca'] > 0}",
        zoneinfo.ZoneInfo("Europe/Paris").key,
        subprocess.check_output([sys.executable, "-c", "import by_name.deep as it; print(it.VALUE)"], text=True),
    ]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        carried.append(pool.apply_async(in_a_worker).get(120))
    environment = subprocess.run(["/usr/bin/env"], capture_output=True, text=True).stdout.splitlines()
    return Facts(carried=carried, child_environment=environment, search_path=[sys.executable, *sys.path])


@provider.function
def crash() -> Facts:
    raise KeyError("on purpose")
"""

LIBRARIES = {
    "shapes/__init__.py": 'from purvey import Model\nclass Size(Model):\n    width: int\n    """In inches."""',
    "shapes/table.csv": "a library's data",
    "by_name/__init__.py": "",
    "by_name/deep.py": "VALUE = 'a declared dependency'",
    "by_name-7.1.dist-info/METADATA": "Name: by-name\nVersion: 7.1\n",
    "by_name-7.1.dist-info/direct_url.json": '{"url": "file:///home/author/by-name", "dir_info": {}}',
}


@pytest.fixture(scope="module")
def shipped(tmp_path_factory, new_stack, gensdk):
    """Runs the printed steps. Before the build, the project gains what is hardest to bundle."""
    folder = tmp_path_factory.mktemp("shipping") / "mein Büro"
    write(folder, {"vault.py": VAULT + MAIN})
    stack = new_stack()
    stack.env["PULUMI_HOME"] = str(folder / "zu Häusle")
    printed = purvey("new", "acme", cwd=folder).stdout
    cd, *steps = [line.strip() for line in printed.splitlines() if line.startswith("    ")]
    at = steps.index("purvey build")
    checks = shell([cd, *steps[:at], "pyright"], folder)

    project = folder / "acme"
    site = write(sdks.install_python(gensdk, folder / "sdk", sdks.schema_of(folder / "vault.py")), LIBRARIES)
    module, settings = project / "acme_provider/__init__.py", project / "pyproject.toml"
    module.write_text(module.read_text() + ADDITIONS)
    settings.write_text(settings.read_text().replace("dependencies = [", 'dependencies = ["by-name",', 1))
    late = "import colorsys\nVALUE = 'a late module'"
    write(project, {"acme_provider/data/größe.txt": "own data", "acme_provider/late.py": late, ".env": "TOKEN=1"})
    write(project, {"google/ours.py": "VALUE = 'a shared namespace'"})
    env = activated(stack.env) | {"PYTHONPATH": str(site), "PULUMI_BACKEND_URL": f"file://{folder.parent}"}
    schema = json.loads(purvey("schema", cwd=project, env=env).stdout)
    deployed = shell([cd, *steps[at:]], folder, env)

    archive = shutil.move(next(project.glob("dist/*")), folder)
    notes = {path.name: path.read_text() for path in project.glob("example/notes/**/*.txt")}
    shutil.rmtree(project)
    shutil.rmtree(site)
    vault = stack.install("vault", folder / "vault.py", "2.3.4").parent
    shutil.move(vault, folder / "zu Häusle/plugins")
    (folder / "bin").mkdir()
    for program in ("pulumi", "pulumi-language-yaml"):
        (folder / "bin" / program).symlink_to(shutil.which(program, path=stack.env["PATH"]))
    poison = write(folder / "poison", {"json.py": "raise SystemExit('the wrong json')"})
    theirs = {"LD_LIBRARY_PATH": "/the/users/own", "PYTHONHOME": "/nowhere", "PYTHONPATH": str(poison)}
    theirs |= {"my-token": "a=é b", "my.empty": ""}
    stack.env = {name: value for name, value in stack.env.items() if not name.startswith(("SSL_", "PYTHON"))}
    stack.env |= {"PATH": str(folder / "bin"), **theirs}
    # The other provider runs on the tests' Python.
    launcher = next(folder.glob("*/plugins/resource-vault-*/pulumi-resource-vault"))
    launcher.write_text(launcher.read_text().replace("\n", "\nunset PYTHONHOME PYTHONPATH\n", 1))
    return SimpleNamespace(**locals())


def test_the_printed_steps_test_the_project_and_deploy_its_example(shipped):
    assert " passed" in shipped.checks
    assert "Success: no issues found" in shipped.checks
    assert "0 errors, 0 warnings" in shipped.checks
    assert shipped.notes == {"shopping.txt": "buy milk and bread", "cover.txt": "A shopping list of 4 words"}


def test_the_archive_has_no_tools_and_nothing_private(shipped):
    names = members(shipped.archive)
    assert {name.partition("/")[0] for name in names} == {"pulumi-resource-acme", "acme-runtime"}
    tools = "site-packages/(_?pytest|mypy|click|setuptools|debugpy|ruff)"
    unwanted = rf"/\.env|test_provider\.py$|direct_url\.json|readline\.|{tools}"
    assert [name for name in names if re.search(unwanted, name)] == []


def test_the_archive_has_the_licences(shipped):
    licences = " ".join(name for name in members(shipped.archive) if re.search("(?i)licen[cs]e|copying", name))
    assert [
        name
        for name in ("/python/L", "openssl", "libffi", "grpcio", "pydantic_core", "pulumi-")
        if name not in licences
    ] == []


def test_the_archive_has_a_wheels_libraries_once(shipped):
    libraries = [name.rpartition("/")[2] for name in members(shipped.archive) if "/libpq" in name]
    assert len(libraries) == 1


def test_it_deploys_with_no_python(shipped):
    stack = shipped.stack
    resources = {
        "shelf": {"type": "acme:index:Shelf", "properties": {"label": "top"}},
        "note": {"type": "acme:index:Note", "properties": {"path": "é.txt", "text": "${shelf.label} shelf"}},
    }
    facts = {"fn::invoke": {"function": "acme:index:inspectPlugin"}}
    stack.yaml(resources, variables={"facts": facts}, outputs={"facts": "${facts}"})
    stack.up()
    assert (stack.project / "é.txt").read_text() == "top shelf"
    stored = stack.stored()
    assert (stored["shelf-box"]["type"], stored["shelf-box"]["parent"]) == ("vault:storage:Box", stored["shelf"]["urn"])
    assert "default_2_3_4" in stored["shelf-box"]["provider"]

    facts = stored["test-dev"]["outputs"]["facts"]
    assert facts["carried"] == [
        "own data",
        "a late module",
        "a shared namespace",
        "a declared dependency",
        "a library's data",
        "7.1",
        "libpq answers: True",
        "trusts someone: True",
        "Europe/Paris",
        "a declared dependency\n",
        "a worker that trusts someone: True",
    ]
    assert all(path.startswith(stack.env["PULUMI_HOME"]) for path in facts["searchPath"])
    changed = [
        line
        for line in facts["childEnvironment"]
        if line.startswith(("LD_", "PYTHON", "SSL_", "_purvey", "my-", "my."))
    ]
    assert dict(line.split("=", 1) for line in changed) == shipped.theirs
    home = next(shipped.folder.glob("*/plugins/resource-acme-v0.1.0"))
    assert {path.relative_to(home).as_posix() for path in home.rglob("*") if path.is_file()} == members(shipped.archive)

    stack.yaml({}, variables={"x": {"fn::invoke": {"function": "acme:index:crash"}}})
    assert 'raise KeyError("on purpose")' in stack.preview(fails=True).text
    stack.destroy()
    assert not (stack.project / "é.txt").exists()
    assert stack.stored() == {}


def test_it_works_from_path_and_serves_the_whole_schema(shipped, stack, tmp_path):
    with tarfile.open(shipped.archive) as tar:
        tar.extractall(tmp_path / "opt", filter="data")
    (tmp_path / "bin").mkdir()
    (link := tmp_path / "bin/pulumi-resource-acme").symlink_to(tmp_path / "opt/pulumi-resource-acme")
    stack.env |= {"PATH": os.pathsep.join([str(link.parent), str(shipped.folder / "bin")]), "PYTHONHOME": "/nowhere"}
    stack.yaml({"note": {"type": "acme:index:Note", "properties": {"path": "a.txt", "text": "a"}}})
    assert stack.preview().changes == {"note": "create"}

    served = json.loads(sdks.run(shipped.folder / "bin/pulumi", "package", "get-schema", link, env=stack.env))
    assert served["types"]["acme:index:Size"]["properties"]["width"]["description"] == "In inches."
    assert served["resources"]["acme:index:Note"]["description"].startswith("A note in a text file.")
    assert served["resources"].keys() == shipped.schema["resources"].keys()
