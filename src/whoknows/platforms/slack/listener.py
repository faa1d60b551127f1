"""Slack's events, buttons and slash command, over Socket Mode, which needs no public address."""

import html
import json
import threading
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Any

from whoknows.platforms.base import Host
from whoknows.platforms.channels.posting import post, require_success
from whoknows.platforms.chat.paragraphs import Paragraph
from whoknows.platforms.chat.requests import COMMANDS, answer
from whoknows.platforms.chat.site import ChatSite
from whoknows.platforms.client import Form, certificates
from whoknows.platforms.payloads import Payload, parse
from whoknows.platforms.settings import secret
from whoknows.platforms.slack.api import APP_TOKEN_VARIABLE, SlackApi
from whoknows.platforms.slack.blocks import buttons, payload
from whoknows.platforms.slack.messages import CHECK_MARKS, SlackMessage, post_id
from whoknows.progress import log, notice

if TYPE_CHECKING:
    from slack_sdk.socket_mode.client import BaseSocketModeClient
    from slack_sdk.socket_mode.request import SocketModeRequest

_PING_SECONDS = 5
_RESPONSE_SECONDS = 10


class _Action(Payload):
    action_id: str
    value: str | None = None


class _Presser(Payload):
    id: str


class _Container(Payload):
    thread_ts: str | None = None


class _Press(Payload):
    user: _Presser
    actions: list[_Action]
    response_url: str
    container: _Container = _Container()


class _SlashCommand(Payload):
    user_id: str
    text: str = ""
    response_url: str


def listen(site: ChatSite, api: SlackApi, host: Host, stop: threading.Event) -> None:
    """Hold a socket open until `stop` is set. The SDK pings it, and opens another if it drops."""
    if (token := secret(APP_TOKEN_VARIABLE)) is None:
        notice(f"{APP_TOKEN_VARIABLE} is not set, so Slack is only polled and /whoknows is off.")
        stop.wait()
        return
    from slack_sdk import WebClient
    from slack_sdk.socket_mode.builtin import SocketModeClient

    class Socket(SocketModeClient):
        def issue_new_wss_url(self) -> str:
            """The SDK's own call would sleep through a rate limit, and through `stop`."""
            return str(app.read("/apps.connections.open", body=Form())["url"])

    def take(socket: "BaseSocketModeClient", request: "SocketModeRequest") -> None:
        def acknowledge() -> None:
            socket.send_socket_mode_response({"envelope_id": request.envelope_id})

        try:
            Envelopes(site, api, host).take(request.type, request.payload, acknowledge)
        except Exception as error:
            log.error("A message from Slack was not handled: %s", error)

    def greeted(_: "BaseSocketModeClient", message: dict[str, Any], raw: str | None) -> None:
        if message.get("type") == "hello":
            host.catch_up()

    with closing(SlackApi(api.base, token)) as app:
        app.stop = stop
        web = WebClient(ssl=certificates())
        with closing(Socket(token, web_client=web, ping_interval=_PING_SECONDS)) as socket:
            socket.message_listeners.append(greeted)
            socket.socket_mode_request_listeners.append(take)
            socket.connect()
            stop.wait()


class Envelopes:
    """Acts on what Slack pushes. Slack repeats an event that is not acknowledged in 3 seconds."""

    def __init__(self, site: ChatSite, api: SlackApi, host: Host) -> None:
        self._site, self._api, self._host = site, api, host

    def take(self, kind: str, content: dict[str, Any], acknowledge: Callable[[], None]) -> None:
        """An event is acknowledged once it is noted. A person who waits is acknowledged first."""
        if kind == "events_api":
            self._event(content.get("event") or {})
        acknowledge()
        if kind == "slash_commands":
            asked = parse(_SlashCommand, content, "a slash command")
            words = answer(self._site, self._host, asked.user_id, html.unescape(asked.text))
            _respond(asked.response_url, payload(words, "answer"))
        elif kind == "interactive" and content.get("type") == "block_actions":
            self._press(parse(_Press, content, "a button's press"))

    def _event(self, event: dict[str, Any]) -> None:
        item = event.get("item") or event
        if (channel := self._site.help_channel(item.get("channel"))) is None:
            return
        message = None
        if event.get("type") == "message":
            changed = event.get("message") or event.get("previous_message") or event
            message = parse(SlackMessage, changed, "a Slack event")
        elif event.get("reaction") in CHECK_MARKS:
            # The event does not say which thread its message is in.
            message = next(self._api.replies(channel.id, item["ts"]), None)
        if message is not None:
            thread = post_id(channel.id, message.root)
            self._site.announce(self._host, thread, only_known=not message.written)

    def _press(self, press: _Press) -> None:
        for action in press.actions:
            if (command := COMMANDS.get(action.action_id)) is None:
                continue
            sentence = self._host.obey(press.user.id, command, action.value)
            undo = buttons(["resume"]) if command in ("snooze", "stop") else None
            place = press.container.model_dump(exclude_none=True)
            _respond(press.response_url, payload([Paragraph(sentence)], "answer", undo) | place)


def _respond(url: str, arguments: dict[str, Any]) -> None:
    """Answer so that only the one person sees it. The address is its own credential."""
    private = {"response_type": "ephemeral", "replace_original": False}
    body = json.dumps(arguments | private).encode()
    with post(url, body, {}, _RESPONSE_SECONDS, "Slack") as response:
        require_success(response, "Slack")
