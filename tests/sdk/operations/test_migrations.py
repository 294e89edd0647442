import base64
from typing import Annotated

import pytest

from purvey import AutoName, Migration, Model, Replace
from purvey._server.status import Rejection
from tests.sdk.operations.helpers import serve
from tests.support.plugin import UNKNOWN, public, secret


class Old(Model):
    title: Annotated[str, AutoName()]
    size_gb: int
    auth: str = "a:b"


class New(Model):
    name: Annotated[str, AutoName(), Replace()]
    size_mb: Annotated[int, Replace()]
    user: str = "a"
    password: str = "b"


def renamed(values):
    values["name"] = values.pop("title")
    values["sizeMb"] = values.pop("sizeGb") * 1024


def test_a_migration_cannot_be_edited():
    with pytest.raises(AttributeError):
        Migration(2, state=renamed, inputs=renamed).to = 3


def split(values):
    user, password = values.pop("auth").split(":")
    return values | {"user": user, "password": password}


MIGRATIONS = [Migration(2, state=renamed, inputs=renamed), Migration(3, state=split, inputs=split)]


def upgraded(migrations=MIGRATIONS, **handlers):
    return serve(New, options={"migrations": migrations}, **handlers)


def test_migrations_convert_state_and_inputs_in_order_and_once():
    stored, plugin = serve(Old).create({"sizeGb": 2}), upgraded(update=None)
    assert plugin.changes(stored, {"sizeMb": 2048}) == {}
    migrated = plugin.update(stored, {"sizeMb": 2048})
    expected = {"name": stored["inputs"]["title"], "sizeMb": 2048, "user": "a", "password": "b"}
    assert public(migrated["outputs"]) == public(migrated["inputs"]) == expected
    assert plugin.changes(migrated, {"sizeMb": 2048}) is None
    assert plugin.refresh(migrated) == migrated


def test_refresh_and_delete_see_the_migrated_state():
    seen = []
    stored = serve(Old).create({"title": "t", "sizeGb": 1})
    plugin = upgraded(
        read=lambda self, id, state: state, delete=lambda self, id, state: seen.extend([state, self.context.old_args])
    )
    assert plugin.changes(plugin.refresh(stored), {"name": "t", "sizeMb": 1024}) is None
    plugin.delete(stored)
    assert seen == [New(name="t", size_mb=1024)] * 2


def test_inputs_and_outputs_of_different_versions_each_migrate_by_their_own():
    old, plugin = serve(Old).create({"title": "t", "sizeGb": 1}), upgraded()
    news = {"name": "t", "sizeMb": 1024}
    new = plugin.update(old, news)
    assert plugin.changes(new | {"inputs": old["inputs"]}, news) is None
    assert plugin.update(old | {"inputs": new["inputs"]}, news) == new


def test_secrets_follow_their_values_through_renames_and_conversions():
    stored = serve(Old).create({"title": secret("t"), "sizeGb": 1, "auth": secret("ann:pw")})
    refreshed = upgraded().refresh(stored)
    expected = {"name": secret("t"), "sizeMb": 1024, "user": secret("ann"), "password": secret("pw")}
    assert public(refreshed["outputs"]) == public(refreshed["inputs"]) == expected

    def encode(values):
        values["token"] = base64.b64encode(values.pop("auth").encode()).decode()

    encoded = serve(Old, options={"migrations": [Migration(2, state=encode, inputs=encode)]}).refresh(stored)
    assert encoded["outputs"]["token"] == secret("YW5uOnB3") and encoded["outputs"]["sizeGb"] == 1


def test_a_migration_never_sees_an_unknown():
    stored, plugin = serve(Old).create({"title": "t", "sizeGb": 1}), upgraded()
    olds = {"id": "id", "olds": stored["outputs"], "oldInputs": stored["inputs"]}
    assert "sizeMb" in plugin.call("Diff", urn=plugin.urn, news=stored["inputs"] | {"sizeGb": UNKNOWN}, **olds).replaces
    assert not plugin.call("Diff", urn=plugin.urn, news=stored["inputs"] | {"auth": "a:b"}, **olds).replaces


def test_state_that_is_too_new_or_too_old_is_refused():
    new, old = upgraded().create({"sizeMb": 1}), serve(Old).create({"sizeGb": 1})
    with pytest.raises(Rejection, match=r"state version 3.*only up to version 1; upgrade the provider"):
        serve(Old).delete(new)
    with pytest.raises(Rejection, match="no migration to version 2"):
        upgraded(MIGRATIONS[1:]).delete(old)
    with pytest.raises(Rejection, match="stored by a newer purvey"):
        serve(Old).delete(old | {"outputs": old["outputs"] | {"__format": 3}})


def test_state_from_a_dynamic_provider_is_version_zero():
    def camel(values):
        values["sizeGb"] = values.pop("size_gb")

    values = {"title": "t", "size_gb": 1, "__provider": "pickled"}
    plugin = serve(Old, options={"migrations": [Migration.from_dynamic(state=camel, inputs=camel)]})
    migrated = plugin.update({"id": "id", "inputs": values, "outputs": values}, {"title": "t", "sizeGb": 1})
    assert migrated["outputs"] == {"title": "t", "sizeGb": 1, "__version": 1}
    assert plugin.changes(migrated, {"title": "t", "sizeGb": 1}) is None
