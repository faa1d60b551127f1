"""One repository's discussions."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import SplitResult, urlsplit

from whoknows.data.posts import Person, Question
from whoknows.errors import WhoknowsError
from whoknows.platforms.base import Entry, News, Page, Site
from whoknows.platforms.categories import Category
from whoknows.platforms.channels.commands import command_in
from whoknows.platforms.client import SiteError
from whoknows.platforms.github import queries
from whoknows.platforms.github.channel import GitHubChannel
from whoknows.platforms.github.graphql import GraphQL
from whoknows.platforms.github.queries import Actor, Comment, Connection, Discussion, Node
from whoknows.platforms.payloads import field_at, number_at, parse
from whoknows.platforms.settings import TOKEN_VARIABLE, SiteSettings, secret
from whoknows.platforms.threads import Command, Reply, Thread

PUBLIC_API = "https://api.github.com/graphql"
#: Each invitation begins with this. The token may be a person's, whose own answers count.
MARKER = "<!-- whoknows "


class Discussions(Site):
    """A repository on github.com or on GitHub Enterprise Server."""

    signature_header = "x-hub-signature-256"
    batch = 20
    client: GraphQL

    def __init__(self, settings: SiteSettings) -> None:
        address, token = urlsplit(settings.url), secret(TOKEN_VARIABLE)
        if not (path := re.fullmatch(r"/([\w.-]+)/([\w.-]+)", address.path)) or path[1] == "orgs":
            raise WhoknowsError(
                "Give the repository that holds the discussions, as https://github.com/OWNER/NAME."
            )
        self._repository = {"owner": path[1], "name": path[2]}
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

    @classmethod
    def news_in(cls, event: Any, settings: SiteSettings) -> News | None:
        # An organisation's or an app's webhook also reports other repositories.
        named = f"/{field_at(event, 'repository', 'full_name')}".lower()
        ours = str(field_at(event, "comment", "body")).startswith(MARKER)
        number = number_at(event, "discussion", "number")
        here = named == urlsplit(settings.url).path.lower()
        return News(number) if number and here and not ours else None

    def channel(self) -> GitHubChannel:
        return GitHubChannel(self)

    def check(self) -> None:
        """GitHub's GraphQL API needs a token even for a public repository."""
        if not self.client.token:
            raise WhoknowsError(f"Set {TOKEN_VARIABLE} to a GitHub token that reads discussions.")

    def categories(self) -> list[Category]:
        """The discussion categories. None is more restricted than its repository."""
        listed = parse(queries.Categories, self._ask(queries.CATEGORIES), "the categories")
        if not listed.has_discussions_enabled:
            raise WhoknowsError(f"Discussions are turned off in {self.name}.")
        return [
            Category(id=c.id, name=c.name.strip().lower(), slug=c.slug, answerable=c.is_answerable)
            for c in listed.discussion_categories.present
        ]

    def listing(self, page: Any, since: datetime | None = None) -> Page:
        """Discussions by last update."""
        reply = self._ask(queries.LISTING, after=page)
        listed = parse(queries.Listing, reply, "the list of discussions").discussions
        entries = [Entry(str(d.number), d.updated_at, d.model_dump()) for d in listed.present]
        return Page(entries, listed.after)

    def threads(self, ids: Sequence[str], skipped: Counter[str]) -> dict[str, Thread]:
        """Discussions with all of their comments and the replies to those."""
        found = self._ask(queries.threads(map(int, ids)))
        return {
            key: self._thread(parse(Discussion, found[f"d{key}"], f"discussion {key}"), skipped)
            for key in ids
            if found.get(f"d{key}") is not None
        }

    def comment(self, number: str, key: str, text: str) -> None:
        """Post an invitation, unless the one with this key is already there."""
        found = self._ask(queries.TARGET, patient=False, number=int(number)).get("discussion")
        if found is None:
            raise SiteError(f"Discussion {number} is gone.", 404)
        target, marker = parse(queries.Target, found, f"discussion {number}"), f"{MARKER}{key} -->"
        if not any(comment.body.startswith(marker) for comment in target.comments.present):
            self.client.mutate(queries.ADD_COMMENT, {"id": target.id, "body": f"{marker}\n{text}"})

    def _ask(self, query: str, *, patient: bool = True, **variables: Any) -> dict[str, Any]:
        data = self.client.query(query, self._repository | variables, patient=patient)
        if not isinstance(repository := data.get("repository"), dict):
            raise SiteError(f"The token cannot see {self.name}.", 403)
        return repository

    def _thread(self, discussion: Discussion, skipped: Counter[str]) -> Thread:
        comments = [
            comment
            for top in self._all(discussion.comments, queries.COMMENTS, discussion.id)
            for comment in (top, *self._all(top.replies, queries.REPLIES, top.id))
        ]
        replies, invited = [], False
        for comment in sorted(comments, key=lambda comment: comment.created_at):
            command = command_in(comment.body, invited=invited)
            if comment.body.startswith(MARKER):
                skipped["invitation"] += 1
                invited = True
            elif comment.deleted_at or (comment.is_minimized and not command):
                skipped["hidden or deleted reply"] += 1
            else:
                replies.append(_reply(comment, command))
        question = Question(
            id=str(discussion.number),
            created_at=discussion.created_at,
            title=discussion.title,
            body=discussion.body_text,
            tags=tuple(t.name for t in (discussion.labels.present if discussion.labels else ())),
            category=discussion.category.name.strip().lower(),
            url=discussion.url,
            closed=discussion.closed or discussion.locked,
            accepted_at=discussion.answer_chosen_at,
        )
        return Thread(question, _person(discussion.author), replies)

    def _all(self, page: Connection[Node], query: str, owner: str) -> Iterator[Node]:
        """The nodes of a first page and of all that follow it."""
        while True:
            yield from page.present
            if page.after is None:
                return
            node = self.client.query(query, {"id": owner, "after": page.after}).get("node")
            if node is None:
                return
            page = parse(type(page), node.get("page"), "a page of comments")


def _person(actor: Actor | None) -> Person | None:
    # A deleted account is null or "ghost", and an imported placeholder has no id here.
    if actor is None or actor.database_id is None or actor.login == "ghost":
        return None
    name, bot = actor.name or actor.login, actor.typename == "Bot"
    return Person(id=str(actor.database_id), handle=actor.login, name=name, bot=bot)


def _reply(comment: Comment, command: Command | None) -> Reply:
    return Reply(
        id=f"c{comment.database_id or comment.id}",
        author=_person(comment.author),
        created_at=comment.created_at,
        text=comment.body,
        score=comment.upvote_count,
        accepted=comment.is_answer,
        command=None if comment.is_answer else command,
    )
