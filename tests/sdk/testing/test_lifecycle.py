"""check_lifecycle passes correct resources, and catches each kind of faulty one with a message that says why."""

import base64
import dataclasses
import itertools
import logging
import sys
from typing import Annotated, TypedDict

import pytest
from pydantic import AfterValidator, SecretStr

from purvey import Asset, AutoName, Model, ProviderError, Replace, Resource, Secret, Unreadable
from purvey.testing import UNKNOWN, check_lifecycle, secret
from tests.sdk.testing.cloud import Cloud, Database, DatabaseArgs, provider_of

pytestmark = pytest.mark.filterwarnings("error:check_lifecycle")

PASSWORD = "correct/horse battery"
FIRST = {"admin_password": PASSWORD, "tags": {"team": " core "}}
STEPS = [FIRST, FIRST | {"tags": {"team": "edge"}}, FIRST | {"size": 2}, FIRST | {"zone": "South"}]


def check(resource, steps=STEPS, cloud=None, **options):
    cloud = cloud or Cloud()
    return check_lifecycle(provider_of(resource), resource, steps, clients={Cloud: cloud}, **options)


def failure(resource, steps=STEPS, **options):
    cloud = Cloud()
    with pytest.raises(AssertionError) as caught:
        check(resource, steps, cloud, **options)
    assert cloud.objects == {}, "it must clean up"
    assert PASSWORD not in str(caught.value)
    return str(caught.value)


class Store:
    """Handlers that keep whatever they are given."""

    cloud: Cloud

    def create(self, args):
        id = str(next(self.cloud.numbers))
        return id, self.update(id, args, None)

    def read(self, id, state):
        return self.cloud.objects.get(id)

    def update(self, id, args, state):
        self.cloud.objects[id] = args
        return args

    def delete(self, id, state):
        self.cloud.objects.pop(id, None)


def store(args):
    class Thing(Store, Resource[args]):
        pass

    return Thing


def test_a_correct_resource_passes_with_nothing_skipped_and_nothing_left():
    cloud = Cloud()
    assert check(Database, cloud=cloud) == {}
    assert cloud.objects == {} and next(cloud.numbers) == 3


def test_steps_may_be_instances_and_may_hold_secrets():
    steps = [DatabaseArgs(name="a"), {"name": "a", "tags": {"k": secret("a-secret-tag")}}, DatabaseArgs(name="b")]
    assert check(Database, steps) == {}


class Rule(TypedDict):
    from_port: int


@dataclasses.dataclass
class Shapes:
    rules: list[Rule]
    labels: frozenset[str]
    key: SecretStr
    body: Asset
    either: int | Rule


def test_other_kinds_of_class_and_value_pass():
    first = Shapes([{"from_port": 1}], frozenset("ab"), SecretStr(PASSWORD), Asset(text="a"), 1)
    second = Shapes([], frozenset("bc"), SecretStr(PASSWORD * 2), Asset(text="b"), {"from_port": 2})
    assert check(store(Shapes), [first, second]) == {}


def test_a_create_that_respells_an_input_breaks_the_preview():
    class Faulty(Database):
        def create(self, args):
            return super().create(args.model_copy(update={"size": 5}))

    assert failure(Faulty).splitlines()[:5] == [
        "Faulty, step 1 of 4 (create), preview: up did not give what the preview showed",
        "  size",
        "    - preview: 1",
        "    + up:      5",
        "Check that create and update send this input as it is, and return what the server has.",
    ]


def test_a_stable_output_that_changes():
    class Faulty(Database):
        def update(self, id, args, state):
            return self._write(id, args, host="elsewhere", revision=2)

    assert failure(Faulty).splitlines() == [
        "Faulty, step 2 of 4 (update), preview: up did not give what the preview showed",
        "  host (marked Stable)",
        "    - preview: 'db-1.cloud.test'",
        "    + up:      'elsewhere'",
    ]


def test_an_output_that_depends_on_more_than_it_says():
    class Faulty(Database):
        def update(self, id, args, state):
            return self._write(id, args, host=state.host, revision=2, price=11)

    assert "price (marked DependsOn)\n    - preview: 10\n    + up:      11" in failure(Faulty)


def test_a_diff_that_changes_its_mind_between_preview_and_up():
    calls = itertools.count()

    class Faulty(Database):
        def diff(self, id, args, state, diff):
            diff.replaces |= diff.changes if "tags.team" in diff.changes and next(calls) else set()

    assert "the preview planned 'update' of tags.team, but up did 'replace' of tags.team" in failure(Faulty)


def test_a_diff_that_never_settles():
    class Faulty(Database):
        def diff(self, id, args, state, diff):
            diff.changes.add("size")

    assert failure(Faulty).splitlines()[:2] == [
        "Faulty, step 1 of 4 (create), second-up: a second up with the same inputs would update the resource",
        "  size",
    ]


def test_an_update_that_changes_nothing_in_the_cloud():
    class Faulty(Database):
        def update(self, id, args, state):
            return state.model_copy(update={"tags": args.tags})

    assert failure(Faulty).splitlines() == [
        "Faulty, step 2 of 4 (update), refresh: read gives a different state",
        "  tags.team",
        "    - after up: 'edge'",
        "    + read:     'core'",
    ]


def test_an_output_that_changes_at_each_read_fails_unless_it_is_volatile():
    class Ticking(Database):
        def read(self, id, state):
            found = super().read(id, state)
            return found and found.model_copy(update={"revision": next(self.cloud.numbers)})

    assert "refresh: read gives a different state\n  revision" in failure(Ticking)
    assert check(Ticking, volatile=["revision"]) == {}


@pytest.mark.parametrize("deletes_first", [False, True])
def test_a_replacement_may_get_the_old_id(deletes_first):
    class Only(Database):
        def create(self, args):
            return "only", self._write("only", args, host="host", revision=1)

    provider = provider_of(Only, delete_before_replace=deletes_first)
    assert check_lifecycle(provider, Only, STEPS, clients={Cloud: Cloud()}) == {}


def test_a_read_that_leans_on_the_stored_state():
    class Faulty(Database):
        def read(self, id, state):
            found = super().read(id, state)
            return found and found.model_copy(update={"tags": state.tags if state else {}})

    assert failure(Faulty).splitlines()[:4] == [
        "Faulty, step 1 of 4 (create), import: read gives a different state",
        "  tags.team",
        "    - after up: 'core'",
        "    + read:     (not set)",
    ]


def test_a_read_that_needs_the_stored_state():
    class Faulty(Database):
        def read(self, id, state):
            return super().read(id, state) if state.host else None

    message = failure(Faulty)
    assert "import: read of cloud:index:Faulty 'test' failed: AttributeError" in message
    assert "if state.host else None" in message


def test_an_import_that_plans_a_replacement():
    class Args(Model):
        region: Annotated[str | None, Replace()] = None

    class Faulty(store(Args)):
        def update(self, id, args, state):
            return super().update(id, Args(region=args.region or "north"), state)

    assert failure(Faulty, [{}]).splitlines() == [
        "Faulty, step 1 of 1 (create), import: the first up after an import would replace the resource",
        "  region",
        "    - recorded: 'north'",
        "    + program:  (not set)",
        "Check that create and update send this input, and that read returns what the server has.",
        "Only if the server itself fills the input in, mark it Computed(). If it respells the input, use Compare(...).",
    ]


def test_an_input_that_cannot_be_read_and_replaces_is_no_fault():
    class Args(Model):
        name: Annotated[str, AutoName()]
        seed: Annotated[str | None, Unreadable(), Replace()]

    class Thing(store(Args)):
        def read(self, id, state):
            return (found := super().read(id, state)) and Args(name=found.name, seed=None)

    assert check(Thing, [{"seed": "a"}, {"seed": "b"}, {"seed": "b", "name": "given"}]) == {}


@pytest.mark.parametrize(("steps", "where"), [(STEPS[:1], "the final delete"), (STEPS, "step 4 of 4 (replace)")])
def test_a_delete_that_leaves_the_resource(steps, where):
    class Faulty(Database):
        def delete(self, id, state):
            pass

    with pytest.raises(AssertionError) as caught:
        check(Faulty, steps)
    assert str(caught.value) == f"Faulty, {where}, gone: read still finds 'db-1' after delete, so it may be left behind"


def test_a_delete_that_fails_the_second_time():
    class Faulty(Database):
        def delete(self, id, state):
            del self.cloud.objects[id]

    assert "the final delete, second-delete: delete of cloud:index:Faulty 'test' failed: KeyError" in failure(Faulty)


def basic(password):
    return base64.b64encode(f"root:{password}".encode()).decode()


LEAKS = {
    "the resource's ID, in hex": lambda password: {"id": f"root:{password.encode().hex()}"},
    "the output 'note', in base64": lambda password: {"note": basic(password)},
    "the output 'note', in hex": lambda password: {"note": password.encode().hex()},
    "the output 'note' after an import, URL-encoded": lambda password: {
        "note": password.replace("/", "%2F").replace(" ", "%20")
    },
    "the output 'note' after an import": lambda password: {"note": password},
    "a log message, in base64": lambda password: logging.info("Basic %s", basic(password)) or {},
    "what the provider printed": lambda password: print(password, file=sys.stderr) or {},
}


@pytest.mark.parametrize("place", LEAKS)
def test_a_secret_that_leaks(place):
    class Faulty(Database):
        def create(self, args):
            own = {"host": "host", "revision": 1, **LEAKS[place](args.admin_password)}
            id = own.pop("id", "db")
            return id, self._write(id, args, **own)

    assert failure(Faulty).splitlines()[:2] == [
        "Faulty, step 1 of 4 (create), secrets: a secret shows in clear in",
        f"  {place}",
    ]


def test_a_generated_secret_and_a_secret_of_the_config_are_traced_too():
    class State(Model):
        key: Secret[str]

    class Empty(Model):
        pass

    class Config(Model):
        token: Secret[str]

    class Generates(Resource[Empty, State]):
        def create(self, args):
            return PASSWORD, State(key=PASSWORD)

    class Prints(Resource[Empty]):
        config: Config

        def create(self, args):
            print(self.config.token)
            return "id", args

    provider = provider_of(Generates, Prints)
    provider.config(Config)
    for resource, said in ((Generates, "ID contains a secret"), (Prints, "in clear in\n  what the provider printed\n")):
        with pytest.raises(AssertionError, match=said):
            check_lifecycle(provider, resource, [{}], config=Config(token="the-api-token"))


def test_a_short_secret_is_found_whole_and_the_limit_is_reported():
    class Faulty(Database):
        def create(self, args):
            return "db", self._write("db", args, host="host", revision=1, note=args.admin_password)

    steps = [{"admin_password": "pin"}, {"admin_password": "pin", "size": 2}]
    assert "in clear in\n  the output 'note'\n" in failure(Faulty, steps)
    with pytest.warns(UserWarning, match="secrets: a secret of fewer than 8 characters"):
        check(Database, steps)


def test_a_validator_that_changes_its_own_output():
    class Args(Model):
        name: Annotated[str, AfterValidator(lambda name: f"app-{name}")]

    assert failure(store(Args), [{"name": "a"}]).splitlines()[:4] == [
        "Thing, step 1 of 1 (create), validators: a validator changes its own output",
        "  name",
        "    - once:  'app-a'",
        "    + twice: 'app-app-a'",
    ]


def test_a_validator_that_refuses_its_own_output():
    def qualified(name):
        if "/" in name:
            raise ValueError("no slashes")
        return f"team/{name}"

    class Args(Model):
        name: Annotated[str, AfterValidator(qualified)]

    assert "the validators refuse their own output\n  name: no slashes" in failure(store(Args), [{"name": "a"}])


def test_a_check_that_changes_its_own_output():
    class Faulty(Database):
        def check(self, args):
            return args.model_copy(update={"size": args.size * 2})

    assert "validators: check changes its own output\n  size\n    - once:  2\n    + twice: 4" in failure(Faulty)


def test_a_skipped_check_fails_nothing():
    class Args(Model):
        name: Annotated[str, AfterValidator(lambda name: f"app-{name}")]

    skipped = check(store(Args), [{"name": "a"}, {"name": "b"}], skip=["validators", "import"])
    assert skipped == dict.fromkeys(["validators", "import"], "the test asked for that")


def test_it_cleans_up_an_incomplete_replacement_and_what_that_was_to_replace():
    class Faulty(Database):
        def create(self, args):
            id, state = super().create(args)
            self.context.checkpoint(id)
            if id == "db-2":
                raise ProviderError(f"{args.admin_password} is too weak")
            return id, state

    assert failure(Faulty).endswith("(replace), up: create of cloud:index:Faulty 'test' failed: [secret] is too weak")


def test_it_says_what_it_could_not_clean_up():
    class Faulty(Database):
        def delete(self, id, state):
            raise ProviderError("locked")

    with pytest.raises(AssertionError, match=r"step 4 of 4 \(replace\), up: delete of .* failed: locked") as caught:
        check(Faulty)
    assert [note.split(":")[2] for note in caught.value.__notes__] == [
        "Faulty 'db-2' is left behind",
        "Faulty 'db-1' is left behind",
    ]


def test_it_says_which_checks_it_had_to_skip():
    class Bare(Resource[DatabaseArgs]):
        def create(self, args):
            return args.name, args

    with pytest.warns(UserWarning, match="skipped checks of Bare") as warned:
        skipped = check(Bare, skip=["import"])
    assert skipped == {
        "refresh": "the resource has no read",
        "import": "the resource has no read",
        "gone": "the resource has no delete",
        "second-delete": "the resource has no delete",
    }
    assert warned[0].filename == __file__
    assert "refresh: the resource has no read" in str(warned[0].message) and "import:" not in str(warned[0].message)
    with pytest.warns(UserWarning, match="update: no step changes the resource in place"):
        check(Database, STEPS[:1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"steps": []}, "at least one"),
        ({"steps": FIRST}, "must be a list"),
        ({"steps": [{"size": UNKNOWN}]}, "cannot hold UNKNOWN"),
        ({"skip": ["imprt"]}, "no check 'imprt' to skip; the checks are validators, preview"),
        ({"volatile": ["revison"]}, "DatabaseState has no field 'revison'.*revision"),
        ({"skip": "import"}, "a list of names"),
        ({"volatile": "revision"}, "a list of names"),
        ({"config": {"url": "a"}}, "cloud takes no config"),
    ],
)
def test_a_mistake_in_the_test_is_no_broken_promise(arguments, message):
    with pytest.raises(ValueError, match=message):
        check(Database, **arguments)


def test_an_invalid_step_is_named():
    message = failure(Database, [FIRST, {"sise": 2}])
    assert "step 2 of 2, preview: check of" in message and "sise: unknown property" in message


def test_an_update_that_writes_nothing_is_found_without_the_other_checks():
    class Faulty(Database):
        def update(self, id, args, state):
            return state

    message = failure(Faulty, [{}, {"size": 2}], skip=["import", "preview", "refresh"])
    assert message.startswith("Faulty, step 2 of 2 (update), up: ") and "the write of size had no effect" in message


def test_a_step_can_start_from_an_import():
    class Faulty(Database):
        def update(self, id, args, state):
            assert state.admin_password, "no password to log in with"
            return super().update(id, args, state)

    assert check(Faulty, [FIRST, "refresh", FIRST | {"size": 2}]) == {}
    assert "step 3 of 3 (update), up: " in failure(Faulty, [FIRST, "import", FIRST | {"size": 2}])
    with pytest.raises(ValueError, match="nothing to import yet"):
        check(Database, ["import", FIRST])
