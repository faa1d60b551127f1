"""What every one of the operator's pages needs: the frame, paging, and forms that were sent.

No page is ever the reply to a POST. A form is answered with a redirect, so that Back and Reload
work, and what was typed and said about it waits as a draft for the page that follows.
"""

import re
import secrets
import threading
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import URL

from whoknows.data.times import from_micros
from whoknows.server.context import Running
from whoknows.server.web.rendering import render

_MOST_DRAFTS = 100
#: Browsers read `//host` and `/\host` as another host, and drop tabs and line breaks first.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


def own_path(path: str) -> str:
    """A path and query on this host, or the first page in place of anything else."""
    return path if _OWN_PATH.fullmatch(path) else "/"


@dataclass(frozen=True)
class Draft:
    """A form as it was typed, and what came of it."""

    form: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)  #: by the name of their field
    doubtful: bool = False  #: the errors are only likely slips, which the operator may overrule
    done: str | None = None


class Drafts:
    """The latest drafts, in memory alone. It is thread-safe."""

    def __init__(self) -> None:
        self._drafts: dict[str, Draft] = {}
        self._lock = threading.Lock()

    def keep(self, draft: Draft) -> str:
        """Store a draft, and return its key."""
        key = secrets.token_urlsafe(9)
        with self._lock:
            self._drafts[key] = draft
            if len(self._drafts) > _MOST_DRAFTS:
                del self._drafts[next(iter(self._drafts))]
        return key

    def get(self, key: str) -> Draft:
        """A draft, or an empty one if it is no longer kept."""
        return self._drafts.get(key) or Draft()


@dataclass(frozen=True)
class Paging:
    """One page of a list."""

    page: int
    size: int
    total: int
    url: URL

    @property
    def offset(self) -> int:
        """How many items come before this page."""
        return (self.page - 1) * self.size

    @property
    def end(self) -> int:
        """How many items there are up to the end of this page."""
        return min(self.offset + self.size, self.total)

    def link(self, step: int) -> str:
        """The address of the next page, or with -1 of the one before."""
        return str(self.url.include_query_params(page=self.page + step))


class Visit:
    """One request for a page."""

    def __init__(self, request: Request, service: Running, page: int = 1, draft: str = "") -> None:
        self.service, self._page = service, page
        self._drafts: Drafts = request.app.state.drafts
        self.draft = self._drafts.get(draft)
        path = request.scope["raw_path"].decode()
        self._url = URL(path).replace(query=request.url.query).remove_query_params("draft")

    def paging(self, total: int, size: int) -> Paging:
        """The page that was asked for, or the nearest that exists."""
        last = max(-(-total // size), 1)
        return Paging(min(max(self._page, 1), last), size, total, self._url)

    def render(self, name: str, /, **values: object) -> HTMLResponse:
        """A page in the operator's frame."""
        service = self.service
        return render(
            f"{name}.html",
            here=name,
            url=str(self._url),
            site=service.workspace.site,
            problem=service.problem,
            sending=service.settings.delivery.send,
            now=from_micros(service.clock()),
            draft=self.draft,
            **values,
        )

    def redirect(self, path: str, draft: Draft, anchor: str = "") -> RedirectResponse:
        """Send the browser to a page, which will have the draft."""
        url = URL(own_path(path)).include_query_params(draft=self._drafts.keep(draft))
        return RedirectResponse(url.replace(fragment=anchor), 303)


async def _form(request: Request) -> dict[str, str]:
    async with request.form(max_files=0) as form:
        return {name: value.strip() for name, value in form.items() if isinstance(value, str)}


Visiting = Annotated[Visit, Depends()]
#: The fields of a form, each trimmed. One that was not sent is absent.
Typed = Annotated[dict[str, str], Depends(_form)]
