"""The one HTTP client for sites: it retries, obeys rate limits and keeps tokens on their host."""

import json
import math
import ssl
import threading
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, NamedTuple

import httpx

from whoknows.errors import WhoknowsError
from whoknows.progress import notice

#: Seconds before each retry. The first is at once, since idle connections are often dropped.
RETRY_WAITS: tuple[float, ...] = (0, 1, 2, 4, 8, 16)
#: How often in a row a site may say "later" about one request.
MAX_THROTTLES = 10
#: GitHub's hourly limit is waited out. Stack Exchange's daily one is not.
MAX_WAIT = 65 * 60
MAX_REPLY_BYTES = 64 << 20
HIDDEN = (403, 404, 410)
_MAX_REDIRECTS = 5
_BRIEF_WAIT = 2
_NOTABLE_WAIT = 15


class SiteError(WhoknowsError):
    """The site turned a request down."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Unavailable(SiteError):
    """The site failed, and may not fail next time."""


class Unreachable(Unavailable):
    """No connection was made, so the site has seen nothing of the request."""


class Overloaded(Unavailable):
    """The request asks for too much at once. Only a smaller one can succeed."""


class InDoubt(WhoknowsError):
    """A write broke off, and the site may or may not have carried it out."""


class Throttled(SiteError):
    """The site takes no requests for some seconds."""

    def __init__(self, host: str, seconds: float) -> None:
        super().__init__(f"{host} asks for a pause of {_duration(seconds)}.", 429)
        self.seconds = seconds


class Stopped(Exception):
    """The caller asked for the work to end."""


class Form(dict[str, Any]):
    """A request's body that is sent as a form, where any other is sent as JSON."""


@dataclass(frozen=True, slots=True)
class Response:
    """A site's reply. `body` is None unless it is JSON."""

    status: int
    headers: httpx.Headers
    body: Any
    is_json: bool = True

    def field(self, name: str) -> Any:
        """A field of the body, if that is an object which has it."""
        return self.body.get(name) if isinstance(self.body, dict) else None


class _Request(NamedTuple):
    method: str
    path: str
    params: Mapping[str, Any] | None
    body: Any
    headers: Mapping[str, str]


def now() -> float:
    """Seconds since 1970."""
    return time.time()


def sleep(seconds: float, stop: threading.Event) -> None:
    """Wait, but no longer than until `stop` is set."""
    stop.wait(seconds)


class Client:
    """JSON over HTTP to one origin. Threads may share it, and then share its pauses.

    A subclass reads its site's own ways to say "later" and "no" in `judge` and `complaint`.
    """

    #: The least time between two requests, in seconds.
    interval: float = 0
    #: How long a reply may take, in seconds.
    timeout: float = 30
    #: The most patient reads with the token in any minute, where others share its allowance.
    reads_per_minute: int | None = None
    #: Whether a pause that a write is asked for leaves reading free.
    writes_have_own_limits = False

    def __init__(
        self,
        base: str,
        headers: Mapping[str, str] | None = None,
        params: Mapping[str, str] | None = None,
        token: str | None = None,
    ) -> None:
        try:
            self.base, self.host = base, httpx.URL(base).netloc.decode()
        except httpx.InvalidURL as error:
            raise WhoknowsError(f"That address cannot be used: {error}.") from None
        if token and not token.isascii():
            raise WhoknowsError(f"The token for {self.host} holds a character outside ASCII.")
        self.headers, self.params, self.token = dict(headers or {}), dict(params or {}), token
        self.stop = threading.Event()
        self._http = httpx.Client(
            headers={"Accept": "application/json", "User-Agent": "whoknows"},
            timeout=httpx.Timeout(self.timeout, connect=10),
            verify=certificates(),
        )
        self._not_before = 0.0
        self._answered = False
        self._read_at: deque[float] = deque(maxlen=self.reads_per_minute or 0)

    def close(self) -> None:
        """Close the connections."""
        self._http.close()

    def pause(self, seconds: float) -> None:
        """Send nothing for this long."""
        self._not_before = max(self._not_before, now() + seconds)

    def read(
        self,
        path: str,
        params: Mapping[str, Any] | None = None,
        body: Any = None,
        *,
        patient: bool = True,
        anonymous: bool = False,
    ) -> Any:
        """Make a request that changes nothing: a GET, or with a `body` a POST.

        Failures are retried and pauses are waited out, unless `patient` is false. An `anonymous`
        request goes without the client's headers.
        """
        method, headers = "GET" if body is None else "POST", {} if anonymous else self.headers
        failures = throttles = 0
        while True:
            if patient and headers:
                self._keep_to_budget()
            self._wait(MAX_WAIT if patient else _BRIEF_WAIT, self.stop if patient else None)
            try:
                return self._attempt(_Request(method, path, params, body, headers), throttles)
            except Throttled as error:
                self.pause(error.seconds)
                throttles += 1
                if throttles > MAX_THROTTLES:
                    raise
            except Overloaded:
                raise
            except Unavailable as error:
                # A host that has never answered is more likely a slip of the finger than down.
                unknown = isinstance(error, Unreachable) and not self._answered
                if failures >= (1 if unknown or not patient else len(RETRY_WAITS)):
                    raise
                sleep(RETRY_WAITS[failures], self.stop)
                failures += 1

    def find(self, path: str, params: Mapping[str, Any] | None = None, **how: bool) -> Any:
        """As `read`, but None for what is not there, or not for this token to see."""
        try:
            return self.read(path, params, None, **how)
        except SiteError as error:
            if error.status not in HIDDEN:
                raise
            return None

    def write(self, method: str, path: str, body: Any) -> Any:
        """Make a request that changes something, once."""
        self._wait(_BRIEF_WAIT, None)
        try:
            return self._attempt(_Request(method, path, None, body, self.headers), 0)
        except Throttled as error:
            if not self.writes_have_own_limits:
                self.pause(error.seconds)
            raise
        except (Unreachable, Overloaded):
            raise
        except Unavailable as error:
            raise InDoubt(str(error)) from None

    def judge(self, response: Response, throttles: int) -> None:
        """Raise if a reply is a refusal. `throttles` counts this request's earlier pauses."""
        wait = retry_after(response.headers)
        if response.status == 429 or (response.status == 503 and wait is not None):
            raise Throttled(self.host, min(10 * 2**throttles, 300) if wait is None else wait)
        if response.status >= 500 or response.status == 408:
            raise Unavailable(self.describe(response), response.status)
        if response.status >= 300:
            raise SiteError(self.describe(response), response.status)

    def complaint(self, response: Response) -> object:
        """What the site says is wrong."""
        return response.field("errors") or response.field("message")

    def describe(self, response: Response) -> str:
        """A refusal in one line, without the token even if the site repeats it."""
        said = self.complaint(response) or ""
        text = "; ".join(map(str, said)) if isinstance(said, list) else str(said)
        text = " ".join(self._redact(text).split())[:300].rstrip(".")
        hint = " Check the token and its permissions." if response.status in (401, 403) else ""
        return f"{self.host} answered {response.status}{text and ': '}{text}.{hint}"

    def _redact(self, text: str) -> str:
        return text.replace(self.token, "[token]") if self.token else text

    def _wait(self, longest: float, stop: threading.Event | None) -> None:
        while not (stop and stop.is_set()):
            if (seconds := self._not_before - now()) <= 0:
                return
            if seconds > longest:
                raise Throttled(self.host, seconds)
            if seconds >= _NOTABLE_WAIT:
                notice(f"Waiting {_duration(seconds)} for the rate limit of {self.host}.")
            sleep(seconds, stop or threading.Event())
        raise Stopped

    def _keep_to_budget(self) -> None:
        if self.reads_per_minute is None:
            return
        if len(self._read_at) >= self.reads_per_minute:
            while (seconds := self._read_at[0] + 60 - now()) > 0 and not self.stop.is_set():
                sleep(seconds, self.stop)
        self._read_at.append(now())

    def _attempt(self, request: _Request, throttles: int) -> Any:
        params = {**self.params, **(request.params or {})}
        url = httpx.URL(self.base + request.path, params=params or None)
        response = self._exchange(request, url)
        for _ in range(_MAX_REDIRECTS if request.method == "GET" else 0):
            if response.status // 100 != 3 or "location" not in response.headers:
                break
            url = self._follow(url, response.headers["location"])
            response = self._exchange(request, url)
        self.judge(response, throttles)
        if not response.is_json and response.status != 204:
            # A maintenance page or a sign-in form, or JSON that was cut off.
            raise Unavailable(f"{self.host} did not answer {request.path or '/'} with JSON.", 200)
        return response.body

    def _follow(self, url: httpx.URL, location: str) -> httpx.URL:
        target = url.join(location)
        same = (target.scheme, target.netloc) == (url.scheme, url.netloc)
        if not same:
            place = self._redact(f"{target.scheme}://{target.netloc.decode()}")
            raise SiteError(
                f"{url.scheme}://{self.host} redirects to {place}, which is not followed. "
                "If the site is there, use that address.",
                301,
            )
        return target

    def _exchange(self, request: _Request, url: httpx.URL) -> Response:
        self.pause(self.interval)
        content = bytearray()
        sent: dict[str, Any] = {"data" if isinstance(request.body, Form) else "json": request.body}
        try:
            with self._http.stream(request.method, url, headers=request.headers, **sent) as reply:
                self._answered = True
                for chunk in reply.iter_bytes():
                    content += chunk
                    if len(content) > MAX_REPLY_BYTES:
                        limit = f"{MAX_REPLY_BYTES >> 20} MB"
                        raise SiteError(f"{self.host} sent a reply of more than {limit}.")
        except httpx.RequestError as error:
            cause = self._redact(str(error) or type(error).__name__).rstrip(".")
            unconnected = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            kind = Unreachable if unconnected else Unavailable
            raise kind(f"Cannot reach {self.host}: {cause}.") from None
        try:
            return Response(reply.status_code, reply.headers, json.loads(content))
        except (ValueError, RecursionError):
            return Response(reply.status_code, reply.headers, None, is_json=False)


@cache
def certificates() -> ssl.SSLContext:
    """Whom TLS trusts, for every site and channel: the usual authorities and the system's own."""
    context = httpx.create_ssl_context()
    context.load_default_certs()
    return context


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that `Retry-After` asks for. It holds a number or a date."""
    value = headers.get("retry-after", "")
    try:
        seconds = float(value)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(value).timestamp() - now()
        except ValueError:
            return None
    return max(seconds, 0) if math.isfinite(seconds) else None


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.0f} hours"
