"""Results inserted into a PostgreSQL table that several sites may share."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from nird import DataError, Output, RemoteOutput, Result, UsageError, hookimpl

from .postgresql_table import insert

if TYPE_CHECKING:
    from psycopg import Connection

MOST_NAME_BYTES = 63  # PostgreSQL cuts a longer name short


@dataclass(kw_only=True)
class PostgresqlOutput(RemoteOutput):
    """Inserts each result into a table exactly once.

    Parameters
    ----------
    site : str
        This daemon's name among those that share the table. Required.
    host : str
        The server's name or address, or the folder of its Unix socket.
    port : int
        The server's port.
    database : str
        The database's name. Required.
    user : str, optional
        The role to connect as.
    password_from : str, optional
        The name of the credential or environment variable that holds the password.
    schema : str, optional
        The table's schema. By default, the role's search path decides.
    table : str
        The table, which is made if it is missing.
    """

    name = "postgresql"

    site: str = field()  # required: two sites that both left it out would share their keys
    host: str = "/var/run/postgresql"
    port: int = 5432
    database: str
    user: str | None = None
    password_from: str | None = None
    schema: str | None = None
    table: str = "nird_results"

    def __post_init__(self) -> None:
        self.require_library("psycopg", 'in nird\'s checkout, run pip install ".[postgresql]"')
        super().__post_init__()
        # libpq would take what follows a comma for another host, and never encrypts a Unix socket.
        is_socket = self.host.startswith("/") and "," not in self.host
        self.check_address("localhost" if is_socket else self.host, self.port)
        if not self.site.strip():
            raise UsageError("site must name this daemon's site")
        if "://" in self.database or "=" in self.database:
            raise UsageError("database takes a name, not a connection string; see host, user and password_from")
        for option in ("database", "schema", "table"):
            name = getattr(self, option)
            if name is not None and not (name.isprintable() and 0 < len(name.encode()) <= MOST_NAME_BYTES):
                raise UsageError(f"{option} must be a name of 1 to {MOST_NAME_BYTES} bytes")

    def destination(self) -> str:
        """The server, the database and the table."""
        return ascii((self.host.lower(), self.port, self.database, self.schema, self.table))

    def send(self, results: Sequence[Result]) -> Iterator[Sequence[Result]]:
        """Insert all the results in one transaction."""
        import psycopg

        qualified_table = [self.schema, self.table] if self.schema else [self.table]
        try:
            with closing(self._connect()) as connection, self._deadline(connection):
                encoding = connection.info.parameter_status("server_encoding")
                if encoding not in ("UTF8", "SQL_ASCII"):
                    raise DataError(f"the database's encoding, {encoding}, cannot hold every sample name; use UTF8")
                # A stricter level would hide the table that another site made while this one waited for the lock.
                connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
                self._configure_transaction(connection)
                insert(connection, qualified_table, self.site, results)
                connection.commit()
        except psycopg.Error as error:
            raise DataError(f"PostgreSQL: {error.diag.message_primary or error}") from None
        yield results

    def _connect(self) -> "Connection[Any]":
        import psycopg

        return psycopg.connect(
            host=self.host,
            port=self.port,
            dbname=self.database,
            user=self.user,
            password=self.secret("password_from"),
            connect_timeout=math.ceil(self.timeout_seconds),
            client_encoding="UTF8",
            application_name="nird",
            gssencmode="disable",  # it would take precedence over sslmode
            **self._tls_parameters(),
        )

    def _tls_parameters(self) -> dict[str, Any]:
        import ssl

        if not self.encrypts(self.host):
            return {"sslmode": "disable"}
        # Not sslrootcert=system, which needs libpq 16 and, in psycopg's wheels, is not this system's store.
        authorities = self.ca_file or ssl.get_default_verify_paths().cafile
        if not authorities:
            raise DataError("this system has no file of certificate authorities; give ca_file")
        return {"sslmode": "verify-full", "sslrootcert": str(authorities)}

    def _configure_transaction(self, connection: "Connection[Any]") -> None:
        """Make the commit durable, and have the server free the lock if this site drops off the network."""
        connection.execute(
            "SELECT set_config('synchronous_commit', 'on', true), set_config('statement_timeout', %(limit)s, true),"
            " set_config('idle_in_transaction_session_timeout', %(limit)s, true)",
            {"limit": str(math.ceil(self.timeout_seconds * 1000))},
        )

    @contextmanager
    def _deadline(self, connection: "Connection[Any]") -> Iterator[None]:
        """Cut the connection when time is up. libpq would wait for ever on a server that is frozen or gone."""
        import socket
        from threading import Event, Timer

        late = Event()

        def cut() -> None:
            late.set()
            with suppress(OSError):
                channel.shutdown(socket.SHUT_RDWR)

        with socket.socket(fileno=os.dup(connection.fileno())) as channel:
            timer = Timer(self.timeout_seconds, cut)
            timer.daemon = True
            timer.start()
            try:
                yield
            except Exception:
                if late.is_set():
                    raise DataError(f"PostgreSQL did not answer within {self.timeout_seconds:g} s") from None
                raise
            finally:
                timer.cancel()
                timer.join()


@hookimpl
def nird_outputs() -> list[type[Output]]:
    """Register the output `postgresql`."""
    return [PostgresqlOutput]
