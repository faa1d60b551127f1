"""One repository's discussions, issues and pull requests, through GraphQL."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import SplitResult, urlsplit

from whoknows.data.posts import Person
from whoknows.errors import WhoknowsError
from whoknows.platforms.base import Entry, Page
from whoknows.platforms.categories import Category
from whoknows.platforms.client import SiteError
from whoknows.platforms.github import nodes, queries
from whoknows.platforms.github.graphql import GraphQL
from whoknows.platforms.github.nodes import Actor, Connection, Node, person, present
from whoknows.platforms.payloads import field_at, parse
from whoknows.platforms.repository import codeowners
from whoknows.platforms.repository.items import Event, Item, RepositoryPart
from whoknows.platforms.repository.site import Repository, RepositorySettings
from whoknows.platforms.settings import TOKEN_VARIABLE, secret

PUBLIC_API = "https://api.github.com/graphql"

_PARTS: dict[str, RepositoryPart] = {
    "Discussion": "discussions",
    "Issue": "issues",
    "PullRequest": "pulls",
}
#: The page sizes to try in turn, while GitHub says that a query needs too much.
_SIZES = (100, 25, 5, 1)


class GitHub(Repository):
    """A repository on github.com or on GitHub Enterprise Server."""

    batch = 20
    codeowners_paths = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
    client: GraphQL

    def __init__(self, settings: RepositorySettings) -> None:
        address, token = urlsplit(settings.url), secret(TOKEN_VARIABLE)
        if not (path := re.fullmatch(r"/([\w.-]+)/([\w.-]+)", address.path)) or path[1] == "orgs":
            raise WhoknowsError("Give a repository's address, as https://github.com/OWNER/NAME.")
        self._repository = {"owner": path[1], "name": path[2]}
        #: What mutations call each collaborator.
        self._node_ids: dict[str, str | None] = {}
        own = f"{address.scheme}://{address.netloc}/api/graphql"
        base = settings.api_url or (PUBLIC_API if address.hostname == "github.com" else own)
        super().__init__(settings, GraphQL(base, {"Authorization": f"Bearer {token}"}, token=token))

    @classmethod
    def hosts(cls, page: SplitResult) -> bool:
        return page.hostname in ("github.com", "www.github.com")

    @classmethod
    def locate(cls, page: SplitResult) -> dict[str, Any]:
        path = "/".join(page.path.split("/")[:3]).removesuffix(".git")
        return {"url": f"{page.scheme}://{page.netloc.removeprefix('www.')}{path}"}

    def check(self) -> None:
        """GitHub's GraphQL API needs a token even for a public repository."""
        if not self.client.token:
            raise WhoknowsError(f"Set {TOKEN_VARIABLE} to a GitHub token that reads {self.name}.")

    def parts(self) -> list[RepositoryPart]:
        found = {part: _unless_refused(self._ask, query) for part, query in queries.PROBES.items()}
        if not (parts := [part for part in found if field_at(found[part], "on")]):
            raise SiteError(f"The token can read no discussions, issues or pulls in {self.name}.")
        return parts

    def categories(self) -> list[Category]:
        """Discussions have their own. None is more restricted than its repository."""
        categories = {category.name: category for category in super().categories()}
        if "discussions" in self.settings.read:
            listed = parse(nodes.Categories, self._ask(queries.CATEGORIES), "the categories")
            if not listed.has_discussions_enabled:
                raise WhoknowsError(f"Discussions are off in {self.name}: take them off site.read.")
            for one in present(listed.discussion_categories):
                name = one.name.strip().lower()
                own = Category(id=one.id, name=name, slug=one.slug, answerable=one.is_answerable)
                categories.setdefault(name, own)
        return list(categories.values())

    def listing(self, page: Any, since: datetime | None = None) -> Page:
        """Each part's items in turn, by last update."""
        parts = list(dict.fromkeys(self.settings.read))
        if not parts:
            return Page([])
        part, after = page if page and page[0] in parts else (parts[0], None)
        reply = self._ask(queries.listing(part), _SIZES, after=after).get("page")
        listed = parse(Connection[nodes.Listed], reply, f"the list of {part}")
        entries = [
            Entry(str(one.number), one.updated_at, one.model_dump()) for one in present(listed)
        ]
        following = next(((later, None) for later in parts[parts.index(part) + 1 :]), None)
        return Page(entries, listed.after and (part, listed.after), following)

    def items(self, numbers: Sequence[str], *, patient: bool = True) -> list[Item]:
        if not (parts := sorted(set(self.settings.read))):
            return []
        # A batch that is too much is split by the caller, so only a single item's pages shrink.
        sizes = _SIZES[1:] if len(numbers) == 1 else _SIZES[1:2]
        found = self._ask(queries.items(map(int, numbers), parts), sizes, patient=patient)
        wholes = (
            parse(nodes.Whole, value, f"item {key[1:]}") for key, value in found.items() if value
        )
        return [self._item(whole, patient) for whole in wholes]

    def _item(self, whole: nodes.Whole, patient: bool) -> Item:
        def every(
            page: Connection[Node] | None, pages: queries.Pages, owner: str
        ) -> Iterator[Node]:
            yield from present(page)
            while page and page.after:
                variables = {"id": owner, "after": page.after}
                data = self.client.query(pages.further(), variables, _SIZES, patient=patient)
                more = field_at(data, "node", "page")
                page = more and parse(type(page), more, f"a page of {pages.field}")
                yield from present(page)

        events: list[Event] = []
        for comment in every(whole.comments, queries.COMMENTS, whole.id):
            replies = every(comment.replies, queries.REPLIES, comment.id)
            events += [one.message("c") for one in (comment, *replies)]
        for review in every(whole.reviews, queries.REVIEWS, whole.id):
            if review.submitted_at:
                remarks = every(review.comments, queries.REMARKS, review.id)
                events += [review.message("r"), *(remark.message("l") for remark in remarks)]
        timeline = queries.TIMELINES.get(whole.typename)
        steps = list(every(whole.timeline_items, timeline, whole.id)) if timeline else []
        return Item(
            part=_PARTS[whole.typename],
            number=whole.number,
            node=whole.id,
            title=whole.title,
            text=whole.body,
            author=person(whole.author),
            created_at=whole.created_at,
            url=whole.url,
            closed=whole.closed or whole.locked,
            draft=whole.is_draft,
            category=whole.category.name.strip().lower() if whole.category else None,
            accepted_at=whole.answer_chosen_at,
            labels=[label.name for label in present(whole.labels)],
            assignees=_people(present(whole.assignees)),
            reviewers=[person(request.reviewer) for request in present(whole.review_requests)],
            paths=[file.path for file in every(whole.files, queries.FILES, whole.id)],
            events=events + [event for step in steps for event in step.events()],
            mentioned=_people([step.actor for step in steps if step.typename == "MentionedEvent"]),
        )

    def own_account(self, *, patient: bool) -> str | None:
        data = _unless_refused(self.client.query, queries.VIEWER, {}, patient=patient)
        return data and str(field_at(data, "viewer", "databaseId"))

    def is_private(self) -> bool:
        return bool(self._ask(queries.PRIVACY, patient=False).get("isPrivate"))

    def collaborators(self, *, review: bool) -> list[Person]:
        actors = _users(lambda after: self._ask(queries.COLLABORATORS, patient=False, after=after))
        self._node_ids |= {str(actor.database_id): actor.id for actor in actors}
        return _people(actors)

    def file(self, path: str) -> str | None:
        found = _unless_refused(self._ask, queries.FILE, patient=False, path=f"HEAD:{path}")
        return field_at(found, "object", "text")

    def owners_in(self, codeowners_text: str, paths: Sequence[str]) -> set[str]:
        return codeowners.by_globs(codeowners_text, paths)

    def team(self, name: str) -> list[str]:
        def ask(after: str | None) -> Any:
            login, _, slug = name.partition("/")
            variables = {"login": login, "slug": slug, "after": after}
            data = _unless_refused(self.client.query, queries.TEAM, variables, patient=False)
            return field_at(data, "organization", "team")

        return [actor.login for actor in _users(ask)]

    def comment(self, item: Item, text: str) -> None:
        mutation = queries.DISCUSS if item.part == "discussions" else queries.COMMENT
        self.client.mutate(mutation, {"id": item.node, "body": text})

    def assign(self, item: Item, people: Sequence[Person]) -> None:
        self._call(queries.ASSIGN, item, people)

    def request_review(self, item: Item, people: Sequence[Person]) -> None:
        self._call(queries.REQUEST_REVIEW, item, people)

    def _call(self, mutation: str, item: Item, people: Sequence[Person]) -> None:
        called = [self._node_ids[one.id] for one in people]
        self.client.mutate(mutation, {"id": item.node, "people": called})

    def _ask(
        self, query: str, sizes: Sequence[int] = (), *, patient: bool = True, **variables: Any
    ) -> dict[str, Any]:
        data = self.client.query(query, self._repository | variables, sizes, patient=patient)
        if not isinstance(repository := data.get("repository"), dict):
            raise SiteError(f"The token cannot see {self.name}.", 403)
        return repository


def _unless_refused(ask: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """The reply to a query that needs a permission of its own, or None without that."""
    try:
        return ask(*arguments, **options)
    except SiteError as error:
        if error.status != 403:
            raise
        return None


def _users(ask: Callable[[str | None], Any]) -> list[Actor]:
    """The users on every page of a list. `ask` gets the object that has it as `page`."""
    users: list[Actor] = []
    after = None
    while found := field_at(ask(after), "page"):
        page = parse(Connection[Actor], found, "a list of people")
        users += present(page)
        if (after := page.after) is None:
            break
    return users


def _people(actors: Sequence[Actor | None]) -> list[Person]:
    return list(filter(None, map(person, actors)))
