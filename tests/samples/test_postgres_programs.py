"""The postgres sample's consumer programs, deployed by the real engine to a real server."""

import re

import psycopg
import pytest

from tests.samples.support import SAMPLES, load, readme_blocks
from tests.support import languages, sdks
from tests.support.stack import is_secret

pytestmark = pytest.mark.engine

EXAMPLES = SAMPLES / "postgres/examples"


def leftovers(server):
    roles = server.sql("SELECT rolname FROM pg_roles WHERE rolname !~ '^(pg_|postgres$)'")
    return roles + server.sql("SELECT datname FROM pg_database WHERE datname !~ '^(template.|postgres)$'")


def test_the_readme_deploys_the_yaml_program(stack, server):
    stack.env |= server.env
    blocks = readme_blocks(stack, "postgres")
    (url,) = re.findall(r"postgresql://\S+", next(blocks))
    with psycopg.connect(url) as owner:
        assert owner.execute("SELECT current_user, current_database()").fetchall() == [("shop", "shop")]
        assert owner.execute("SELECT 'reports'::regnamespace::text").fetchall() == [("reports",)]
    listing = next(blocks)
    assert "analyst/shop" in listing and "analyst/shop/reports" in listing
    assert list(blocks) == []
    assert leftovers(server) == []


@pytest.mark.parametrize("language", ["python", "typescript", "go"])
def test_a_program_deploys_a_tenant_and_a_reader_who_can_log_in(language, stack, server, gensdk, tmp_path):
    stack.env |= server.env
    stack.install("postgres", SAMPLES / "postgres/provider.py")
    schema = load("postgres").schema()
    if language == "python":
        stack.python((EXAMPLES / "python/__main__.py").read_text(), sdks.install_python(gensdk, tmp_path, schema))
    else:
        source = EXAMPLES / language / {"typescript": "index.ts", "go": "program.go"}[language]
        stack.host(getattr(languages, language)(gensdk, tmp_path, source.read_text(), schema))

    preview = stack.preview()
    assert leftovers(server) == []
    assert preview.planned("shop-reader-analyst-select")["database"] == "shop"
    assert stack.up().changes == preview.changes
    outputs, stored = stack.outputs(), stack.stored()
    assert outputs["defaultEncoding"] == "UTF8"
    assert stored["shop-reader-analyst-select"]["parent"] == stored["shop"]["urn"]

    with (
        psycopg.connect(outputs["connectionString"], autocommit=True) as owner,
        psycopg.connect(outputs["readerConnectionString"], autocommit=True) as reader,
    ):
        owner.execute("CREATE TABLE orders AS SELECT 42 AS total")
        assert reader.execute("SELECT current_user, total FROM orders").fetchall() == [("shop_analyst", 42)]
        for statement in ("DELETE FROM orders", "CREATE TABLE mine ()", "CREATE SCHEMA mine"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                reader.execute(statement)
        passwords = [server.password, owner.info.password, reader.info.password]
    assert server.sql("SELECT has_database_privilege('shop_analyst', 'scratch', 'CREATE')") == [(True,)]

    stack.up("--refresh", "--expect-no-changes")
    stack.destroy()
    assert leftovers(server) == []
    for name in ("connectionString", "readerConnectionString"):
        assert is_secret(stored["test-dev"]["outputs"][name])
    seen = stack.transcript + stack.everything_stored() + server.log.read_text()
    assert [password for password in passwords if password in seen] == []


def test_a_tenant_is_renamed_and_loses_its_reader_leaving_nothing_behind(stack, server, gensdk, tmp_path):
    stack.env |= server.env
    stack.install("postgres", SAMPLES / "postgres/provider.py")
    sdk = sdks.install_python(gensdk, tmp_path, load("postgres").schema())

    def deploy(name, readers):
        source = f"""
            import pulumi, pulumi_postgres
            tenant = pulumi_postgres.Tenant("shop", name={name!r})
            readers = [tenant.add_reader(name=name).connection_string for name in {readers!r}]
            pulumi.export("urls", [tenant.connection_string, *readers])
        """
        stack.python(source, sdk)
        return set(stack.up().changes.values()), stack.outputs()["urls"]

    _, (owner,) = deploy("first", [])
    with psycopg.connect(owner) as connection:
        connection.execute("CREATE TABLE earlier AS SELECT 1")
    changes, urls = deploy("first", ["o'ne é"])
    assert (changes, urls[0]) == ({"create"}, owner)
    with psycopg.connect(urls[1]) as connection:
        assert connection.execute("SELECT current_user, * FROM earlier").fetchall() == [("first_o'ne é", 1)]

    changes, urls = deploy("second", ["o'ne é"])
    assert changes == {"replace", "update"}  # The component records its new name.
    psycopg.connect(urls[1]).close()
    assert sorted(leftovers(server)) == [("second",), ("second",), ("second_o'ne é",)]
    assert deploy("second", []) == ({"delete"}, urls[:1])
    assert leftovers(server) == [("second",), ("second",)]
    stack.destroy()
    assert leftovers(server) == []
