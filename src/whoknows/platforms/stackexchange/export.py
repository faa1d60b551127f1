"""The JSON export that a Stack Overflow for Teams admin downloads, zipped or unpacked."""

import json
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from html import unescape
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from whoknows.data.posts import Person, Question
from whoknows.errors import WhoknowsError
from whoknows.platforms.payloads import Payload, Shape, Time, parse
from whoknows.platforms.threads import Reply, Thread, history_of, posts_of
from whoknows.sources.io.streams import DAMAGE, check_expansion
from whoknows.store.importing.source import Source

_Member = Path | zipfile.Path
_DAMAGE = (*DAMAGE, ValueError, RuntimeError)


class _Post(Payload):
    model_config = ConfigDict(alias_generator=to_camel)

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


class _User(Payload):
    model_config = ConfigDict(alias_generator=to_camel)

    id: int
    display_name: str | None = None
    real_name: str | None = None


def recognises(path: Path) -> bool:
    """Whether this is an export's zip file, its folder or its `posts.json`."""
    try:
        with _members(path) as members:
            if "posts.json" not in members:
                return False
            with members["posts.json"].open("rb") as posts:
                return b'"postType"' in posts.read(1 << 20)
    except _DAMAGE:
        return False


def read(path: Path) -> Source:
    """The export as a source to import.

    `accounts.json`, which holds e-mail addresses, is never opened.
    """
    with _members(path) as members:
        posts = _items(members["posts.json"], _Post)
        users = _items(members["users.json"], _User) if "users.json" in members else []
    names = {user.id: unescape(user.display_name or user.real_name or "") for user in users}

    def owner(post: _Post) -> Person | None:
        if not (user := post.owner_user_id):
            return None
        return Person(id=str(user), name=names.get(user) or None, bot=user < 0)

    skipped: Counter[str] = Counter()
    questions, answers = [], defaultdict(list)
    for post in posts:
        if post.deletion_date or (post.post_state or "").lower() == "deleted":
            skipped["deleted post"] += 1
        elif post.post_type.lower() == "question":
            questions.append(post)
        elif post.post_type.lower() == "answer":
            answers[post.parent_id].append(post)
        else:
            skipped["not a question or an answer"] += 1
    threads = []
    for post in questions:
        replies = [
            Reply(
                id=str(answer.id),
                author=owner(answer),
                created_at=answer.creation_date,
                text=answer.body or answer.body_markdown,
                score=answer.score,
                accepted=answer.id == post.accepted_answer_id,
            )
            for answer in answers.pop(post.id, ())
        ]
        threads.append(Thread(_question(post), owner(post), replies, post.body, "html"))
    skipped["answer to a missing question"] += sum(map(len, answers.values()))
    parts = [history_of(posts_of(threads, skipped))]
    return Source(str(path), parts, complete=True, skipped=skipped, lacks={("questions", "url")})


def _question(post: _Post) -> Question:
    return Question(
        id=str(post.id),
        created_at=post.creation_date,
        title=post.title,
        body=post.body_markdown,
        tags=tuple(post.tags.split("|") if isinstance(post.tags, str) else post.tags or ()),
        closed=bool(post.closed_date) or (post.post_state or "").lower() == "closed",
    )


@contextmanager
def _members(path: Path) -> Iterator[dict[str, _Member]]:
    """An export's files, by their names in lower case."""
    if path.suffix.lower() == ".zip" and path.is_file():
        with zipfile.ZipFile(path) as archive:
            members = (zipfile.Path(archive, name) for name in archive.namelist())
            yield {member.name.lower(): member for member in members}
    elif path.is_dir() or path.name.lower() == "posts.json":
        folder = path if path.is_dir() else path.parent
        yield {file.name.lower(): file for file in folder.iterdir()}
    else:
        yield {}


def _items(member: _Member, shape: type[Shape]) -> list[Shape]:
    try:
        if isinstance(member, zipfile.Path):
            entry = member.root.getinfo(member.at)
            check_expansion(member, entry.compress_size, entry.file_size)
        items: Any = json.loads(member.read_bytes())
    except _DAMAGE as error:
        raise WhoknowsError(f"Cannot read {member}: {error}.") from None
    if not isinstance(items, list):
        raise WhoknowsError(f"{member} does not hold a JSON list.")
    return [parse(shape, item, f"item {n} of {member}") for n, item in enumerate(items, 1)]
