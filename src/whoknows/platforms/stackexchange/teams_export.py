"""The JSON export that a Stack Overflow for Teams admin downloads."""

from collections import defaultdict
from collections.abc import Sequence
from html import unescape
from pathlib import Path

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from whoknows.data.posts import Person, Question
from whoknows.platforms import saved
from whoknows.platforms.payloads import Payload, Shape, Time, parse_or_skip
from whoknows.platforms.threads import Reply, Thread
from whoknows.sources.io.documents import head, json_values
from whoknows.sources.io.streams import plain_name
from whoknows.store.importing.source import ExportContext, Source


class _Row(Payload):
    model_config = ConfigDict(alias_generator=to_camel)


class _ExportedPost(_Row):
    id: int
    post_type: str
    creation_date: Time
    post_state: str | None = None
    deletion_date: str | None = None
    closed_date: str | None = None
    owner_user_id: int | None = None
    parent_id: int | None = None
    accepted_answer_id: int | None = None
    title: str | None = None
    body: str | None = None
    body_markdown: str | None = None
    tags: list[str] | str | None = None
    score: int | None = Field(None, gt=-(2**31), lt=2**31)


class _ExportedComment(_Row):
    id: int
    post_id: int
    creation_date: Time
    deletion_date: str | None = None
    user_id: int | None = None
    reply_to_user_id: int | None = None
    text: str | None = None


class _ExportedUser(_Row):
    id: int
    display_name: str | None = None
    real_name: str | None = None


def recognises(path: Path) -> bool:
    """Whether this is an export's folder or its `posts.json`."""
    if not (path.is_dir() or plain_name(path).name == "posts.json"):
        return False
    posts = _files(path).get("posts.json")
    return posts is not None and b'"postType"' in head(posts)


def read(paths: Sequence[Path], context: ExportContext) -> Source:
    """The export as a source to import.

    `accounts.json`, which holds e-mail addresses, is never opened.
    """
    source = Source(str(paths[0]), complete=True, lacks={("questions", "url")})
    users = _rows(paths, "users", _ExportedUser, source)
    names = {user.id: unescape(user.display_name or user.real_name or "") for user in users}

    def person(user: int | None) -> Person | None:
        return Person(id=str(user), name=names.get(user) or None, bot=user < 0) if user else None

    questions, answers = {}, {}
    for post in _rows(paths, "posts", _ExportedPost, source):
        if post.deletion_date or (post.post_state or "").lower() == "deleted":
            source.skipped["deleted post"] += 1
        elif post.post_type.lower() == "question":
            questions[post.id] = post
        elif post.post_type.lower() == "answer":
            answers[post.id] = post
        else:
            source.skipped["not a question or an answer"] += 1
    accepted = {post.accepted_answer_id for post in questions.values()}
    replies = defaultdict(list)
    for post in answers.values():
        replies[post.parent_id].append(
            Reply(
                id=str(post.id),
                author=person(post.owner_user_id),
                created_at=post.creation_date,
                text=post.body or post.body_markdown,
                score=post.score,
                accepted=post.id in accepted,
            )
        )
    for comment in _rows(paths, "comments", _ExportedComment, source):
        under = answers.get(comment.post_id)
        if not comment.deletion_date:
            replies[under.parent_id if under else comment.post_id].append(
                Reply(
                    id=str(comment.id),
                    author=person(comment.user_id),
                    created_at=comment.creation_date,
                    text=comment.text,
                    mentions=(str(comment.reply_to_user_id),) if comment.reply_to_user_id else (),
                    comment=True,
                )
            )
    threads = [
        Thread(_question(post), person(post.owner_user_id), replies.pop(key, []), post.body, "html")
        for key, post in questions.items()
    ]
    source.skipped["reply to a missing question"] += sum(map(len, replies.values()))
    for file in (file for path in paths for file in _files(path).values()):
        if str(file) not in source.used:
            source.ignored[str(file)] = "nothing in it is used"
    return saved.fill(source, context, threads)


def _question(post: _ExportedPost) -> Question:
    return Question(
        id=str(post.id),
        created_at=post.creation_date,
        title=post.title,
        body=post.body_markdown,
        tags=tuple(post.tags.split("|") if isinstance(post.tags, str) else post.tags or ()),
        closed=bool(post.closed_date) or (post.post_state or "").lower() == "closed",
    )


def _files(path: Path) -> dict[str, Path]:
    """An export's files, by their names in lower case."""
    folder = path if path.is_dir() else path.parent
    return {plain_name(file).name: file for file in folder.iterdir() if file.is_file()}


def _rows(paths: Sequence[Path], table: str, shape: type[Shape], source: Source) -> list[Shape]:
    rows: list[Shape] = []
    for file in filter(None, (_files(path).get(f"{table}.json") for path in paths)):
        source.used[str(file)] = f"a Team's {table}"
        for where, value in json_values(file):
            rows += filter(None, [parse_or_skip(shape, value, where, source.skipped)])
    return rows
