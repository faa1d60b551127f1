"""The bot's messages in Zulip's Markdown, and invitations as such messages."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from whoknows.platforms.channels.base import Refused
from whoknows.platforms.channels.wording import SNOOZE_DAYS
from whoknows.platforms.chat.channel import ChatChannel, Outgoing
from whoknows.platforms.chat.paragraphs import Paragraph
from whoknows.platforms.chat.site import ChatSite
from whoknows.platforms.zulip.api import Narrow, ZulipApi
from whoknows.platforms.zulip.topics import ZulipMessage

_HOW_TO_DECLINE = (
    "Send me a direct message with {passing}**pause** for {days} days without invitations, "
    "or **stop** to end them."
)
_HOW_TO_PASS = "**pass {question}** to leave this one to others, "
_PASSED_ON = re.compile(r"\*\*pass (\d+)\*\* to leave this one to others, [^`\n]*$")
_MENTION = re.compile(r"(?m)^@\*\*\|(\d+)\*\*$")
#: How many of the latest messages are searched for one of the bot's.
_SEARCHED = 50
#: Zulip cuts off a longer message, and with it perhaps the end of a code span.
_LONGEST_MESSAGE = 10_000


def markdown(paragraphs: Sequence[Paragraph], last: str = "") -> str:
    """Paragraphs as one message, with as many as fit before the `last` words."""
    kept, room = [], _LONGEST_MESSAGE - len(last.encode())
    for text in filter(None, ("\n".join(_lines(paragraph)) for paragraph in paragraphs)):
        if (room := room - len(text.encode()) - 2) >= 0:
            kept.append(text)
    return "\n\n".join([*kept, last]).strip()


def send_direct(api: ZulipApi, person: str, content: str) -> None:
    """Send a direct message. Every version of Zulip takes their old name, "private"."""
    api.post("/messages", type="private", to=[int(person)], content=content)


def last_invitation(api: ZulipApi, person: str) -> str | None:
    """The question of the last invitation that the bot sent to a person."""
    found = (_PASSED_ON.search(message.content) for message in _own(api, _direct(person)))
    return next((match[1] for match in found if match), None)


class ZulipChannel(ChatChannel):
    """People decline by a direct message to the bot."""

    person_id = r"\d+"

    def __init__(self, site: ChatSite, api: ZulipApi) -> None:
        super().__init__(site)
        self._api = api

    def post(self, outgoing: Outgoing) -> None:
        if outgoing.person:
            send_direct(self._api, outgoing.person, _content(outgoing))
        else:
            stream, topic = self._place(outgoing)
            self._api.post(
                "/messages", type="stream", to=stream, topic=topic, content=_content(outgoing)
            )

    def was_posted(self, outgoing: Outgoing) -> bool:
        """Zulip keeps no key with a message, so it is known by what it says."""
        if outgoing.person:
            narrow = _direct(outgoing.person)
        else:
            narrow = list(zip(("stream", "topic"), self._place(outgoing), strict=True))
        wanted = _gist(_content(outgoing))
        return any(_gist(message.content) == wanted for message in _own(self._api, narrow))

    def _place(self, outgoing: Outgoing) -> tuple[int, str]:
        """Where the question is now. A message to its old topic would begin a new one."""
        first = self._api.message(outgoing.question)
        if first is None or (channel := self._site.help_channel(first.stream_id)) is None:
            raise Refused("The question is no longer in a help channel.")
        return int(channel.id), first.subject


def _content(outgoing: Outgoing) -> str:
    passing = _HOW_TO_PASS.format(question=outgoing.question) if outgoing.question else ""
    return markdown(outgoing.paragraphs, _HOW_TO_DECLINE.format(passing=passing, days=SNOOZE_DAYS))


def _gist(content: str) -> object:
    """An invitation's question and mentions, which outlast an edited title. Else the whole text."""
    passing = _PASSED_ON.search(content)
    return (passing[1], _MENTION.findall(content)) if passing else content


def _direct(person: str) -> Narrow:
    return [("pm-with", [int(person)])]


def _own(api: ZulipApi, narrow: Narrow) -> Iterator[ZulipMessage]:
    latest = islice(api.messages(narrow, html=False, page_size=_SEARCHED), _SEARCHED)
    return (message for message in latest if message.sender_id == api.me.user_id)


def _lines(paragraph: Paragraph) -> Iterator[str]:
    if paragraph.own:
        yield paragraph.own
    if paragraph.mention:
        yield f"@**|{paragraph.mention}**"
    if paragraph.heading:
        yield _inert(paragraph.heading)
    yield from (f"* {_inert(point)}" for point in paragraph.points)
    if paragraph.links:
        # The empty line ends the list above.
        yield "\n" + " · ".join(f"[{label}]({url})" for label, url in paragraph.links.items())


def _inert(line: str) -> str:
    """Zulip has no backslash escapes. Only inside a code span does it read nothing."""
    return "`" + line.replace("`", "'") + " " * line.endswith("\\") + "`"
