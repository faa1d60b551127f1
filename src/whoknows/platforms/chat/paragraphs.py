"""What the bot says, with users' text set apart so that each chat can show it inert."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from whoknows.data.posts import Question
from whoknows.platforms.base import Suggestion
from whoknows.platforms.channels import wording
from whoknows.platforms.channels.base import Digest, Invitee, Message


@dataclass(frozen=True, slots=True)
class Paragraph:
    """Its parts are shown in this order. Only `heading` and `points` may hold users' text."""

    own: str = ""  #: the bot's own words
    mention: str | None = None  #: the id of a person to notify
    heading: str = ""
    points: Sequence[str] = ()
    links: Mapping[str, str] = field(default_factory=dict)  #: safe addresses by their labels


def invitation(message: Message) -> list[Paragraph]:
    """A direct message to one person."""
    person = message.people[0]
    links = _link("Open the question", message.question.url) | _choices(person, digest=False)
    return [
        Paragraph(wording.opening(message)),
        Paragraph(heading=wording.title_of(message.question)),
        Paragraph("Why you:", points=wording.reasons_of(person), links=links),
    ]


def call_in(message: Message) -> list[Paragraph]:
    """One message in the thread, for everyone who is invited to it."""
    return [
        Paragraph("This is waiting for an answer, and you may know it:"),
        *(Paragraph(mention=p.address, points=wording.reasons_of(p)[:1]) for p in message.people),
    ]


def digest_of(digest: Digest) -> list[Paragraph]:
    """A direct message with several open questions."""
    return [
        Paragraph(wording.digest_opening(digest)),
        *(_entry(entry.question, wording.reasons_of(entry)[:1]) for entry in digest.entries),
        Paragraph(links=_choices(digest.person, digest=True)),
    ]


def suggestions(found: Sequence[Suggestion]) -> list[Paragraph]:
    """Who knows about some words. They are named and not mentioned, so nobody is notified."""
    if not found:
        return [Paragraph("I know of nobody to ask about that. Try other words.")]
    return [
        Paragraph("These people may know. They have not been told that you asked."),
        *(
            Paragraph(
                heading=wording.one_line(one.person.name or one.person.handle or one.person.id),
                points=[wording.one_line(reason) for reason in one.reasons],
                links=_link("Open the thread", one.link),
            )
            for one in found
        ),
    ]


def _entry(question: Question, reasons: list[str]) -> Paragraph:
    links = _link("Open the question", question.url)
    return Paragraph(heading=wording.title_of(question), points=reasons, links=links)


def _link(label: str, url: str | None) -> dict[str, str]:
    safe = wording.safe_url(url)
    return {label: safe} if safe else {}


def _choices(person: Invitee, *, digest: bool) -> dict[str, str]:
    return wording.choices(person.links, digest=digest) if person.links else {}
