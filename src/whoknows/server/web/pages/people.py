"""Searching for people, and one person's page."""

from fastapi import APIRouter, HTTPException
from fastapi.responses import HTMLResponse, RedirectResponse

from whoknows.api.operating import overview
from whoknows.api.operating.overview import Row
from whoknows.api.operating.service import Service
from whoknows.data.posts import Question, clean_tags
from whoknows.server.v1.fields import PathId, Title
from whoknows.server.web import settings_form
from whoknows.server.web.rendering import person_url
from whoknows.server.web.visit import Typed, Visit, Visiting
from whoknows.store.people.search import search_people
from whoknows.store.service.preferences import time_zones

router = APIRouter()

_ROWS = 50
_EXPERTS = 20
_HANDOFFS = 5
_FEED = 5
_INVITATIONS = 10


@router.get("/people")
def people(visit: Visiting, q: Title = "", words: Title = "", tag: Title = "") -> HTMLResponse:
    """People found by name, or the experts on some words or tags."""
    form = {"q": q.strip(), "words": words.strip(), "tag": tag.strip()}
    if not form["q"] and (form["words"] or clean_tags(tag)):
        return _experts(visit, form)
    found = search_people(visit.service.workspace, form["q"])
    paging = visit.paging(len(found), _ROWS)
    rows = _described(visit.service, found.slice(paging.offset, paging.size).to_dicts())
    return visit.render("people", form=form, people=rows, paging=paging)


def _experts(visit: Visit, form: dict[str, str]) -> HTMLResponse:
    service, community, tags = visit.service, visit.service.community, clean_tags(form["tag"])
    experts = community.experts(tags, _EXPERTS, text=form["words"] or None).to_dicts()
    routing = community.recommend(Question(title=form["words"], tags=tags), _HANDOFFS)
    handoffs = routing.handoffs if experts else []
    return visit.render(
        "people",
        form=form,
        subject=", ".join(filter(None, [form["words"], *tags])),
        people=_described(service, experts, tags),
        is_cut=len(experts) == _EXPERTS,
        notices=community.tag_notices(tags),
        handoffs=handoffs,
        marks=overview.marks(service, [expert.id for expert in handoffs], tags),
    )


def _described(service: Service, rows: list[Row], labels: tuple[str, ...] = ()) -> list[Row]:
    """Add what tells namesakes apart, from the same sources as each person's own page."""
    ids = [row["id"] for row in rows]
    known, marks = service.context.directory.people(ids), overview.marks(service, ids, labels)
    for row in rows:
        person, profile = known[row["id"]], service.community.profile(row["id"])
        row.update(name=person.name or person.handle, handle=person.handle)
        row.update(mark=marks.get(row["id"]), last_active=profile and profile.last_active)
    return rows


@router.get("/people/{id:path}")
def person(id: PathId, visit: Visiting) -> HTMLResponse:
    """One person's expertise, load and settings."""
    service = visit.service
    key = service.context.directory.identify(id)
    if (profile := overview.profile(service, key)) is None:
        raise HTTPException(404, f"There is nobody with the id {key!r}.")
    invitations = service.ledger.invitations(person=key, digest=None, limit=_INVITATIONS)
    return visit.render(
        "person",
        person=profile,
        mark=overview.marks(service, [key]).get(key),
        invitations=overview.invitation_rows(service, invitations),
        questions=service.workspace.get_many("question", [one.question for one in invitations]),
        feed=service.community.feed(key, _FEED).to_dicts() if profile.answers else [],
        form=visit.draft.form or settings_form.filled_in(profile.settings),
        policy=service.settings.policy,
        zones=time_zones().values(),
    )


@router.post("/people/{id:path}")
def change_person(id: PathId, visit: Visiting, form: Typed) -> RedirectResponse:
    """Save what was changed in the form."""
    key = visit.service.context.directory.identify(id)
    return visit.redirect(person_url(key), settings_form.save(visit.service, key, form), "settings")
