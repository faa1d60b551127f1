"""Slack's Web API, which reports most errors under status 200."""

from collections.abc import Iterator, Mapping
from typing import Any

from whoknows.platforms.client import Client, Response, SiteError, Throttled, Unavailable
from whoknows.platforms.payloads import parse
from whoknows.platforms.slack.messages import SlackMessage

SLACK_TOKEN_VARIABLE = "WHOKNOWS_SLACK_TOKEN"
APP_TOKEN_VARIABLE = "WHOKNOWS_SLACK_APP_TOKEN"
#: The most items a page that Slack recommends.
PAGE_SIZE = 200
GONE = 404
FORBIDDEN = 403

#: Slack's errors by the HTTP status that would have said the same. Any other is about the app.
_STATUSES = {
    **dict.fromkeys(("channel_not_found", "thread_not_found", "message_not_found"), GONE),
    **dict.fromkeys(("user_not_found", "user_not_visible", "user_disabled"), GONE),
    **dict.fromkeys(("cannot_dm_bot", "is_archived", "cannot_reply_to_message"), 422),
    **dict.fromkeys(("restricted_action_thread_locked", "invalid_blocks", "msg_too_long"), 422),
}
#: After these, some of the operation may have succeeded.
_UNCERTAIN = ("internal_error", "fatal_error", "service_unavailable", "request_timeout")
_ADVICE = {
    "invalid_auth": "check the token",
    "messages_tab_disabled": "turn on the Messages tab under the app's App Home",
    "not_in_channel": "add the app to the channel with /invite",
}
_UNSTATED_PAUSE_SECONDS = 60


class SlackApi(Client):
    """Calls methods with one token."""

    def __init__(self, base: str, token: str | None, timeout: float = Client.timeout) -> None:
        self.timeout = timeout
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base.rstrip("/"), headers, token=token)

    def judge(self, response: Response, throttles: int) -> None:
        super().judge(response, throttles)
        if response.body is None or response.field("ok"):
            return
        error = str(response.field("error"))
        if error in ("ratelimited", "rate_limited"):
            raise Throttled(self.host, _UNSTATED_PAUSE_SECONDS)
        if error in _UNCERTAIN:
            raise Unavailable(self.describe(response), 500)
        raise SiteError(self.describe(response), _STATUSES.get(error, FORBIDDEN))

    def describe(self, response: Response) -> str:
        error, scope = str(response.field("error")), response.field("needed")
        if response.status != 200 or not error.isidentifier():
            return super().describe(response)
        advice = f"give the app the scope {scope}" if scope else _ADVICE.get(error)
        return f"Slack answered {error}: {advice}." if advice else f"Slack answered {error}."

    def items(self, method: str, field: str, arguments: Mapping[str, Any]) -> Iterator[Any]:
        """Every item of a list that comes in pages. A page may be empty and yet not the last."""
        place: dict[str, Any] = {"limit": PAGE_SIZE}
        while True:
            page = self.read(f"/{method}", {**arguments, **place})
            yield from page.get(field) or ()
            cursor = (page.get("response_metadata") or {}).get("next_cursor")
            if not cursor or cursor == place.get("cursor"):
                return
            place["cursor"] = cursor

    def replies(self, channel: str, ts: str) -> Iterator[SlackMessage]:
        """The messages of a thread, or none if it is gone. A reply's `ts` gives it alone."""
        arguments = {"channel": channel, "ts": ts}
        try:
            for item in self.items("conversations.replies", "messages", arguments):
                yield parse(SlackMessage, item, f"the Slack thread {ts}")
        except SiteError as error:
            if error.status != GONE:
                raise
