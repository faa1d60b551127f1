"""A repository on any host: what is read there, who owns what, and who can be asked."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, ClassVar, Literal, TypeVar
from urllib.parse import urlsplit

from whoknows.data.posts import Person, Question
from whoknows.platforms.base import News, Site
from whoknows.platforms.categories import Category
from whoknows.platforms.channels.base import Channel, Contact
from whoknows.platforms.client import Client
from whoknows.platforms.expiring import Expiring
from whoknows.platforms.payloads import field_at, number_at
from whoknows.platforms.repository.channel import RepositoryChannel
from whoknows.platforms.repository.items import CATEGORY_OF, MARKER, Item, RepositoryPart, thread_of
from whoknows.platforms.settings import SiteSettings
from whoknows.platforms.threads import Thread

#: How long the people with access and the CODEOWNERS file are remembered.
_FRESH_SECONDS = 60
_Fact = TypeVar("_Fact")


class RepositorySettings(SiteSettings):
    """The connected repository. Its token is read from WHOKNOWS_SITE_TOKEN."""

    read: tuple[RepositoryPart, ...] = ("discussions",)
    """Any of "discussions", "issues" and "pulls". `connect` writes all that the token can see."""
    invite: Literal["review", "assign", "comment"] = "review"
    """How people are asked. Where a review or an assignment is impossible, a comment is posted."""


class Repository(Site):
    """A host writes the abstract methods, which are the calls of its API."""

    settings_type: ClassVar[type[SiteSettings]] = RepositorySettings
    signature_header = "x-hub-signature-256"
    settings: RepositorySettings
    #: Where the host looks for a CODEOWNERS file, in order.
    codeowners_paths: ClassVar[tuple[str, ...]]

    def __init__(self, settings: SiteSettings, client: Client) -> None:
        super().__init__(settings, client)
        self._facts: Expiring[Any] = Expiring(_FRESH_SECONDS)

    @classmethod
    def news_in(cls, event: Any, settings: SiteSettings) -> News | None:
        # An organisation's or an app's webhook also reports other repositories.
        named = f"/{field_at(event, 'repository', 'full_name')}".lower()
        here = named.count("/") == 2 and urlsplit(settings.url).path.lower().endswith(named)
        if not here or str(field_at(event, "comment", "body")).startswith(MARKER):
            return None
        numbers = (
            number_at(event, key, "number") for key in ("discussion", "issue", "pull_request")
        )
        return next(map(News, filter(None, numbers)), None)

    def discover(self) -> dict[str, Any]:
        return {"read": self.parts()}

    def categories(self) -> list[Category]:
        """Issues and pull requests, each as a category."""
        names = [CATEGORY_OF[part] for part in self.settings.read if part in CATEGORY_OF]
        return [Category(id=name, name=name, answerable=True) for name in names]

    def threads(self, ids: Sequence[str], skipped: Counter[str]) -> dict[str, Thread]:
        items = [item for item in self.items(ids) if item.part in self.settings.read]
        calls = any(event.kind == "call" for item in items for event in item.events)
        own = self._remembered(self.own_account, patient=True) if calls else None
        return {str(item.number): thread_of(item, skipped, own) for item in items}

    def channel(self) -> Channel:
        return RepositoryChannel(self)

    def is_member(self, person: Contact) -> bool:
        if not self._remembered(self.is_private):
            return True
        return any(one.id == person.id for one in self._remembered(self.collaborators, review=True))

    def assignable(self, question: Question) -> Collection[str] | None:
        """For an issue or a pull request, those who can be assigned or asked for a review."""
        if question.category not in CATEGORY_OF.values():
            return None
        review = question.category == CATEGORY_OF["pulls"] and self.settings.invite != "assign"
        return {person.id for person in self._remembered(self.collaborators, review=review)}

    def owners(self, question: Question) -> Collection[str]:
        """Those whom CODEOWNERS names for the changed files, teams' members included."""
        if not question.paths:
            return ()
        files = (self._remembered(self.file, path=path) for path in self.codeowners_paths)
        names = self.owners_in(
            next((text for text in files if text is not None), ""), question.paths
        )
        for team in [name for name in names if "/" in name]:
            names.update(login.lower() for login in self._remembered(self.team, name=team))
        people = self._remembered(self.collaborators, review=True) if names else ()
        return {person.id for person in people if (person.handle or "").lower() in names}

    def _remembered(self, fetch: Callable[..., _Fact], **arguments: Hashable) -> _Fact:
        return self._facts.get((fetch.__name__, *arguments.values()), lambda: fetch(**arguments))

    @abstractmethod
    def parts(self) -> list[RepositoryPart]:
        """The parts that the repository has, and that the token can read."""

    @abstractmethod
    def items(self, numbers: Sequence[str], *, patient: bool = True) -> list[Item]:
        """Whole items. Those that are gone are left out."""

    @abstractmethod
    def own_account(self, *, patient: bool) -> str | None:
        """The id of the token's account, if the host tells it."""

    @abstractmethod
    def is_private(self) -> bool:
        """Whether only those with access can read the repository."""

    @abstractmethod
    def collaborators(self, *, review: bool) -> list[Person]:
        """Everyone who can be asked for a review, or else everyone who can be assigned."""

    @abstractmethod
    def file(self, path: str) -> str | None:
        """The text of a file on the default branch, or None if the token sees none."""

    @abstractmethod
    def owners_in(self, codeowners_text: str, paths: Sequence[str]) -> set[str]:
        """The logins and teams that a CODEOWNERS file names for these paths."""

    @abstractmethod
    def team(self, name: str) -> list[str]:
        """The logins in `organisation/team`, or none if the token may not see them."""

    @abstractmethod
    def comment(self, item: Item, text: str) -> None:
        """Post a comment in Markdown."""

    @abstractmethod
    def assign(self, item: Item, people: Sequence[Person]) -> None:
        """Add assignees to those that an item has."""

    @abstractmethod
    def request_review(self, item: Item, people: Sequence[Person]) -> None:
        """Add reviewers to those that a pull request has."""
