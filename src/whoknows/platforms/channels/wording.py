"""The words of an invitation as plain text. Each channel escapes them for its own markup."""

from urllib.parse import quote

from whoknows.data.posts import Question
from whoknows.platforms.channels.base import Digest, DigestEntry, Invitee, Links, Message

SNOOZE_DAYS = 7


def one_line(text: str, limit: int = 300) -> str:
    """Users' text without line breaks or control characters, cut to a length."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text[: 4 * limit]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def title_of(question: Question) -> str:
    """What to call a question."""
    return one_line(question.title or "") or f"Question {question.id}"


def safe_url(url: str | None) -> str | None:
    """A web address that cannot break out of a link, or None if it is anything else."""
    if not url or not url.lower().startswith(("http://", "https://")):
        return None
    return quote(url, safe="%/:?#@!$&=+,;~")


def whereabouts(question: Question) -> str:
    """How to find a question that has no address."""
    asked = question.created_at
    when = f", asked on {asked.day} {asked:%B %Y} at {asked:%H:%M} UTC" if asked else ""
    where = f" in {one_line(question.category)}" if question.category else ""
    return f"Question {one_line(question.id or '')}{where}{when}"


def opening(message: Message) -> str:
    """The first sentence."""
    place = f" on {one_line(message.site)}" if message.site else ""
    return f"A question{place} is waiting for an answer, and you may know it."


def digest_opening(digest: Digest) -> str:
    """A digest's first sentence."""
    place = f" on {one_line(digest.site)}" if digest.site else ""
    if len(digest.entries) == 1:
        return f"A question{place} is still open, and may suit you."
    return f"{len(digest.entries)} questions{place} are still open, and may suit you."


def reasons_of(person: Invitee | DigestEntry) -> list[str]:
    """Why this person was asked, a line each."""
    return [one_line(reason) for reason in person.reasons]


def choices(links: Links, *, digest: bool = False) -> dict[str, str]:
    """The personal links by their labels. A digest asks for no reply, so it has no pass."""
    labelled = {
        "Pass on this one": None if digest else links.decline,
        "Choose how and when you are asked": links.settings,
        f"Pause invitations for {SNOOZE_DAYS} days": links.snooze,
        "Stop all invitations": links.opt_out,
    }
    return {label: url for label, url in labelled.items() if url}
