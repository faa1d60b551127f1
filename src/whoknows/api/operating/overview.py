"""A running service's queue and people, as the API and the pages both show them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from whoknows.api.operating.service import Service
from whoknows.data.posts import Answer, Question
from whoknows.data.times import from_micros
from whoknows.dispatch.outcomes.labels import ledger_frame
from whoknows.dispatch.policy.rules import caps_of
from whoknows.store.service.cases import OPEN, Case, Status
from whoknows.store.service.contacts import KINDS
from whoknows.store.service.ledger import Invitation, Load
from whoknows.store.service.preferences import Preference

Row = dict[str, Any]
_TAGS_SHOWN = 15


@dataclass(frozen=True)
class Replier:
    """Someone other than the asker who replied. `person` is None for a post with no author."""

    person: str | None
    name: str | None
    first_at: datetime | None
    solved: bool  #: one of their replies is marked as the solution


@dataclass(frozen=True)
class PassedOver:
    """Someone who ranked high for a question, and why they were not asked."""

    person: str
    name: str | None
    cause: str


@dataclass(frozen=True)
class QuestionRecord:
    """A question that the service has seen: who was asked, who was not, and who replied."""

    id: str
    title: str | None
    url: str | None
    tags: tuple[str, ...]
    visibility: str
    asker: str | None
    asker_name: str | None
    asked_at: datetime
    status: str
    next_review: datetime | None
    skipped: dict[str, int]  #: how many were passed over, by cause
    passed_over: list[PassedOver]
    invitations: list[Row]
    digest_entries: list[Row]
    repliers: list[Replier]


@dataclass(frozen=True)
class Profile:
    """One person's expertise, load and settings."""

    id: str
    name: str | None
    handle: str | None
    bot: bool
    answers: int
    last_active: datetime | None
    expertise: list[Row]
    load: dict[str, int]
    caps: dict[str, int]
    addresses: list[str]  #: the kinds of address on record, not the addresses themselves
    settings: Preference


def names(service: Service, ids: Iterable[str | None]) -> dict[str, str | None]:
    """What to call each of these people: their name, or else their handle."""
    people = service.context.directory.people({key for key in ids if key is not None})
    return {key: person.name or person.handle for key, person in people.items()}


def marks(service: Service, ids: Collection[str], labels: Collection[str] = ()) -> dict[str, str]:
    """Why each of these people would get no invitation now, for those who would get none."""
    config, now = service.dispatcher.config, service.clock()
    never = config.rules.never if config else ()
    causes = {
        key: "bot" if is_bot else "never invited" if key in never else wishes.objection(labels, now)
        for key, (_, wishes, is_bot) in service.context.records(ids).items()
    }
    return {key: cause for key, cause in causes.items() if cause}


def invitation_rows(service: Service, invitations: list[Invitation]) -> list[Row]:
    """Invitations with their outcomes and their people's names."""
    called = names(service, (one.person for one in invitations))
    rows = ledger_frame(invitations, service.clock()).to_dicts()
    return [
        row | {"name": called[one.person], "digest": one.digest, "link": one.link}
        for row, one in zip(rows, invitations, strict=True)
    ]


def queue(
    service: Service, limit: int, offset: int = 0, statuses: Iterable[Status] = OPEN
) -> list[QuestionRecord]:
    """The questions with some statuses, by default the open ones, newest first."""
    cases = service.ledger.cases.with_status(statuses, limit, offset)
    threads = service.context.threads.read([case.question for case in cases])
    return [
        _record(service, case, thread.question, thread.replies)
        for case in cases
        if (thread := threads[case.question]).question is not None
    ]


def _record(
    service: Service, case: Case, question: Question, replies: Collection[Answer]
) -> QuestionRecord:
    causes = service.ledger.cases.passed_over(case.question)
    asked = service.ledger.invitations(question=case.question, digest=None)[::-1]
    rows = invitation_rows(service, asked)
    firsts: dict[str | None, Answer] = {}
    for reply in replies:
        firsts.setdefault(reply.author, reply)
    solvers = {reply.author for reply in replies if reply.id == question.accepted_id}
    called = names(service, [question.author, *causes, *firsts])
    return QuestionRecord(
        id=case.question,
        title=question.title,
        url=question.url,
        tags=question.labels,
        visibility=question.visibility,
        asker=question.author,
        asker_name=called.get(question.author or ""),
        asked_at=from_micros(case.asked_at),
        status=case.status,
        next_review=from_micros(case.due_at) if case.due_at else None,
        skipped=case.skipped,
        passed_over=[PassedOver(key, called[key], cause) for key, cause in causes.items()],
        invitations=[row for row in rows if not row["digest"]],
        digest_entries=[row for row in rows if row["digest"]],
        repliers=[
            Replier(key, called.get(key or ""), reply.created_at, key in solvers)
            for key, reply in firsts.items()
        ],
    )


def profile(service: Service, person: str) -> Profile | None:
    """All that is known of the person with an id, or None if they are unknown or erased."""
    if service.context.directory.match(person).ids != (person,):
        return None
    expert, settings = service.community.profile(person), service.settings
    contact, preference, bot = service.context.records([person])[person]
    loads = service.ledger.loads([person], service.clock(), recorded=not settings.delivery.send)
    return Profile(
        id=person,
        name=contact.name,
        handle=contact.handle,
        bot=bot,
        answers=(expert and expert.answers) or 0,
        last_active=expert.last_active if expert else None,
        expertise=service.community.expertise(person, _TAGS_SHOWN).to_dicts() if expert else [],
        load=loads.get(person, Load())._asdict(),
        caps=caps_of(settings.policy, preference)._asdict(),
        addresses=[kind for kind in KINDS if getattr(contact, kind)],
        settings=preference,
    )
