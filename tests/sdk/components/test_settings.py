"""A setting that code reads at import never silently stands in for the stack's own."""

import subprocess
import sys
import textwrap

import pytest

LIBRARY = """
{first}
from purvey import Component, Provider
{second}
provider = Provider("lib", version="1.0.0")

@provider.component
class Store(Component):
    def construct(self, args):
        pass

{third}
"""
CHECK = """
import lib
from purvey.testing import Harness, OperationFailed

for options in [{}, {"stack": "prod", "stack_config": {"env": "prod", "aws:region": "north"}}]:
    try:
        with Harness(lib.provider, **options) as harness:
            print(harness.up(lib.Store).action)
    except OperationFailed as error:
        print(str(error).partition(" at import")[0].replace("\\\\", "/").rpartition("/")[2])
"""
SETTINGS = "import pulumi\nconfig = pulumi.Config()\nENV = config.get('env') or 'sandbox'\n"
ENV = "settings.py:3 reads the setting 'env'"
REGION = "lib.py:4 reads the setting 'aws:region'"


@pytest.mark.parametrize(
    ("lines", "usual", "prod"),
    [
        ({"first": "import pulumi", "second": "import settings"}, "create", ENV),
        ({"second": "import settings"}, "create", ENV),
        ({"first": "import settings"}, "create", ENV),
        ({"third": "provider.include('settings:router')"}, "create", ENV),
        ({"second": "import pulumi; pulumi.Config('aws').get('region')"}, "create", REGION),
        ({"second": "import pulumi; pulumi.get_stack()"}, *["lib.py:4 reads get_stack()"] * 2),
        ({"first": "import pulumi; pulumi.get_stack()"}, *["lib.py:2 reads get_stack()"] * 2),
    ],
    ids=["usual", "purvey first", "purvey last", "router", "another package", "stack", "stack before purvey"],
)  # fmt: skip
def test_a_read_at_import_fails_only_for_a_stack_with_another_value(tmp_path, lines, usual, prod):
    (tmp_path / "lib.py").write_text(LIBRARY.format(**{"first": "", "second": "", "third": ""} | lines))
    router = "from purvey import Router\nrouter = Router()\n" if "third" in lines else ""
    (tmp_path / "settings.py").write_text(SETTINGS + router)
    printed = subprocess.check_output([sys.executable, "-c", CHECK], cwd=tmp_path, text=True)
    assert printed.splitlines() == [usual, prod]


INDIRECT = """
import pulumi as pl
from pulumi import Config as Bag

KEY, config = "env", Bag()

class Settings:
    def __init__(self):
        self.bag = pl.Config()
        self.load()

    def load(self):
        self.env = self.bag.get("env")

def later():
    return config.get("env")

{}
"""


@pytest.mark.parametrize(
    ("line", "prod"),
    [
        ("Bag().get(KEY)", "settings.py:18 reads the setting 'env'"),
        ("def size(env=config.get('env')): pass", "settings.py:18 reads the setting 'env'"),
        ("Settings()", "settings.py:13 reads the setting 'env'"),
        ("pl.runtime.get_config('aws:region')", "settings.py:18 reads the setting 'aws:region'"),
        ("{}.get('env')", "create"),
    ],
)
def test_an_indirect_read_before_purvey_is_imported_is_found(tmp_path, line, prod):
    (tmp_path / "lib.py").write_text(LIBRARY.format(first="import settings", second="", third=""))
    (tmp_path / "settings.py").write_text(INDIRECT.format(line))
    printed = subprocess.check_output([sys.executable, "-c", CHECK], cwd=tmp_path, text=True)
    assert printed.splitlines() == ["create", prod]


@pytest.mark.engine
def test_a_config_object_made_at_import_works_and_a_lazy_router_is_watched(stack):
    source = """
        import pulumi
        from purvey import Component, Provider

        provider, config = Provider("lib", version="0.1.0"), pulumi.Config()
        provider.include("late:router", module="late")

        @provider.component
        class Store(Component):
            env: pulumi.Output[str]

            def construct(self, args):
                self.env = config.require("env")

        provider.main()
    """
    late = """
        import pulumi
        from purvey import Component, Router

        router, REGION = Router(), pulumi.Config("aws").get("region")

        @router.component
        class Late(Component):
            def construct(self, args):
                pass
    """
    (stack.folder / "lib.py").write_text(textwrap.dedent(source))
    (stack.folder / "late.py").write_text(textwrap.dedent(late))
    stack.install("lib", stack.folder / "lib.py")
    stack.yaml({"store": {"type": "lib:Store"}}, outputs={"env": "${store.env}"})
    stack.configure("env", "prod")
    stack.up()
    assert stack.outputs() == {"env": "prod"}
    stack.yaml({"late": {"type": "lib:late:Late"}})
    stack.configure("aws:region", "north")
    assert "late.py:5 reads the setting 'aws:region' at import" in stack.preview(fails=True).text
