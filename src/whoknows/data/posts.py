"""One post or person at a time: a row of the tables in `history`, as an object."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from numbers import Real
from typing import Literal, overload

from whoknows.data import limits
from whoknows.data.times import utc
from whoknows.errors import WhoknowsError

PostKind = Literal["question", "answer", "comment"]
Kind = Literal[PostKind, "person"]
POST_KINDS: tuple[PostKind, ...] = ("question", "answer", "comment")
PUBLIC = "public"

# `columns` applies these patterns to whole columns, so they keep to what Polars understands too.
WHOLE_NUMBER = r"^(-?[0-9]+)\.0+$"
LISTED_TAG = r"[^<>|,;\s](?:[^<>|,;]*[^<>|,;\s])?"
LIST_MARKS = r"""^[\[{]|[\]}]$|["']"""

_WHOLE_NUMBER = re.compile(WHOLE_NUMBER)
_WIDE_DIGITS = re.compile("[\uff10-\uff19]+")
_SURROGATE = re.compile("[\ud800-\udfff]")


def _encodable(text: str) -> str:
    """Text without halves of characters, as a cut emoji in JSON leaves. UTF-8 cannot hold them."""
    return text if text.isascii() else _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)


def _text(value: object) -> str:
    """Trimmed text with its accents composed. A whole float is written as an integer."""
    whole = isinstance(value, float) and value.is_integer()
    text = f"{value:.0f}" if whole else str(value)
    return (text if text.isascii() else unicodedata.normalize("NFC", _encodable(text))).strip()


def clean_id(value: object) -> str | None:
    """An id in its one form, or None for a blank.

    `12`, `12.0`, `" 12.0 "` and `12` in full-width digits are one id. Case is kept.
    """
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    text = _text(value)
    if not text.isascii() and _WIDE_DIGITS.fullmatch(text):
        return unicodedata.normalize("NFKC", text)
    if "." in text and (whole := _WHOLE_NUMBER.fullmatch(text)):
        return whole[1]
    return text or None


def clean_tag(tag: object) -> str:
    """One tag or category in its one form: trimmed and in lower case, with accents composed."""
    return _text(tag).replace("\N{NO-BREAK SPACE}", " ").lower()


def clean_tags(tags: str | Iterable[object]) -> tuple[str, ...]:
    """Tags in their one form, each once.

    One string is a list: `a,b`, `a;b`, `|a|b|`, `<a><b>` or `["a", "b"]`.
    """
    if isinstance(tags, str):
        text = clean_tag(tags).replace("&lt;", "<").replace("&gt;", ">")
        if text.startswith(("[", "{")):
            text = re.sub(LIST_MARKS, ",", text)
        tags = re.findall(LISTED_TAG, text)
    cleaned = (clean_tag(tag) for tag in tags if tag is not None)
    return tuple(tag for tag in dict.fromkeys(cleaned) if tag)


def name_key(name: str) -> str:
    """What the spellings of a handle or name share, whatever their case and Unicode form."""
    if not name.isascii():
        visible = "".join(c for c in _encodable(name) if unicodedata.category(c) != "Cf")
        name = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", visible).casefold())
    return " ".join(name.lower().split()).removeprefix("@")


def _at_most(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise WhoknowsError(f"Too many {what}: {size:,}, where the limit is {limit:,}.")


def _checked_id(name: str, value: object) -> str | None:
    if (text := clean_id(value)) is not None:
        _at_most(f"characters in {name}", len(text), limits.MAX_ID_LENGTH)
        if not text.isprintable():
            raise WhoknowsError(f"The {name} {text!r} holds a control character.")
    return text


def _settle(
    record: object,
    ids: tuple[str, ...] = (),
    times: tuple[str, ...] = (),
    texts: tuple[str, ...] = (),
    flags: tuple[str, ...] = (),
) -> None:
    """Bring a frozen record's fields into the one form that the tables can hold."""
    for name in ids:
        object.__setattr__(record, name, _checked_id(name, getattr(record, name)))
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


def _settle_list(record: object, name: str, clean: Callable[[object], str | None]) -> None:
    value = getattr(record, name) or ()
    cleaned = map(clean, [value] if isinstance(value, str | int) else value)
    items = tuple(one for one in dict.fromkeys(cleaned) if one)
    most, longest = limits.LISTS[name]
    _at_most(name, len(items), most)
    _at_most(f"characters in one of the {name}", max(map(len, items), default=0), longest)
    object.__setattr__(record, name, items)


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """A question. One that is only to be routed needs no id, and no time to mean "now".

    `visibility` is "public", or names the audience of a restricted question. `accepted_at` is
    when the accepted mark was made, if that is known. `paths` are the files that a change
    touches, and `mentions` the ids of the people whom the text notifies. `draft` and `assignees`
    (reviewers too) are the thread's present state: dispatch reads them, and no router does.
    `later_tags` were added after the question was asked, or at an unknown time. It is routed by
    them too, but no backtest reads them.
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
    paths: tuple[str, ...] = ()
    mentions: tuple[str, ...] = ()
    draft: bool = False
    assignees: tuple[str, ...] = ()
    later_tags: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _settle(
            self,
            ids=("id", "author", "accepted_id"),
            times=("created_at", "accepted_at"),
            texts=("title", "body", "category", "url", "visibility"),
            flags=("closed", "draft"),
        )
        _settle_list(self, "paths", _text)
        _settle_list(self, "mentions", clean_id)
        _settle_list(self, "assignees", clean_id)
        for name in ("tags", "later_tags"):
            object.__setattr__(self, name, clean_tags(getattr(self, name) or ()))
            _at_most("tags", len(getattr(self, name)), limits.MAX_TAGS)
        if self.visibility is None or self.visibility.strip().lower() == PUBLIC:
            object.__setattr__(self, "visibility", PUBLIC)
        _at_most("characters in the title", len(self.title or ""), limits.MAX_TITLE_LENGTH)
        _at_most("characters in the body", len(self.body or ""), limits.MAX_BODY_LENGTH)
        _at_most(
            "characters in a tag", max(map(len, self.labels), default=0), limits.MAX_TAG_LENGTH
        )

    @property
    def labels(self) -> tuple[str, ...]:
        """What a question is routed by: all its tags, and the category as one more."""
        if not (self.category or self.later_tags):
            return self.tags
        return clean_tags((*self.tags, *self.later_tags, self.category))


@dataclass(frozen=True, slots=True, kw_only=True)
class Answer:
    """Any reply in a thread, the asker's own included. With no author it credits nobody.

    `score` is None where a site has no votes. `body` is plain text without what it quotes.
    """

    id: str
    question_id: str
    author: str | None = None
    created_at: datetime
    score: int | None = None
    body: str | None = None
    mentions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _settle_reply(self)
        if self.score is not None:
            if not (isinstance(self.score, Real) and abs(float(self.score)) <= limits.MAX_SCORE):
                raise WhoknowsError(
                    f"A score must be a number within ±{limits.MAX_SCORE:,}, not {self.score!r}."
                )
            object.__setattr__(self, "score", int(self.score))


@dataclass(frozen=True, slots=True, kw_only=True)
class Comment:
    """A message that is no answer: a Stack Exchange comment, a review request or an assignment."""

    id: str
    question_id: str
    author: str | None = None
    created_at: datetime
    body: str | None = None
    mentions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _settle_reply(self)


def _settle_reply(reply: Answer | Comment) -> None:
    _settle(reply, ("id", "question_id", "author"), ("created_at",), ("body",))
    _settle_list(reply, "mentions", clean_id)
    _at_most("characters in the body", len(reply.body or ""), limits.MAX_BODY_LENGTH)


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
    """The removal of a post. Questions, answers and comments each have their own ids."""

    kind: Kind
    id: str

    def __post_init__(self) -> None:
        _settle(self, ("id",))


Reply = Answer | Comment
Post = Question | Reply
Row = Post | Person
Record = Row | Deletion

RECORD_TYPES: dict[Kind, type[Row]] = {
    "question": Question,
    "answer": Answer,
    "comment": Comment,
    "person": Person,
}
_KINDS = {record_type: kind for kind, record_type in RECORD_TYPES.items()}


def refuse_future(time: datetime | None, now: datetime) -> None:
    """Refuse a post's time that no clock's error explains. It would make all others look old."""
    if time is not None and utc(time) > now + limits.CLOCK_ERROR:
        raise WhoknowsError(f"The time {utc(time):%Y-%m-%d %H:%M} UTC is in the future.")


@overload
def kind_of(record: Post) -> PostKind: ...
@overload
def kind_of(record: Record) -> Kind: ...
def kind_of(record: Record) -> Kind:
    """Which table a record belongs to."""
    return record.kind if isinstance(record, Deletion) else _KINDS[type(record)]
