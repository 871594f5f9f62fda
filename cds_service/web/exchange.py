"""One request and its answer: what is noted for the log and the metrics, and what waits until the answer is sent."""

import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wsgi import ClosingIterator

from mappers.reading.local_codes import Codes

_REQUEST_ID = re.compile(r"[0-9a-fA-F-]{32,36}")  # a proxy's is kept only if it has no room for anything else


@dataclass(slots=True)
class Exchange:
    request_id: str
    route: str = "unknown"  # and not the path, which a caller could fill with anything
    status: int = 0
    seconds: float = 0
    ehr: str = ""
    service: str = ""
    topics: Sequence[str] = ()
    failed_reads: Collection[str] = ()
    faults: Sequence[str] = ()
    codes: Codes = field(default_factory=dict)
    tidying: list[Callable[[], None]] = field(default_factory=list)  # done last to first, once the answer is sent


Observer = Callable[[Exchange], None]
current = ContextVar[Exchange]("exchange")


def observed(application: WSGIApplication, observers: Sequence[Observer]) -> WSGIApplication:
    """Gives each request its `current` exchange, and shows that to the observers once the answer has been sent."""

    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        given, started = environ.get("HTTP_X_REQUEST_ID", ""), time.perf_counter()
        exchange = Exchange(given if _REQUEST_ID.fullmatch(given) else os.urandom(16).hex())

        def start(status: str, headers: list[tuple[str, str]], *rest: Any) -> Any:
            exchange.status, exchange.seconds = int(status[:3]), time.perf_counter() - started
            ours = [("X-Request-ID", exchange.request_id), ("X-Content-Type-Options", "nosniff")]
            return start_response(status, headers + ours, *rest)

        def end() -> None:
            try:
                for observe in observers:
                    observe(exchange)
            finally:
                exchange.codes = {}  # which hold the request's body
                while exchange.tidying:
                    exchange.tidying.pop()()

        token = current.set(exchange)
        try:
            return ClosingIterator(application(environ, start), end)
        finally:
            current.reset(token)

    return answer
