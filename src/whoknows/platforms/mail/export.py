"""A mailing list's archive as a source to import. Importing it again is how its news arrives."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path

from whoknows.data.history import History
from whoknows.data.limits import MAX_PEOPLE_NAMED, MAX_TAG_LENGTH
from whoknows.data.posts import Answer, Deletion, Question, Row
from whoknows.platforms.mail.conversations import Conversation, conversations
from whoknows.platforms.mail.emails import Mail, UnusableMail, parse_mail
from whoknows.platforms.mail.mailboxes import mail_files, raw_messages
from whoknows.platforms.mail.senders import Senders
from whoknows.progress import progress
from whoknows.store.importing.source import ExportContext, Source

_REPLY_PREFIX = r"(?:re|aw|sv|vs|res|rif|r|odp|antw|回复|答复)(?:\[\d+\])? ?[:\uff1a]"
_PREFIX = re.compile(rf"(?i)\s*(?:({_REPLY_PREFIX})|(?:fwd?|external):|\[external\]|(\[[^\]]+\]))")


def recognises(path: Path) -> bool:
    """Whether this is an mbox, a Maildir, or a folder of these."""
    try:
        return next(mail_files(path), None) is not None
    except OSError:
        return False


def read(paths: Sequence[Path], context: ExportContext) -> Source:
    """The threads of all these archives together, and their writers' addresses."""
    source = Source(", ".join(map(str, paths)), must_hold_posts=True, news=True)
    source.used = dict.fromkeys(map(str, paths), "mail")
    mails = _to_the_list(_mails(paths, source.skipped), source.skipped)
    named = context.stored.people.select("id", "name").drop_nulls().collect()
    senders = Senders(mails, named.iter_rows())
    source.contacts = senders.contacts()
    records: list[Row] = [*senders.people()]
    known, list_tags = {*senders.author.values(), *named["id"]}, _list_tags(mails)
    for conversation in conversations(mails, context.stored):
        records += _posts(conversation, senders, known, list_tags)
        source.deleted += (Deletion(kind="question", id=key) for key in conversation.demoted)
    source.parts = [History.from_records(records)]
    return source


def _mails(paths: Sequence[Path], skipped: Counter[str]) -> list[Mail]:
    """Each message once, in time order."""
    found: dict[str, Mail] = {}
    with progress("Reading mail") as advance:
        for raw in (
            raw for path in paths for file in mail_files(path) for raw in raw_messages(file)
        ):
            advance(1)
            try:
                mail = parse_mail(raw)
            except UnusableMail as reason:
                skipped[str(reason)] += 1
            else:
                skipped["repeated message"] += found.setdefault(mail.id, mail) is not mail
    return sorted(found.values(), key=lambda mail: (mail.sent_at, mail.id))


def _to_the_list(mails: list[Mail], skipped: Counter[str]) -> list[Mail]:
    """A subscriber's mailbox also holds private mail, which did not pass through the list."""
    lists = {mail.list_address for mail in mails if mail.list_address}

    def is_private(mail: Mail) -> bool:
        recipients = {recipient.address for recipient in mail.recipients}
        unmarked = not (mail.list_name or mail.list_address)
        return bool(lists) and mail.addressed and unmarked and lists.isdisjoint(recipients)

    kept = [mail for mail in mails if not is_private(mail)]
    skipped["not sent to the list"] += len(mails) - len(kept)
    return kept


def _posts(
    conversation: Conversation, senders: Senders, known: set[str | None], list_tags: set[str]
) -> Iterator[Question | Answer]:
    involved: set[str | None] = set()

    def called_in(mail: Mail) -> tuple[str, ...]:
        """A mention is a member whom the writer copies in, and whom "reply to all" did not."""
        involved.add(senders.author[mail.id])
        added = [key for key in senders.copied(mail) if key in known and key not in involved]
        involved.update(added)
        return tuple(added[:MAX_PEOPLE_NAMED])

    if opening := conversation.opening:
        title, is_reply = _title(opening.subject, list_tags)
        yield Question(
            id=opening.id,
            author=senders.author[opening.id],
            created_at=opening.sent_at,
            title=title or None,
            body=opening.body or None,
            category=opening.list_name and opening.list_name[:MAX_TAG_LENGTH],
            url=opening.url,
            mentions=called_in(opening),
            # It answers something that the archive lacks, so it is not waiting for an answer.
            closed=is_reply,
        )
    for mail in conversation.replies:
        # A reply that seems to precede its question was dated by a wrong clock.
        earliest = opening.sent_at + timedelta(seconds=1) if opening else mail.sent_at
        mentions = called_in(mail)
        yield Answer(
            id=mail.id,
            question_id=conversation.id,
            author=senders.author[mail.id],
            created_at=max(mail.sent_at, earliest),
            body=mail.body or None,
            # Who was already in the thread is not known without its beginning.
            mentions=mentions if opening else (),
        )


def _prefixes(subject: str) -> Iterator[re.Match[str]]:
    at = 0
    while prefix := _PREFIX.match(subject, at):
        yield prefix
        at = prefix.end()


def _list_tags(mails: Sequence[Mail]) -> set[str]:
    """The `[name]` that a list puts in most of its subjects."""
    sizes = Counter(mail.list_name for mail in mails)
    tags = Counter(
        (mail.list_name, tag) for mail in mails for tag in {p[2] for p in _prefixes(mail.subject)}
    )
    return {tag for (name, tag), count in tags.items() if tag and 2 * count > sizes[name]}


def _title(subject: str, list_tags: set[str]) -> tuple[str, bool]:
    """A subject without "Re:" and the list's tag, and whether it had a "Re:"."""
    prefixes = list(_prefixes(subject))
    own = [prefix[2] for prefix in prefixes if prefix[2] and prefix[2] not in list_tags]
    rest = subject[prefixes[-1].end() if prefixes else 0 :]
    return " ".join([*own, *rest.split()]), any(prefix[1] for prefix in prefixes)
