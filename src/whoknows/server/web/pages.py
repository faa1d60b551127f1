"""The operator's pages."""

from typing import Annotated

import polars as pl
from fastapi import APIRouter, Form, Query
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from pydantic import ValidationError

from whoknows.api.operating import overview
from whoknows.api.operating.dispatching import summary
from whoknows.api.operating.service import Service
from whoknows.data.posts import Question, clean_tags
from whoknows.dispatch.outcomes.summary import sentences
from whoknows.dispatch.settings.file import describe
from whoknows.errors import WhoknowsError
from whoknows.server.context import Running
from whoknows.server.v1 import people as people_api
from whoknows.server.v1.fields import Label, PathId
from whoknows.server.web.rendering import person_url, render

router = APIRouter()

Field = Annotated[str, Form()]
_PEOPLE_SHOWN = 5
_ROWS = 50
_TAG_SUGGESTIONS = 6
#: A tag depends on one person if they wrote this share of its recent answers.
_DEPENDENT_SHARE = 0.6
_FEWEST_QUESTIONS = 3


def _page(service: Service, name: str, status: int = 200, /, **values: object) -> HTMLResponse:
    frame = {"site": service.workspace.site, "problem": service.problem, "here": name}
    return render(f"{name}.html", status, **frame, **values)


@router.get("/")
def blank_question(service: Running) -> HTMLResponse:
    """The form with which to try a question."""
    return _try_page(service, dict.fromkeys(("title", "body", "tags", "asker"), ""))


@router.post("/")
def try_question(
    service: Running, title: Field = "", body: Field = "", tags: Field = "", asker: Field = ""
) -> HTMLResponse:
    """The people for a question, with reasons. Nobody is invited."""
    form = {"title": title, "body": body, "tags": tags, "asker": asker}
    try:
        if not (title + body + tags).strip():
            raise WhoknowsError("Give a title or some tags.")
        author = service.context.directory.resolve({asker.strip()} - {""}).get(asker.strip())
        question = Question(title=title, body=body, tags=clean_tags(tags), author=author)
        routing = service.community.recommend(question, _PEOPLE_SHOWN)
    except WhoknowsError as error:
        return _try_page(service, form, error=str(error))
    return _try_page(service, form, routing=routing)


def _try_page(
    service: Service, form: dict[str, str], routing: object = None, error: str | None = None
) -> HTMLResponse:
    common = [] if routing else _common_tags(service, _TAG_SUGGESTIONS)
    status = 400 if error else 200
    return _page(service, "try", status, form=form, routing=routing, error=error, common=common)


def _common_tags(service: Service, count: int) -> list[str]:
    coverage = service.community.coverage().sort("questions", "tag", descending=[True, False])
    return coverage["tag"].head(count).to_list()


@router.get("/queue")
def queue(service: Running, page: Annotated[int, Query(ge=1, le=10**6)] = 1) -> HTMLResponse:
    """The open questions, and who was invited."""
    questions = overview.queue(service, _ROWS + 1, (page - 1) * _ROWS)
    return _page(
        service,
        "queue",
        questions=questions[:_ROWS],
        page=page,
        more=len(questions) > _ROWS,
        mode=service.mode(),
        summary=sentences(summary(service.workspace, service.settings, service.clock())),
    )


@router.get("/people")
def people(service: Running, q: Label = "", tag: Label = "") -> HTMLResponse:
    """People found by name, or the experts on a tag."""
    tags = [] if q.strip() else list(clean_tags(tag)) or _common_tags(service, _TAG_SUGGESTIONS)
    if tags:
        found = service.community.experts(tags, _ROWS // 2).to_dicts()
    else:
        found = [
            {
                "id": person.id,
                "name": person.name or person.handle,
                "answers": getattr(expert := service.community.profile(person.id), "answers", 0),
                "last_active": expert and expert.last_active,
            }
            for person in service.context.directory.search(q, _ROWS)
        ]
    return _page(service, "people", q=q, tag=tag, tags=tags, people=found)


@router.get("/people/{id:path}")
def person(id: PathId, service: Running, saved: bool = False) -> HTMLResponse:
    """One person's expertise, load and settings."""
    return _person_page(service, id, saved=saved)


@router.post("/people/{id:path}")
def change_person(
    id: PathId,
    service: Running,
    opted_out: Field = "",
    was_opted_out: Field = "",
    end_snooze: Field = "",
    away_from: Field = "",
    away_until: Field = "",
    muted_tags: Field = "",
    per_day: Field = "",
    per_week: Field = "",
) -> Response:
    """Save the form."""
    typed = {"away_from": away_from, "away_until": away_until}
    typed |= {"muted_tags": muted_tags, "per_day": per_day, "per_week": per_week}
    changes: dict[str, object] = {name: text.strip() or None for name, text in typed.items()}
    # A page that was opened before the person opted out must not opt them back in.
    if bool(opted_out) != bool(was_opted_out):
        changes["opted_out"] = bool(opted_out)
    if end_snooze:
        changes["snoozed_until"] = None
    try:
        people_api.change_settings(id, people_api.SettingsChange.model_validate(changes), service)
    except ValidationError as error:
        return _person_page(service, id, error=f"Not saved: {describe(error)}.")
    except WhoknowsError as error:
        return _person_page(service, id, error=f"Not saved. {error}")
    return RedirectResponse(f"{person_url(id)}?saved=1#settings", 303)


def _person_page(
    service: Service, person: str, *, saved: bool = False, error: str | None = None
) -> HTMLResponse:
    profile = people_api.get(person, service)
    invitations = service.ledger.invitations(person=person, limit=10)
    return _page(
        service,
        "person",
        400 if error else 200,
        person=profile,
        objection=profile.settings.objection((), service.clock()),
        invitations=[
            row | {"about": service.workspace.get("question", row["question"])}
            for row in overview.invitation_rows(service, invitations)
        ],
        feed=service.community.feed(person, _PEOPLE_SHOWN).to_dicts() if profile.answers else [],
        policy=service.settings.policy,
        saved=saved,
        error=error,
    )


@router.get("/tags")
def tags(service: Running) -> HTMLResponse:
    """The tags that have nobody, and those that depend on one person."""
    coverage = service.community.coverage().sort("questions", "tag", descending=[True, False])
    dependent = coverage.filter(
        pl.col("top_share") >= _DEPENDENT_SHARE, pl.col("questions") >= _FEWEST_QUESTIONS
    )
    nobody = coverage.filter(pl.col("people") == 0)
    return _page(
        service,
        "tags",
        total=len(coverage),
        share=_DEPENDENT_SHARE,
        fewest=_FEWEST_QUESTIONS,
        dependent=dependent.head(2 * _ROWS).to_dicts(),
        dependent_count=len(dependent),
        nobody=nobody.head(2 * _ROWS).to_dicts(),
        nobody_count=len(nobody),
    )
