"""Reads a PDF in another process, which is ended if it takes too much.

PDFium has no limits of its own. Through packed streams, or forms that draw each other, a few kB can cost it gigabytes.
"""

import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from hashlib import sha256
from subprocess import DEVNULL, PIPE, Popen
from threading import Lock

from mappers.text import pdf_process
from mappers.text.findings import UnreadableError

_REASONS = {
    pdf_process.BROKEN: "a broken or locked document",
    pdf_process.TOO_MANY_PAGES: f"too large: over {pdf_process.MOST_PAGES} pages",
    pdf_process.OVER_MEMORY: f"too large: over {pdf_process.MOST_MEMORY_MB} MB when unpacked",
    pdf_process.OVER_TIME: f"too large: over {pdf_process.MOST_CPU_SECONDS} seconds to read",
}
NO_TIME = "there was no time to read it"
_seconds_left: ContextVar[Callable[[], float] | None] = ContextVar("seconds_left", default=None)


class _Lane:
    """A process that reads one PDF at a time, and gives each so many seconds of CPU."""

    def __init__(self, cpu_seconds: float) -> None:
        self._command = sys.executable, "-P", pdf_process.__file__, str(cpu_seconds)
        self._turn = Lock()
        self._readers: dict[int, Popen[bytes]] = {}  # by process id: a fork that shared one could get another's text
        self._too_slow: deque[bytes] = deque(maxlen=256)  # digests, or each opening of their charts would wait again

    def read(self, content: bytes, digest: bytes, patience: float = -1) -> str | int:
        """`patience` is the seconds to wait for a turn. With 0 it takes none, and by default it has no limit."""
        if digest in self._too_slow:
            return pdf_process.OVER_TIME
        if not (patience and self._turn.acquire(timeout=patience)):
            raise UnreadableError(NO_TIME)
        try:
            if digest in self._too_slow:  # as another call found meanwhile
                return pdf_process.OVER_TIME
            if (answer := _ask(self._reader(), content)) == pdf_process.OVER_TIME:
                self._too_slow.append(digest)
            return answer
        finally:
            self._turn.release()

    def _reader(self) -> Popen[bytes]:
        if (reader := self._readers.get(os.getpid())) is None or reader.poll() is not None:
            # Its errors could quote the document.
            reader = self._readers[os.getpid()] = Popen(self._command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        return reader


# A usual report takes milliseconds. One that does not starts again in the slow lane, where it holds up no usual one.
_quick, _slow = _Lane(0.2), _Lane(pdf_process.MOST_CPU_SECONDS)


@contextmanager
def time_limit(seconds_left: Callable[[], float]) -> Iterator[None]:
    """Once no time is left, this thread begins no slow PDF. It still reads the quick ones."""
    token = _seconds_left.set(seconds_left)
    try:
        yield
    finally:
        _seconds_left.reset(token)


def pdf_text(content: bytes) -> str:
    digest = sha256(content).digest()
    if (answer := _quick.read(content, digest)) == pdf_process.OVER_TIME:
        seconds_left = _seconds_left.get()
        answer = _slow.read(content, digest, seconds_left() if seconds_left else -1)
    if isinstance(answer, int):
        raise UnreadableError(_REASONS[answer])
    return answer


def _ask(reader: Popen[bytes], content: bytes) -> str | int:
    assert reader.stdin and reader.stdout
    try:
        pickle.dump(content, reader.stdin)
        reader.stdin.flush()
        answer: str | int = pickle.load(reader.stdout)
        return answer
    except BaseException:
        with suppress(BrokenPipeError), reader:  # which closes its pipes, and waits
            reader.kill()  # or the next document could get this one's answer
        if (status := reader.wait()) in _REASONS:
            return status
        raise
