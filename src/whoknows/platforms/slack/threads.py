"""Slack's messages as threads: their plain text, a title, and the solution."""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from whoknows.data.limits import MAX_PEOPLE_NAMED
from whoknows.data.posts import Answer, Person, Question
from whoknows.platforms.categories import Category
from whoknows.platforms.channels.wording import one_line
from whoknows.platforms.chat.solutions import solved
from whoknows.platforms.slack.messages import SlackMessage, post_id, time_of
from whoknows.platforms.threads import Reply, Thread

_REFERENCE = re.compile(r"<([^<>|\s]+)(?:\|([^<>]*))?>")
_MENTION = re.compile(r"<@([UW][A-Z0-9]+)[|>]")
# A quote is one line after ">", or all that follows ">>>". In code, ">" is a prompt.
_CODE_OR_QUOTE = re.compile(r"(?ms)(```.*?```)|^(?:&gt;){3}.*|^(?:&gt;|>)[^\n]*\n?")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|\n")
_GREETING = re.compile(r"(?i)^(hi|hey|hello|good \w+)\b[\w @]{0,20}([,!.:\n]+(\w+:)?)")
_NOT_IN_TITLE = re.compile(rf"{_GREETING.pattern}|https?://\S+")
_HEADING = re.compile(r"[*_]?(\w[^\n ]{0,40}( [^\n ]{0,40}\w){1,2})[*_]?\n")
_TITLE_LENGTH = 120
_TITLE_SEARCH_LENGTH = 2_000
#: A sentence with fewer words than this says too little.
_FEWEST_WORDS = 4
#: A message such as "thanks all!" asks nothing, so nobody is invited to it.
_REMARK = re.compile(r"[!->@-~]*( [!->@-~]+)?")


class ThreadMaker:
    """Makes one channel's messages into threads. `find` gives the person with an id."""

    def __init__(self, channel: Category, origin: str, find: Callable[[str], Person]) -> None:
        self._channel, self._origin, self._find = channel, origin, find

    def thread(
        self, first: SlackMessage, rest: Iterable[SlackMessage], skipped: Counter[str]
    ) -> Thread:
        """A message at the top of the channel, and the replies under it."""
        written = []
        for message in rest:
            if message.written:
                written.append(message)
            else:
                skipped["notice"] += 1
        text, channel = self._plain(first.text or ""), self._channel
        solution = _checked_reply(first, written)
        question = Question(
            id=post_id(channel.id, first.ts),
            created_at=time_of(first.ts),
            title=_title(text),
            category=channel.name,
            url=f"{self._origin}/archives/{channel.id}/p{first.ts.replace('.', '')}",
            visibility=channel.visibility,
            mentions=_mentions(first.text or ""),
            closed=_REMARK.fullmatch(text) is not None,
        )
        replies = [self._reply(message, accepted=message is solution) for message in written]
        mentioned = {*question.mentions, *(key for reply in replies for key in reply.mentions)}
        others = [self._find(key) for key in sorted(mentioned)]
        thread = Thread(question, self._author(first), replies, text, others=others)
        return solved(thread) if first.checked_by and solution is None else thread

    def answer(self, question: str, message: SlackMessage) -> Answer:
        """A reply whose thread's first message is not at hand."""
        reply = self._reply(message)
        return Answer(
            id=reply.id,
            question_id=question,
            author=reply.author.id if reply.author else None,
            created_at=reply.created_at,
            body=reply.text or None,
            mentions=reply.mentions,
        )

    def _reply(self, message: SlackMessage, *, accepted: bool = False) -> Reply:
        own = _CODE_OR_QUOTE.sub(lambda found: found[1] or "", message.text or "")
        return Reply(
            id=post_id(self._channel.id, message.ts),
            author=self._author(message),
            created_at=time_of(message.ts),
            text=self._plain(own),
            mentions=_mentions(own),
            accepted=accepted,
        )

    def _author(self, message: SlackMessage) -> Person | None:
        if (key := message.user or message.bot_id) is None:
            return None
        person = self._find(key) if message.user else Person(id=key, name=message.username)
        # An app that posts for a person gives their id beside its own, and they have a handle.
        return replace(person, bot=True) if message.bot_id and not person.handle else person

    def _plain(self, markup: str) -> str:
        """Slack escapes only &, < and >, and writes links and mentions in angle brackets."""
        return html.unescape(_REFERENCE.sub(self._shown, markup)).strip()

    def _shown(self, reference: re.Match[str]) -> str:
        target, label = reference.groups()
        if _MENTION.match(reference[0]):
            person = self._find(target[1:])
            return f"@{name}" if (name := person.name or person.handle) else ""
        if target.startswith("#"):
            return f"#{label}" if label else ""
        return label or target.replace("!", "@", target.startswith("!"))


def _mentions(markup: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_MENTION.findall(markup)))[:MAX_PEOPLE_NAMED]


def _checked_reply(first: SlackMessage, replies: Sequence[SlackMessage]) -> SlackMessage | None:
    """The reply that the asker checked, or else the first that anyone but its author did."""
    by_asker = [reply for reply in replies if first.user in reply.checked_by]
    by_others = [reply for reply in replies if reply.checked_by - {reply.user}]
    return next(iter(by_asker + by_others), None)


def _title(text: str) -> str | None:
    """Slack has no titles, so a heading or the first full sentence stands for one."""
    if (heading := _HEADING.match(text)) and not _GREETING.match(text):
        return one_line(heading[1])
    sentences = _SENTENCE_END.split(_NOT_IN_TITLE.sub("", text[:_TITLE_SEARCH_LENGTH]))
    full = (sentence for sentence in sentences if len(sentence.split()) >= _FEWEST_WORDS)
    return one_line(next(full, text), _TITLE_LENGTH) or None
