"""Defines the Tenant component, which is made of the provider's other resources."""

from pulumi import Output

from purvey import Component, Input, Model, Router, Secret, method

from .acl import Privilege
from .databases import Database
from .grants import Grant
from .names import Name
from .roles import Password, Role
from .server import Config

router = Router()


class TenantArgs(Model):
    name: Input[Name]
    """The name of the tenant's role and of its database."""
    password: Secret[Input[Password]] | None = None
    """The role's password, by default a random one."""


class Reader(Model):
    role: Output[str]
    """The name of the reader's role."""
    connection_string: Secret[Output[str]]
    """The URL with which it logs in."""


@router.component
class Tenant(Component[TenantArgs]):
    """A database, and a role that owns it. No other tenant can connect to it."""

    config: Config

    database: Output[str]
    """The name of the database."""
    connection_string: Secret[Output[str]]
    """The URL with which its owner logs in."""

    def construct(self, args: TenantArgs) -> None:
        prefix = self.context.name
        role = Role.new(f"{prefix}-role", name=args.name, login=True, password=args.password)
        database = Database.new(f"{prefix}-database", name=args.name, owner=role.name)
        # Everyone may connect to a new database until that is revoked.
        closed = Grant.new(f"{prefix}-public", role="public", database=database.name, privileges=set())
        everything = {Privilege.CONNECT, Privilege.CREATE, Privilege.TEMPORARY}
        access = Grant.new(f"{prefix}-owner", role=role.name, database=closed.database, privileges=everything)
        self.database = database.name
        # The URL is built from the last grant's output, so that whatever uses the URL waits for the grants.
        self.connection_string = self._url(role.name, role.password, access.database)

    @method
    def add_reader(self, name: str) -> Reader:
        """Adds a role that can read the tables in the schema `public`, present and future, and change none.

        Args:
            name: The role is called `<tenant>_<name>`.
        """
        prefix = f"{self.context.name}-reader-{name}"
        role = Role.new(prefix, name=Output.concat(self.database, "_", name), login=True)
        connect = Grant.new(f"{prefix}-connect", role=role.name, database=self.database, privileges={Privilege.CONNECT})
        select = Grant.new(
            f"{prefix}-select",
            role=role.name,
            database=connect.database,
            schema_="public",
            tables=True,
            privileges={Privilege.SELECT},
        )
        return Reader(role=role.name, connection_string=self._url(role.name, role.password, select.database))

    def _url(self, role: Output[str], password: Output[str], database: Output[str]) -> Output[str]:
        return Output.all(role, password, database).apply(lambda login: self.config.url(*login))
