"""The store as one SQLite file, with a write-ahead log."""

import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from threading import Lock, local
from typing import Any

from sqlalchemy import URL, Connection, event, exc

from cds_service.store import backend

# SQLite waits for a lock in ever longer sleeps, and so loses it to a busy process. We ask afresh after this long.
_WAIT_SECONDS = 0.05
_SCRUB_MS = 250  # for which calls are held while the log is cleared
# With NORMAL a commit does not wait for the disk. `sync` then does, outside the lock and for many commits at once.
_PRAGMAS = ("synchronous=NORMAL", "fullfsync=ON", "foreign_keys=ON", "secure_delete=ON", "journal_size_limit=64000000")
LARGE_CACHE = "PRAGMA cache_size=-200000"  # 200 MB, for filling an index in no order
_flush = getattr(os, "fdatasync", os.fsync)


class Sqlite(backend.Backend):
    def __init__(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        if not file.exists():  # closing any handle on an open database would drop its locks
            os.close(os.open(file, os.O_CREAT, 0o600))  # SQLite gives its log the same mode
        elif file.is_file() and file.stat().st_mode & 0o077:
            file.chmod(0o600)
        super().__init__(URL.create("sqlite", database=str(file)), 1, connect_args={"timeout": _WAIT_SECONDS})
        event.listen(self.engine, "connect", _configure)
        self._log = f"{file.resolve()}-wal"
        self._syncing, self._synced, self._thread = Lock(), 0, local()
        self._kept: Connection | None = None  # between turns, as the pool takes longer to lend one than a turn lasts
        event.listen(self.engine, "engine_disposed", self._drop_kept)

    @contextmanager
    def turn(self, writes: bool) -> Iterator[Connection]:
        self._wait_for_turn()
        try:
            connection = self._kept = self._kept or self.engine.connect()
            driver = connection.connection.dbapi_connection
            if writes:
                _when_free(driver, "BEGIN IMMEDIATE")
            yield connection
            if writes:
                _when_free(driver, "COMMIT")
                self._thread.commits = self._commits = self._commits + 1
        except BaseException:
            if self._kept:
                self._kept.close()  # which rolls back. The pool keeps it open, or the log would go before its sync
                self._kept = None
            raise
        finally:
            self._turns.release()

    def _drop_kept(self, _: object) -> None:
        if self._kept:
            self._kept.invalidate()
            self._kept = None

    def transaction(self) -> AbstractContextManager[Connection]:
        return self.turn(writes=True)

    def sync(self) -> None:
        if self._synced >= (wanted := getattr(self._thread, "commits", 0)):
            return
        with self._syncing:
            if self._synced < wanted:  # or else the thread before has done it
                commits = self._commits
                try:
                    flush(self._log)
                except OSError as error:
                    self._thread.commits = 0  # the caller is told once
                    raise exc.OperationalError("sync", None, error) from error
                self._synced = commits

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        try:
            with self.transaction() as connection:
                connection.exec_driver_sql("PRAGMA secure_delete=OFF")  # or every dropped page would go through the log
                connection.exec_driver_sql(LARGE_CACHE)
                yield connection
                connection.exec_driver_sql("PRAGMA user_version=1")  # so `compact` is owed, even after a kill
        finally:
            self.engine.dispose()

    def compact(self) -> None:
        with self.engine.connect() as connection:
            if connection.exec_driver_sql("PRAGMA user_version").scalar():
                for statement in ("VACUUM", "PRAGMA user_version=0", "PRAGMA wal_checkpoint(TRUNCATE)"):
                    _when_free(connection.connection.driver_connection, statement)

    def scrub(self) -> bool:
        """`secure_delete` has zeroed the newest copy of each page. This drops the older ones, in the file and log."""
        with self.engine.connect() as connection:
            connection.detach()  # as its timeout changes
            connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()  # most of the work, holding nobody up
            connection.exec_driver_sql(f"PRAGMA busy_timeout={_SCRUB_MS}").all()
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()

    def overwrite_log(self) -> str:
        return ""  # `scrub` has emptied it


def flush(file: Path | str) -> None:
    descriptor = os.open(file, os.O_RDWR)
    try:
        _flush(descriptor)
        if sys.platform == "darwin":  # where a sync leaves the data in the disk's own cache
            import fcntl

            with suppress(OSError):  # not every file system can
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)


def _configure(connection: sqlite3.Connection, _: object) -> None:
    for pragma in ("journal_mode=WAL", *_PRAGMAS):
        _when_free(connection, f"PRAGMA {pragma}")


def _when_free(connection: Any, statement: str) -> None:
    deadline = time.monotonic() + backend.BUSY_SECONDS
    while True:
        try:
            connection.execute(statement)
            return
        except sqlite3.Error as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise exc.OperationalError(statement, None, error) from error
        time.sleep(0.001)
