"""Outgoing HTTP: pooled, bounded in time and size, and only to addresses that the configuration names."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.cookiejar import DefaultCookiePolicy
from threading import Lock
from typing import TypeVar
from urllib.parse import urljoin, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from urllib3.exceptions import NewConnectionError

from cds_service.config.addresses import is_within
from cds_service.ehr.memory import Reservation

MOST_REDIRECTS = 3
SILENCE_SECONDS = 120  # for which a server may send nothing, however long the budget
FHIR_JSON = "application/fhir+json"
TOO_SLOW = "the server was too slow"
_TOO_LARGE = "it is larger than the size limit"
_NO_ROOM = "too many large charts are being read at once"
_PAUSES = (0.0, 0.1)  # before each retry; the first is often for a pooled connection that the server had closed
_TRANSIENT = frozenset({408, 429, 500, 502, 503, 504})
_LARGEST_ERROR_BODY = 1 << 16

T = TypeVar("T")


class FetchError(Exception):
    """A request that failed. The message is a phrase for a card, and holds no address, token or patient data."""

    def __init__(
        self, reason: str, status: int | None = None, retry_after: float | None = None, body: bytes = b""
    ) -> None:
        super().__init__(reason)
        self.status = status
        self.retry_after = retry_after  # None where another try would not help; 0 where the server named no wait
        self.body = body  # the server's own words, which may name a patient

    @property
    def is_refusal(self) -> bool:
        """Whether a sound server, or a limit of ours, would say the same on every call. A 401 is a token gone bad."""
        if self.status is None:
            return isinstance(self, UnnamedAddressError) or str(self) == _TOO_LARGE
        return self.status == 501 or (self.status < 500 and self.status not in (401, *_TRANSIENT))


class UnreachableError(FetchError):
    """The server's name is unknown here, or it takes no connection."""


class UnnamedAddressError(FetchError):
    def __init__(self, url: str) -> None:
        super().__init__("it is at an address that the configuration does not name")
        parts = urlsplit(url)
        self.origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


class _Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """Or requests would read a redirect's body, however long, even when told not to follow it."""


class Budget:
    """The time and the bytes that all the reads of one call share."""

    def __init__(self, seconds: float, megabytes: int, reservation: Reservation | None = None) -> None:
        self._deadline = time.monotonic() + seconds
        self._bytes = megabytes << 20
        self._reservation = reservation
        self._lock = Lock()
        self._whole: Budget | None = None

    def apart(self) -> "Budget":
        """The same deadline, with half as many bytes again of its own."""
        other = Budget(self.seconds, 0, self._reservation)
        other._bytes = self._bytes // 2
        return other

    def within(self, megabytes: int) -> "Budget":
        """For one read, which may use only so much of this."""
        part = Budget(self.seconds, megabytes)
        part._whole = self
        return part

    @property
    def seconds(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def spend(self, size: int = 0) -> None:
        with self._lock:
            self._bytes -= size
        if self._bytes < 0:
            raise FetchError(_TOO_LARGE)
        if self._whole:
            self._whole.spend(size)
        if self._reservation and not self._reservation.grow(size):
            raise FetchError(_NO_ROOM)
        if not self.seconds:
            raise FetchError(TOO_SLOW)


def retrying(
    attempt: Callable[[], T],
    budget: Budget,
    pauses: Iterable[float] = _PAUSES,
    wait: Callable[[float], object] = time.sleep,
) -> T:
    """Repeats an attempt after a transient failure, while there are pauses and time left.

    A wait that the server asks for uses up no pause. urllib3's own retries would each get the whole timeout.
    """
    left = iter(pauses)
    while True:
        try:
            return attempt()
        except FetchError as error:
            pause = None if error.retry_after is None else error.retry_after or next(left, None)
            if pause is None or pause >= budget.seconds:
                raise
        wait(pause)


class Http:
    def __init__(self, *bases: str, connections: int = 64) -> None:
        self._bases = bases
        self._session = _Session()
        self._session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))  # calls must share no state
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(pool_maxsize=connections))

    def get(self, url: str, budget: Budget, token: str | None = None, accept: str = FHIR_JSON) -> bytes:
        return retrying(lambda: self.send("GET", url, budget, token, {"Accept": accept})[0], budget)

    def send(
        self, method: str, url: str, budget: Budget, token: str | None, headers: Mapping[str, str], body: bytes = b""
    ) -> tuple[bytes, Mapping[str, str]]:
        """The body and headers of a 2xx answer."""
        with self.open(method, url, budget, token, headers, body) as response:
            return read(response, budget), response.headers

    @contextmanager
    def open(
        self,
        method: str,
        url: str,
        budget: Budget,
        token: str | None,
        headers: Mapping[str, str],
        body: bytes = b"",
        token_follows_to: Iterable[str] | None = None,
    ) -> Iterator[requests.Response]:
        """A 2xx answer, with its body still to be read.

        Only a GET follows redirects. The token goes with it, unless `token_follows_to` leaves out the new address.
        """

        def authorise(request: requests.PreparedRequest) -> requests.PreparedRequest:
            if token:  # set here, since requests would let a .netrc file replace a plain header
                request.headers["Authorization"] = f"Bearer {token}"
            return request

        try:
            for _ in range(MOST_REDIRECTS + 1):
                if not is_within(url, *self._bases):
                    raise UnnamedAddressError(url)
                budget.spend()
                with self._session.request(
                    method, url, data=body, headers=headers, auth=authorise,
                    timeout=min(budget.seconds + 0.01, SILENCE_SECONDS), allow_redirects=False, stream=True,
                ) as response:  # fmt: skip
                    if 200 <= response.status_code < 300:
                        yield response
                        return
                    if method != "GET" or not response.is_redirect:
                        raise _refusal(response, budget)
                    url = urljoin(url, response.headers["Location"])
                if token_follows_to is not None and not is_within(url, *token_follows_to):
                    token = None
        except requests.exceptions.SSLError:
            raise FetchError("its TLS certificate or handshake was not accepted") from None
        except (OSError, urllib3.exceptions.HTTPError, ValueError) as error:
            is_closed = any(isinstance(getattr(each, "reason", None), NewConnectionError) for each in error.args)
            kind = UnreachableError if is_closed else FetchError
            # Not chained: the cause quotes the URL, which names the patient.
            raise kind("the connection failed" if budget.seconds else TOO_SLOW, retry_after=0) from None
        raise FetchError("the server redirected too often")


def read(response: requests.Response, budget: Budget) -> bytes:
    chunks = []
    while chunk := response.raw.read1(1 << 18, decode_content=True):  # returns early, so a trickle meets the deadline
        budget.spend(len(chunk))
        chunks.append(chunk)
    return b"".join(chunks)


def retry_after(response: requests.Response) -> float:
    """The seconds that the server asks us to wait, whether it gives them so or as a date; or else 0."""
    try:
        return urllib3.Retry().parse_retry_after(response.headers["Retry-After"])
    except (KeyError, urllib3.exceptions.InvalidHeader):
        return 0


def _refusal(response: requests.Response, budget: Budget) -> FetchError:
    status, body = response.status_code, b""
    with suppress(urllib3.exceptions.HTTPError):
        while len(body) < _LARGEST_ERROR_BODY and budget.seconds:
            if not (chunk := response.raw.read1(_LARGEST_ERROR_BODY, decode_content=True)):
                break
            body += chunk
    pause = retry_after(response) if status in _TRANSIENT else None
    return FetchError(f"the server answered {status}", status, pause, body)
