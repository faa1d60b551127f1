"""Telling the service about posts. A reply of 200 means that the change is on disk."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, cast

from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel, BeforeValidator, Field

from whoknows.api.operating import posting
from whoknows.api.operating.service import Service
from whoknows.data import limits
from whoknows.data.posts import Answer, Post, PostKind, kind_of
from whoknows.data.times import from_micros
from whoknows.server.context import Running
from whoknows.server.v1.fields import Id, Label, MaybeId, PathId, Strict, Tags, Text, Time, Title

router = APIRouter(prefix="/v1/posts", tags=["posts"])

#: The fields that a null leaves as they are, since they cannot be empty.
_NEVER_EMPTY = ("created_at", "question_id", "visibility", "closed", "draft")

People = Annotated[list[Id], Field(max_length=limits.MAX_PEOPLE_NAMED)]


class Posted(Strict):
    """A new post, or the fields to change in a known one."""

    id: Id
    kind: Annotated[PostKind, BeforeValidator(lambda v: v.lower() if isinstance(v, str) else v)]
    author: MaybeId = Field(None, description="An id or a handle. Null credits nobody.")
    created_at: Time | None = Field(None, description="ISO 8601 or Unix time; by default, now.")
    title: Title | None = None
    body: Text | None = Field(None, description="Plain text. What a reply quotes is not kept.")
    mentions: People | None = Field(
        None, description="Ids or handles of those notified; by default, read from the body."
    )
    tags: Tags = []
    category: Label | None = None
    url: Title | None = None
    visibility: Annotated[Label, Field(min_length=1)] | None = Field(
        None, description='"public", or the name of an audience in the settings.'
    )
    closed: bool | None = None
    draft: bool | None = None
    paths: list[str] | None = Field(None, description="The files that a change touches.")
    assignees: People | None = None
    later_tags: Tags = Field([], description="Tags that were added after the question was asked.")
    accepted_id: MaybeId = Field(None, description="The answer that solved the question.")
    accepted_at: Time | None = None
    question_id: MaybeId = Field(None, description="The thread of an answer or a comment.")
    score: int | None = Field(None, ge=-(2**30), le=2**30, description="An answer's votes.")


class Stored(BaseModel):
    """A post that is on disk."""

    id: str
    kind: PostKind
    changed: bool = Field(description="False if it was already stored just so.")
    detail: str | None = Field(default=None, description="With 202, why it has no effect yet.")


class Found(BaseModel):
    """A post. A reply has `question_id`, an answer `score`, and a question all from `title` on."""

    id: str
    kind: PostKind
    author: str | None
    created_at: datetime
    body: str | None
    mentions: list[str]
    question_id: str | None = None
    score: int | None = None
    title: str | None = None
    tags: list[str] | None = None
    later_tags: list[str] | None = None
    category: str | None = None
    url: str | None = None
    visibility: str | None = None
    closed: bool | None = None
    draft: bool | None = None
    paths: list[str] | None = None
    assignees: list[str] | None = None
    accepted_id: str | None = None
    accepted_at: datetime | None = None


@router.post(
    "",
    response_model_exclude_none=True,
    responses={202: {"model": Stored, "description": "An edit that awaits its post"}},
)
def store(posted: Posted, service: Running, response: Response) -> Stored:
    """Store a question, answer or comment. Sending one again is harmless, and is how to edit it.

    An edit that comes before its post gets 202, and takes effect when the post arrives. A post
    that was deleted gets 410.
    """
    given = {
        name: value
        for name, value in posted.model_dump(exclude_unset=True).items()
        if value is not None or name not in _NEVER_EMPTY
    }
    now = from_micros(service.clock())
    saved = posting.save(service.workspace, posted.kind, posted.id, given, now)
    if saved == "deleted":
        raise HTTPException(410, f"The {posted.kind} {posted.id!r} was deleted, which is final.")
    stored = Stored(id=posted.id, kind=posted.kind, changed=saved == "changed")
    if saved == "early":
        needed = "its created_at and a title" if posted.kind == "question" else "its question_id"
        response.status_code = 202
        stored.detail = (
            f"Held as an edit until the {posted.kind} arrives. A new one needs {needed}."
        )
    return stored


@router.post("/{id:path}/accept", status_code=204)
def accept(id: PathId, service: Running) -> None:
    """Mark an answer as its question's solution."""
    service.community.accept(_answer(service, id).question_id, id, from_micros(service.clock()))


@router.delete("/{id:path}/accept", status_code=204)
def unaccept(id: PathId, service: Running) -> None:
    """Take an answer's mark away."""
    posting.unaccept(service.workspace, _answer(service, id))


@router.get("/{id:path}", response_model_exclude_unset=True)
def get(id: PathId, service: Running, kind: PostKind | None = None) -> Found:
    """An imported or live post. Of those that share an id, a question comes first."""
    post = _posts(service, id, kind)[0]
    return Found.model_validate(asdict(post) | {"kind": kind_of(post)})


@router.delete("/{id:path}", status_code=204)
def delete(id: PathId, service: Running, kind: PostKind | None = None) -> None:
    """Remove a post for good, and cancel any invitations to it that have not gone out.

    An unknown post gets 404, and is not stored if it arrives later.
    """
    if not (posts := posting.find(service.workspace, id, kind)):
        posting.delete_in_advance(service.workspace, id, kind)
        raise _no_such_post(id, kind)
    if len(posts) > 1:
        raise HTTPException(409, f"A question and an answer have the id {id!r}: add ?kind=.")
    posting.delete(service.workspace, posts[0])


def _posts(service: Service, post_id: str, kind: PostKind | None) -> list[Post]:
    if not (posts := posting.find(service.workspace, post_id, kind)):
        raise _no_such_post(post_id, kind)
    return posts


def _no_such_post(post_id: str, kind: PostKind | None) -> HTTPException:
    return HTTPException(404, f"There is no {kind or 'post'} with the id {post_id!r}.")


def _answer(service: Service, post_id: str) -> Answer:
    return cast(Answer, _posts(service, post_id, "answer")[0])
