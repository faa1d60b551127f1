"""Turning the questions collected for a person into their one digest of the day."""

import uuid

from whoknows.data.times import DAY
from whoknows.dispatch.configuration import Configuration
from whoknows.dispatch.context import DispatchContext, PersonRecord
from whoknows.dispatch.policy.rules import caps_of
from whoknows.dispatch.policy.selection import room
from whoknows.dispatch.policy.timing import Timing
from whoknows.store.service.cases import OPEN
from whoknows.store.service.ledger import Invitation, Load


def compile_digests(context: DispatchContext, config: Configuration, now: int) -> None:
    """Queue a digest for everyone whose time has come, or put theirs off if it may not go yet."""
    ledger, policy = context.ledger, config.rules.policy
    if not (people := ledger.digests_due(now)):
        return
    timing, recorded = Timing(policy, context.forecaster.norms(now)), not config.sending
    loads = ledger.loads(people, now, recorded=recorded)
    for person, record in context.records(people).items():
        collected = ledger.invitations(person=person, state="collected", digest=True)
        wanted = _still_wanted(context, config, record, collected, now)
        wanted.sort(key=lambda one: (one.basis != "named", -(one.probability or 0), one.question))
        later = timing.next_digest(person, record.preference, now)
        last = ledger.last_digest(person, now, recorded=recorded)
        going = wanted[: policy.digest_size]
        suits = timing.hours_of(person, record.preference, learnt=True)
        if last is not None:
            going, later = [], timing.next_good_time(suits, last + DAY)
        elif not (
            suits(now) and room(caps_of(policy, record.preference), loads.get(person, Load()))
        ):
            going = []
        message = {
            "state": "recorded" if recorded else "queued",
            "channel": config.channel_for(record.contact, digest=True),
            "message": uuid.uuid4().hex,
            "created_at": now,
            "due_at": 0,
        }
        with context.database.transaction():
            # The operator may have had some cancelled in the meantime.
            for entry in ledger.invitations(person=person, state="collected", digest=True):
                if entry.question not in {one.question for one in wanted}:
                    ledger.discard(entry)
                elif entry.question in {one.question for one in going}:
                    ledger.update(entry, **message)
                else:
                    ledger.update(entry, due_at=later)


def _still_wanted(
    context: DispatchContext,
    config: Configuration,
    record: PersonRecord,
    entries: list[Invitation],
    now: int,
) -> list[Invitation]:
    """Those whose questions are still open, and news to a person who still takes them."""
    ledger, rules, person = context.ledger, config.rules, record.contact.id
    if not config.reaches(record.contact, digest=True):
        return []
    threads, wanted = context.threads.read([one.question for one in entries]), []
    for entry in entries:
        thread, case = threads[entry.question], ledger.cases.get(entry.question)
        invitations = ledger.invitations(question=entry.question)
        told = thread.present | thread.mentioned | {one.person for one in invitations}
        if (
            thread.question is not None
            and case is not None
            and case.status in OPEN
            and person not in told
            and not context.threads.settled(thread, rules, invitations)
            and not record.objection(thread.question, rules, now)
        ):
            wanted.append(entry)
    return wanted
