"""A repository on Gitea or Forgejo, through the REST API."""

import base64
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import count
from typing import Any, Literal
from urllib.parse import SplitResult, quote, urlsplit

from whoknows.data.posts import Person
from whoknows.errors import WhoknowsError
from whoknows.platforms.base import Entry, Page
from whoknows.platforms.client import Client
from whoknows.platforms.gitea import timeline
from whoknows.platforms.payloads import Payload, Shape, field_at, parse, parse_list
from whoknows.platforms.repository import codeowners
from whoknows.platforms.repository.items import Item, RepositoryPart
from whoknows.platforms.repository.rest import ChangedFile, Issue, Note, User, people
from whoknows.platforms.repository.site import Repository, RepositorySettings
from whoknows.platforms.settings import TOKEN_VARIABLE, secret

_API = "/api/v1"
#: A page's address: the server's own folder if it has one, the owner and name, and the rest.
_PAGE = re.compile(
    r"(.*?/[^/]+/[^/]+?)(\.git)?(/(issues|pulls|src|commits?|branches|tags|releases|wiki|labels"
    r"|milestones|projects|actions|activity|compare|settings)(/.*)?)?"
)
_MOST_PER_PAGE = 50


class GiteaSettings(RepositorySettings):
    """The connected repository. Its token is read from WHOKNOWS_SITE_TOKEN."""

    read: tuple[Literal["issues", "pulls"], ...] = ("issues", "pulls")
    """Either or both of "issues" and "pulls"."""


class _ListedIssue(Issue):
    comments: int = 0


class _Team(Payload):
    id: int
    name: str


class Gitea(Repository):
    """A public repository can be read without a token."""

    settings_type = GiteaSettings
    codeowners_paths = ("CODEOWNERS", "docs/CODEOWNERS", ".gitea/CODEOWNERS", ".forgejo/CODEOWNERS")

    def __init__(self, settings: GiteaSettings) -> None:
        if urlsplit(settings.url).path.count("/") < 2:
            raise WhoknowsError("Give a repository's address, as https://HOST/OWNER/NAME.")
        server, owner, name = settings.url.rsplit("/", 2)
        self._repository, token = f"/repos/{owner}/{name}", secret(TOKEN_VARIABLE)
        headers = {"Authorization": f"token {token}"} if token else {}
        super().__init__(settings, Client(settings.api_url or server + _API, headers, token=token))

    @classmethod
    def hosts(cls, page: SplitResult) -> bool:
        return page.hostname in ("codeberg.org", "gitea.com")

    @classmethod
    def locate(cls, page: SplitResult) -> dict[str, Any]:
        path = _PAGE.fullmatch(page.path)
        return {"url": f"{page.scheme}://{page.netloc}{path[1] if path else page.path}"}

    @classmethod
    def runs_at(cls, url: str, ask: Callable[[str], dict[str, Any]]) -> bool:
        if urlsplit(url).path.count("/") < 2:
            return False
        reply = ask(f"{url.rsplit('/', 2)[0]}{_API}/version")
        # A server that is only for members refuses, in these words.
        return "version" in reply or "signed in user" in str(reply.get("message"))

    def parts(self) -> list[RepositoryPart]:
        found = self.client.read(self._repository)
        switches: dict[RepositoryPart, str] = {"issues": "has_issues", "pulls": "has_pull_requests"}
        return [part for part, switch in switches.items() if field_at(found, switch)]

    def listing(self, page: Any, since: datetime | None = None) -> Page:
        """Items in order of creation, which is the only one, from those updated since a time."""
        number, read = page or 1, self.settings.read
        wanted = {"state": "all", "page": number, "limit": self._page_size}
        wanted |= {"type": read[0]} if len(read) == 1 else {}
        wanted |= {"since": since.isoformat(timespec="seconds")} if since else {}
        listed = self._list("/issues", _ListedIssue, wanted) if read else []
        entries = [
            Entry(
                str(one.number),
                one.updated_at or one.created_at,
                (one.item(), one.updated_at, one.comments),
            )
            for one in listed
        ]
        return Page(entries, number + 1 if len(listed) >= self._page_size else None)

    def items(self, numbers: Sequence[str], *, patient: bool = True) -> list[Item]:
        items = []
        for number in numbers:
            path = f"{self._repository}/issues/{number}"
            if (found := self.client.find(path, patient=patient)) is None:
                # A revoked token looks the same, and must not erase the history.
                self.client.read(self._repository, patient=patient)
            else:
                items.append(self._whole(parse(_ListedIssue, found, f"issue {number}"), patient))
        return items

    def _whole(self, issue: _ListedIssue, patient: bool) -> Item:
        own, pull = f"/issues/{issue.number}", f"/pulls/{issue.number}"
        # The timeline has comments too, but does not say which of them were migrated.
        comments = self._list(f"{own}/comments", Note, patient=patient) if issue.comments else []
        events = [event for comment in comments for event in comment.events("i")]
        paths, remarks = [], 0
        if issue.is_pull:
            paths = [file.filename for file in self._all(f"{pull}/files", ChangedFile, patient)]
            for review in self._all(f"{pull}/reviews", Note, patient):
                remarks += review.comments_count
                events += (submitted := review.events("r"))
                if submitted and review.comments_count:
                    notes = self._list(
                        f"{pull}/reviews/{review.id}/comments", Note, patient=patient
                    )
                    events += [event for note in notes for event in note.events("l")]
        steps = list(self._all(f"{own}/timeline", timeline.TimelineEntry, patient, unshown=remarks))
        events += [event for step in steps for event in step.events()]
        return replace(
            issue.item(), events=events, paths=paths, reviewers=timeline.reviewers(steps)
        )

    def own_account(self, *, patient: bool) -> str | None:
        found = self.client.find("/user", patient=patient) if self.client.token else None
        return found and str(parse(User, found, "the token's account").id)

    def is_private(self) -> bool:
        found = self.client.read(self._repository, patient=False)
        return (
            bool(field_at(found, "private")) or field_at(found, "owner", "visibility") == "private"
        )

    def collaborators(self, *, review: bool) -> list[Person]:
        return people(self._list("/reviewers" if review else "/assignees", User, patient=False))

    def file(self, path: str) -> str | None:
        found = self.client.find(f"{self._repository}/contents/{path}", patient=False)
        content = field_at(found, "content")
        return base64.b64decode(content).decode("utf-8-sig", "replace") if content else None

    def owners_in(self, codeowners_text: str, paths: Sequence[str]) -> set[str]:
        return codeowners.by_expressions(codeowners_text, paths)

    def team(self, name: str) -> list[str]:
        organisation, _, wanted = name.partition("/")
        path = f"/orgs/{quote(organisation, safe='')}/teams/search"
        found = field_at(self.client.find(path, {"q": wanted}, patient=False), "data") or ()
        teams = [parse(_Team, team, f"the team {name}") for team in found]
        paths = [f"/teams/{team.id}/members" for team in teams if team.name.lower() == wanted]
        return [user.login or "" for path in paths for user in self._all(path, User, False)]

    def comment(self, item: Item, text: str) -> None:
        self.client.write(
            "POST", f"{self._repository}/issues/{item.number}/comments", {"body": text}
        )

    def assign(self, item: Item, people: Sequence[Person]) -> None:
        """The call replaces the list, so those who are on it are sent again."""
        logins = [person.handle for person in (*item.assignees, *people)]
        self.client.write(
            "PATCH", f"{self._repository}/issues/{item.number}", {"assignees": logins}
        )

    def request_review(self, item: Item, people: Sequence[Person]) -> None:
        path = f"{self._repository}/pulls/{item.number}/requested_reviewers"
        self.client.write("POST", path, {"reviewers": [person.handle for person in people]})

    @cached_property
    def _page_size(self) -> int:
        """A server cuts longer pages short, which would look like the end of a list."""
        most = field_at(self.client.read("/settings/api"), "max_response_items")
        return min(int(most or _MOST_PER_PAGE), _MOST_PER_PAGE)

    def _all(
        self, path: str, shape: type[Shape], patient: bool, unshown: int = 0
    ) -> Iterator[Shape]:
        """Every page. The timeline takes `unshown` entries out of its pages after cutting them."""
        for number in count(1):
            page = self._list(
                path, shape, {"page": number, "limit": self._page_size}, patient=patient
            )
            yield from page
            if (unshown := unshown - (self._page_size - len(page))) < 0:
                return

    def _list(
        self,
        path: str,
        shape: type[Shape],
        params: dict[str, Any] | None = None,
        *,
        patient: bool = True,
    ) -> list[Shape]:
        whole = path if path.startswith("/teams/") else self._repository + path
        return parse_list(
            shape, self.client.read(whole, params, patient=patient), f"the reply to {path}"
        )
