"""Small HTTP servers on loopback that a test can tell how to misbehave."""

import json
import operator
import socket
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain
from threading import Event, Lock, Thread
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from cds_service.demo.search import matching, searchset

_DATES = ("date", "_lastUpdated")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Seen(NamedTuple):
    path: str
    headers: dict
    port: int  # the client's, which tells its connections apart


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.respond(self)

    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.do_GET()

    def handle(self):
        with suppress(ConnectionError):  # the client gave up
            super().handle()

    def send(self, status, body=b"", headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(body)} | (headers or {})
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """Use it in a `with`. `seen` lists its requests."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.seen, self.closing = [], Event()
        self._scripts, self._lock = {}, Lock()
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def script(self, part, *steps):
        """Requests whose path holds `part` get these steps in turn, and the last one from then on.

        A step is None for the usual answer, a status, or a function of the handler, such as `stall`.
        """
        self._scripts[part] = list(steps)

    def respond(self, handler):
        with self._lock:
            self.seen.append(Seen(handler.path, dict(handler.headers), handler.client_address[1]))
            steps = next((steps for part, steps in self._scripts.items() if part in handler.path), [None])
            step = steps.pop(0) if len(steps) > 1 else steps[0]
        if step is None:
            self.answer(handler)
        elif isinstance(step, int):
            handler.send(step)
        else:
            step(handler)

    def answer(self, handler):
        handler.send(404)


def reply(status, body=b"", headers=None):
    return lambda handler: handler.send(status, body, headers)


def drop(handler):
    handler.close_connection = True


def stall(handler):
    handler.server.closing.wait(60)
    drop(handler)


def trickle(handler):
    handler.send(200, b" ", {"Content-Length": 10_000})
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b" ")
    drop(handler)


def trickle_headers(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    while not handler.server.closing.wait(0.1):
        handler.wfile.write(b"x")


def cut_short(handler):
    handler.send(200, b'{"resourceType": "Bundle"}', {"Content-Length": 10_000})
    drop(handler)


class KeyServer(Server):
    """Publishes the keys of `signers`, a list that a test may change."""

    def __init__(self, *signers):
        self.signers = list(signers)
        super().__init__()
        self.url = f"{self.origin}/jwks"

    def answer(self, handler):
        handler.send(200, {"keys": [signer.public_key for signer in self.signers]})


class FhirStub(Server):
    """Reads and searches `resources`, in pages that each take `delay` seconds, for the bearer of `token`, if any.

    It passes over the parameters in `ignores`. `most_open` is the most requests that it has had open at once.
    `counts` is whether it gives a total: True, False or "if asked".
    """

    base_path = "/fhir"

    def __init__(self, resources=(), page_size=50, delay=0, token=None, ignores=(), counts=True):
        self.resources, self.page_size, self.delay, self.token = list(resources), page_size, delay, token
        self.ignores, self.counts = set(ignores), counts
        self.open = self.most_open = 0
        super().__init__()
        self.base = self.origin + self.base_path

    def answer(self, handler):
        with self._lock:
            self.open += 1
            self.most_open = max(self.most_open, self.open)
        due = time.monotonic() + self.delay
        is_let_in = not self.token or handler.headers.get("Authorization") == f"Bearer {self.token}"
        answer = self.answer_to(handler.path, handler.headers) if is_let_in else (401,)
        time.sleep(max(due - time.monotonic(), 0))
        with self._lock:
            self.open -= 1
        handler.send(*answer)

    def answer_to(self, path, headers):
        """The status, and any body and headers."""
        url = urlsplit(path)
        kind, _, id = url.path.removeprefix(f"{self.base_path}/").partition("/")
        return self.read(kind, unquote(id), headers) if id else self.search(kind, parse_qsl(url.query))

    def read(self, kind, id, headers):
        named = next((resource for resource in matching(self.resources, kind) if resource["id"] == id), None)
        return (200, named) if named else (404,)

    def search(self, kind, query):
        found, given = self.find(kind, query), dict(query)
        start = int(given.get("offset", 0))
        end = start + min(self.page_size, int(given.get("_count", self.page_size)))
        page = searchset(found[start:end]) | {"total": len(found)}
        if self.counts == "if asked" and given.get("_summary") == "count":
            return 200, {"resourceType": "Bundle", "type": "searchset", "total": len(found)}
        if self.counts is not True:
            del page["total"]
        if end < len(found):
            following = urlencode([*(pair for pair in query if pair[0] != "offset"), ("offset", end)])
            page["link"] = [{"relation": "next", "url": f"{self.base}/{kind}?{following}"}]
        return 200, page

    def find(self, kind, query):
        heeded = [(name, value) for name, value in query if name not in (*self.ignores, "offset")]
        found = self.of_any_date(kind, tuple(pair for pair in heeded if pair[0] not in _DATES))
        for name, value in heeded:
            if name in _DATES:
                passes, bound = {"ge": operator.ge, "lt": operator.lt}[value[:2]], value[2:12]
                found = [pair for pair in found if (day := pair[1][name]) and passes(day, bound)]
        return [each for each, _ in found]

    def of_any_date(self, kind, query):
        """Each match, with its day by each parameter."""
        given = dict(query)
        found = matching(self.resources, kind, given.get("category", ""), given.get("category:not", ""))
        whose = f"Patient/{given['patient']}"
        found = [each for each in found if each.get("subject", each.get("patient", {})).get("reference") == whose]
        if "code" in given:
            codes = set(given["code"].split(","))
            found = [each for each in found if not codes.isdisjoint(_tokens(each))]
        if "date:missing" in given:
            found = [each for each in found if not day_of(each)]
        return [(each, {name: day_of(each, name) for name in _DATES}) for each in found]


def day_of(resource, parameter="date"):
    if parameter == "_lastUpdated":
        return resource.get("meta", {}).get("lastUpdated", "")[:10]
    periods = (resource.get(name, {}).get("start") for name in ("effectivePeriod", "performedPeriod", "period"))
    days = (resource.get(name) for name in ("effectiveDateTime", "performedDateTime", "date"))
    return next(filter(None, chain(days, periods)), "")[:10]


def _tokens(resource):
    return (f"{coding.get('system')}|{coding.get('code')}" for coding in resource.get("code", {}).get("coding", ()))
