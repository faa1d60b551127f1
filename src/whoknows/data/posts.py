"""One question, answer or person at a time: a row of the tables in `history`, as an object."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from whoknows.data import limits
from whoknows.data.times import utc
from whoknows.errors import WhoknowsError

Kind = Literal["question", "answer", "person"]
PUBLIC = "public"


def clean_tags(tags: str | Iterable[str]) -> tuple[str, ...]:
    """Tags in lower case, trimmed, each once. One string is split at its commas."""
    listed = tags.split(",") if isinstance(tags, str) else tags
    return tuple(tag for tag in dict.fromkeys(tag.strip().lower() for tag in listed) if tag)


def _at_most(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise WhoknowsError(f"Too many {what}: {size:,}, where the limit is {limit:,}.")


def _settle(record: object, ids: tuple[str, ...] = (), times: tuple[str, ...] = ()) -> None:
    """Bring a frozen record's ids and times into their one form."""
    for name in ids:
        value = getattr(record, name)
        if value is not None:
            text = str(value).strip()
            _at_most(f"characters in {name}", len(text), limits.MAX_ID_LENGTH)
            if not text.isprintable():
                raise WhoknowsError(f"The {name} {text!r} holds a control character.")
            object.__setattr__(record, name, text or None)
    for name in times:
        if (value := getattr(record, name)) is not None:
            object.__setattr__(record, name, utc(value))


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """A question. One that is only to be routed needs no id, and no time to mean "now".

    `visibility` is "public", or names the audience of a restricted question. `accepted_at` is
    when the accepted mark was made, if that is known.
    """

    id: str | None = None
    author: str | None = None
    created_at: datetime | None = None
    title: str | None = None
    body: str | None = None
    tags: tuple[str, ...] = ()
    category: str | None = None
    url: str | None = None
    visibility: str = PUBLIC
    closed: bool = False
    accepted_id: str | None = None
    accepted_at: datetime | None = None

    def __post_init__(self) -> None:
        _settle(self, ("id", "author", "accepted_id"), ("created_at", "accepted_at"))
        object.__setattr__(self, "tags", clean_tags(self.tags))
        _at_most("characters in the title", len(self.title or ""), limits.MAX_TITLE_LENGTH)
        _at_most("characters in the body", len(self.body or ""), limits.MAX_BODY_LENGTH)
        _at_most("tags", len(self.tags), limits.MAX_TAGS)
        _at_most(
            "characters in a tag", max(map(len, self.labels), default=0), limits.MAX_TAG_LENGTH
        )

    @property
    def labels(self) -> tuple[str, ...]:
        """What routers treat as tags: the tags, and the category as one more."""
        return clean_tags((*self.tags, self.category)) if self.category else self.tags


@dataclass(frozen=True, slots=True, kw_only=True)
class Answer:
    """An answer. With no author it credits nobody; `score` is None where a site has no votes."""

    id: str
    question_id: str
    author: str | None = None
    created_at: datetime
    score: int | None = None

    def __post_init__(self) -> None:
        _settle(self, ("id", "question_id", "author"), ("created_at",))


@dataclass(frozen=True, slots=True, kw_only=True)
class Person:
    """All that is kept about a person. A bot is never credited or recommended."""

    id: str
    handle: str | None = None
    name: str | None = None
    bot: bool = False

    def __post_init__(self) -> None:
        _settle(self, ("id",))


@dataclass(frozen=True, slots=True, kw_only=True)
class Deletion:
    """The removal of a post. Questions and answers each have their own ids."""

    kind: Kind
    id: str

    def __post_init__(self) -> None:
        _settle(self, ("id",))


Record = Question | Answer | Person | Deletion

RECORD_TYPES: dict[Kind, type[Question | Answer | Person]] = {
    "question": Question,
    "answer": Answer,
    "person": Person,
}
_KINDS = {record_type: kind for kind, record_type in RECORD_TYPES.items()}


def kind_of(record: Record) -> Kind:
    """Which table a record belongs to."""
    return record.kind if isinstance(record, Deletion) else _KINDS[type(record)]
