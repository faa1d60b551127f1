"""A question with its replies, and whether it still needs help."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from whoknows.data.posts import Answer, Question
from whoknows.dispatch.policy.recommender import Recommender
from whoknows.dispatch.policy.rules import Rules
from whoknows.store.people.directory import Directory
from whoknows.store.service.cases import Status
from whoknows.store.service.ledger import Invitation


@dataclass(frozen=True)
class ThreadState:
    """A question, or None if it was deleted, and the replies by people other than its asker."""

    question: Question | None
    replies: Sequence[Answer] = ()

    @property
    def repliers(self) -> set[str]:
        """Who has replied."""
        return {reply.author for reply in self.replies if reply.author}


class Threads:
    """Reads threads as they are now, from the journal and the imported tables alike."""

    def __init__(self, recommender: Recommender, directory: Directory) -> None:
        self._recommender, self._directory = recommender, directory
        self._workspace = recommender.workspace
        self._newest_imported: tuple[int, datetime | None] = (-1, None)

    def read(self, ids: Collection[str]) -> dict[str, ThreadState]:
        """The threads of some questions."""
        journal = self._workspace.journal
        found = self._workspace.get_many("question", ids)
        questions = {key: one for key, one in found.items() if isinstance(one, Question)}
        answers = {one: journal.answers_to(one) for one in questions}
        for key, imported in self._imported_answers(questions.values()).items():
            answers[key] += [a for a in imported if journal.get("answer", a.id) is None]
        authors = {answer.author for listed in answers.values() for answer in listed}
        people = self._directory.people([author for author in authors if author])
        bots = {person.id for person in people.values() if person.bot}
        threads = dict.fromkeys(ids, ThreadState(None))
        for key, question in questions.items():
            not_replies = bots | {question.author} - {None}
            threads[key] = ThreadState(
                question, [a for a in answers[key] if a.author not in not_replies]
            )
        return threads

    def settled(
        self, thread: ThreadState, rules: Rules, invitations: Sequence[Invitation]
    ) -> Status | None:
        """Why nobody should be invited to a thread, or None if it needs help."""
        question = thread.question
        if question is None:
            return "deleted"
        if question.accepted_id is not None:
            return "solved"
        if question.closed:
            return "closed"
        if not rules.routes(question.category):
            return "not routed"
        asked = {one.person for one in invitations if one.sent_at and not one.declined_at}
        asked.update(rules.named(question.labels))
        for person in thread.repliers:
            profile = self._recommender.profile(person)
            here = sum(reply.author == person for reply in thread.replies)
            elsewhere = max(((profile and profile.answers) or 0) - here, 0)
            if rules.is_help(elsewhere, asked=person in asked):
                return "answered"
        return None

    def _imported_answers(self, questions: Collection[Question]) -> dict[str, list[Answer]]:
        generation = self._workspace.version().generation
        if self._newest_imported[0] != generation:
            last = self._workspace.bulk().answers.select(pl.col("created_at").max())
            self._newest_imported = (generation, last.collect().item())
        # Most live questions are newer than every imported answer, which saves reading them.
        newest = self._newest_imported[1]
        older = [q.id for q in questions if newest and q.created_at and q.created_at <= newest]
        answers: dict[str, list[Answer]] = defaultdict(list)
        if older:
            rows = self._workspace.bulk().answers.filter(pl.col("question_id").is_in(older))
            for row in rows.collect().iter_rows(named=True):
                answers[row["question_id"]].append(Answer(**row))
        return answers
