"""Defines the Role resource."""

import secrets
from typing import Annotated

from psycopg import Connection
from psycopg.sql import SQL, Composed, Identifier
from pydantic import Field

from purvey import Computed, Model, Remote, Resource, Router, Secret, Unreadable

from .names import Name
from .server import Server

router = Router()

Password = Annotated[str, Field(pattern=r"^[^\x00]+$")]


class RoleArgs(Model):
    name: Annotated[Name, Remote("rolname")]
    """The role's name."""
    login: Annotated[bool, Remote("rolcanlogin")] = False
    """Whether it may log in."""
    password: Annotated[Secret[Password] | None, Computed(), Unreadable()] = None
    """Its password. A role created without one gets a random one; an imported role keeps the one it has."""
    create_database: Annotated[bool, Remote("rolcreatedb")] = False
    """Whether it may create databases."""
    connection_limit: Annotated[int, Field(ge=-1), Remote("rolconnlimit")] = -1
    """How many connections it may have at once, or -1 for any number."""


@router.resource(id="{name}")
class Role(Resource[RoleArgs]):
    """A user or group. Its ID is its name."""

    server: Server

    def create(self, args: RoleArgs) -> RoleArgs:
        password = args.password or secrets.token_urlsafe(24)
        with self.server.change() as connection:
            connection.execute(SQL("CREATE ROLE {} {}").format(Identifier(args.name), _options(args)))
            _set_password(connection, args.name, password)
        return args.model_copy(update={"password": password})

    def read(self, id: str, state: RoleArgs | None) -> RoleArgs:
        return self.server.one(RoleArgs, "SELECT * FROM pg_roles WHERE rolname = %s::text", id)

    def update(self, id: str, args: RoleArgs, state: RoleArgs) -> RoleArgs:
        with self.server.change() as connection:
            connection.execute(SQL("ALTER ROLE {} {}").format(Identifier(id), _options(args)))
            if args.password and self.context.changed("password"):
                _set_password(connection, id, args.password)
        return args.model_copy(update={"password": args.password or state.password})

    def delete(self, id: str, state: RoleArgs) -> None:
        with self.server.change() as connection:
            connection.execute(SQL("DROP ROLE IF EXISTS {}").format(Identifier(id)))

    def list_ids(self) -> list[str]:
        return self.server.names("SELECT rolname FROM pg_roles WHERE rolname !~ '^pg_' ORDER BY 1")


def _options(args: RoleArgs) -> Composed:
    return SQL("{} {} CONNECTION LIMIT {}").format(
        SQL("LOGIN" if args.login else "NOLOGIN"),
        SQL("CREATEDB" if args.create_database else "NOCREATEDB"),
        args.connection_limit,
    )


def _set_password(connection: Connection, role: str, password: str) -> None:
    # Hash the password here, so that its text reaches neither the server's log nor an error message.
    hashed = connection.pgconn.encrypt_password(password.encode(), role.encode(), b"scram-sha-256")
    connection.execute(SQL("ALTER ROLE {} PASSWORD {}").format(Identifier(role), hashed.decode()))
