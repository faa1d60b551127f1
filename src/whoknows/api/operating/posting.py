"""Posts that arrive, change and go one at a time."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from datetime import datetime
from typing import Any, Literal

from whoknows.data.posts import (
    POST_KINDS,
    PUBLIC,
    RECORD_TYPES,
    Answer,
    Deletion,
    Post,
    PostKind,
    Question,
    Record,
    clean_tag,
    kind_of,
    refuse_future,
)
from whoknows.errors import WhoknowsError
from whoknows.sources.io.markup import mentioned_names, own_text
from whoknows.store.journal import partial_post
from whoknows.store.people.directory import Directory
from whoknows.store.workspace import Workspace

#: What became of a post that was sent. An "early" edit waits for the post that it belongs to.
Saved = Literal["changed", "unchanged", "early", "deleted"]

_CONTENT = {"title", "body", "tags", "category", "paths"}


def find(workspace: Workspace, post_id: str, kind: PostKind | None = None) -> list[Post]:
    """The posts with an id, imported or live. A question and an answer may share one.

    Sites number comments apart, so without a `kind` one is meant only if no other post had the id.
    """
    kinds = [kind] if kind else POST_KINDS[:2]
    posts = [post for one in kinds if isinstance(post := workspace.get(one, post_id), Post)]
    if posts or kind or any(workspace.tombstones.holds(one, post_id) for one in kinds):
        return posts
    return find(workspace, post_id, "comment")


def observe(workspace: Workspace, records: Iterable[Record], now: datetime) -> int:
    """Store whole records, with their people resolved. Returns how many changed anything."""
    directory, changed = Directory(workspace), 0
    with workspace.database.transaction():
        # One at a time, since a post may name a person whom the record before it describes.
        for record in records:
            if isinstance(record, Post):
                refuse_future(record.created_at, now)
                given = {field.name: getattr(record, field.name) for field in fields(record)}
                if not record.mentions:
                    del given["mentions"]
                record = replace(record, **_resolved(directory, kind_of(record), given, None))
            changed += workspace.put([record])
    return changed


def save(
    workspace: Workspace, kind: PostKind, post_id: str, given: Mapping[str, Any], now: datetime
) -> Saved:
    """Store a new post, or change the given fields of a known one.

    Fields that are left out keep their values, so that a repeated delivery cannot make a question
    public again or undo its solution.
    """
    for name in ("created_at", "accepted_at"):
        refuse_future(given.get(name), now)
    values = {f.name: given[f.name] for f in fields(RECORD_TYPES[kind]) if f.name in given}
    if kind != "question" and clean_tag(given.get("visibility") or PUBLIC) != PUBLIC:
        # A reply has no audience of its own, so the text of a private one is not kept.
        values |= {"body": None, "mentions": ()}
    # The imported tables are searched before the write lock is taken, as that can take a while.
    generation, earlier = workspace.version().generation, workspace.get(kind, post_id)
    values = _resolved(Directory(workspace), kind, values, earlier)
    _refuse_foreign_answer(workspace, post_id, values.get("accepted_id"))
    with workspace.database.transaction():
        if workspace.tombstones.holds(kind, post_id):
            return "deleted"
        if workspace.version().generation != generation:
            earlier = workspace.get(kind, post_id)
        known = workspace.journal.get(kind, post_id) or earlier
        if "accepted_id" in values and values["accepted_id"] != getattr(known, "accepted_id", None):
            values["accepted_at"] = values["accepted_id"] and (values.get("accepted_at") or now)
        if isinstance(known, Post):
            post = workspace.forgotten.edited(known, values)
        elif _is_whole(kind, values):
            post = partial_post(kind, post_id, {"created_at": now} | values)
        else:
            workspace.hold_edit(partial_post(kind, post_id, values), values.keys() - {"id"})
            return "early"
        return "changed" if post != known and workspace.put([post]) else "unchanged"


def _is_whole(kind: PostKind, values: Mapping[str, Any]) -> bool:
    """Whether these fields are a new post's, and not an edit's that has overtaken its post."""
    origin = ("author" in values) + ("created_at" in values)
    if kind == "question":
        # A title with tags is all that an anonymous question needs.
        return origin + bool(values.keys() & _CONTENT) >= 2 or values.keys() >= {"title", "tags"}
    if origin and "question_id" not in values:
        raise WhoknowsError(f"A new {kind} needs a question_id.")
    return "question_id" in values


def _resolved(
    directory: Directory, kind: PostKind, given: Mapping[str, Any], known: object
) -> dict[str, Any]:
    """Fields with ids for the people in them, and without the text that a reply quotes."""
    values = dict(given)
    if kind != "question" and values.get("body"):
        values["body"] = own_text(values["body"])
    if values.get("author") is not None:
        values["author"] = directory.identify_or_new(values["author"])
        if values["author"] is None:  # erased
            values["body"] = None
    for name in values.keys() & {"mentions", "assignees"}:
        values[name] = list(filter(None, map(directory.identify_or_new, values[name] or ())))
    if "body" in values and "mentions" not in values:
        # Mentions that were listed outlast an edit of the text.
        before = getattr(known, "mentions", ())
        if not before or list(before) == _mentioned(directory, getattr(known, "body", None)):
            values["mentions"] = _mentioned(directory, values["body"])
    return values


def _mentioned(directory: Directory, text: str | None) -> list[str]:
    """The people whom a text mentions. `@Override` is nobody's, and so no mention."""
    matches = map(directory.match, mentioned_names(own_text(text)))
    return list(dict.fromkeys(match.ids[0] for match in matches if len(match.ids) == 1))


def _refuse_foreign_answer(workspace: Workspace, question_id: str, answer_id: str | None) -> None:
    """An answer that has not arrived yet may still be the solution."""
    answer = workspace.get("answer", answer_id) if answer_id else None
    if isinstance(answer, Answer) and answer.question_id != question_id:
        raise WhoknowsError(f"The question {question_id} has no answer {answer_id}.")


def delete(workspace: Workspace, post: Post) -> None:
    """Remove a post for good. A question whose solution it was is open again."""
    with workspace.database.transaction():
        if isinstance(post, Answer):
            unaccept(workspace, post)
        workspace.put([Deletion(kind=kind_of(post), id=post.id or "")])


def delete_in_advance(workspace: Workspace, post_id: str, kind: PostKind | None) -> None:
    """Keep out a post whose deletion has overtaken it. A repeated deletion does nothing."""
    kinds = [kind] if kind else POST_KINDS
    with workspace.database.transaction():
        if not any(workspace.tombstones.holds(one, post_id) for one in kinds):
            workspace.bury({one: [post_id] for one in kinds}, purged=True)


def unaccept(workspace: Workspace, answer: Answer) -> None:
    """Take the mark from an answer, if it has it."""
    with workspace.database.transaction():
        question = workspace.get("question", answer.question_id)
        if isinstance(question, Question) and question.accepted_id == answer.id:
            workspace.put([replace(question, accepted_id=None, accepted_at=None)])
