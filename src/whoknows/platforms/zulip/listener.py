"""Zulip's event queue: news of topics, and messages to the bot."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import closing, suppress
from typing import Any

from whoknows.platforms.base import Host
from whoknows.platforms.chat.requests import answer
from whoknows.platforms.chat.site import ChatSite
from whoknows.platforms.client import SiteError, Stopped
from whoknows.platforms.payloads import Payload, parse
from whoknows.platforms.zulip.api import ZulipApi, form, refusal_ignored
from whoknows.platforms.zulip.channel import markdown, send_direct
from whoknows.platforms.zulip.topics import ZulipMessage, topic_key

_STOP_CHECK_SECONDS = 0.1
_REGISTRATION = {
    "event_types": ["message", "update_message", "delete_message"],
    "fetch_event_types": [],
    "all_public_streams": True,
    "apply_markdown": True,
    "client_capabilities": {"notification_settings_null": True, "bulk_message_deletion": True},
}


class _LongPoll(ZulipApi):
    #: Zulip holds a request until there is an event, and asks clients to wait 90 seconds.
    timeout = 100


class _Queue(Payload):
    queue_id: str
    last_event_id: int


class _Event(Payload):
    id: int
    type: str
    message: ZulipMessage | None = None
    message_id: int | None = None
    message_ids: tuple[int, ...] = ()
    stream_id: str | None = None
    topic: str | None = None  #: of deleted messages
    orig_subject: str | None = None  #: of moved messages


def listen(site: ChatSite, api: ZulipApi, host: Host, stop: threading.Event) -> None:
    """Follow the event queue until `stop` is set."""
    ended: Future[None] = Future()

    def follow() -> None:
        try:
            with closing(_LongPoll(site.settings)) as poll, suppress(Stopped):
                poll.stop = stop
                while not stop.is_set():
                    _Follower(site, api, host).follow(poll)
            ended.set_result(None)
        except Exception as error:
            ended.set_exception(error)

    # A long poll cannot be interrupted, so it has a thread that nobody needs to wait for.
    threading.Thread(target=follow, name="Zulip's events", daemon=True).start()
    while not stop.wait(_STOP_CHECK_SECONDS):
        if ended.done():
            ended.result()


class _Follower:
    def __init__(self, site: ChatSite, api: ZulipApi, host: Host) -> None:
        self._site, self._api, self._host = site, api, host

    def follow(self, poll: ZulipApi) -> None:
        """Register a queue, and take its events until Zulip discards it."""
        queue = parse(_Queue, poll.read("/register", body=form(**_REGISTRATION)), "an event queue")
        self._host.catch_up()
        self._answer_unread()
        last = queue.last_event_id
        while True:
            try:
                reply = poll.read("/events", {"queue_id": queue.queue_id, "last_event_id": last})
            except SiteError as error:
                if error.status == 400 and "queue" in str(error).lower():
                    return
                raise
            if poll.stop.is_set():
                return
            events = [parse(_Event, item, "a Zulip event") for item in reply.get("events", ())]
            self._take(events)
            last = max([last, *(event.id for event in events)])

    def _take(self, events: Sequence[_Event]) -> None:
        sent = [event.message for event in events if event.message]
        sent = [message for message in sent if message.sender_id != self._api.me.user_id]
        if any(message.stream_id is None for message in sent):
            self._answer_unread()
        for message in sent:
            if message.stream_id and self._api.me.user_id in message.mentions:
                self._answer(message)
        for message in {(one.stream_id, topic_key(one.subject)): one for one in sent}.values():
            self._announce(message.stream_id, message.subject)
        for event in events:
            if event.stream_id and (ids := {*event.message_ids, event.message_id} - {None}):
                self._changed(event, ids)

    def _changed(self, event: _Event, ids: set[Any]) -> None:
        """An edit, move or deletion touches the messages' old topic and their new one."""
        self._site.announce(self._host, str(min(ids)), only_known=True)
        if (left := event.topic if event.orig_subject is None else event.orig_subject) is not None:
            self._announce(event.stream_id, left)
        if event.type == "update_message" and (moved := self._api.message(min(ids))):
            written = self._announce(moved.stream_id, moved.subject)
            # Older messages that are moved into a topic take its first message's place.
            if former := next((key for key in written if key not in ids), None):
                self._site.announce(self._host, str(former), only_known=True)

    def _announce(self, stream: str | None, topic: str) -> list[int]:
        """Have a topic fetched, if it is in a help channel. Returns the ids of its messages."""
        if (channel := self._site.help_channel(stream)) is None:
            return []
        messages, own = self._api.topic(channel.id, topic), self._api.me.user_id
        written = [one.id for one in messages if not one.is_notice and one.sender_id != own]
        if written:
            self._site.announce(self._host, str(written[0]))
        return written

    def _answer_unread(self) -> None:
        """A message stays unread until it is answered, so a "stop" outlives any downtime."""
        for message in list(self._api.messages([("is", "private"), ("is", "unread")]))[::-1]:
            if len(message.display_recipient) == 2:
                self._answer(message)
            self._api.post("/messages/flags", messages=[message.id], op="add", flag="read")

    def _answer(self, message: ZulipMessage) -> None:
        sender = str(message.sender_id)
        # Two bots would answer each other for ever.
        if (
            message.is_notice
            or (member := self._site.member(sender)).person.bot
            or not member.active
        ):
            return
        text = (message.text() or "").replace(f"@{self._api.me.full_name}", " ")
        content = markdown(answer(self._site, self._host, sender, text))
        with refusal_ignored():
            send_direct(self._api, sender, content)
