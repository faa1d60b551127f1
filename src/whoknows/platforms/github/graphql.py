"""GitHub's GraphQL endpoint, which reports errors and rate limits under status 200."""

from collections.abc import Sequence
from typing import Any

from whoknows.platforms import client
from whoknows.platforms.client import (
    Client,
    Overloaded,
    Response,
    SiteError,
    Throttled,
    Unavailable,
)

_SECONDS_BETWEEN_MUTATIONS = 1
_TOO_MUCH = ("RESOURCE_LIMITS_EXCEEDED", "MAX_NODE_LIMIT_EXCEEDED")


class GraphQL(Client):
    """Queries and mutations."""

    def query(
        self,
        text: str,
        variables: dict[str, Any],
        sizes: Sequence[int] = (),
        *,
        patient: bool = True,
    ) -> Any:
        """A query's data. What is not found inside the repository is null.

        `$size` takes each of `sizes` in turn, for as long as the query needs too much.
        """
        body = {"query": text, "variables": variables | ({"size": sizes[0]} if sizes else {})}
        try:
            return self.read("", body=body, patient=patient)["data"]
        except Overloaded:
            if len(sizes) <= 1:
                raise
        return self.query(text, variables, sizes[1:], patient=patient)

    def mutate(self, text: str, variables: dict[str, Any]) -> None:
        """Run a mutation, once."""
        try:
            self.write("POST", "", {"query": text, "variables": variables})
        finally:
            self.pause(_SECONDS_BETWEEN_MUTATIONS)

    def judge(self, response: Response, throttles: int) -> None:
        """Follow "Rate limits and query limits for the GraphQL API"."""
        errors = _errors(response)
        spent = response.headers.get("x-ratelimit-remaining") == "0"
        reset = response.headers.get("x-ratelimit-reset", "")
        wait = client.retry_after(response.headers)
        if wait is None and spent and reset.isdecimal():
            wait = max(int(reset) - client.now(), 0) + 1
        said = str(self.complaint(response)).lower()
        limited = (
            any(str(error.get("type")).startswith("RATE_LIMIT") for error in errors)
            or (response.status == 403 and wait is not None)
            or response.status == 429
            or "rate limit" in said
            or "submitted too quickly" in said
        )
        if limited:
            raise Throttled(self.host, 60 * 2**throttles if wait is None else wait)
        if wait is not None:
            self.pause(wait)
        super().judge(response, throttles)
        if any(error.get("type") in _TOO_MUCH for error in errors):
            raise Overloaded(self.describe(response), 200)
        for error in errors:
            kind, path = error.get("type"), error.get("path") or ()
            if kind == "NOT_FOUND" and path and list(path) not in (["repository"], ["done"]):
                continue
            # A team that the token may not see is still a reviewer, and shows as null.
            if kind == "FORBIDDEN" and list(path[-1:]) == ["reviewer"]:
                continue
            if kind in ("INTERNAL", "SERVICE_UNAVAILABLE") or "something went wrong" in said:
                raise Unavailable(self.describe(response), 502)
            status = {"NOT_FOUND": 404, "UNPROCESSABLE": 422}.get(str(kind), 403)
            raise SiteError(self.describe(response), status)
        if not isinstance(response.field("data"), dict):
            raise Unavailable(f"{self.host} did not answer with GraphQL data.", 200)

    def complaint(self, response: Response) -> object:
        """The errors' messages."""
        return [error.get("message") for error in _errors(response)] or response.field("message")


def _errors(response: Response) -> list[dict[str, Any]]:
    errors = response.field("errors")
    return [e for e in errors if isinstance(e, dict)] if isinstance(errors, list) else []
