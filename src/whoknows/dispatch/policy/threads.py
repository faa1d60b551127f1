"""A question with its replies, and whether it still needs help."""

from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from whoknows.data.posts import Answer, Comment, Question
from whoknows.dispatch.estimates.wording import cues_of
from whoknows.dispatch.policy.recommender import Recommender
from whoknows.dispatch.policy.rules import Rules
from whoknows.store.people.directory import Directory
from whoknows.store.service.cases import Cases, Status
from whoknows.store.service.ledger import Invitation
from whoknows.store.workspace import Workspace

Message = Answer | Comment


@dataclass(frozen=True)
class ThreadState:
    """A question, or None if it was deleted, and what has been written under it."""

    question: Question | None
    replies: Sequence[Answer] = ()  #: by people other than the asker, oldest first
    follow_ups: int = 0  #: the asker's own messages
    mentioned: frozenset[str] = frozenset()
    present: frozenset[str] = frozenset()  #: everyone who has written in it
    by_bot: bool = False

    @classmethod
    def of(cls, question: Question, messages: Iterable[Message], bots: Container[str]) -> Self:
        """Sort out a question's replies and comments."""
        messages = sorted(messages, key=lambda one: (one.created_at, one.id))
        asker = question.author
        others = [one for one in messages if asker is None or one.author != asker]
        posts: list[Question | Message] = [question, *messages]
        return cls(
            question,
            [one for one in others if isinstance(one, Answer) and (one.author or "") not in bots],
            len(messages) - len(others),
            frozenset(person for post in posts for person in post.mentions),
            frozenset(post.author for post in posts if post.author),
            asker is not None and asker in bots,
        )

    @property
    def repliers(self) -> set[str]:
        """Who has replied."""
        return {reply.author for reply in self.replies if reply.author}


def read_threads(
    workspace: Workspace, directory: Directory, ids: Collection[str]
) -> dict[str, ThreadState]:
    """The threads of some questions as they are now, imported and live posts alike."""
    posts = workspace.threads(ids) if ids else []
    people = directory.people({post.author for post in posts if post.author})
    bots = {person.id for person in people.values() if person.bot}
    messages: dict[str, list[Message]] = defaultdict(list)
    for post in posts:
        if not isinstance(post, Question):
            messages[post.question_id].append(post)
    return dict.fromkeys(ids, ThreadState(None)) | {
        post.id: ThreadState.of(post, messages[post.id], bots)
        for post in posts
        if isinstance(post, Question) and post.id
    }


def needing_help(workspace: Workspace, ids: Collection[str]) -> set[str]:
    """Those of these threads that ask for something, and that nobody has replied to or taken on."""
    cases = Cases(workspace.database)
    return {
        key
        for key, thread in read_threads(workspace, Directory(workspace), ids).items()
        if (question := thread.question) and not (thread.replies or thread.by_bot)
        if not (question.accepted_id or question.closed or question.draft or question.assignees)
        if not cues_of(question).notice
        and not ((case := cases.get(key)) and case.status == "left alone")
    }


class Threads:
    """Threads as a reader gives them, and the verdict on each."""

    def __init__(
        self, read: Callable[[Collection[str]], dict[str, ThreadState]], recommender: Recommender
    ) -> None:
        self.read, self._recommender = read, recommender

    def settled(
        self, thread: ThreadState, rules: Rules, invitations: Sequence[Invitation] = ()
    ) -> Status | None:
        """Why nobody should be invited to a thread, or None if it needs help."""
        question = thread.question
        if question is None:
            return "deleted"
        asked = {
            one.person
            for one in invitations
            if (one.sent_at or one.state == "recorded") and not one.declined_at
        }
        # Someone whom the service itself had assigned must not end its search when they pass.
        assigned = set(question.assignees) - {one.person for one in invitations}
        verdicts: dict[Status, object] = {
            "solved": question.accepted_id is not None,
            "closed": question.closed,
            "not routed": not rules.routes(question.category),
            "by a bot": thread.by_bot,
            "draft": question.draft,
        }
        if verdict := next((status for status, holds in verdicts.items() if holds), None):
            return verdict
        asked.update(rules.named(question))
        if any(person in asked or self._has_record(person, rules) for person in thread.repliers):
            return "answered"
        return "assigned" if assigned else None

    def _has_record(self, person: str, rules: Rules) -> bool:
        """Whether a reply of theirs is likely to be an answer, and no "me too"."""
        profile = self._recommender.profile(person)
        elsewhere = max(((profile and profile.answers) or 0) - 1, 0)
        return elsewhere >= rules.policy.record_answers
