"""From queued invitations to the message that leaves, with everything checked once more."""

from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

from whoknows.data.posts import PUBLIC, Question
from whoknows.dispatch.configuration import Configuration
from whoknows.dispatch.context import DispatchContext
from whoknows.dispatch.delivery.links import LinkSigner
from whoknows.platforms.channels.base import Channel, Digest, DigestEntry, Invitee, Message
from whoknows.store.service.ledger import PLAIN_REASON, Invitation


class Composed(NamedTuple):
    """A message, the invitations that it carries, and why each of the others must not go."""

    message: Message | Digest | None
    going: list[Invitation]
    cancelled: dict[Invitation, str]


class Composer:
    """Writes the messages of one channel under one configuration."""

    def __init__(self, context: DispatchContext, config: Configuration, channel: Channel) -> None:
        self._context, self._config, self._channel = context, config, channel
        self._signer = LinkSigner(context.database)
        # Others read a group's message, so it holds nobody's links.
        self._public_url = None if channel.group else config.settings.server.public_url

    def compose(self, invitations: list[Invitation], now: int) -> Composed:
        """The one message for invitations that travel together: an invitation or a digest."""
        going: dict[Invitation, tuple[Question, Invitee]] = {}
        cancelled: dict[Invitation, str] = {}
        for invitation in invitations:
            checked = self._check(invitation, now)
            if isinstance(checked, str):
                cancelled[invitation] = checked
            else:
                going[invitation] = checked
        if not going:
            return Composed(None, [], cancelled)
        first, (question, person) = next(iter(going.items()))
        key, site, repeat = first.message or "", self._context.workspace.site, first.cut_offs > 0
        message: Message | Digest
        if first.digest:
            entries = tuple(DigestEntry(each, invitee.reasons) for each, invitee in going.values())
            message = Digest(key=key, person=person, entries=entries, site=site, repeat=repeat)
        else:
            people = tuple(invitee for _, invitee in going.values())
            message = Message(key=key, question=question, people=people, site=site, repeat=repeat)
        return Composed(message, list(going), cancelled)

    def _check(self, invitation: Invitation, now: int) -> tuple[Question, Invitee] | str:
        """The question and the person as they stand now, or the objection to inviting them."""
        context, rules, person = self._context, self._config.rules, invitation.person
        thread = context.threads.read([invitation.question])[invitation.question]
        others = context.ledger.invitations(question=invitation.question)
        settled, question = context.threads.settled(thread, rules, others), thread.question
        if settled or question is None:
            return f"the question is {settled}"
        record, permitted = context.records([person])[person], self._config.permitted(question)
        if objection := record.objection(question, rules, now):
            return objection
        if invitation.declined_at is not None:
            return "passed"
        if person in thread.repliers or person == question.author:
            return "replied"
        if permitted is not None and person not in permitted:
            return "not allowed"
        if (address := self._channel.address(record.contact)) is None:
            return "unreachable"
        is_member = self._config.link.is_member
        if is_member is not None and not is_member(record.contact):
            return "no longer a member of the site"
        public_url = self._public_url
        invitee = Invitee(
            id=person,
            address=address,
            name=record.contact.name,
            reasons=self._reasons(invitation),
            links=self._signer.links(public_url, invitation.question, person)
            if public_url
            else None,
        )
        return replace(question, url=question.url or self._url(question, invitation)), invitee

    def _reasons(self, invitation: Invitation) -> tuple[str, ...]:
        """The stored reasons, unless a thread that they cite has been deleted or restricted."""
        public = self._context.workspace.public_questions(invitation.cited)
        return invitation.reasons if public >= set(invitation.cited) else (PLAIN_REASON,)

    def _url(self, question: Question, invitation: Invitation) -> str | None:
        """Where to read a question that has no address of its own."""
        if template := self._config.settings.delivery.question_url:
            return template.replace("{id}", quote(invitation.question, safe=""))
        if self._public_url and question.visibility == PUBLIC:
            person = invitation.person
            return self._signer.link(self._public_url, invitation.question, person, "question")
        return None
