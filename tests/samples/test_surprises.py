"""The samples against servers and settings that are not as they expect."""

import pytest

from purvey.testing import Harness, OperationFailed
from tests.samples.rest_api import TOKEN
from tests.samples.test_lifecycle import postgres, resource, rest

Server = resource("rest", "Server")


@pytest.mark.engine
def test_a_databases_own_functions_do_not_run_as_the_superuser(server):
    server.sql("CREATE DATABASE shadowed")
    # All of this is open to the database's owner.
    server.sql("ALTER DATABASE shadowed SET search_path = public, pg_catalog")
    shadow = "CREATE FUNCTION pg_get_userbyid(oid) RETURNS name LANGUAGE sql AS $$ SELECT 'shadow'::name $$"
    server.sql(shadow, database="shadowed")
    with Harness(postgres, config=server.config) as harness:
        assert harness.import_(resource("postgres", "Schema"), "shadowed/public").state.owner == "pg_database_owner"


def connected(cloud, **config):
    return Harness(rest, config={"url": cloud.url, "token": TOKEN, "poll_interval": 0.001} | config)


def test_a_server_is_recorded_even_if_the_api_describes_it_oddly(cloud, monkeypatch):
    add = cloud.add

    def add_with_no_address(**fields):
        server = add(**fields)
        server["address"] = None
        return server

    monkeypatch.setattr(cloud, "add", add_with_no_address)
    with connected(cloud) as harness:
        with pytest.raises(OperationFailed, match="address"):
            harness.up(Server, {"image": "debian"})
        cloud.servers["srv-1"]["address"] = "late.test"
        assert harness.up(Server, {"image": "debian"}).state.address == "late.test"
    assert (cloud.count("POST"), cloud.servers) == (1, {})


def test_a_lost_reply_never_adopts_the_server_of_somebody_else(cloud):
    theirs = cloud.add("web")
    cloud.faults = ["lost"]
    with connected(cloud, retries=0) as harness, pytest.raises(OperationFailed, match="status 409: the name is taken"):
        harness.up(Server, {"name": "web", "image": "debian"})
    assert cloud.servers == {"srv-1": theirs}


def test_a_name_that_is_taken_during_the_create_is_not_adopted(cloud, monkeypatch):
    answer = cloud.answer

    def answer_after_a_rival(method, *rest):
        if method == "POST" and not cloud.servers:
            cloud.add("web")
        return answer(method, *rest)

    monkeypatch.setattr(cloud, "answer", answer_after_a_rival)
    cloud.faults = ["lost"]
    with connected(cloud) as harness, pytest.raises(OperationFailed, match="status 409"):
        harness.up(Server, {"name": "web", "image": "debian"})
    assert list(cloud.servers) == ["srv-1"]


@pytest.mark.parametrize("faults", [[429, 429, 429], ["lost", 429]])
def test_throttling_outlasts_the_retries_and_makes_one_server(cloud, faults):
    cloud.faults = [*faults]
    with connected(cloud, retries=1) as harness:
        assert harness.up(Server, {"image": "debian"}).state.status == "running"
        assert (cloud.faults, list(cloud.servers)) == ([], ["srv-1"])


@pytest.mark.parametrize("id", [".", ".."])
def test_an_id_stays_inside_its_path(cloud, id):
    with connected(cloud) as harness, pytest.raises(OperationFailed, match="needs a value for id"):
        harness.import_(Server, id)
    assert cloud.requests == []


@pytest.mark.parametrize(("key", "value"), [("url", "127.0.0.1"), ("token", "hidden\n"), ("token", "hiddén")])
def test_config_that_cannot_be_sent_is_refused_by_name(cloud, key, value):
    with (
        pytest.raises(OperationFailed, match=f"{key}.*should match") as refusal,
        connected(cloud, retries=0, **{key: value}) as harness,
    ):
        harness.up(Server, {"image": "debian"})
    assert "hidd" not in str(refusal.value)
