"""Trying a question: who is likely to answer it, and who is worth calling in."""

from urllib.parse import urlencode

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from whoknows.api.operating import overview
from whoknows.api.operating.service import Service
from whoknows.data.posts import Question, clean_tags
from whoknows.errors import WhoknowsError
from whoknows.server.web.visit import Draft, Typed, Visiting

router = APIRouter()

_FIELDS = ("title", "tags", "body", "paths", "asker")
_PEOPLE = 5
#: Proxies refuse long addresses, so a longer question waits as a draft.
_LONGEST_QUERY = 1_500


@router.post("/find")
def submit(visit: Visiting, form: Typed) -> RedirectResponse:
    """Lead to the results, at an address that can be shared if the question is short."""
    query = urlencode({name: form[name] for name in _FIELDS if form.get(name)} or {"title": ""})
    if len(query) > _LONGEST_QUERY:
        return visit.redirect("/find", Draft(form), "results")
    return RedirectResponse(f"/find?{query}#results", 303)


@router.get("/find")
def find(request: Request, visit: Visiting) -> HTMLResponse:
    """The form, and the people for the question in it. Nobody is invited."""
    given = visit.draft.form or request.query_params
    form = {name: given.get(name, "").strip() for name in _FIELDS}
    if not any(name in given for name in _FIELDS):
        return visit.render("find", form=form, routing=None, error=None)
    try:
        question = _question(visit.service, form)
        routing = visit.service.community.recommend(question, _PEOPLE)
    except WhoknowsError as error:
        return visit.render("find", form=form, routing=None, error=str(error))
    people = [expert.id for expert in (*routing.people, *routing.handoffs)]
    marks = overview.marks(visit.service, people, question.labels)
    return visit.render("find", form=form, routing=routing, marks=marks, error=None)


def _question(service: Service, form: dict[str, str]) -> Question:
    if not any(text for name, text in form.items() if name != "asker"):
        raise WhoknowsError("Give a question, a few words or some tags.")
    return Question(
        title=form["title"],
        body=form["body"],
        tags=clean_tags(form["tags"]),
        paths=tuple(form["paths"].replace(",", " ").split()),
        author=service.context.directory.identify(form["asker"]) if form["asker"] else None,
    )
