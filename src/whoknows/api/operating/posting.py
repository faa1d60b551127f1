"""Posts that arrive, change and go one at a time."""

from collections.abc import Mapping
from dataclasses import fields, replace
from datetime import datetime
from typing import Any, Literal

from whoknows.api.routing.community import Community
from whoknows.data.posts import RECORD_TYPES, Answer, Deletion, Question, kind_of, refuse_future
from whoknows.errors import WhoknowsError
from whoknows.store.workspace import Workspace

PostKind = Literal["question", "answer"]
Post = Question | Answer


def find(workspace: Workspace, post_id: str, kind: PostKind | None = None) -> list[Post]:
    """The posts with an id, imported or live. A question and an answer may share one."""
    kinds: tuple[PostKind, ...] = (kind,) if kind else ("question", "answer")
    found = (workspace.get(one, post_id) for one in kinds)
    return [post for post in found if isinstance(post, Post)]


def save(
    workspace: Workspace, kind: PostKind, post_id: str, given: Mapping[str, Any], now: datetime
) -> bool:
    """Store a new post, or change the given fields of a known one. True if anything changed.

    Fields that are left out keep their values, so that a repeated delivery cannot make a question
    public again or undo its solution.
    """
    refuse_future(given.get("created_at"), now)
    record_type = RECORD_TYPES[kind]
    values = {field.name: given[field.name] for field in fields(record_type) if field.name in given}
    # The imported tables are searched before the write lock is taken, as that can take a while.
    earlier = workspace.get(kind, post_id)
    with workspace.database.transaction():
        known = workspace.journal.get(kind, post_id) or earlier
        if isinstance(known, Post):
            post = replace(known, **values)
            return post != known and bool(workspace.put([post]))
        if kind == "answer" and "question_id" not in values:
            raise WhoknowsError("A new answer needs a question_id.")
        values = {"id": post_id, "created_at": now, **values}
        return bool(workspace.put([record_type(**values)]))


def delete(community: Community, post: Post) -> None:
    """Remove a post. A question whose solution it was is open again."""
    with community.workspace.database.transaction():
        if isinstance(post, Answer):
            unaccept(community, post)
        community.observe(Deletion(kind=kind_of(post), id=post.id or ""))


def unaccept(community: Community, answer: Answer) -> None:
    """Take the mark from an answer, if it has it."""
    with community.workspace.database.transaction():
        question = community.workspace.get("question", answer.question_id)
        if isinstance(question, Question) and question.accepted_id == answer.id:
            community.accept(answer.question_id, None)
