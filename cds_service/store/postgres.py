"""The store in PostgreSQL."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus
from sqlalchemy import URL, Connection, event, exc, make_url

from cds_service.store import backend
from cds_service.store.errors import StoreError

CONNECTIONS = 10  # for each process
_MIGRATION_LOCK = 0x6F6E636F
_OLDER_READERS = """
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
    AND age(backend_xmin) > age(%(since)s::xid8::xid)
"""
# Ends the log's current file, and names it. The server leaves an empty one open, so a message goes in first.
_SWITCH = "SELECT pg_walfile_name(pg_switch_wal()) FROM pg_logical_emit_message(false, 'oncocds', '')"
_LOG_FILES = "SELECT min(name), max(name) FROM pg_ls_waldir() WHERE name ~ '^[0-9A-F]{24}$'"
_BETWEEN_SWITCHES = 0.1  # seconds. Commits wait during each

_longest_wait: ContextVar[float | None] = ContextVar("longest_wait", default=None)


class _Connection(psycopg.Connection[Any]):
    """Gives up on a frozen server, which enforces no timeout of its own while its kernel keeps the socket alive."""

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or _longest_wait.get())
        except psycopg.Error as error:
            if self.pgconn.transaction_status != TransactionStatus.ACTIVE:
                raise
            self.pgconn.finish()
            # As SQLAlchemy's own error, or its pool would reconnect and wait again.
            raise exc.TimeoutError("PostgreSQL did not answer") from error


class Postgres(backend.Backend):
    def __init__(self, url: str) -> None:
        timeouts = {"connect_timeout": backend.BUSY_SECONDS, "tcp_user_timeout": backend.BUSY_SECONDS * 1000}
        super().__init__(_parsed(url), CONNECTIONS, pool_pre_ping=True, connect_args=timeouts)
        event.listen(self.engine, "do_connect", _connect)
        self._scrubbing_since: str | None = None

    @contextmanager
    def turn(self, writes: bool) -> Iterator[Connection]:
        self._wait_for_turn()
        token = _longest_wait.set(backend.BUSY_SECONDS)
        try:
            with self.engine.begin() if writes else self.engine.connect() as connection:
                yield connection
            self._commits += writes
        finally:
            _longest_wait.reset(token)
            self._turns.release()

    def transaction(self) -> AbstractContextManager[Connection]:
        return self.engine.begin()

    def sync(self) -> None:
        """Each commit has waited for the disk, and the server shares those waits itself."""

    def snapshot(self) -> Connection:
        return self.engine.connect().execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self.transaction() as connection:
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            yield connection

    def compact(self) -> None:
        """A dropped table's files go with it."""

    def scrub(self) -> bool:
        """Writes afresh the tables that tell of a patient, once no transaction is old enough to need their old rows."""
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.detach()  # as its timeout changes
            if not self._scrubbing_since:
                self._scrubbing_since = connection.exec_driver_sql("SELECT pg_current_xact_id()::text").scalar()
            if connection.exec_driver_sql(_OLDER_READERS, {"since": self._scrubbing_since}).scalar():
                return False
            connection.exec_driver_sql("SET lock_timeout = '250ms'")  # calls queue behind a lock that is awaited
            try:
                # The planner's statistics keep dead samples of an earlier release's tables, which named patients.
                connection.exec_driver_sql("VACUUM FULL patients, launches, pg_statistic")
            except exc.OperationalError as error:
                if not isinstance(error.orig, psycopg.errors.LockNotAvailable):
                    raise
                return False
        self._scrubbing_since = None
        return True

    def overwrite_log(self) -> str:
        """The server reuses its log's old files under later names, uncleared. A switch fills one with zeros."""
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            run = connection.exec_driver_sql
            if run("SHOW archive_mode").scalar() != "off":
                return "the server archives it"
            try:
                erased_in = run(_SWITCH).scalar_one()
                run("CHECKPOINT")
                oldest, newest = run(_LOG_FILES).one()
                if oldest <= erased_in:
                    return "the server keeps it, as for a replica"
                while run(_SWITCH).scalar_one() < newest:
                    time.sleep(_BETWEEN_SWITCHES)
            except exc.ProgrammingError as error:
                if not isinstance(error.orig, psycopg.errors.InsufficientPrivilege):
                    raise
                return "this user may not run CHECKPOINT, pg_switch_wal and pg_ls_waldir"
        return ""


def _parsed(text: str) -> URL:
    try:
        if text.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
            return make_url(text).set(drivername="postgresql+psycopg")
    except (ValueError, exc.SQLAlchemyError):
        pass  # the message may quote the password
    raise StoreError("must be of the form postgresql://user@host:port/database")


def _connect(_dialect: object, _record: object, arguments: list[Any], options: dict[str, Any]) -> _Connection:
    connection = _Connection.connect(*arguments, **options)
    connection.execute(f"SET lock_timeout = '{backend.BUSY_SECONDS}s'")
    if connection.execute("SHOW synchronous_commit").fetchone() == ("off",):
        connection.execute("SET synchronous_commit = on")
    connection.commit()
    return connection
