"""Every resource of the postgres and rest samples passes `check_lifecycle` and `explore`, with no check skipped."""

import os
import sys

import pytest

from purvey.testing import check_lifecycle, explore
from tests.samples.rest_api import TOKEN
from tests.samples.support import load

postgres, rest = load("postgres"), load("rest")

OWNER, DATABASE, SCHEMA = "o'w\"n/é r", "d'a\"t/ä b", "s'c\"h/ö m"
EXAMPLES = int(os.environ.get("EXPLORE_EXAMPLES", "6"))
HELD = [["CONNECT"], ["CREATE"], ["CREATE", "TEMPORARY"], ["CREATE", "USAGE"], ["SELECT"], ["INSERT", "UPDATE"]]
"""Never none: a grant of nothing is as true after its delete as before, so `read` goes on finding it."""


def resource(package, name):
    return getattr(sys.modules[f"{package}_provider.{name.lower()}s"], name)


@pytest.fixture(scope="module")
def lifecycle(server):
    server.sql('CREATE ROLE "o\'w""n/é r"')
    server.sql('CREATE DATABASE "d\'a""t/ä b"')
    server.sql('CREATE SCHEMA "s\'c""h/ö m" CREATE TABLE one () CREATE VIEW two AS SELECT 2', database=DATABASE)
    return lambda name, *steps, **options: check_lifecycle(
        postgres, resource("postgres", name), steps, config=server.config, **options
    )


@pytest.mark.engine
class TestPostgres:
    def test_role(self, lifecycle):
        steps = [
            {"name": "rö 'le\""},
            {"name": "rö 'le\"", "login": True, "password": "pä ss'\"\\word", "connection_limit": 2},
            {"name": "rö 'le\"", "create_database": True},
            {"name": "é" * 31 + "x", "password": "another password"},
        ]
        assert lifecycle("Role", *steps) == {}

    def test_database(self, lifecycle):
        steps = [{"name": "å 'b\""}, {"name": "å 'b\"", "owner": OWNER, "connection_limit": 5}, {"name": "other"}]
        assert lifecycle("Database", *steps) == {}

    def test_schema(self, lifecycle):
        first = {"database": DATABASE, "name": "å/ 'b\"%2F"}
        assert lifecycle("Schema", first, first | {"owner": OWNER}, first, first | {"database": "postgres"}) == {}

    def test_grant(self, lifecycle):
        database = {"role": OWNER, "database": DATABASE}
        tables = database | {"schema_": SCHEMA, "tables": True}
        steps = [
            database | {"privileges": ["CONNECT"]},
            database | {"privileges": ["TEMPORARY", "CREATE"]},
            database | {"schema_": SCHEMA, "privileges": ["USAGE"]},
            tables | {"privileges": ["SELECT", "UPDATE"]},
            tables | {"privileges": []},
            tables | {"privileges": ["INSERT"]},
            tables | {"role": "public", "privileges": ["SELECT"]},
        ]
        assert lifecycle("Grant", *steps) == {}

    @pytest.mark.parametrize(
        ("name", "values"),
        [
            ("Role", {}),
            ("Database", {"owner": [None, OWNER]}),
            ("Schema", {"owner": [None, OWNER], "database": [DATABASE, "postgres"]}),
            ("Grant", {"role": [OWNER], "database": [DATABASE], "schema_": [None, SCHEMA], "privileges": HELD}),
        ],
    )
    @pytest.mark.usefixtures("lifecycle")
    def test_made_up_inputs(self, server, name, values):
        examples = {"Database": EXAMPLES // 2, "Grant": EXAMPLES * 3}.get(name, EXAMPLES)
        skipped = explore(postgres, resource("postgres", name), config=server.config, values=values, examples=examples)
        assert skipped == {}


def test_a_server_with_made_up_inputs(cloud):
    config = {"url": cloud.url, "token": TOKEN, "poll_interval": 0.001}
    assert explore(rest, resource("rest", "Server"), config=config, examples=EXAMPLES) == {}
    assert cloud.servers == {}


def test_server(cloud):
    steps = [{"image": "debian"}, {"image": "debian", "memory_mb": 512}, {"image": "alpine"}]
    steps += [{"name": "web", "image": "alpine"}, {"name": "web", "image": "debian"}]
    config = {"url": cloud.url, "token": TOKEN, "poll_interval": 0.001}
    assert check_lifecycle(rest, resource("rest", "Server"), steps, config=config) == {}
    assert cloud.servers == {}
