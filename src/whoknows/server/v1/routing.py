"""Asking who knows. Nothing here stores a post or invites anyone."""

from itertools import groupby
from typing import Annotated, Self

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import AfterValidator, BaseModel, Field, model_validator

from whoknows.api.routing.community import Community
from whoknows.data import limits
from whoknows.data.posts import Question, clean_tags
from whoknows.errors import WhoknowsError
from whoknows.routers.base import Routing
from whoknows.routers.registry import router_class
from whoknows.server.context import Running
from whoknows.server.limits import MAX_BATCH, MAX_PEOPLE
from whoknows.server.v1.fields import Label, MaybeId, Strict, Tags, Text, Title

router = APIRouter(prefix="/v1", tags=["routing"])

#: A route within these bounds takes about a millisecond, which is less than a trip to a thread.
_QUICK_PEOPLE, _QUICK_CHARACTERS = 20, 32_000


def _registered(name: str) -> str:
    """A request may name a router, but never a module to import."""
    try:
        router_class(name)
    except WhoknowsError as error:
        raise ValueError(str(error)) from None
    return name


class Asked(Strict):
    """A question to route."""

    title: Title | None = None
    body: Text | None = None
    tags: Tags = []
    category: Label | None = None
    paths: list[Title] = Field([], max_length=limits.LISTS["paths"][0])
    asker: MaybeId = None
    k: int = Field(5, ge=1, le=MAX_PEOPLE)
    model: Annotated[Label, AfterValidator(_registered)] = "live"

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.title is None and not (self.body or self.tags or self.category or self.paths):
            raise ValueError("a question needs a title, a body, tags or paths")
        return self

    def question(self) -> Question:
        """The question as routers take it."""
        return Question(
            title=self.title,
            body=self.body,
            tags=tuple(self.tags),
            category=self.category,
            paths=tuple(self.paths),
            author=self.asker,
        )


class AskedBatch(Strict):
    """Questions to route, each by itself."""

    questions: list[Asked] = Field(max_length=MAX_BATCH)


class RoutedBatch(BaseModel):
    """One result for each question, in their order."""

    results: list[Routing]


def recommend(community: Community, asked: Asked) -> Routing:
    """Route one question."""
    return community.recommend(asked.question(), asked.k, model=asked.model)


@router.post("/route")
async def route(asked: Asked, request: Request) -> Routing:
    """The people most likely to answer a question well, best first, and those to call in."""
    community, queues = request.app.state.service.community, request.app.state.queues
    if (
        asked.model != "live"
        or asked.k > _QUICK_PEOPLE
        or len(asked.body or "") > _QUICK_CHARACTERS
    ):
        async with queues.queries.turn():
            return await run_in_threadpool(recommend, community, asked)
    # While the router is busy, one request waits for it on a thread and the rest wait for a turn.
    async with queues.routes.turn():
        routing = community.recommend_at_once(asked.question(), asked.k)
        return routing or await run_in_threadpool(recommend, community, asked)


@router.post("/route/batch")
def route_batch(batch: AskedBatch, service: Running) -> RoutedBatch:
    """Route many questions in one request."""
    results: list[Routing] = []
    for (k, model), alike in groupby(batch.questions, lambda asked: (asked.k, asked.model)):
        questions = [asked.question() for asked in alike]
        results += service.community.recommend_many(questions, k, model=model)
    return RoutedBatch(results=results)


@router.get("/experts")
def experts(
    service: Running,
    tags: Annotated[Title, Query(description="Tags, with commas between them.")] = "",
    text: Annotated[Title, Query(description="Free words, such as a module's name.")] = "",
    k: Annotated[int, Query(ge=1, le=MAX_PEOPLE)] = 10,
) -> dict[str, list[dict[str, object]]]:
    """Who knows most about some tags or words."""
    if not (clean_tags(tags) or text.strip()):
        raise HTTPException(422, "Give tags or text.")
    return {"people": service.community.experts(tags, k, text=text).to_dicts()}


@router.get("/tags")
def tags(service: Running) -> dict[str, list[dict[str, object]]]:
    """For each recent tag: how many people answer it, and the largest share that one has."""
    return {"tags": service.community.coverage().to_dicts()}
