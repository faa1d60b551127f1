"""Telling the service about posts. A reply of 200 means that the change is on disk."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, cast

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, BeforeValidator, Field

from whoknows.api.operating import posting
from whoknows.api.operating.posting import Post, PostKind
from whoknows.api.operating.service import Service
from whoknows.data.posts import Answer, kind_of
from whoknows.data.times import from_micros
from whoknows.server.context import Running
from whoknows.server.v1.fields import Id, Label, MaybeId, PathId, Tags, Text, Time, Title

router = APIRouter(prefix="/v1/posts", tags=["posts"])

#: The fields that a null leaves as they are, since they cannot be empty.
_NEVER_EMPTY = ("created_at", "question_id", "visibility", "closed")


class Posted(BaseModel):
    """A new post, or the fields to change in a known one."""

    id: Id
    kind: Annotated[PostKind, BeforeValidator(lambda v: v.lower() if isinstance(v, str) else v)]
    author: MaybeId = None
    created_at: Time | None = Field(None, description="ISO 8601 or Unix time; by default, now.")
    title: Title | None = None
    body: Text | None = Field(None, description="Plain text. An answer's is not kept.")
    tags: Tags = []
    category: Label | None = None
    url: Title | None = None
    visibility: Annotated[Label, Field(min_length=1)] | None = Field(
        None, description='"public", or the name of an audience in the settings.'
    )
    closed: bool | None = None
    question_id: MaybeId = Field(None, description="The question that an answer is to.")
    score: int | None = Field(None, ge=-(2**30), le=2**30, description="An answer's votes.")


class Stored(BaseModel):
    """A post that is on disk."""

    id: str
    kind: PostKind
    changed: bool = Field(description="False if it was already stored just so.")


class Found(BaseModel):
    """A post. A question has the fields from `title` on, and an answer the two before."""

    id: str
    kind: PostKind
    author: str | None
    created_at: datetime
    question_id: str | None = None
    score: int | None = None
    title: str | None = None
    body: str | None = None
    tags: list[str] | None = None
    category: str | None = None
    url: str | None = None
    visibility: str | None = None
    closed: bool | None = None
    accepted_id: str | None = None
    accepted_at: datetime | None = None


@router.post("")
def store(posted: Posted, service: Running) -> Stored:
    """Store a question or an answer. Sending one again is harmless, and is how to edit it."""
    given = {
        name: value
        for name, value in posted.model_dump(exclude_unset=True).items()
        if value is not None or name not in _NEVER_EMPTY
    }
    now = from_micros(service.clock())
    changed = posting.save(service.workspace, posted.kind, posted.id, given, now)
    return Stored(id=posted.id, kind=posted.kind, changed=changed)


@router.post("/{id:path}/accept", status_code=204)
def accept(id: PathId, service: Running) -> None:
    """Mark an answer as its question's solution."""
    service.community.accept(_answer(service, id).question_id, id, from_micros(service.clock()))


@router.delete("/{id:path}/accept", status_code=204)
def unaccept(id: PathId, service: Running) -> None:
    """Take an answer's mark away."""
    posting.unaccept(service.community, _answer(service, id))


@router.get("/{id:path}", response_model_exclude_unset=True)
def get(id: PathId, service: Running, kind: PostKind | None = None) -> Found:
    """An imported or live post. Where a question and an answer share the id, the question."""
    post = _posts(service, id, kind)[0]
    return Found.model_validate(asdict(post) | {"kind": kind_of(post)})


@router.delete("/{id:path}", status_code=204)
def delete(id: PathId, service: Running, kind: PostKind | None = None) -> None:
    """Remove a post, and cancel any invitations to it that have not gone out."""
    post, *others = _posts(service, id, kind)
    if others:
        raise HTTPException(409, f"A question and an answer have the id {id!r}: add ?kind=.")
    posting.delete(service.community, post)


def _posts(service: Service, post_id: str, kind: PostKind | None) -> list[Post]:
    if not (posts := posting.find(service.workspace, post_id, kind)):
        raise HTTPException(404, f"There is no {kind or 'post'} with the id {post_id!r}.")
    return posts


def _answer(service: Service, post_id: str) -> Answer:
    return cast(Answer, _posts(service, post_id, "answer")[0])
