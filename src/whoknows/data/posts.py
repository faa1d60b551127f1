"""One question, answer or person at a time: a row of the tables in `history`, as an object."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from numbers import Real
from typing import Literal

from whoknows.data import limits
from whoknows.data.times import utc
from whoknows.errors import WhoknowsError

Kind = Literal["question", "answer", "person"]
PUBLIC = "public"

_SURROGATE = re.compile("[\ud800-\udfff]")


def _encodable(text: str) -> str:
    """Text without halves of characters, as a cut emoji in JSON leaves. UTF-8 cannot hold them."""
    return text if text.isascii() else _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)


def clean_tags(tags: str | Iterable[str]) -> tuple[str, ...]:
    """Tags in lower case, trimmed, each once. One string is split at its commas."""
    listed = tags.split(",") if isinstance(tags, str) else tags
    cleaned = (_encodable(str(tag)).strip().lower() for tag in listed)
    return tuple(tag for tag in dict.fromkeys(cleaned) if tag)


def _at_most(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise WhoknowsError(f"Too many {what}: {size:,}, where the limit is {limit:,}.")


def _settle(
    record: object,
    ids: tuple[str, ...] = (),
    times: tuple[str, ...] = (),
    texts: tuple[str, ...] = (),
    flags: tuple[str, ...] = (),
) -> None:
    """Bring a frozen record's fields into the one form that the tables can hold."""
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
    for name in texts:
        if isinstance(value := getattr(record, name), str):
            object.__setattr__(record, name, _encodable(value))
        elif value is not None:
            raise WhoknowsError(f"The {name} must be text or None, not {value!r}.")
    for name in flags:
        if (value := getattr(record, name)) not in (True, False, None):
            raise WhoknowsError(f"{name} must be True or False, not {value!r}.")
        object.__setattr__(record, name, bool(value))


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
        _settle(
            self,
            ids=("id", "author", "accepted_id"),
            times=("created_at", "accepted_at"),
            texts=("title", "body", "category", "url", "visibility"),
            flags=("closed",),
        )
        object.__setattr__(self, "tags", clean_tags(self.tags))
        if self.visibility is None:  # as in the tables
            object.__setattr__(self, "visibility", PUBLIC)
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
        if self.score is not None:
            if not (isinstance(self.score, Real) and abs(float(self.score)) <= limits.MAX_SCORE):
                raise WhoknowsError(
                    f"A score must be a number within ±{limits.MAX_SCORE:,}, not {self.score!r}."
                )
            object.__setattr__(self, "score", int(self.score))


@dataclass(frozen=True, slots=True, kw_only=True)
class Person:
    """All that is kept about a person. A bot is never credited or recommended."""

    id: str
    handle: str | None = None
    name: str | None = None
    bot: bool = False

    def __post_init__(self) -> None:
        _settle(self, ("id",), texts=("handle", "name"), flags=("bot",))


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


def refuse_future(time: datetime | None, now: datetime) -> None:
    """Refuse a post's time that no clock's error explains. It would make all others look old."""
    if time is not None and utc(time) > now + timedelta(days=1):
        raise WhoknowsError(f"The time {utc(time):%Y-%m-%d %H:%M} UTC is in the future.")


def kind_of(record: Record) -> Kind:
    """Which table a record belongs to."""
    return record.kind if isinstance(record, Deletion) else _KINDS[type(record)]
