"""The bot's words in Block Kit. Users' text goes only where Slack reads no markup."""

import html
from collections.abc import Iterator, Sequence
from typing import Any

from whoknows.platforms.channels.wording import SNOOZE_DAYS
from whoknows.platforms.chat.paragraphs import Paragraph
from whoknows.platforms.slack.messages import MARKER

#: Slack's limits on one text and on one message.
_LONGEST_TEXT = 3000
_MOST_BLOCKS = 50
_LABELS = {
    "pass": "Pass",
    "pause": f"Pause for {SNOOZE_DAYS} days",
    "stop": "Stop invitations",
    "resume": "Resume invitations",
}

Block = dict[str, Any]


def payload(paragraphs: Sequence[Paragraph], key: str, last: Block | None = None) -> dict[str, Any]:
    """A message's arguments. `key` names its first block, by which it can be found again."""
    blocks = [block for paragraph in paragraphs for block in _blocks(paragraph)]
    blocks += [last] if last else []
    # A long digest loses entries, and never the links and buttons with which to stop it.
    del blocks[_MOST_BLOCKS - 2 : -2]
    blocks[0]["block_id"] = MARKER + key
    # Notifications show this text in place of the blocks.
    heading = next((one.heading for one in paragraphs if one.heading), "")
    mentions = [f"<@{one.mention}>" for one in paragraphs if one.mention]
    return {
        "text": " ".join(filter(None, [_escaped(paragraphs[0].own), _escaped(heading), *mentions])),
        "blocks": blocks,
        "mrkdwn": False,
        "parse": "none",
        "unfurl_links": False,
        "unfurl_media": False,
    }


def buttons(commands: Sequence[str], question: str | None = None) -> Block:
    """A row of buttons. Each acts for whoever presses it."""
    value = {"value": question} if question else {}
    elements = [
        {"type": "button", "action_id": command, "text": _plain(_LABELS[command]), **value}
        for command in commands
    ]
    return {"type": "actions", "elements": elements}


def _blocks(paragraph: Paragraph) -> Iterator[Block]:
    if paragraph.mention:
        yield {"type": "section", "text": _marked_up(f"<@{paragraph.mention}>")}
    lines = [paragraph.own, paragraph.heading, *(f"• {point}" for point in paragraph.points)]
    if text := "\n".join(filter(None, lines)):
        yield {"type": "section", "text": _plain(text[:_LONGEST_TEXT])}
    links = [f"<{_escaped(url)}|{label}>" for label, url in paragraph.links.items()]
    if elements := [_marked_up(link) for link in links if len(link) <= _LONGEST_TEXT]:
        yield {"type": "context", "elements": elements}


def _plain(text: str) -> Block:
    return {"type": "plain_text", "text": text, "emoji": False}


def _marked_up(text: str) -> Block:
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)
