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


@dataclass(kw_only=True)
class PostgresqlOutput(RemoteOutput):
    """Inserts each result into a table exactly once."""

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
            if (name := getattr(self, option)) is not None and not (name.isprintable() and 0 < len(name.encode()) < 64):
                raise UsageError(f"{option} must be a name of 1 to 63 bytes")

    def destination(self) -> str:
        return ascii((self.host.lower(), self.port, self.database, self.schema, self.table))

    def send(self, results: Sequence[Result]) -> Iterator[Sequence[Result]]:
        import psycopg

        try:
            with closing(self._connect()) as connection, self._deadline(connection):
                encoding = connection.info.parameter_status("server_encoding")
                if encoding not in ("UTF8", "SQL_ASCII"):
                    raise DataError(f"the database's encoding, {encoding}, cannot hold every sample name; use UTF8")
                # A stricter level would hide the table that another site made while this one waited for the lock.
                connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
                self._limit(connection)
                insert(connection, [*filter(None, [self.schema]), self.table], self.site, results)
                connection.commit()
        except psycopg.Error as error:
            raise DataError(f"PostgreSQL: {error.diag.message_primary or error}") from None
        yield results

    def _connect(self) -> "Connection[Any]":
        import ssl

        import psycopg

        security: dict[str, Any] = {"sslmode": "disable"}
        if self.encrypts(self.host):
            # Not sslrootcert=system, which needs libpq 16 and, in psycopg's wheels, is not this system's store.
            if not (authorities := self.ca_file or ssl.get_default_verify_paths().cafile):
                raise DataError("this system has no file of certificate authorities; give ca_file")
            security = {"sslmode": "verify-full", "sslrootcert": str(authorities)}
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
            **security,
        )

    def _limit(self, connection: "Connection[Any]") -> None:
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
    return [PostgresqlOutput]
