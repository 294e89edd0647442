"""The postgres sample's resources, through the real engine and against a real server."""

from urllib.parse import quote

import psycopg
import pytest
from psycopg.sql import SQL, Identifier

from tests.samples.support import SAMPLES, listed
from tests.support.stack import is_secret

pytestmark = pytest.mark.engine

ROLE, DATABASE, SCHEMA, TENANT = "o'Bri\"en; --é", 'd/b "%s" x=数', "a/b %2F {} 'ß'", 'Zoë\'s "shop" @a/b?'
PASSWORD = "pä ss'\"\\word%s@:/#"


@pytest.fixture
def plugin(stack, server):
    stack.env |= server.env
    return stack.install("postgres", SAMPLES / "postgres/provider.py")


def resource(kind, options=None, **properties):
    return {"type": f"postgres:{kind}", "properties": properties, "options": options or {}}


def awkward(password=PASSWORD, privileges=("SELECT", "INSERT")):
    inside = {"role": "${role.name}", "database": "${database.name}"}
    return {
        "role": resource("Role", name=ROLE, login=True, password=password),
        "database": resource("Database", name=DATABASE),
        "schema": resource("Schema", database="${database.name}", name=SCHEMA),
        "create": resource("Grant", **inside, privileges=["CREATE", "CONNECT"]),
        "usage": resource("Grant", **inside, schema="${schema.name}", privileges=["USAGE"]),
        "tables": resource("Grant", **inside, schema="${schema.name}", tables=True, privileges=privileges),
        "tenant": resource("Tenant", name=TENANT, password=password),
    }


def test_awkward_names_go_through_changes_drift_and_listing(stack, server, plugin):
    def run(statement):
        names = {"role": ROLE, "database": DATABASE, "schema": SCHEMA}
        return server.sql(SQL(statement).format(**{k: Identifier(v) for k, v in names.items()}), database=DATABASE)

    def on_tables():
        query = """
            SELECT relname, array_agg(privilege_type ORDER BY privilege_type) FROM pg_class, aclexplode(relacl)
            WHERE pg_get_userbyid(grantee) = %s GROUP BY 1
        """
        return dict(server.sql(query, ROLE, database=DATABASE))

    stack.yaml(awkward(), outputs={"url": "${tenant.connectionString}"})
    stack.up()
    with psycopg.connect(stack.outputs()["url"]) as tenant:
        assert tenant.execute("SELECT current_user, current_database()").fetchall() == [(TENANT, TENANT)]
    server.connect(DATABASE, user=ROLE, password=PASSWORD).close()
    with pytest.raises(psycopg.OperationalError, match="permission denied for database"):
        server.connect(TENANT, user=ROLE, password=PASSWORD)
    run("CREATE TABLE {schema}.one (); CREATE TABLE {schema}.two ()")
    assert on_tables() == {"one": ["INSERT", "SELECT"], "two": ["INSERT", "SELECT"]}

    stored = stack.stored()
    assert stored["schema"]["id"] == f"{quote(DATABASE, safe='')}/{quote(SCHEMA, safe='')}"
    assert listed(stack, plugin, "postgres:index:Role", "--all") == [TENANT, ROLE, "postgres"]
    assert listed(stack, plugin, "postgres:index:Database", "--count", "2") == [TENANT, DATABASE]
    assert stored["schema"]["id"] in listed(stack, plugin, "postgres:index:Schema", "--all")
    grants = listed(stack, plugin, "postgres:index:Grant", "--all", "--database", DATABASE)
    ours = {id for id in grants if not id.startswith(("postgres/", "public/"))}
    assert ours == {stored[name]["id"] for name in ("create", "usage", "tables")}

    stack.yaml(awkward("md5" + "0" * 32, ["INSERT", "SELECT"]))
    assert stack.up("--refresh").changes.items() - {(name, "refresh") for name in stored} == {
        ("role", "update"),
        ("tenant", "update"),
        ("tenant-role", "update"),
    }
    server.connect(DATABASE, user=ROLE, password="md5" + "0" * 32).close()
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        server.connect(DATABASE, user=ROLE, password=PASSWORD)

    run("""
        ALTER ROLE {role} NOLOGIN; ALTER DATABASE {database} CONNECTION LIMIT 9;
        REVOKE CREATE ON DATABASE {database} FROM {role}; GRANT CREATE ON SCHEMA {schema} TO {role};
        GRANT DELETE ON {schema}.two TO {role}
    """)
    server.sql(SQL("DROP DATABASE {}").format(Identifier(TENANT)))
    stack.refresh()
    stack.refresh()
    assert stack.stored()["tables"]["outputs"]["partial"] == ["DELETE"]
    assert stack.up().changes == {
        **dict.fromkeys(["role", "database", "create", "usage", "tables"], "update"),
        **dict.fromkeys(["tenant-database", "tenant-public", "tenant-owner"], "create"),
    }
    assert on_tables() == {"one": ["INSERT", "SELECT"], "two": ["INSERT", "SELECT"]}
    server.connect(DATABASE, user=ROLE, password="md5" + "0" * 32).close()
    stack.refresh("--expect-no-changes")

    assert "other objects depend on it" in stack.destroy(fails=True).text
    assert run("SELECT count(*) FROM {schema}.one") == [(0,)]
    run("DROP TABLE {schema}.one, {schema}.two")
    stack.destroy()
    assert server.sql("SELECT rolname FROM pg_roles WHERE rolname IN (%s, %s)", ROLE, TENANT) == []
    assert server.sql("SELECT datname FROM pg_database WHERE datname IN (%s, %s)", DATABASE, TENANT) == []
    seen = stack.transcript + stack.everything_stored() + server.log.read_text()
    assert "word%s@" not in seen and quote(PASSWORD, safe="") not in seen


def test_what_was_made_by_hand_is_imported_unchanged(stack, server, plugin):
    server.sql("CREATE ROLE legacy LOGIN CONNECTION LIMIT 3 PASSWORD 'as it was'")
    server.sql('CREATE DATABASE "old/db" OWNER legacy')
    server.sql('GRANT CREATE ON DATABASE "old/db" TO public')
    server.sql("CREATE SCHEMA books AUTHORIZATION legacy", database="old/db")
    ids = {"Role": "legacy", "Database": "old/db", "Schema": "old%2Fdb/books", "Grant": "public/old%2Fdb"}
    inputs = {
        "Role": {"name": "legacy", "login": True, "connectionLimit": 3},
        "Database": {"name": "old/db"},
        "Schema": {"database": "old/db", "name": "books", "owner": "legacy"},
        "Grant": {"role": "public", "database": "old/db", "privileges": ["TEMPORARY", "CREATE", "CONNECT"]},
    }

    def program(*importing):
        stack.yaml({k: resource(k, {"import": ids[k]} if k in importing else {}, **inputs[k]) for k in ids})

    try:
        stack.cli("import", "postgres:index:Role", "Role", "legacy", "--yes", "--skip-preview", "--generate-code=false")
        program("Database", "Schema", "Grant")
        assert stack.up().changes == dict.fromkeys(["Database", "Schema", "Grant"], "import")
        assert stack.stored()["Database"]["outputs"]["owner"] == "legacy"
        server.connect("old/db", user="legacy", password="as it was").close()

        server.sql("ALTER SCHEMA books OWNER TO postgres", database="old/db")
        stack.refresh()
        inputs["Role"]["password"] = "brand new"
        program()
        assert stack.up().changes == {"Role": "update", "Schema": "update"}
        assert is_secret(stack.stored()["Role"]["outputs"]["password"])
        with server.connect("old/db", user="legacy", password="brand new") as legacy:
            legacy.execute("CREATE TABLE books.mine ()")
    finally:
        server.sql('DROP DATABASE "old/db"')
        server.sql("DROP ROLE legacy")


def test_listing_passes_over_a_database_that_takes_no_connections(stack, server, plugin):
    server.sql("CREATE DATABASE closed ALLOW_CONNECTIONS false")
    try:
        assert "closed" in listed(stack, plugin, "postgres:index:Database", "--all")
        assert "postgres/public" in listed(stack, plugin, "postgres:index:Schema", "--all")
        assert "public/postgres" in listed(stack, plugin, "postgres:index:Grant", "--all")
    finally:
        server.sql("DROP DATABASE closed")


def test_a_database_that_a_failed_drop_left_is_replaced_or_dropped(stack, server, plugin):
    def invalidate():
        server.sql("UPDATE pg_database SET datconnlimit = -2 WHERE datname = 'torn'")
        with pytest.raises(psycopg.OperationalError, match="invalid database"):
            server.connect("torn")

    inside = {"database": "${database.name}"}
    program = {
        "database": resource("Database", name="torn"),
        "schema": resource("Schema", **inside, name="kept"),
        "create": resource("Grant", **inside, role="public", privileges=["CREATE"]),
        "usage": resource("Grant", **inside, role="public", schema="${schema.name}", privileges=["USAGE"]),
    }
    stack.yaml(program)
    stack.up()
    invalidate()
    for kind in ("Database", "Schema", "Grant"):
        found = listed(stack, plugin, f"postgres:index:{kind}", "--all")
        assert found and not [id for id in found if "torn" in id]
    importing = ("import", "postgres:index:Database", "again", "torn", "--yes", "--skip-preview")
    assert "can only be dropped" in stack.cli(*importing, fails=True)

    stack.refresh()
    assert stack.stored().keys() & program.keys() == {"database", "create"}
    assert stack.up().changes == {"database": "replace", "create": "replace", "schema": "create", "usage": "create"}
    query = "SELECT has_schema_privilege('public', 'kept', 'USAGE'), has_database_privilege('public', 'torn', 'CREATE')"
    assert server.sql(query, database="torn") == [(True, True)]

    invalidate()
    stack.destroy()
    assert server.sql("SELECT FROM pg_database WHERE datname = 'torn'") == []


def test_what_a_third_role_granted_is_revoked_too(stack, server, plugin):
    def run(statement):
        return server.sql(statement, database="shared")

    def held():
        return run("""
            SELECT has_database_privilege('taker', 'shared', 'CREATE'), has_schema_privilege('taker', 's', 'CREATE'),
                   has_table_privilege('taker', 's."T.1"', 'DELETE'), has_table_privilege('taker', 's."T.1"', 'SELECT')
        """)[0]

    def give():
        run("""
            SET ROLE "gi""ver"; GRANT CREATE ON DATABASE shared TO taker; GRANT CREATE ON SCHEMA s TO taker;
            GRANT SELECT, DELETE ON s."T.1" TO taker
        """)
        assert held() == (True, True, True, True)

    server.sql("CREATE DATABASE shared")
    run("""
        CREATE ROLE "gi""ver"; CREATE ROLE taker; CREATE SCHEMA s CREATE TABLE "T.1" ();
        GRANT ALL ON DATABASE shared TO "gi""ver" WITH GRANT OPTION;
        GRANT ALL ON SCHEMA s TO "gi""ver" WITH GRANT OPTION; GRANT ALL ON s."T.1" TO "gi""ver" WITH GRANT OPTION
    """)
    taker = {"role": "taker", "database": "shared"}
    program = {
        "database": resource("Grant", **taker, privileges=["CONNECT"]),
        "schema": resource("Grant", **taker, schema="s", privileges=["USAGE"]),
        "tables": resource("Grant", **taker, schema="s", tables=True, privileges=["SELECT"]),
    }
    try:
        stack.yaml(program)
        stack.up()
        give()
        stack.refresh()
        assert stack.up().changes == dict.fromkeys(program, "update")
        assert held() == (False, False, False, True)
        stack.refresh("--expect-no-changes")

        # With no way into the schema, the grantor cannot name the table.
        give()
        run('REVOKE USAGE ON SCHEMA s FROM "gi""ver"')
        assert """on 'T.1', because 'gi"ver' granted it""" in stack.destroy(fails=True).text
        assert "tables" in stack.stored()
        run('GRANT USAGE ON SCHEMA s TO "gi""ver"')
        stack.destroy()
        assert held() == (False, False, False, False)
    finally:
        server.sql("DROP DATABASE shared")
        server.sql('DROP ROLE taker, "gi""ver"')


def test_grants_on_one_database_can_be_made_side_by_side(stack, server, plugin):
    program = {"crowded": resource("Database", name="crowded")}
    for n in range(12):
        program[f"role{n}"] = resource("Role", name=f"crowd{n}")
        both = {"role": f"${{role{n}.name}}", "database": "${crowded.name}", "privileges": ["CREATE"]}
        program[f"database{n}"] = resource("Grant", **both)
        program[f"schema{n}"] = resource("Grant", **both, schema="public")
    stack.yaml(program)
    stack.up("--parallel", "32")
    query = """
        SELECT count(*) FROM pg_roles WHERE rolname ~ '^crowd'
        AND has_database_privilege(oid, 'crowded', 'CREATE') AND has_schema_privilege(oid, 'public', 'CREATE')
    """
    assert server.sql(query, database="crowded") == [(12,)]
    stack.destroy("--parallel", "32")


def test_mistakes_get_a_short_error_and_config_beats_the_environment(stack, server, plugin):
    def error(program, **sections):
        stack.yaml(program, **sections)
        text = stack.up(fails=True).text
        assert "Traceback" not in text and "not-the-password" not in text
        return text

    assert "1 to 63 bytes" in error({"long": resource("Role", name="é" * 32)})
    assert 'role "postgres" already exists' in error({"taken": resource("Role", name="postgres")})
    assert "SELECT cannot be granted on DATABASE" in error(
        {"odd": resource("Grant", role="public", database="postgres", privileges=["SELECT"])}
    )
    grant = {"role": "public", "database": "postgres", "privileges": []}
    assert "has the form role/database" in error({"odd": resource("Grant", {"import": "public"}, **grant)})
    assert "'public/' holds a bad name" in error({"odd": resource("Grant", {"import": "public/"}, **grant)})
    lookup = {"fn::invoke": {"function": "postgres:getDatabase", "arguments": {"name": "absent"}}}
    assert "there is no database 'absent'" in error({}, variables={"found": lookup})
    stack.configure("postgres:password", "not-the-password", "--secret")
    assert "password authentication failed" in error({"new": resource("Role", name="new")})
    assert not {"taken", "long", "odd", "new"} & stack.stored().keys()
