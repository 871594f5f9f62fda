"""gunicorn's threaded worker, changed so that a slow client holds up no other, and its own thread not for long."""

import select
import socket
import struct
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any
from wsgiref.handlers import format_date_time
from wsgiref.types import WSGIApplication, WSGIEnvironment

from gunicorn import util
from gunicorn.workers.gthread import ThreadWorker

from cds_service.web.hooks.body import PIECE_BYTES

READ_ALLOWANCE_SECONDS = 10
SLOWEST_BYTES_A_SECOND = 16_000
LINGER_SECONDS = 2
NEXT_CALL_MS = 5


class _Client(socket.socket):
    """A client's socket. Waiting for it uses up its allowance of seconds, and each byte that it sends earns some."""

    read_allowance: float = READ_ALLOWANCE_SECONDS

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        start = monotonic()
        try:
            content = super().recv(min(size, PIECE_BYTES), flags) if self.read_allowance > 0 else b""
        except BlockingIOError:  # the kernel's limit on a single wait
            content, self.read_allowance = b"", 0
        earned = len(content) / SLOWEST_BYTES_A_SECOND
        self.read_allowance = min(self.read_allowance + earned - (monotonic() - start), READ_ALLOWANCE_SECONDS)
        return content  # to gunicorn, none means that the client has gone

    def sends_again(self) -> bool:
        """Whether its next call comes at once, as a busy proxy's does. A change of thread costs a tenth of a call."""
        poll = select.poll()
        poll.register(self, select.POLLIN)
        return bool(poll.poll(NEXT_CALL_MS))

    def linger_close(self) -> None:
        """Ends our side, and discards what the client still sends, so that it sees a refusal and not a reset.

        gunicorn would read too little for that, and would wait in the one thread that accepts calls.
        """
        deadline = monotonic() + READ_ALLOWANCE_SECONDS
        with suppress(OSError):
            self.shutdown(socket.SHUT_WR)
            self.settimeout(LINGER_SECONDS)
            while monotonic() < deadline and self.recv(PIECE_BYTES):
                pass
        with suppress(OSError):
            self.shutdown(socket.SHUT_RD)  # so that gunicorn's own wait ends at once


def _closing_after_refusals(application: WSGIApplication) -> WSGIApplication:
    """Says that a refused call's connection will close. gunicorn would drop it unannounced, and lose the next call."""

    def answer(environ: WSGIEnvironment, start_response: Any) -> Iterable[bytes]:
        def start(status: str, *rest: Any) -> Any:
            if status >= "400" and environ["REQUEST_METHOD"] != "GET":
                start_response.__self__.force_close()
            return start_response(status, *rest)

        return application(environ, start)

    return answer


class Worker(ThreadWorker):  # type: ignore[misc]
    def load_wsgi(self) -> None:
        super().load_wsgi()
        # gunicorn finds each setting by a failed lookup, and dates each answer through `email`: 3% of a call in all.
        self.cfg.__dict__.update({name: getattr(self.cfg, name) for name in self.cfg.settings})
        util.http_date = partial(format_date_time, None)
        self.wsgi: WSGIApplication = _closing_after_refusals(self.wsgi)

    def handle(self, conn: Any) -> object:
        if not isinstance(conn.sock, _Client):
            conn.sock = _Client(fileno=conn.sock.detach())
            conn.data_ready = True  # or gunicorn would keep a client that sends nothing for as long as an idle one
            for direction in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                conn.sock.setsockopt(socket.SOL_SOCKET, direction, struct.pack("ll", READ_ALLOWANCE_SECONDS, 0))
        while True:
            conn.sock.read_allowance = READ_ALLOWANCE_SECONDS
            # Once a client is cut off, the rest of its body must never be read as another request.
            if not ((kept := super().handle(conn)) and conn.sock.read_allowance > 0):
                conn.sock.linger_close()
                return False
            others_wait = self.nr_conns - len(self.keepalived_conns) > self.cfg.threads
            if others_wait or not conn.sock.sends_again():
                return kept
