"""Real servers on the real engine: a few types of the survey, and the manual's how-to."""

import subprocess
import time

import pytest

from purvey.testing import Harness, OperationFailed
from purvey_codegen.from_openapi.memory import import_package
from purvey_codegen.from_openapi.reader import read_plan
from tests.codegen.from_openapi.survey import Survey
from tests.docs.pages import blocks
from tests.support import api_servers
from tests.support.engine_tools import ROOT, Unavailable

pytestmark = pytest.mark.engine


def running(name):
    try:
        getattr(api_servers, "find_frameworks" if name in ("django", "fastapi") else f"find_{name}")()
    except Unavailable as reason:
        pytest.skip(f"to test against {name}, {reason}")
    return getattr(api_servers, name)()


@pytest.fixture(scope="module")
def gitea():
    with running("gitea") as server:
        yield server


def test_gitea(gitea, new_stack, tmp_path):
    """A name and a number for keys, an item at another path, a membership, and a search."""
    types = {"Org", "Issue", "OrgRepo", "Member", "User", "RepoActionVariable"}
    assert Survey("gitea", gitea, tmp_path, new_stack, only=types).run() == {}


@pytest.mark.parametrize("name", ["django", "fastapi"])
def test_every_type_of_an_ordinary_app_works_unedited(name, new_stack, tmp_path):
    with running(name) as server:
        assert Survey(name, server, tmp_path, new_stack).run() == {}


def test_a_slug_that_changes_keeps_its_object(tmp_path):
    """A team's slug is an input, and an article's follows its title."""
    with running("django") as server:
        provider = import_package("app", read_plan(str(server.document))).provider
        with Harness(provider, config=server.config) as harness:
            for type, inputs, edit in [
                ("Team", {"slug": "paymnts", "name": "Payments"}, {"slug": "payments"}),
                ("Article", {"title": "Runbok"}, {"title": "Runbook"}),
            ]:
                old, new = (harness.up(f"app:index:{type}", it, name=type) for it in (inputs, inputs | edit))
                number = f"{type.lower()}Id"
                assert (new.action, new.outputs[number]) == ("update", old.outputs[number])
                assert harness.refresh(f"app:index:{type}", name=type).id == new.outputs["slug"] != old.id
        assert [server.http.get(f"/api/{it}/").json()["count"] for it in ("teams", "articles")] == [0, 0]


def test_powerdns(new_stack, tmp_path):
    with running("powerdns") as server:
        types = {"Autoprimary", "Cryptokey", "Metadata", "Zone"}
        assert Survey("powerdns", server, tmp_path, new_stack, edited=True, only=types).run() == {}


def test_a_function_follows_giteas_pages(gitea):
    gitea.http.post("/orgs", json={"username": "paged"}).raise_for_status()
    for name in "abc":
        gitea.http.post("/orgs/paged/labels", json={"name": name, "color": "000000"}).raise_for_status()
    with Harness(
        import_package("gitea", read_plan(str(gitea.document))).provider,
        config={"base_url": gitea.url, "token": gitea.token},
    ) as harness:
        labels = harness.call("gitea:index:listOrgLabels", {"org": "paged", "limit": 2}).value
    assert [label.name for label in labels] == ["a", "b", "c"]


def test_prefect(new_stack, tmp_path):
    with running("prefect") as server:
        types = {"Automation", "ConcurrencyLimit", "Deployment", "Queue", "Variable"}
        survey = Survey("prefect", server, tmp_path, new_stack, edited=True, only=types)
        old_enough = time.monotonic() + 10
        assert survey.run() == {}

        # Prefect answers a POST of the flow that the survey began with by returning that flow.
        time.sleep(max(0, old_enough - time.monotonic()))
        harness = Harness(import_package("prefect", survey.plan).provider, config={"base_url": server.url})
        with harness, pytest.raises(OperationFailed, match="existed already"):
            harness.up("prefect:index:Flow", {"name": "base"})
        assert server.http.get("/flows/name/base").status_code == 200


def test_the_how_to(gitea, stack):
    """The sample runs from source here, in place of the build that the page begins with."""
    page = (ROOT / "docs/how-to/manage-gitea.md").read_text()
    [program], [_, commands] = (blocks(page, kind) for kind in ("yaml", "sh"))
    (stack.project / "Pulumi.yaml").write_text(program.replace("acme", "howto"))
    plugin = stack.install("openapi", ROOT / "samples/openapi/provider.py")
    stack.env |= {
        "GITEA_BASE_URL": gitea.url.removesuffix("/api/v1"),
        "GITEA_TOKEN": gitea.token,
        "PLUGIN": str(plugin),
    }

    def run(script):
        done = subprocess.run(
            ["sh", "-ec", script], cwd=stack.project, env=stack.env, capture_output=True, text=True, timeout=400
        )
        assert done.returncode == 0, done.stdout + done.stderr

    run(commands)
    [label] = gitea.http.get("/repos/howto/site/labels").json()
    assert (label["name"], gitea.http.get("/repos/howto/site").json()["private"]) == ("bug", True)
    (stack.project / "gitea.json").unlink()
    run("pulumi destroy --yes --skip-preview")
    assert gitea.http.get("/orgs/howto").status_code == 404
    assert gitea.token not in stack.everything_stored()
