"""An update keeps what the server or another client has changed on purpose, and costs no needless request."""

import json
from typing import Annotated

import pytest
from httpx import Response

from purvey import Computed, Model, Secret, Unreadable
from purvey.rest import RestResource
from purvey.testing import OperationFailed
from tests.sdk.rest.support import harness_for

Chosen = Annotated[str | None, Computed()]
FIRST, SECOND = {"title": "First post"}, {"title": "Second post"}


class Args(Model):
    title: str
    size: int = 1
    slug: Chosen = None
    tier: Chosen = None
    status: Chosen = None
    version: Annotated[int | None, Computed()] = None
    password: Annotated[Secret[str] | None, Unreadable()] = None


class State(Args):
    id: int
    views: int | None = None


class Posts(RestResource[Args, State]):
    create_route = "POST /posts"
    read_route = "GET /posts/{id}"
    update_route = "PATCH /posts/{id}"
    delete_route = "DELETE /posts/{id}"


class Api:
    """Holds one object, and takes any key. `effects` are the server's own changes when an input changes."""

    def __init__(self, defaults, effects=None, *, quiet=False, resets=False):
        self.defaults, self.effects, self.quiet, self.resets = defaults, effects or {}, quiet, resets
        self.post, self.bodies, self.reads = {"id": 1, "size": 1} | FIRST | defaults, [], 0
        self.before = lambda request: None

    def __call__(self, request):
        if reply := self.before(request):
            return reply
        self.reads += request.method == "GET"
        if request.method == "PATCH":
            self.bodies.append(body := json.loads(request.content))
            changed = any(body.get(key, it) != it for key, it in self.post.items() if key in ("title", "size"))
            kept = {"id": 1} | self.defaults if self.resets else self.post
            self.post = kept | (self.effects if changed else {}) | body
            self.post.pop("password", None)
        return Response(204) if self.quiet and request.method == "PATCH" else Response(200, json=self.post)

    def stack(self, origin="create"):
        harness, post = harness_for(Posts, self)
        if origin == "create":
            harness.up(post, FIRST)
        else:
            harness.import_(post, "1")
        self.reads = 0
        return harness, post


@pytest.mark.parametrize("origin", ["create", "import"])
@pytest.mark.parametrize(
    ("key", "first", "old", "new"),
    [
        ("slug", "first-post", "first-post", "second-post"),
        ("url", "/p/first_post", "/p/first_post", "/p/second_post"),
        ("megabytes", 1024, 1024, 2048),
        ("status", "draft", "published", "draft"),
        ("version", 1, 4, 5),
        ("views", 0, 7, 0),
        ("email_verified", False, True, False),
        ("published_at", None, "2030-01-01", None),
        ("nextRunTime", 1, 5, 6),
    ],
)
def test_a_change_that_is_plainly_the_servers_is_never_written_back(origin, key, first, old, new):
    harness, post = (api := Api({key: first}, {key: new}, quiet=True)).stack(origin)
    api.post[key] = old
    harness.up(post, SECOND | {"size": 2})
    assert (api.post[key], len(api.bodies), api.reads) == (new, 1, 2)


@pytest.mark.parametrize("quiet", [False, True])
@pytest.mark.parametrize("origin", ["create", "import"])
@pytest.mark.parametrize("key", ["tier", "review"])
def test_a_change_that_only_looks_like_a_reset_stands(origin, key, quiet):
    harness, post = (api := Api({key: "open", "updated": 1}, {key: "open"}, quiet=quiet)).stack(origin)
    api.post[key] = "passed"
    harness.up(post, SECOND)
    assert api.post[key] == "open"
    api.post[key], api.bodies = "passed", []
    harness.up(post, FIRST)
    assert (api.post[key], api.bodies) == ("open", [FIRST | {"size": 1}])


def test_a_value_that_has_outlived_an_update_is_never_taken_for_reset():
    harness, post = (api := Api({"tier": "free"})).stack()
    api.post["tier"] = "gold"
    harness.up(post, SECOND)
    api.effects = {"tier": "free"}
    harness.up(post, FIRST)
    assert (api.post["tier"], len(api.bodies)) == ("free", 2)


@pytest.mark.parametrize("origin", ["create", "import"])
def test_another_clients_edit_just_before_the_write_stands(origin):
    harness, post = (api := Api({"tier": "free"})).stack(origin)
    api.post["tier"] = "gold"
    api.before = lambda request: api.post.update(tier="silver") if request.content and not api.bodies else None
    harness.up(post, SECOND)
    assert api.post["tier"] == "silver"
    assert origin == "import" or len(api.bodies) == 1


def test_another_clients_edit_just_after_a_reset_stands():
    harness, post = (api := Api({"tier": "free"}, resets=True)).stack()
    api.post["tier"] = "gold"
    api.before = lambda request: api.post.update(tier="silver") if api.bodies and not request.content else None
    harness.up(post, SECOND)
    assert (api.post["tier"], len(api.bodies)) == ("silver", 1)


def test_an_object_with_a_mask_in_it_is_not_written_on_a_guess():
    hook = {"password": "********", "queue": "a"}
    harness, post = (api := Api({"hook": hook}, {"hook": hook | {"queue": "b"}})).stack("import")
    harness.up(post, SECOND)
    assert len(api.bodies) == 1


def test_a_server_that_is_seen_to_reset_gets_back_every_input_but_not_its_bookkeeping():
    api = Api({"tier": "free", "status": "draft", "meta": {"revision": 2, "team": ""}}, resets=True)
    harness, post = api.stack()
    api.post |= {"tier": "gold", "status": "published", "meta": {"revision": 1, "team": "ops"}}
    harness.up(post, SECOND)
    assert api.post.items() >= {"tier": "gold", "status": "published", "meta": {"revision": 2, "team": "ops"}}.items()


@pytest.mark.parametrize("refresh", [False, True])
@pytest.mark.parametrize("writes", [1, 2, 3])
def test_what_an_update_had_reset_when_it_broke_off_is_written_back_by_the_next(writes, refresh):
    harness, post = (api := Api({"tier": "free"}, quiet=True, resets=True)).stack()
    api.post |= {"tier": "gold", "note": "for our eyes"}
    api.before = lambda request: Response(500) if len(api.bodies) >= writes else None
    with pytest.raises(OperationFailed):
        harness.up(post, SECOND)
    api.before = lambda request: None
    if refresh:
        harness.refresh(post)
    harness.up(post, SECOND)
    assert (api.post["tier"], api.post["note"]) == ("gold", "for our eyes")


def test_the_last_write_back_may_fail_too():
    harness, post = (api := Api({"tier": "free"}, resets=True)).stack()
    api.post["tier"] = "gold"
    api.before = lambda request: Response(500) if request.content and len(api.bodies) == 3 else None
    with pytest.raises(OperationFailed, match="has reset tier"):
        harness.up(post, SECOND)
    api.before = lambda request: None
    assert harness.up(post, SECOND).state.tier == "gold"


def test_a_value_that_does_not_suit_the_new_inputs_stays_cleared():
    harness, post = (api := Api({}, {"tier": None})).stack()
    api.post["tier"] = "gold"
    api.before = lambda request: Response(422) if b"gold" in request.content else None
    assert harness.up(post, SECOND).state.tier is None


def test_a_write_back_that_is_forbidden_fails_only_one_update():
    harness, post = (api := Api({"tier": "free"}, resets=True)).stack()
    api.post["tier"] = "gold"
    api.before = lambda request: Response(403) if b"gold" in request.content else None
    with pytest.raises(OperationFailed, match="has reset tier"):
        harness.up(post, SECOND)
    assert harness.up(post, SECOND).state.tier == "free"


def test_a_new_password_is_not_waited_for_unless_a_value_is_at_stake():
    harness, post = (api := Api({"views": 0, "last_login": 0, "tier": "free"}, quiet=True)).stack()
    api.post |= {"views": 3, "last_login": 5, "hash": "********"}
    harness.up(post, FIRST | {"password": "the first"})
    assert api.reads == 2
    api.post["tier"] = "gold"
    harness.up(post, FIRST | {"password": "the second"})
    api.reads = 0
    harness.up(post, FIRST | {"password": "the third"})
    assert api.reads == 2
