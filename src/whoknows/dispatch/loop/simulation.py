"""A policy played over history: who would have been invited, and who of them answered anyway."""

import heapq
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np

from whoknows.data.posts import Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY
from whoknows.data.vocabulary import UNKNOWN
from whoknows.dispatch.policy.rules import Candidate, Rules, caps_of, depth
from whoknows.dispatch.policy.selection import Request, choose, room
from whoknows.dispatch.settings.schema import Policy
from whoknows.routers.base import Run
from whoknows.store.service.ledger import Invitation, Load
from whoknows.store.service.preferences import Preference

CAVEAT = (
    "A hit is an invited person who answered although nobody asked them. History cannot show "
    "what an invitation would have changed: set policy.hold_back to measure that."
)


def unrestrained(policy: Policy) -> Policy:
    """A ranking alone: the top few for each of the same questions, at once and with no caps."""
    return Policy(
        categories=policy.categories,
        audiences=policy.audiences,
        per_question=policy.per_question,
        most_per_question=policy.per_question,
        wait_minutes=0,
        batch_minutes=0,
        per_day=1_000_000,
        per_week=1_000_000,
        quiet_days=36_600,
        min_probability=0,
        newcomer_share=0,
    )


@dataclass
class _Thread:
    question: Question
    row: int
    asked_at: int
    replies: list[tuple[int, str]] = field(default_factory=list)
    winner: str | None = None
    invitations: list[Invitation] = field(default_factory=list)


class Replay:
    """One router's run under one set of rules. Nobody passes, opts out or is out of reach."""

    def __init__(self, timeline: Timeline, run: Run, rules: Rules) -> None:
        self._timeline, self._run, self._rules = timeline, run, rules
        self._ids = timeline.people.series().to_list()
        self._threads = [t for t in self._read_threads() if rules.routes(t.question.category)]
        self._answers: Counter[str] = Counter()
        self._last_active: dict[str, int] = {}
        self._posts_seen = [0, 0]
        self._sent: dict[str, list[int]] = defaultdict(list)

    def play(self) -> dict[str, int]:
        """Invite in time order, and return the hits and the load."""
        rules = self._rules
        due = [(rules.ready_at(one.asked_at), place) for place, one in enumerate(self._threads)]
        heapq.heapify(due)
        while due:
            now, batch = due[0][0], []
            while due and due[0][0] == now:
                batch.append(heapq.heappop(due)[1])
            self._catch_up(now)
            batch = [place for place in batch if self._needs_help(self._threads[place], now)]
            self._invite([self._threads[place] for place in batch], now)
            for place in batch:
                thread = self._threads[place]
                seats = rules.seats(thread.invitations, None, now)
                heapq.heappush(due, (rules.next_look(seats, thread.asked_at, now), place))
        return self._figures()

    def _read_threads(self) -> list[_Thread]:
        timeline, rows = self._timeline, self._run.questions
        columns = timeline.question_columns(rows, "id", "author", "tags", "category", "visibility")
        threads = {
            row: _Thread(Question(**values), row, int(timeline.asked_at[row]))
            for row, values in zip(rows, columns.iter_rows(named=True), strict=True)
        }
        of = timeline.answer_question
        known = (of >= rows.start) & (of < rows.stop) & (timeline.answerer != UNKNOWN)
        for answer in np.flatnonzero(known).tolist():
            thread, person = threads[int(of[answer])], self._ids[timeline.answerer[answer]]
            if person != thread.question.author:
                thread.replies.append((int(timeline.answered_at[answer]), person))
                if timeline.accepted[thread.row] == answer:
                    thread.winner = person
        return list(threads.values())

    def _catch_up(self, now: int) -> None:
        timeline = self._timeline
        posts = ((timeline.asked_at, timeline.asker), (timeline.answered_at, timeline.answerer))
        for kind, (times, authors) in enumerate(posts):
            new = slice(self._posts_seen[kind], int(np.searchsorted(times, now)))
            self._posts_seen[kind] = new.stop
            for time, code in zip(times[new].tolist(), authors[new].tolist(), strict=True):
                if code != UNKNOWN:
                    person = self._ids[code]
                    self._last_active[person] = max(time, self._last_active.get(person, time))
                    self._answers[person] += kind

    def _needs_help(self, thread: _Thread, now: int) -> bool:
        rules = self._rules
        if now >= min(thread.asked_at + rules.max_age, self._timeline.accepted_at[thread.row] + 1):
            return False
        asked = {one.person for one in thread.invitations} | set(
            rules.named(thread.question.labels)
        )
        replies = Counter(person for time, person in thread.replies if time < now)
        return not any(
            rules.is_help(self._answers[person] - here, asked=person in asked)
            for person, here in replies.items()
        )

    def _invite(self, threads: list[_Thread], now: int) -> None:
        rules, loads = self._rules, dict[str, Load]()
        caps = caps_of(rules.policy, Preference())
        seats = [(one, rules.seats(one.invitations, None, now).free) for one in threads]
        needy = [(thread, free) for thread, free in seats if free]

        def has_room(candidate: Candidate) -> bool:
            if candidate.id not in loads:
                sent = self._sent.get(candidate.id, [])
                day, week = (len(sent) - bisect_right(sent, now - days * DAY) for days in (1, 7))
                loads[candidate.id] = Load(day, week)
            return room(caps, loads[candidate.id]) > 0

        if not needy:
            return
        in_batch, requests = sum(free for _, free in needy), []
        for thread, free in needy:
            key, invited = thread.question.id or "", len(thread.invitations)
            newcomers = rules.newcomer_seats(key, invited, free) > 0
            candidates = filter(has_room, self._candidates(thread, now))
            requests.append(
                Request(
                    key,
                    free,
                    invited,
                    list(islice(candidates, depth(in_batch, newcomers=newcomers))),
                )
            )
        chosen = choose(rules, requests, dict.fromkeys(loads, caps), loads, {})
        for (thread, _), request, choices in zip(needy, requests, chosen, strict=True):
            for one, _ in choices:
                self._sent[one.id].append(now)
                thread.invitations.append(
                    Invitation(
                        question=request.question, person=one.id, created_at=now, state="sent"
                    )
                )

    def _candidates(self, thread: _Thread, now: int) -> Iterator[Candidate]:
        rules, question = self._rules, thread.question
        only, named = rules.permitted(question), rules.named(question.labels)
        out = {one.person for one in thread.invitations} | {question.author} | rules.never
        out.update(person for time, person in thread.replies if time < now)
        quiet_before = now - int(rules.policy.quiet_days * DAY)
        chances = dict(self._ranking(thread.row)) if named else {}
        first = ((person, chances.get(person)) for person in named)
        for person, chance in chain(first, self._ranking(thread.row)):
            if person not in out and (only is None or person in only):
                out.add(person)
                record = self._answers[person], self._last_active.get(person)
                candidate = Candidate(person, chance, *record, named=person in named)
                if rules.objection(candidate, quiet_before) is None:
                    yield candidate

    def _ranking(self, row: int) -> Iterator[tuple[str, float]]:
        run, place = self._run, row - self._run.questions.start
        codes = run.people[place].tolist()
        if run.probabilities is not None:
            chances = run.probabilities[place].tolist()
        else:
            # Scores that are not probabilities only give an order, and never cause silence.
            floor = self._rules.policy.min_probability
            chances = [floor + 1 / rank for rank in range(1, len(codes) + 1)]
        return ((self._ids[c], p) for c, p in zip(codes, chances, strict=True) if c != UNKNOWN)

    def _figures(self) -> dict[str, int]:
        invited = [(thread, {one.person for one in thread.invitations}) for thread in self._threads]
        hits = [len(people & {one for _, one in thread.replies}) for thread, people in invited]
        peaks = (
            place + 1 - bisect_right(times, time - DAY)
            for times in self._sent.values()
            for place, time in enumerate(times)
        )
        return {
            "questions": len(self._threads),
            "invitations": sum(len(people) for _, people in invited),
            "hits": sum(hits),
            "accepted_hits": sum(thread.winner in people for thread, people in invited),
            "questions_hit": sum(map(bool, hits)),
            "people": len(self._sent),
            "busiest": max(map(len, self._sent.values()), default=0),
            "busiest_day": max(peaks, default=0),
        }
