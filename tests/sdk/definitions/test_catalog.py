"""A plugin reads a member, and imports a router that was included by name, when a request first needs it."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import pytest

from purvey import DefinitionError, Model, Provider, ProviderError, Router
from purvey._server.status import Rejection
from purvey.testing import Harness
from tests.sdk.cli.support import write
from tests.support.engine_tools import ROOT
from tests.support.plugin import Plugin

HEAD = """
from typing import Annotated, Literal, NewType
from purvey import *
router = Router()
"""


def thing(name, fields="size: int = 1", options="", body="pass"):
    return f"""
class {name}Args(Model):
    {fields}

@router.resource({options})
class {name}(Resource[{name}Args]):
    {body}
    def create(self, args):
        return getattr(self, "api", "id"), args
"""


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Makes a provider with a file, a router and a module for each keyword."""
    monkeypatch.syspath_prepend(tmp_path)

    def make(**routers):
        write(tmp_path / "shop", {"__init__.py": "", **{f"{name}.py": HEAD + text for name, text in routers.items()}})
        provider = Provider("t")
        for name in routers:
            provider.include(f"shop.{name}:router", module=name)
        return provider

    yield make
    for name in [name for name in sys.modules if name.partition(".")[0] == "shop"]:
        del sys.modules[name]


def imported():
    return sorted(name.removeprefix("shop.") for name in sys.modules if name.startswith("shop."))


def refusal(provider, module, resource):
    with pytest.raises(Rejection) as caught:
        Plugin(provider, resource, module=module).check({})
    assert "bug" not in caught.value.message
    return caught.value.message


def problems(provider):
    with pytest.raises(DefinitionError) as caught:
        provider.schema()
    return caught.value.problems


def test_a_router_is_imported_at_the_first_request_for_its_module(shop):
    provider = shop(
        disks=thing("Disk"), nets=thing("Net"), math="@router.function\ndef twice(n: int) -> int: return 2*n"
    )
    plugin = Plugin(provider, "Net", module="nets")
    assert imported() == []
    assert plugin.create({})["inputs"]["size"] == 1
    assert imported() == ["nets"]
    assert Plugin(provider, module="math").invoke("twice", n=2) == {"res": 4}
    assert imported() == ["math", "nets"]
    assert list(provider.schema()["resources"]) == ["t:disks:Disk", "t:nets:Net"]
    assert plugin.create({"size": 2})["outputs"]["size"] == 2


def test_of_several_routers_for_a_module_the_one_named_after_the_member_goes_first(shop):
    shop(disk=thing("Disk"), big_net=thing("BigNet", options="module='cloud/bigNet'"), other=thing("Other"))
    provider = Provider("t")
    for name in ("other", "disk", "big_net"):
        provider.include(f"shop.{name}:router", module="misc" if name == "other" else "cloud")
    Plugin(provider, "BigNet", module="cloud/bigNet").check({})
    assert imported() == ["big_net"]


def test_a_router_may_include_others_by_name(shop):
    shop(outer="router.include('shop.inner:router', module='cloud/disks')", inner=thing("Disk"), other=thing("Other"))
    provider = Provider("t")
    provider.include("shop.other:router", module="other")
    provider.include("shop.outer:router", module="cloud")
    Plugin(provider, "Disk", module="cloud/disks").check({})
    assert imported() == ["inner", "outer"]


def test_a_member_of_another_module_and_a_former_token_are_found_too(shop):
    provider = shop(
        disks=thing("Disk", options="module='elsewhere'"),
        nets=thing("Net", options="aliases=['t:disks:Wire', 'old:index:Wire']"),
    )
    assert Plugin(provider, "Wire", module="disks").create({})["id"] == "id"
    assert Plugin(provider, "Disk", module="elsewhere").create({})["id"] == "id"
    assert provider._catalog().resource("old:index:Wire").token == "t:nets:Net"


def test_a_token_or_class_of_another_package_imports_nothing(shop):
    provider = shop(disks=thing("Disk"), nets="import pulumi" + thing("Net", "other: pulumi.Resource | None = None"))
    Plugin(provider, "Net", module="nets").check({})
    catalog = provider._catalog()
    assert catalog.find("aws:disks:Disk") is None
    with pytest.raises(ProviderError, match="has no component"):
        catalog.component("t:nets:Net")
    assert imported() == ["nets"]


def test_a_field_may_refer_to_a_resource_of_another_router(shop):
    provider = shop(
        other=thing("Other"), disks=thing("Disk"), vms="from shop.disks import Disk" + thing("Vm", "disk: Disk")
    )
    assert provider._catalog().resource("t:vms:Vm").inputs.type.fields[0].shape.token == "t:disks:Disk"
    assert imported() == ["disks", "vms"]


def test_a_class_is_found_even_if_the_router_that_gathers_it_is_not_imported(shop, tmp_path):
    provider = shop(other=thing("Other"))
    gathers = HEAD + "from shop.cloud import disks\nrouter.include(disks.router)"
    write(tmp_path / "shop/cloud", {"__init__.py": "", "disks.py": HEAD + thing("Disk"), "routes.py": gathers})
    provider.include("shop.cloud.routes:router", module="cloud")
    assert provider._catalog().find(import_module("shop.cloud.disks").Disk).token == "t:cloud:Disk"
    assert imported() == ["cloud", "cloud.disks", "cloud.routes"]


def test_a_method_is_found_through_its_owner(shop):
    provider = shop(other=thing("Other"), disks=thing("Disk", body="@method\n    def free(self) -> int: return 7"))
    assert provider._catalog().method("t:disks:Disk/free").owner == "t:disks:Disk"
    assert imported() == ["disks"]


API = "Api = NewType('Api', str)\n@router.client\ndef api() -> Api: return Api('from the client')\n"


@pytest.mark.parametrize(("module", "resource"), [("disks", "Disk"), ("nets", "Net")])
def test_a_client_serves_its_own_router_and_whoever_imports_its_class_from_there(shop, module, resource):
    provider = shop(
        disks=API + thing("Disk", body="api: Api"), nets="from shop.disks import Api" + thing("Net", body="api: Api")
    )
    assert Plugin(provider, resource, module=module).create({})["id"] == "from the client"
    assert provider.schema()["resources"]


def test_a_client_that_might_not_be_imported_in_time_is_a_mistake(shop):
    client = "from io import StringIO\n@router.client\ndef api() -> StringIO: return StringIO()"
    [problem] = problems(shop(disks=client, nets="from io import StringIO" + thing("Net", body="api: StringIO")))
    assert problem.startswith("Net.api (") and "api is in shop.disks:router, which may not be imported yet" in problem


CONFIG = """
@router.config
class Config(Model):
    zone: str = "north"

@router.function
def zone(config: Config) -> str:
    return config.zone
"""


def test_config_cannot_wait_for_its_router(shop):
    provider = shop(disks=CONFIG + thing("Disk"), nets=thing("Net"))
    assert "the config is needed before shop.disks:router is imported" in refusal(provider, "disks", "Disk")
    Plugin(provider, "Net", module="nets").check({})
    assert "the config is needed before" in problems(provider)[0]


def test_a_router_with_no_module_is_imported_at_the_start_and_may_hold_the_config(shop):
    shop(base=CONFIG)
    provider = Provider("t")
    provider.include("shop.base:router")
    assert Plugin(provider, config={"zone": "south"}).invoke("zone") == {"result": "south"}


def test_a_mistake_fails_every_request_for_its_member_and_no_other(shop):
    shared = "import socket\nclass Bad(Model):\n    line: socket.socket\n"
    shared += "@router.client\ndef api(what) -> socket.SocketIO: ..."
    members = thing("One", "bad: Bad") + thing("Two", "bad: Bad") + thing("Three", body="api: socket.SocketIO")
    provider = shop(disks=shared + members + thing("Good"))
    for name in ("One", "Two", "One"):
        assert "Bad.line (" in refusal(provider, "disks", name)
    assert "api.what (" in refusal(provider, "disks", "Three")
    plugin = Plugin(provider, "Good", module="disks")
    with pytest.raises(Rejection, match="2 problems"):
        plugin.call("GetSchema")
    assert plugin.create({})["id"] == "id"
    assert "did you mean 't:disks:Good'?" in refusal(provider, "disks", "Goods")
    assert "is decorated with @provider.resource" in refusal(provider, "disks", "Goods")
    with pytest.raises(DefinitionError, match="2 problems"):
        Harness(provider)


def test_neither_of_two_members_with_one_token_is_served(shop):
    assert "is taken at" in refusal(shop(disks=thing("Disk") + thing("Drive", options="name='Disk'")), "disks", "Disk")


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import no_such_sdk", "ModuleNotFoundError at {}:5: No module named 'no_such_sdk'"),
        ("raise SystemExit('no licence')", "SystemExit at {}:5: no licence"),
        ("def (", "(disks.py, line 5)"),
        ("router = 3", "shop.disks has no purvey.Router named 'router'"),
    ],
)
def test_a_router_that_cannot_be_imported_fails_only_its_own_module(shop, tmp_path, source, reason):
    provider, reason = (
        shop(disks=source, nets=thing("Net", options="aliases=['t:disks:Wire']")),
        reason.format(tmp_path / "shop/disks.py"),
    )
    assert reason in refusal(provider, "disks", "Disk")
    assert "It may be in shop.disks:router" in refusal(provider, "nets", "Nut")
    Plugin(provider, "Net", module="nets").check({})
    Plugin(provider, "Wire", module="disks").check({})
    [problem] = problems(provider)
    assert problem.startswith(f"shop.disks:router ({__file__}:") and reason in problem


@pytest.mark.parametrize("router", ["shop.disks", ".disks:router", "a:b:c", sys])
def test_include_refuses_what_names_no_router(router):
    with pytest.raises(DefinitionError, match="include takes a Router"):
        Provider("t").include(router)


def test_threads_that_ask_at_once_get_one_definition(shop):
    provider = shop(**{f"m{n}": thing("Disk") + thing("Net") for n in range(4)})
    tokens = [f"t:m{n}:{name}" for n in range(4) for name in ("Disk", "Net")] * 3
    catalog, together = provider._catalog(), threading.Barrier(len(tokens))

    def ask(token):
        together.wait()
        return catalog.resource(token)

    with ThreadPoolExecutor(len(tokens)) as pool:
        found = list(pool.map(ask, tokens))
    assert [definition.token for definition in found] == tokens
    assert len(set(found)) == 8


def test_a_marker_that_only_another_member_uses_is_no_mistake(shop):
    function = "@router.function\ndef usual() -> DiskArgs: return DiskArgs()"
    provider = shop(disks=thing("Disk", "size: Annotated[int, Replace()] = 1") + function)
    assert Plugin(provider, module="disks").invoke("usual") == {"size": 1}


RULE = "class Rule(Model):\n    mode: Literal['on', 'off']\n"


def test_nested_types_go_into_their_routers_module(shop):
    provider = shop(
        common="class Tag(Model):\n    key: str",
        disks="from shop.common import Tag\n" + RULE + thing("Disk", "rule: Rule; tag: Tag"),
        nets="from shop.common import Tag\n" + RULE + thing("Net", "rule: Rule; tag: Tag"),
        vms="from shop.nets import Rule" + thing("Vm", "rule: Rule"),
    )
    assert list(provider.schema()["types"]) == [
        *("t:disks:Rule", "t:disks:RuleMode", "t:index:Tag", "t:nets:Rule", "t:nets:RuleMode")
    ]


def test_a_router_included_without_a_module_keeps_its_types_in_index_unless_they_collide():
    def router(module):
        class Rule(Model):
            port: int

        made = Router(module=module)

        @made.function
        def test(rule: Rule) -> None: ...

        return made

    provider = Provider("t")
    provider.include(router("disks"))
    assert list(provider.schema()["types"]) == ["t:index:Rule"]
    provider.include(router("nets"))
    assert list(provider.schema()["types"]) == ["t:disks:Rule", "t:nets:Rule"]
    provider.include(router(None), module="vms")
    assert "t:vms:Rule" in provider.schema()["types"]


def test_the_schema_does_not_depend_on_which_request_came_first(shop):
    files = {name: thing("Disk", f"mode: Literal['{name}', 'off'] = 'off'") for name in ("a", "b")}
    shop(a=files["a"], b=files["b"].replace("@router.resource()", "@router.resource(name='Drive')"))
    schemas = []
    for first in ("Disk", "Drive"):
        provider = Provider("t")
        provider.include("shop.a:router", module="m")
        provider.include("shop.b:router", module="m")
        if first == "Drive":
            provider._catalog().find(sys.modules["shop.b"].Disk)
        schemas.append(provider.schema())
    assert schemas[0] == schemas[1]
    assert list(schemas[0]["types"]) == ["t:m:DiskMode", "t:m:DiskMode2"]


def test_a_long_list_of_problems_shows_a_few_of_each_kind(shop):
    many = "".join(thing(f"Disk{n}", "pulumi: str") for n in range(200))
    with pytest.raises(DefinitionError) as caught:
        shop(disks=many + "@router.function\ndef last(x) -> None: ...").schema()
    lines = str(caught.value).splitlines()
    assert (len(caught.value.problems), lines[0], len(lines)) == (201, "201 problems in the provider's definitions:", 6)
    assert "    ... and 197 more like these" in lines
    assert any("it has no annotation" in line for line in lines)

    kinds = DefinitionError(*(f"A (a.py:1): {'very ' * n}bad" for n in range(100)))
    assert str(kinds).splitlines()[31:] == ["  ... and 70 more of other kinds"]


@pytest.mark.parametrize("header", ["class M{}(Model):", "@dataclass\nclass M{}:", "class M{}(TypedDict):"])
def test_a_ring_of_a_hundred_classes(shop, header):
    ring = "".join(f"{header.format(n)}\n    name: str\n    next: 'M{(n + 1) % 100} | None'\n" for n in range(100))
    provider = shop(
        ring="from dataclasses import dataclass\nfrom typing import TypedDict\n" + ring + thing("Ring", "first: M0")
    )
    limit, plugin = sys.getrecursionlimit(), Plugin(provider, "Ring", module="ring")
    created = plugin.create({"first": {"name": "a", "next": {"name": "b"}}})
    assert created["outputs"]["first"]["next"]["name"] == "b"
    assert [path for path, _ in plugin.failures({"first": {"name": "a", "next": {"name": 1}}})] == ["first.next.name"]
    assert len(provider.schema()["types"]) == 100
    assert sys.getrecursionlimit() == limit


def test_a_check_does_not_import_what_only_the_schema_needs():
    script = (
        f"import sys\nfrom tests.support.plugin import Plugin\n{HEAD}{thing('Disk')}\n"
        "provider = Provider('t')\nprovider.include(router)\nPlugin(provider, 'Disk').check({})\nprint(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert "purvey._operations.check" in loaded
    assert not {"purvey._schema", "purvey._definitions.whole"}.intersection(loaded)
