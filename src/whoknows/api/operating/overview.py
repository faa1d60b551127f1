"""A running service's queue and people, as the API and the pages both show them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from whoknows.api.operating.service import Service
from whoknows.data.posts import Question
from whoknows.data.times import from_micros
from whoknows.dispatch.outcomes.labels import ledger_frame
from whoknows.dispatch.policy.rules import caps_of
from whoknows.store.people import erasure
from whoknows.store.service.cases import OPEN
from whoknows.store.service.contacts import KINDS
from whoknows.store.service.ledger import Invitation, Load
from whoknows.store.service.preferences import Preference

Row = dict[str, Any]
_TAGS_SHOWN = 15


@dataclass(frozen=True)
class OpenQuestion:
    """A question that still needs help, and who has been invited to it."""

    id: str
    title: str | None
    url: str | None
    tags: tuple[str, ...]
    visibility: str
    asked_at: datetime
    status: str
    next_review: datetime | None
    skipped: dict[str, int]
    invitations: list[Row]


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


def invitation_rows(service: Service, invitations: list[Invitation]) -> list[Row]:
    """Invitations with their outcomes and their people's names."""
    people = service.context.directory.people({one.person for one in invitations})
    rows = ledger_frame(invitations, service.clock()).to_dicts()
    return [row | {"name": people[row["person"]].name} for row in rows]


def queue(service: Service, limit: int, offset: int = 0) -> list[OpenQuestion]:
    """The open questions, newest first."""
    return [
        OpenQuestion(
            id=case.question,
            title=question.title,
            url=question.url,
            tags=question.labels,
            visibility=question.visibility,
            asked_at=from_micros(case.asked_at),
            status=case.status,
            next_review=from_micros(case.due_at) if case.due_at else None,
            skipped=case.skipped,
            invitations=invitation_rows(
                service, service.ledger.invitations(question=case.question)[::-1]
            ),
        )
        for case in service.ledger.cases.with_status(OPEN, limit, offset)
        if isinstance(question := service.workspace.get("question", case.question), Question)
    ]


def profile(service: Service, person: str) -> Profile | None:
    """All that is known of a person, or None if they are unknown or erased."""
    expert, settings = service.community.profile(person), service.settings
    if person in service.workspace.forgotten:
        return None
    if expert is None and not erasure.is_known(service.workspace, person):
        return None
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
