"""Invitations in Slack, through `chat.postMessage`: for a connected workspace, or any community."""

from collections.abc import Sequence
from contextlib import closing

from whoknows.platforms.channels.base import Channel, Contact, Digest, Message, Refused
from whoknows.platforms.channels.site import as_delivery_errors
from whoknows.platforms.chat import paragraphs
from whoknows.platforms.chat.channel import ChatChannel, Outgoing
from whoknows.platforms.chat.site import ChatSite
from whoknows.platforms.payloads import parse
from whoknows.platforms.settings import required_secret
from whoknows.platforms.slack.api import APP_TOKEN_VARIABLE, SLACK_TOKEN_VARIABLE, SlackApi
from whoknows.platforms.slack.blocks import buttons, payload
from whoknows.platforms.slack.messages import MARKER, SlackMessage, place_of
from whoknows.platforms.slack.settings import Slack

#: How many of the latest direct messages are searched for one that may have arrived.
_SEARCHED = 50


class SlackChannel(Channel):
    """Direct messages with links, for a community that is elsewhere. It needs `chat:write`."""

    parallel = 4
    digests = True

    def __init__(self, settings: Slack, timeout: float) -> None:
        self._base, self._timeout = settings.api_url, timeout

    def address(self, contact: Contact) -> str | None:
        return contact.slack

    def check(self) -> None:
        _bot_token()

    def send(self, message: Message) -> None:
        self._post(message.people[0].address, paragraphs.invitation(message), message.key)

    def send_digest(self, digest: Digest) -> None:
        self._post(digest.person.address, paragraphs.digest_of(digest), digest.key)

    def _post(self, person: str, words: Sequence[paragraphs.Paragraph], key: str) -> None:
        with (
            closing(SlackApi(self._base, _bot_token(), self._timeout)) as api,
            as_delivery_errors(),
        ):
            api.write("POST", "/chat.postMessage", {"channel": person, **payload(words, key)})


class SlackSiteChannel(ChatChannel):
    """Messages with Pass, Pause and Stop buttons, in the workspace where the question was asked."""

    person_id = r"[UW][A-Z0-9]+"

    def __init__(self, site: ChatSite, api: SlackApi) -> None:
        super().__init__(site)
        self._api = api

    def check(self) -> None:
        """Without Socket Mode the buttons would do nothing, and nobody could opt out."""
        super().check()
        required_secret(APP_TOKEN_VARIABLE, "the Slack app's app-level token (xapp-...)")

    def post(self, outgoing: Outgoing) -> None:
        commands = ("pass", "pause", "stop") if outgoing.question else ("pause", "stop")
        arguments = payload(outgoing.paragraphs, outgoing.key, buttons(commands, outgoing.question))
        if outgoing.person:
            arguments["channel"] = outgoing.person
        else:
            arguments["channel"], arguments["thread_ts"] = _thread_of(outgoing)
            # Slack puts a reply to a deleted message at the top of the channel.
            if not any(first.written for first in self._api.replies(*_thread_of(outgoing))):
                raise Refused("The question has been deleted.")
        self._api.write("POST", "/chat.postMessage", arguments)

    def was_posted(self, outgoing: Outgoing) -> bool:
        if outgoing.person:
            opened = self._api.read("/conversations.open", body={"users": outgoing.person})
            arguments = {"channel": opened["channel"]["id"], "limit": _SEARCHED}
            items = self._api.read("/conversations.history", arguments)["messages"]
            messages = [parse(SlackMessage, item, "a direct message") for item in items]
        else:
            messages = list(self._api.replies(*_thread_of(outgoing)))
        return any(MARKER + outgoing.key in message.block_ids for message in messages)


def _thread_of(outgoing: Outgoing) -> tuple[str, str]:
    if (place := place_of(outgoing.question or "")) is None:
        raise Refused("The question did not come from Slack.")
    return place


def _bot_token() -> str:
    return required_secret(SLACK_TOKEN_VARIABLE, "the Slack app's bot token")
