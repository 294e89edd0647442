"""Reads and writes access control lists: who may do what to a database, a schema or a schema's tables."""

from collections.abc import Collection
from contextlib import suppress
from enum import StrEnum
from typing import Literal, NamedTuple

from psycopg import Connection
from psycopg.errors import InsufficientPrivilege
from psycopg.sql import SQL, Composed, Identifier

from purvey import ProviderError


class Privilege(StrEnum):
    """Something that a role may do."""

    CONNECT = "CONNECT"
    CREATE = "CREATE"
    TEMPORARY = "TEMPORARY"
    USAGE = "USAGE"
    SELECT = "SELECT"
    INSERT = "INSERT"
    UPDATE = "UPDATE"
    DELETE = "DELETE"
    TRUNCATE = "TRUNCATE"
    REFERENCES = "REFERENCES"
    TRIGGER = "TRIGGER"
    MAINTAIN = "MAINTAIN"


class Target(NamedTuple):
    kind: Literal["DATABASE", "SCHEMA", "ALL TABLES IN SCHEMA"]
    name: str

    def privileges(self) -> set[Privilege]:
        """The privileges that can be granted on this kind of target."""
        database = {Privilege.CONNECT, Privilege.CREATE, Privilege.TEMPORARY}
        schema = {Privilege.CREATE, Privilege.USAGE}
        return {"DATABASE": database, "SCHEMA": schema}.get(self.kind, set(Privilege) - database - schema)


# SQL for a schema's owner. The schema `public` belongs to pg_database_owner, which stands for the database's owner.
_OWNER = SQL("""
    coalesce(
        nullif(nspowner, 'pg_database_owner'::regrole),
        (SELECT datdba FROM pg_database WHERE datname = current_database())
    )
""")

# SQL for every access control list, with its target. Each table has a list of its own. Each schema also has a list of
# default privileges, for the tables that its owner creates later.
_LISTS = SQL("""
    SELECT 'DATABASE' AS kind, datname AS name, NULL AS relname, coalesce(datacl, acldefault('d', datdba)) AS acl
    FROM pg_database
    UNION ALL
    SELECT 'SCHEMA', nspname, NULL, coalesce(nspacl, acldefault('n', nspowner)) FROM pg_namespace
    UNION ALL
    SELECT 'ALL TABLES IN SCHEMA', nspname, relname::text, coalesce(relacl, acldefault('r', relowner))
    FROM pg_namespace n JOIN pg_class ON relnamespace = n.oid AND relkind IN ('r', 'p', 'v', 'm', 'f')
    UNION ALL
    SELECT 'ALL TABLES IN SCHEMA', nspname, NULL, defaclacl
    FROM pg_namespace n
    LEFT JOIN pg_default_acl ON defaclnamespace = n.oid AND defaclobjtype = 'r' AND defaclrole = {owner}
""").format(owner=_OWNER)

_ROLES = SQL("SELECT oid, rolname FROM pg_roles UNION ALL SELECT 0, 'public'")


def held(connection: Connection, role: str, target: Target) -> list[set[Privilege]]:
    """The role's privileges in each of the target's lists. Empty if the role or the target does not exist."""
    query = SQL("""
        SELECT ARRAY(SELECT privilege_type FROM aclexplode(acl) WHERE grantee = roles.oid)
        FROM ({}) lists, ({}) roles WHERE rolname = %s::text AND kind = %s AND name = %s::text
    """).format(_LISTS, _ROLES)
    return [set(map(Privilege, names)) for (names,) in connection.execute(query, [role, target.kind, target.name])]


def holders(connection: Connection) -> list[tuple[str, Target]]:
    """Who holds privileges on which targets in this database, leaving out PostgreSQL's own roles and schemas."""
    query = SQL("""
        SELECT DISTINCT rolname, kind, name
        FROM ({}) lists, aclexplode(acl) JOIN ({}) roles ON roles.oid = grantee
        WHERE rolname !~ '^pg_' AND CASE kind
            WHEN 'DATABASE' THEN name = current_database() ELSE name !~ '^(pg_|information_schema$)'
        END
        ORDER BY 1, 2, 3
    """).format(_LISTS, _ROLES)
    return [(role, Target(kind, name)) for role, kind, name in connection.execute(query)]


def assign(connection: Connection, role: str, target: Target, privileges: Collection[Privilege]) -> None:
    """Gives the role exactly these privileges. Call it in a transaction, so that nobody sees them briefly revoked."""
    grantee, kind, name = Identifier(role), SQL(target.kind), Identifier(target.name)
    words = SQL(", ").join(SQL(privilege.name) for privilege in privileges)
    connection.execute(SQL("REVOKE ALL ON {} {} FROM {}").format(kind, name, grantee))
    if privileges:
        connection.execute(SQL("GRANT {} ON {} {} TO {}").format(words, kind, name, grantee))
    if target.kind == "ALL TABLES IN SCHEMA":
        _assign_future(connection, role, target.name, words if privileges else None)
    _revoke_others(connection, role, target, privileges)


def _revoke_others(connection: Connection, role: str, target: Target, keep: Collection[Privilege]) -> None:
    """Revokes the privileges that other roles have granted, except for those in `keep`.

    A superuser's REVOKE removes only the grants that the owner made. Every other grant has to be revoked by the role
    that made it.
    """
    query = SQL("""
        SELECT pg_get_userbyid(grantor), privilege_type, relname
        FROM ({}) lists, aclexplode(acl) JOIN ({}) roles ON roles.oid = grantee
        WHERE rolname = %s::text AND kind = %s AND name = %s::text AND privilege_type <> ALL(%s)
    """).format(_LISTS, _ROLES)
    parameters = [role, *target, [privilege.name for privilege in keep]]
    for grantor, privilege, table in connection.execute(query, parameters):
        on = [SQL("TABLE"), Identifier(target.name, table)] if table else [SQL(target.kind), Identifier(target.name)]
        revoke = SQL("SET LOCAL ROLE {}; REVOKE {} ON {} {} FROM {}; RESET ROLE")
        with suppress(InsufficientPrivilege), connection.transaction():
            connection.execute(revoke.format(Identifier(grantor), SQL(privilege), *on, Identifier(role)))
    for grantor, privilege, table in connection.execute(query, parameters):
        raise ProviderError(
            f"{role!r} keeps {privilege} on {table or target.name!r}, because {grantor!r} granted it and cannot revoke "
            f"it now; revoke the grant option of {grantor!r} with CASCADE"
        )


def _assign_future(connection: Connection, role: str, schema: str, words: Composed | None) -> None:
    grantee, name = Identifier(role), Identifier(schema)
    # Also revoke the default privileges that a former owner of the schema set, or the role could never be dropped.
    creators = SQL("""
        SELECT rolname, r.oid = {owner} FROM pg_namespace n, pg_roles r
        WHERE nspname = %s::text
          AND (r.oid = {owner} OR r.oid IN (SELECT defaclrole FROM pg_default_acl WHERE defaclnamespace = n.oid))
    """).format(owner=_OWNER)
    for creator, is_owner in connection.execute(creators, [schema]):
        alter = SQL("ALTER DEFAULT PRIVILEGES FOR ROLE {} IN SCHEMA {}").format(Identifier(creator), name)
        connection.execute(SQL("{} REVOKE ALL ON TABLES FROM {}").format(alter, grantee))
        if words and is_owner:
            connection.execute(SQL("{} GRANT {} ON TABLES TO {}").format(alter, words, grantee))
