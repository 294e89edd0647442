"""Defines the provider's config, and the client that connects to the server."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Annotated, LiteralString, TypeVar
from urllib.parse import quote

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool
from pydantic import Field

from purvey import Env, Model, NotFound, ProviderError, Router, Secret

router = Router()
M = TypeVar("M", bound=Model)

INVALID = -2
"""The connection limit that marks a database as invalid after a failed DROP. Such a database can only be dropped."""
_LOCK = 0x707572766579
"""The key of the advisory lock that `Server.change` takes. It can be any number that applications do not use."""


@router.config
class Config(Model):
    host: Annotated[str, Env("PGHOST")] = "localhost"
    """The server's name or address, or the folder of its Unix socket."""
    port: Annotated[int, Env("PGPORT"), Field(ge=1, le=65535)] = 5432
    """The server's port."""
    user: Annotated[str, Env("PGUSER")] = "postgres"
    """The superuser to log in as."""
    password: Annotated[Secret[str] | None, Env("PGPASSWORD")] = None
    """That user's password."""
    database: Annotated[str, Env("PGDATABASE")] = "postgres"
    """The database to connect to for work on roles and on other databases."""
    sslmode: Annotated[str, Env("PGSSLMODE")] = "prefer"
    """Whether and how to use TLS, as in libpq."""

    def url(self, role: str, password: str, database: str) -> str:
        """The connection string with which a role logs in to this server."""
        host = f"[{self.host}]" if ":" in self.host else quote(self.host, safe="")
        role, password, database = (quote(text, safe="") for text in (role, password, database))
        return f"postgresql://{role}:{password}@{host}:{self.port}/{database}?sslmode={quote(self.sslmode)}"


class Server:
    """The provider's client. It lends out connections, and turns the server's errors into ProviderError."""

    def __init__(self, conninfo: str, pool: ConnectionPool) -> None:
        self._conninfo = conninfo
        self._pool = pool

    @contextmanager
    def connect(self, database: str | None = None) -> Generator[psycopg.Connection]:
        """A connection in autocommit mode, by default to the configured database."""
        query = "SELECT datname FROM pg_database WHERE datname = %s::text AND datconnlimit <> %s"
        if database and not self.names(query, database, INVALID):
            raise NotFound(f"the database {database!r} does not exist, or a failed DROP has left it invalid")
        # Only connections to the configured database are pooled. An idle connection to any other database would keep
        # that database from being dropped.
        with (
            _expected(),
            psycopg.connect(self._conninfo, dbname=database, autocommit=True)
            if database
            else self._pool.connection() as connection,
        ):
            yield connection

    @contextmanager
    def change(self, database: str | None = None) -> Generator[psycopg.Connection]:
        """A connection inside a transaction.

        A lock makes these transactions run one at a time, because a concurrent change to the same catalog row fails
        instead of waiting.
        """
        with self.connect(database) as connection, connection.transaction():
            connection.execute("SELECT pg_advisory_xact_lock(%s)", [_LOCK])
            yield connection

    def one(self, model: type[M], query: LiteralString, name: str, database: str | None = None, **more: str) -> M:
        """The row that the query finds for a name, with `more` fields. Raises NotFound if there is none."""
        with self.connect(database) as connection:
            row = connection.cursor(row_factory=dict_row).execute(query, [name]).fetchone()
        if row is None:
            raise NotFound(f"{name!r} does not exist")
        return model.from_remote(row, **more)

    def names(self, query: LiteralString, *parameters: object, database: str | None = None) -> list[str]:
        with self.connect(database) as connection:
            return [name for (name,) in connection.execute(query, parameters)]

    def databases(self, *, only_open: bool = False) -> list[str]:
        """The names of the valid databases, without templates. `only_open` leaves out those that refuse connections."""
        query = "SELECT datname FROM pg_database WHERE NOT datistemplate AND datconnlimit <> %s"
        return self.names(f"{query} AND (datallowconn OR NOT %s) ORDER BY 1", INVALID, only_open)


@router.client
def open_server(config: Config) -> Iterator[Server]:
    conninfo = make_conninfo(
        host=config.host,
        port=config.port,
        user=config.user,
        password=config.password,
        dbname=config.database,
        sslmode=config.sslmode,
        client_encoding="utf8",
        connect_timeout=30,
        # Fix the search path. Otherwise a database's owner could shadow a built-in function with their own, and the
        # superuser would run it.
        options="-c search_path=pg_catalog,pg_temp",
    )
    # Check the login first. A pool would retry a wrong password in the background, and report only a timeout.
    with _expected():
        psycopg.connect(conninfo).close()
    pool: ConnectionPool = ConnectionPool(
        conninfo,
        kwargs={"autocommit": True},
        min_size=1,
        max_size=4,
        timeout=600,
        check=ConnectionPool.check_connection,
        open=False,
    )
    with pool:
        yield Server(conninfo, pool)


@contextmanager
def _expected() -> Generator[None]:
    """Turns the server's errors into ProviderError, which purvey reports without a traceback."""
    try:
        yield
    except psycopg.Error as error:
        raise ProviderError(str(error)) from error
