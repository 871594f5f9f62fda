"""What the store needs of a database, and in which SQLite and PostgreSQL differ."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from threading import Lock, Semaphore
from typing import Any

from sqlalchemy import URL, Connection, create_engine, exc

BUSY_SECONDS = 5


class Backend(ABC):
    def __init__(self, url: URL, at_once: int, **options: Any) -> None:
        # Parameters are hidden since they hold patient data, and errors reach the log.
        self.engine = create_engine(url, hide_parameters=True, pool_size=at_once, pool_timeout=BUSY_SECONDS, **options)
        self._turns = Semaphore(at_once) if at_once > 1 else Lock()  # which is quicker
        self._commits = 0

    def _wait_for_turn(self) -> None:
        """Queues a call's thread. A queue that moves is only a busy service, so it gives up only if none commits."""
        commits = self._commits
        while not self._turns.acquire(timeout=BUSY_SECONDS):
            if commits == self._commits:
                raise exc.TimeoutError("the store is busy")
            commits = self._commits

    @abstractmethod
    def turn(self, writes: bool) -> AbstractContextManager[Connection]:
        """Lends a connection. What it writes outlives a killed process, and after `sync` a power cut too."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[Connection]:
        """For a long write."""

    @abstractmethod
    def sync(self) -> None:
        """Returns once all that this thread has committed is on the disk."""

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[Connection]:
        """For a long read, which sees the store as it stood at one moment."""

    @abstractmethod
    def migrating(self) -> AbstractContextManager[Connection]:
        """A transaction that one process has at a time."""

    @abstractmethod
    def compact(self) -> None:
        """Gives back the room of the tables that a migration dropped, if that is still to do."""

    @abstractmethod
    def scrub(self) -> bool:
        """Removes the old copies of blanked patients. False if others' work is in the way, for now."""

    @abstractmethod
    def overwrite_log(self) -> str:
        """After `scrub`. Returns why the database's log may still hold erased patients, or nothing if it cannot."""
