"""Reads a PDF in another process, which is ended if it takes too much.

PDFium has no limits of its own. Through packed streams, or forms that draw each other, a few kB can cost it gigabytes.
"""

import os
import pickle
import sys
from collections import deque
from contextlib import suppress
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
_turn = Lock()
_readers: dict[int, Popen[bytes]] = {}  # by our own process id, since a fork that shared one could get another's text
_too_slow: deque[bytes] = deque(maxlen=256)  # digests, or each opening of their charts would wait for them again


def pdf_text(content: bytes) -> str:
    digest = sha256(content).digest()
    with _turn:
        if digest in _too_slow:
            raise UnreadableError(_REASONS[pdf_process.OVER_TIME])
        if (answer := _ask(_reader(), content)) == pdf_process.OVER_TIME:
            _too_slow.append(digest)
    if isinstance(answer, int):
        raise UnreadableError(_REASONS[answer])
    return answer


def _reader() -> Popen[bytes]:
    if (reader := _readers.get(os.getpid())) is None or reader.poll() is not None:
        command = sys.executable, "-P", pdf_process.__file__
        # Its errors could quote the document.
        reader = _readers[os.getpid()] = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    return reader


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
