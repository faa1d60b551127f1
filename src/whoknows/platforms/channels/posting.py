"""An HTTP POST that tells "it did not arrive" from "it may have"."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import httpx

from whoknows.platforms.channels.base import Misconfigured, NotDelivered
from whoknows.platforms.client import certificates, retry_after

_NEVER_LEFT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.InvalidURL)


@contextmanager
def post(
    url: str, body: bytes, headers: Mapping[str, str], timeout: float, who: str
) -> Iterator[httpx.Response]:
    """Post JSON, and yield the response with its body unread. Redirects are not followed."""
    headers = {"content-type": "application/json; charset=utf-8", **headers}
    try:
        with httpx.stream(
            "POST", url, content=body, headers=headers, timeout=timeout, verify=certificates()
        ) as response:
            yield response
    except _NEVER_LEFT as error:
        raise NotDelivered(f"{who} cannot be reached ({type(error).__name__})") from None


def require_success(response: httpx.Response, who: str) -> None:
    """Raise `NotDelivered`, with any wait that was asked for, unless the status is 2xx."""
    if not response.is_success:
        failure = Misconfigured if response.status_code in (401, 403) else NotDelivered
        raise failure(f"{who} answered {response.status_code}", retry_after(response.headers) or 0)
