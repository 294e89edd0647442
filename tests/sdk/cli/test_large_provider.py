"""A deployment from a provider of 2,000 types imports only the routers that it uses, from source and built."""

import shutil

import pytest

from benchmarks import large
from tests.sdk.cli.support import activated, purvey, write

pytestmark = pytest.mark.engine

SITES = """
from pulumi import Output
from purvey import Component, Router

router = Router()


@router.component
class Site(Component[None]):
    url: Output[str]

    def construct(self) -> None:
        from many.m42 import Thing3

        self.url = Thing3.new("child", name="inner", limits={"high": 1}).url
"""
NOTE_IMPORT = """
import os
if "IMPORTS" in os.environ:
    with open(os.environ["IMPORTS"], "a") as log:
        print(__name__, file=log)
"""
PROGRAM = """
import pulumi

thing = pulumi.CustomResource("bench:m7:Thing19", "thing", {"name": "outer", "limits": {"high": 9}, "url": None})
site = pulumi.ComponentResource("bench:sites:Site", "site", {"url": None}, remote=True)
pulumi.export("urls", [thing.url, site.url])
"""


@pytest.fixture
def project(tmp_path):
    """A hundred routers of twenty types, and one more with a component. Each notes when it is imported."""
    folder = tmp_path / "project"
    main = large.write(folder, 100, 20)
    include = 'provider.include("many.sites:router", module="sites")\n'
    main.write_text(main.read_text().replace("provider.main()", include + "provider.main()"))
    write(folder, {"many/sites.py": SITES})
    for file in folder.glob("many/[ms]*.py"):
        file.write_text(file.read_text() + NOTE_IMPORT)
    return folder


def deploy(stack, log):
    stack.env["IMPORTS"] = str(log)
    stack.python(PROGRAM)
    stack.up()
    assert stack.outputs() == {"urls": ["outer", "inner"]}
    assert set(log.read_text().split()) == {"many.m7", "many.m42", "many.sites"}
    log.unlink()
    stack.destroy()
    assert not stack.stored()
    assert set(log.read_text().split()) == {"many.m7", "many.m42"}


def test_from_source(stack, project, tmp_path):
    stack.install("bench", project / "__main__.py")
    deploy(stack, tmp_path / "imports")


def test_built(stack, project, tmp_path):
    # One router is an installed package, to which nothing but its name leads.
    site = write(tmp_path / "site", {"faraway.py": (project / "many/m0.py").read_text()})
    main = project / "__main__.py"
    main.write_text(main.read_text().replace("many.m0:", "faraway:"))
    purvey("build", "--out", tmp_path / "dist", cwd=project, env=activated() | {"PYTHONPATH": str(site)})
    shutil.rmtree(project)
    shutil.rmtree(site)
    stack.cli("plugin", "install", "resource", "bench", "0.1.0", "--file", next(tmp_path.glob("dist/*")))
    deploy(stack, tmp_path / "imports")

    # A YAML program asks for the schema, which the plugin carries.
    stack.yaml({"thing": {"type": "bench:m0:Thing0", "properties": {"name": "a", "limits": {"high": 1}}}})
    (tmp_path / "imports").unlink()
    assert ("create", "thing") in stack.preview().steps
    assert set((tmp_path / "imports").read_text().split()) == {"faraway"}


SHOP = """
from purvey import Model, Provider

provider = Provider("shop", version="0.1.0")
provider.include("disks:router", module="disks")
provider.include("no_such_file:router", module="nets")


@provider.config
class Config(Model):
    zone: str = "north"


provider.main()
"""
DISKS = """
from shop import Config
from purvey import Model, Resource, Router

router = Router()


class Args(Model):
    pass


@router.resource(aliases=["shop:index:Drive"])
class Disk(Resource[Args]):
    config: Config

    def create(self, args):
        return self.config.zone, args


@router.resource
class Tape(Resource[Args]):
    pass
"""


def test_mistakes_fail_their_own_resources_and_a_router_may_import_the_running_file(stack, tmp_path):
    write(tmp_path, {"shop.py": SHOP, "disks.py": DISKS})
    stack.install("shop", tmp_path / "shop.py")
    disk = 'import pulumi\npulumi.CustomResource("shop:index:Drive", "disk")\n'
    stack.python(disk)
    stack.up()
    assert stack.stored()["disk"]["id"] == "north"
    for token, reason in [("disks:Tape", "it has no `create` handler"), ("nets:Net", "No module named 'no_such_file'")]:
        stack.python(f'{disk}pulumi.CustomResource("shop:{token}", "bad")')
        text = stack.up(fails=True).text
        assert reason in text and "Traceback" not in text
        assert "bad" not in stack.stored()
    stack.destroy()
