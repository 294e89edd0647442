"""Defines the Grant resource, which manages the privileges of one role on one target."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import model_validator

from purvey import Diff, InputError, Model, ProviderError, Replace, Resource, Router

from . import acl
from .acl import Privilege, Target
from .names import Name, join_id, split_id
from .server import Server

router = Router()


class GrantArgs(Model):
    role: Annotated[Name, Replace()]
    """The role that holds the privileges, or `public` for everyone."""
    database: Annotated[Name, Replace()]
    """The database that they are on, or that holds `schema`."""
    schema_: Annotated[Name | None, Replace()] = None
    """The schema that they are on."""
    tables: Annotated[bool, Replace()] = False
    """Whether they are on the schema's tables and views instead, including those that its owner creates later."""
    privileges: set[Privilege]
    """All that the role holds there. Any other is revoked."""

    @model_validator(mode="after")
    def _applicable(self) -> Self:
        if self.tables and not self.schema_:
            raise InputError("tables", "name the schema that holds them")
        if others := self.privileges - self.target().privileges():
            raise InputError("privileges", f"{', '.join(sorted(others))} cannot be granted on {self.target().kind}")
        return self

    def target(self) -> Target:
        if self.schema_:
            return Target("ALL TABLES IN SCHEMA" if self.tables else "SCHEMA", self.schema_)
        return Target("DATABASE", self.database)

    def home(self) -> str | None:
        """The database to connect to, or None for the configured one, which can grant on any database as a whole."""
        return self.database if self.schema_ else None


class GrantState(GrantArgs):
    id: str
    partial: set[Privilege] = set()
    """Those that the role holds on some of the tables only. The next update evens them out."""


# A replacement must delete first. Otherwise a forced replacement would grant the privileges, and then revoke the same
# privileges when it deletes the old grant.
@router.resource(id="{id}", delete_before_replace=True)
class Grant(Resource[GrantArgs, GrantState]):
    """The privileges of one role on a database, a schema or a schema's tables.

    Its ID is `role/database`, `role/database/schema` or `role/database/schema/tables`. Deleting it revokes them all.
    """

    server: Server

    def create(self, args: GrantArgs) -> GrantState:
        self._assign(args, args.privileges)
        return GrantState(id=_id(args.role, args.database, args.target()), **dict(args))

    def read(self, id: str, state: GrantState | None) -> GrantState | None:
        grant = _parse(id)
        with self.server.connect(grant.home()) as connection:
            lists = acl.held(connection, grant.role, grant.target())
        # The grant is gone if its role or target is gone, or if all its privileges were revoked. A grant that was
        # declared with no privileges still exists, because its purpose is that the role has none.
        if not lists or (state and state.privileges and not any(lists)):
            return None
        grant.privileges = lists[0].intersection(*lists)
        grant.partial = lists[0].union(*lists) - grant.privileges
        return grant

    def diff(self, id: str, args: GrantArgs | None, state: GrantState, diff: Diff) -> Diff:
        # A privilege that the role holds on only some tables is drift too. No input shows it, so ask for an update.
        if state.partial:
            diff.changes.add("privileges")
        return diff

    def update(self, id: str, args: GrantArgs, state: GrantState) -> GrantState:
        self._assign(args, args.privileges)
        return GrantState(id=id, **dict(args))

    def delete(self, id: str, state: GrantState) -> None:
        if self.read(id, None):
            self._assign(state, set())

    def list_ids(self, database: Name | None = None) -> Iterator[str]:
        """Lists who holds a privilege on what.

        Args:
            database: Only on this database and inside it.
        """
        for each in [database] if database else self.server.databases(only_open=True):
            with self.server.connect(each) as connection:
                found = acl.holders(connection)
            yield from (_id(role, each, target) for role, target in found)

    def _assign(self, grant: GrantArgs, privileges: set[Privilege]) -> None:
        with self.server.change(grant.home()) as connection:
            acl.assign(connection, grant.role, grant.target(), privileges)


def _id(role: str, database: str, target: Target) -> str:
    rest = {"DATABASE": [], "SCHEMA": [target.name], "ALL TABLES IN SCHEMA": [target.name, "tables"]}
    return join_id(role, database, *rest[target.kind])


def _parse(id: str) -> GrantState:
    match split_id(id):
        case [role, database]:
            return GrantState(id=id, role=role, database=database, privileges=set())
        case [role, database, schema]:
            return GrantState(id=id, role=role, database=database, schema_=schema, privileges=set())
        case [role, database, schema, "tables"]:
            return GrantState(id=id, role=role, database=database, schema_=schema, tables=True, privileges=set())
        case _:
            raise ProviderError(f"a grant's ID has the form role/database[/schema[/tables]], unlike {id!r}")
