"""The harness with custom resources, functions, saved state and schemas."""

import json
import logging
from collections.abc import Iterator
from typing import Annotated

import pytest

from purvey import Asset, Migration, Model, Provider, ProviderError, Reference, Replace, Resource, Secret, method
from purvey.testing import UNKNOWN, Harness, OperationFailed, check_lifecycle, check_schema, secret
from tests.sdk.testing.cloud import Cloud, Database, DatabaseArgs, DatabaseState, provider_of

PASSWORD = "correct horse battery"


@pytest.fixture
def cloud():
    return Cloud()


@pytest.fixture
def harness_of(purvey_harness, cloud):
    return lambda *resources, **options: purvey_harness(provider_of(*resources), clients={Cloud: cloud}, **options)


@pytest.fixture
def harness(harness_of):
    return harness_of(Database)


def test_a_preview_runs_no_handler_and_tells_what_is_unknown_or_secret(harness, cloud):
    plan = harness.preview(Database, {"name": "a", "size": UNKNOWN, "tags": {"a.b": secret("x")}})
    assert (plan.action, plan.id, cloud.objects) == ("create", None, {})
    assert plan.state.name == "a" and plan.state.host is UNKNOWN and plan.outputs["size"] is UNKNOWN
    assert plan.unknowns >= {"size", "host", "price"} and "name" not in plan.unknowns
    assert plan.secrets == {"tags", "adminPassword"}
    assert harness.preview(Database, {"name": "a"}).action == "create"


def test_a_sequence_gives_each_action_with_its_paths_and_the_authors_state(harness, cloud):
    made = harness.up(Database, DatabaseArgs(name="a", admin_password=PASSWORD))
    assert isinstance(made.state, DatabaseState) and made.state.admin_password == PASSWORD
    assert (made.action, made.id, made.secrets) == ("create", "db-1", {"adminPassword"})
    assert made.logs == [("info", "creating with the password [secret]")]
    assert PASSWORD not in repr(made)

    args = {"name": "a", "admin_password": PASSWORD}
    assert harness.up(Database, args | {"zone": "NORTH"}).action == "same"
    updated = harness.up(Database, args | {"tags": {"team": "a"}, "size": 2})
    assert (updated.action, updated.changes, updated.replaces) == ("update", {"tags.team", "size"}, set())
    assert (updated.state.revision, updated.logs) == (2, [])

    replaced = harness.up(Database, args | {"zone": "south", "size": 2})
    assert (replaced.action, replaced.changes, replaced.replaces) == ("replace", {"tags.team", "zone"}, {"zone"})
    assert not replaced.delete_before_replace and list(cloud.objects) == ["db-2"]
    assert (harness.destroy(Database).action, cloud.objects) == ("delete", {})


def test_an_automatic_name_holds_still_until_a_replacement(harness):
    name = harness.up(Database, name="orders").state.name
    assert name.startswith("orders-") and harness.up(Database, {"size": 2}, name="orders").state.name == name
    assert harness.up(Database, {"zone": "south"}, name="orders").state.name != name


def test_refresh_finds_drift_and_loss(harness, cloud):
    harness.up(Database, {"name": "a"})
    assert harness.refresh(Database).action == "same"
    cloud.objects["db-1"]["size"] = 7
    drifted = harness.refresh(Database)
    assert (drifted.action, drifted.changes, drifted.inputs["size"]) == ("update", {"size"}, 7)
    assert harness.preview(Database, {"name": "a"}).changes == {"size"}
    cloud.objects.clear()
    assert harness.refresh(Database).action == "delete"
    assert harness.preview(Database, {"name": "a"}).action == "create"


def test_closing_deletes_what_it_created_but_not_what_it_imported(harness_of, cloud):
    harness_of(Database).up(Database, {"name": "theirs"})
    with harness_of(Database) as harness:
        assert harness.import_(Database, "db-1").state.name == "theirs"
        assert harness.up(Database, {"name": "theirs", "size": 2}).action == "update"
        harness.up(Database, name="mine")
        with pytest.raises(OperationFailed, match="'db-9' does not exist"):
            harness.import_(Database, "db-9", name="other")
        with pytest.raises(OperationFailed, match="already has a cloud:index:Database named 'mine'"):
            harness.import_(Database, "db-1", name="mine")
    assert list(cloud.objects) == ["db-1"]


def test_a_failed_clean_up_is_raised_or_noted_on_the_tests_own_failure(harness_of):
    class Locked(Database):
        def delete(self, id, state):
            raise ProviderError("locked")

    with pytest.raises(OperationFailed, match="'db-1' is left behind"), harness_of(Locked) as harness:
        harness.up(Locked)
    with pytest.raises(KeyError, match="'db-2' is left behind"), harness_of(Locked) as harness:
        harness.up(Locked).outputs["missing"]


def test_an_incomplete_resource_is_recorded_and_then_finished(harness_of):
    class Slow(Database):
        def create(self, args):
            self.context.checkpoint(super().create(args)[0])
            self.context.status("booting")
            raise ProviderError("never became ready")

    harness = harness_of(Slow)
    with pytest.raises(OperationFailed, match="create of cloud:index:Slow 'test' failed: never became") as caught:
        harness.up(Slow, {"name": "a"})
    assert caught.value.logs[-1] == ("status", "booting")
    assert [harness.up(Slow, {"name": "a"}).action for _ in range(2)] == ["update", "same"]


def test_bad_inputs_reach_the_provider_and_come_back_with_their_paths(harness):
    with pytest.raises(OperationFailed, match=r"size: expected an integer.*; tags\.a: .*; zoen: unknown property"):
        harness.up(Database, {"size": "big", "tags": {"a": 1}, "zoen": "north"})


def test_it_refuses_what_the_engine_would_never_do(harness, harness_of):
    for mistake, message in [
        (lambda: harness.up(Database, {"size": UNKNOWN}), "unknown values only in the preview"),
        (lambda: harness.refresh(Database), "no Database named 'test'; it has: none"),
        (lambda: harness.up(Cloud), "is not a resource or component of the provider cloud"),
        (lambda: harness.call(print), "print is not a function or method"),
        (lambda: harness.up(Database, providers={"cloud": "a"}), "only a component takes providers"),
        (lambda: Harness(provider_of(), clients={int: 1}), "no client of type <class 'int'>; it has: Cloud"),
        (lambda: harness_of(Database, stubs={Cloud: {}}), "cannot stub"),
        (lambda: harness_of(Database, stubs={"cloud:index:Databse": {}}), "no such token.*cloud:index:Database"),
    ]:
        with pytest.raises(ValueError, match=message):
            mistake()
    with pytest.raises(TypeError, match="expected a DatabaseArgs or a dict, not a str"):
        harness.up(Database, "a")


def test_an_argument_of_the_wrong_kind_is_explained(harness):
    for mistake, message in [
        (lambda: Harness(Database), "the first argument must be your Provider object"),
        (lambda: Harness({"token": "hunter2"}), "your Provider object, not a dict$"),
        (lambda: harness.up({"size": 1}), "got an instance of dict; pass the class first"),
        (lambda: harness.call(print, on=Database), "on= takes the Step that up or preview returned"),
        (lambda: check_lifecycle(provider_of(Database), Database, [{}, "destroy"]), 'must be "refresh" or "import"'),
    ]:
        with pytest.raises(TypeError, match=message):
            mistake()


def test_it_leaves_logging_as_it_found_it(harness):
    root = logging.getLogger()
    before = root.level, list(root.handlers)
    harness.up(Database)
    assert (root.level, root.handlers) == before


def test_references_and_assets_arrive_as_from_the_engine(harness_of):
    seen = []

    class Args(Model):
        database: Reference[Database]
        script: Asset

    class Job(Resource[Args]):
        def create(self, args):
            seen.append((args.database.id, args.script.text))
            return "job", args

        def delete(self, id, state):
            seen.append((state.database.id, state.script.text))

    harness = harness_of(Database, Job)
    planned = harness.preview(Job, {"database": harness.preview(Database), "script": Asset(text="a")})
    assert "database" in planned.unknowns
    harness.up(Job, {"database": harness.up(Database), "script": Asset(text="a")})
    harness.destroy(Job)
    assert seen == [("db-1", "a"), ("db-1", None)]


acme = Provider("acme")
opened = []


@acme.config
class Config(Model):
    base_url: str
    retries: int = 1
    token: Secret[str] | None = None

    @method
    def endpoint(self, path: str) -> str:
        return self.base_url + path


@acme.client
def connect(config: Config) -> Iterator[Cloud]:
    opened.append(config.retries)
    yield Cloud()
    opened.clear()


class User(Model):
    login_name: str


@acme.function
async def get_user(cloud: Cloud, user_id: int) -> User:
    logging.warning("slow")
    return User(login_name=f"user-{user_id}")


def test_functions_and_provider_methods_see_the_config_and_clients_close():
    with Harness(acme, config={"base_url": "https://acme.test", "retries": 3}) as harness:
        found = harness.call(get_user, {"user_id": 1})
        assert (found.value, found.secrets, found.logs) == (User(login_name="user-1"), set(), [("warning", "slow")])
        assert harness.call(get_user, {"user_id": secret(1)}).secrets == {"loginName"}
        assert harness.call(Config.endpoint, {"path": "/a"}).value == "https://acme.test/a"
        with pytest.raises(OperationFailed, match="acme:index:getUser failed: userId: missing"):
            harness.call(get_user)
        assert opened == [3]
    assert opened == []


def test_bad_config_is_refused_at_once():
    with pytest.raises(
        OperationFailed,
        match=r'missing required configuration: acme:baseUrl; in a test, pass config=\{"base_url": \.\.\.\}$',
    ):
        Harness(acme)
    with pytest.raises(OperationFailed, match="config failed: retries"):
        Harness(acme, config={"base_url": "a", "retries": "many"})


def old_and_new(**options):
    class OldArgs(Model):
        size_gb: int
        key: Secret[str]
        body: Asset

    class NewArgs(Model):
        size: Annotated[int, Replace()]
        key: Secret[str]
        body: Asset

    def disk(args, **options):
        provider = Provider("disks")

        @provider.resource(**options)
        class Disk(Resource[args]):
            def create(self, args):
                return "disk", args

        return provider, Disk

    return disk(OldArgs), disk(NewArgs, **options)


def renamed(values):
    values["size"] = values.pop("sizeGb")


@pytest.mark.parametrize(
    ("migrations", "action"), [([], "replace"), ([Migration(2, state=renamed, inputs=renamed)], "update")]
)
def test_state_saved_by_an_earlier_version_is_replayed(migrations, action, tmp_path):
    (old, old_disk), (new, new_disk) = old_and_new(migrations=migrations)
    rest = {"key": PASSWORD, "body": Asset(text="a")}
    with Harness(old) as harness:
        harness.up(old_disk, {"size_gb": 5, **rest})
        harness.save(tmp_path / "v1.json")
    with Harness(new, saved=tmp_path / "v1.json") as harness:
        step = harness.up(new_disk, {"size": 5, **rest})
    assert (step.action, step.state.size, step.secrets) == (action, 5, {"key"})
    assert step.changes == (set() if migrations else {"size"})


def test_saving_hands_the_resources_over_to_the_file(harness_of, cloud, tmp_path):
    with harness_of(Database) as harness:
        harness.up(Database)
        harness.save(tmp_path / "stack.json")
    harness_of(Database, saved=tmp_path / "stack.json").close()
    assert list(cloud.objects) == ["db-1"]
    harness_of(Database, saved=tmp_path / "stack.json").destroy(Database)
    assert cloud.objects == {}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "is not from `pulumi stack export`"),
        ("[]", "is not from `pulumi stack export`"),
        ('{"deployment": {"resources": [{"urn": "a"}]}}', "is not from `pulumi stack export`"),
        ('{"a": {"4dabf18193072939515e22adb298388d": "x"}}', "is not from `pulumi stack export`"),
        ('{"a": {"4dabf18193072939515e22adb298388d": "x", "ciphertext": "x"}}', "export the stack with --show-secrets"),
    ],
)
def test_a_bad_saved_stack_is_refused_by_name(text, message, tmp_path):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(ValueError, match=rf"bad\.json.* {message}"):
        Harness(provider_of(Database), saved=tmp_path / "bad.json")


def test_a_committed_schema_is_compared_by_content(tmp_path):
    file, schema = tmp_path / "schema.json", acme.schema()
    with pytest.raises(AssertionError, match=r"(?s)cannot read the schema in .*purvey schema > "):
        check_schema(acme, file)
    file.write_text(json.dumps(dict(reversed(schema.items()))))
    check_schema(acme, file)
    file.write_text(json.dumps(schema | {"name": "old"}))
    with pytest.raises(AssertionError, match=r'(?s)is out of date.*\n-  "name": "old",\n\+  "name": "acme",'):
        check_schema(acme, file)


def test_another_resources_args_are_refused(harness, cloud):
    class QueueArgs(Model):
        depth: int = 1

    with pytest.raises(TypeError, match="expected a DatabaseArgs or a dict, not a QueueArgs"):
        harness.up(Database, QueueArgs())
    assert cloud.objects == {}


def test_a_closed_harness_makes_nothing(harness, cloud):
    harness.close()
    with pytest.raises(ValueError, match="the harness is closed"):
        harness.up(Database)
    assert cloud.objects == {}


def test_list_follows_the_pages_and_takes_filters_and_a_limit(purvey_harness):
    class Listed(Database):
        def list_ids(self, name_prefix: str = "db"):
            yield from ((f"{name_prefix}-{number}", f"n{number}") for number in range(2500))

    harness = purvey_harness(provider_of(Listed), clients={Cloud: Cloud()})
    assert [id for id, _ in harness.list(Listed)] == [f"db-{number}" for number in range(2500)]
    assert harness.list(Listed, {"name_prefix": "x"}, limit=2) == [("x-0", "n0"), ("x-1", "n1")]
    with pytest.raises(OperationFailed, match="colour"):
        harness.list(Listed, {"colour": "red"})
