"""Defines the Database resource, and the function that looks up a database."""

from typing import Annotated

from psycopg.sql import SQL, Identifier
from pydantic import Field

from purvey import Computed, Diff, InputError, Model, NotFound, ProviderError, Resource, Router, Stable

from .names import Name
from .server import INVALID, Server

router = Router()


class DatabaseFields(Model):
    name: Name
    """The database's name. A new name makes a new, empty database and drops the old one."""
    connection_limit: Annotated[int, Field(ge=-1)] = -1
    """How many connections it takes at once, or -1 for any number."""


class DatabaseArgs(DatabaseFields):
    owner: Annotated[Name | None, Computed()] = None
    """The role that owns it, by default the provider's user."""


class DatabaseState(DatabaseFields):
    owner: str
    """The role that owns it."""
    encoding: Annotated[str, Stable()]
    """Its character set."""


@router.resource(id="{name}")
class Database(Resource[DatabaseArgs, DatabaseState]):
    """A database. Its ID is its name. Deleting it drops its data, and fails while anyone is connected."""

    server: Server

    def create(self, args: DatabaseArgs) -> DatabaseState:
        owner = Identifier(args.owner) if args.owner else SQL("DEFAULT")
        statement = SQL("CREATE DATABASE {} OWNER {} CONNECTION LIMIT {}")
        with self.server.connect() as connection:
            connection.execute(statement.format(Identifier(args.name), owner, args.connection_limit))
        # CREATE DATABASE cannot be rolled back. The checkpoint keeps the database in the stack if `_find` fails.
        self.context.checkpoint(args)
        return _find(self.server, args.name)

    def read(self, id: str, state: DatabaseState | None) -> DatabaseState:
        # A refresh keeps an invalid database in the stack, so that `up` can replace it and `destroy` can drop it. An
        # import has no state, and refuses an invalid database.
        return _find(self.server, id, even_invalid=state is not None)

    def diff(self, id: str, args: DatabaseArgs | None, state: DatabaseState, diff: Diff) -> Diff:
        # Replace a database that has become invalid. `Replace(when=...)` cannot do this, because it would also replace
        # a healthy database whose new limit is unknown in a preview.
        if state.connection_limit == INVALID:
            diff.replaces.add("connectionLimit")
        return diff

    def update(self, id: str, args: DatabaseArgs, state: DatabaseState) -> DatabaseState:
        name = Identifier(id)
        with self.server.change() as connection:
            connection.execute(SQL("ALTER DATABASE {} CONNECTION LIMIT {}").format(name, args.connection_limit))
            if args.owner:
                connection.execute(SQL("ALTER DATABASE {} OWNER TO {}").format(name, Identifier(args.owner)))
        return _find(self.server, id)

    def delete(self, id: str, state: DatabaseState) -> None:
        with self.server.connect() as connection:
            connection.execute(SQL("DROP DATABASE IF EXISTS {}").format(Identifier(id)))

    def list_ids(self) -> list[str]:
        return self.server.databases()


@router.function
def get_database(server: Server, name: Name) -> DatabaseState:
    """Looks up a database, whoever made it.

    Args:
        name: The database's name.
    """
    try:
        return _find(server, name)
    except NotFound:
        raise InputError("name", f"there is no database {name!r}") from None


def _find(server: Server, name: str, *, even_invalid: bool = False) -> DatabaseState:
    query = """
        SELECT datname AS name, datconnlimit AS connection_limit, pg_get_userbyid(datdba) AS owner,
               pg_encoding_to_char(encoding) AS encoding
        FROM pg_database WHERE datname = %s::text
    """
    found = server.one(DatabaseState, query, name)
    if found.connection_limit == INVALID and not even_invalid:
        raise ProviderError(f"a failed DROP has left the database {name!r} invalid; it can only be dropped")
    return found
