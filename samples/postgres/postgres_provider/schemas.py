"""Defines the Schema resource."""

from collections.abc import Iterator
from typing import Annotated

from psycopg.sql import SQL, Identifier

from purvey import Computed, Model, ProviderError, Replace, Resource, Router

from .names import Name, join_id, split_id
from .server import Server

router = Router()


class SchemaFields(Model):
    database: Annotated[Name, Replace()]
    """The database that holds the schema."""
    name: Annotated[Name, Replace()]
    """The schema's name."""


class SchemaArgs(SchemaFields):
    owner: Annotated[Name | None, Computed()] = None
    """The role that owns it, by default the provider's user."""


class SchemaState(SchemaFields):
    id: str
    owner: str
    """The role that owns it."""


# Stacks hold IDs in which each name is fully percent-encoded, and id="{database}/{name}" would spell them differently.
@router.resource(id="{id}")
class Schema(Resource[SchemaArgs, SchemaState]):
    """A schema. Its ID is `database/name`. Deleting it fails unless it is empty."""

    server: Server

    def create(self, args: SchemaArgs) -> SchemaState:
        with self.server.change(args.database) as connection:
            owner = args.owner or connection.info.user
            statement = SQL("CREATE SCHEMA {} AUTHORIZATION {}")
            connection.execute(statement.format(Identifier(args.name), Identifier(owner)))
        return SchemaState(id=join_id(args.database, args.name), database=args.database, name=args.name, owner=owner)

    def read(self, id: str, state: SchemaState | None) -> SchemaState:
        if id.count("/") != 1:
            raise ProviderError(f"a schema's ID has the form database/name, unlike {id!r}")
        database, name = split_id(id)
        columns = "current_database() AS database, nspname AS name, pg_get_userbyid(nspowner) AS owner"
        query = f"SELECT {columns} FROM pg_namespace WHERE nspname = %s::text"
        return self.server.one(SchemaState, query, name, database, id=id)

    def update(self, id: str, args: SchemaArgs, state: SchemaState) -> SchemaState:
        owner = args.owner or state.owner
        with self.server.change(args.database) as connection:
            connection.execute(SQL("ALTER SCHEMA {} OWNER TO {}").format(Identifier(args.name), Identifier(owner)))
        return SchemaState(id=id, database=args.database, name=args.name, owner=owner)

    def delete(self, id: str, state: SchemaState) -> None:
        with self.server.change(state.database) as connection:
            connection.execute(SQL("DROP SCHEMA IF EXISTS {}").format(Identifier(state.name)))

    def list_ids(self, database: Name | None = None) -> Iterator[str]:
        """Lists the schemas that are not PostgreSQL's own.

        Args:
            database: Only those in this database.
        """
        query = "SELECT nspname FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)' ORDER BY 1"
        for each in [database] if database else self.server.databases(only_open=True):
            yield from (join_id(each, name) for name in self.server.names(query, database=each))
