"""The operator's own word on a question: invite this person, or leave it alone."""

import uuid

from whoknows.data.posts import Question
from whoknows.data.times import micros
from whoknows.dispatch.configuration import Configuration
from whoknows.dispatch.context import DispatchContext
from whoknows.dispatch.policy.rules import caps_of
from whoknows.dispatch.policy.selection import room
from whoknows.dispatch.policy.threads import ThreadState
from whoknows.dispatch.policy.timing import Timing
from whoknows.errors import WhoknowsError
from whoknows.store.service.ledger import Invitation, Load

_REASON = "was suggested by the community's operator"
_OBJECTIONS = {
    "never invited": "they are never invited",
    "opted out": "they have opted out",
    "away": "they are away",
    "muted": "they have muted one of its tags",
}


def invite(
    context: DispatchContext, config: Configuration, key: str, name: str, now: int
) -> Invitation:
    """Enter an invitation, however unlikely the router finds it. A person's own wishes hold."""
    person, (question, thread) = context.directory.identify(name), _read(context, key)
    ledger, rules, record = context.ledger, config.rules, context.records([person])[person]
    earlier, case = ledger.invitations(question=key), ledger.cases.get(key)
    if settled := context.threads.settled(thread, rules, earlier):
        raise WhoknowsError(f"Nobody can be invited to this question, since it is {settled}.")
    if case is not None and case.status == "left alone":
        raise WhoknowsError("This question is left alone: take it up again first.")
    permitted, objection = config.permitted(question), record.objection(question, rules, now)
    load = ledger.loads([person], now, recorded=not config.sending).get(person, Load())
    refusals = {
        "they asked it": person == question.author,
        "they have replied already": person in thread.repliers,
        "they have been invited already": any(one.person == person for one in earlier),
        _OBJECTIONS.get(objection or "", objection): objection is not None,
        "they may not be asked about it": permitted is not None and person not in permitted,
        "no channel reaches them": not config.reaches(record.contact),
        "they are at their cap": not room(caps_of(rules.policy, record.preference), load),
    }
    if refusal := next((why for why, holds in refusals.items() if holds), None):
        called = record.contact.name or record.contact.handle or person
        raise WhoknowsError(f"{called} cannot be invited to this question: {refusal}.")
    timing = Timing(rules.policy, context.forecaster.norms(now))
    invitation = Invitation(
        question=key,
        person=person,
        created_at=now,
        state="queued" if config.sending else "recorded",
        basis="operator",
        reasons=(_REASON,),
        channel=config.channel_for(record.contact),
        message=uuid.uuid4().hex,
        due_at=timing.next_good_time(record.preference.within_hours, now),
    )
    with context.database.transaction():
        _watch(context, key, question)
        for valid in context.still_valid([invitation]):
            ledger.add(valid)
        ledger.cases.nudge(key, rank=True)
    return invitation


def leave_alone(context: DispatchContext, key: str, *, undo: bool = False) -> None:
    """Invite nobody more to a question, and cancel what has not left. `undo` takes it up again."""
    question, cases = _read(context, key)[0], context.ledger.cases
    with context.database.transaction():
        _watch(context, key, question)
        if not undo:
            cases.update(key, status="left alone")
            context.ledger.cancel_unsent("the question is left alone", key)
        elif (case := cases.get(key)) and case.status == "left alone":
            cases.update(key, status="waiting")
        cases.nudge(key, rank=True)


def _read(context: DispatchContext, key: str) -> tuple[Question, ThreadState]:
    thread = context.threads.read([key])[key]
    if thread.question is None:
        raise WhoknowsError(f"There is no question {key}.")
    return thread.question, thread


def _watch(context: DispatchContext, key: str, question: Question) -> None:
    """A thread of the backlog has no case yet, and needs one for its outcome to be recorded."""
    context.ledger.cases.watch(key, micros(question.created_at or ""), question.labels)
