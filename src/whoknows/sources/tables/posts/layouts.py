"""What a table holds, told from the names of its file and its columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import PurePath

from whoknows.errors import WhoknowsError
from whoknows.sources.tables.columns import Names, find_columns, name_key

#: The names that each field of a post goes by, the dump's own first.
FIELDS: Names = {
    "id": ("Id", "PostId", "answer_id", "message_id", "reply_id", "comment_id"),
    "kind": ("PostTypeId", "PostType", "kind"),
    "question_id": ("ParentId", "question_id", "qid"),
    "thread_id": ("thread_id", "topic_id", "conversation_id", "discussion_id"),
    "post_number": ("post_number",),
    "author": (
        *("OwnerUserId", "author_id", "user_id", "owner_id", "asker_id", "answerer_id"),
        *("author", "owner", "user", "asker", "answerer", "username", "uid"),
        *("author.login", "user.login", "author.username", "user.username", "sender"),
        "author.name",
    ),
    "author_name": ("OwnerDisplayName", "author_name", "display_name", "user.display_name"),
    "author_handle": ("username", "author.login", "user.login", "author.username", "user.username"),
    "bot": ("bot", "is_bot"),
    "created_at": (
        *("CreationDate", "created_at", "created", "asked_at", "answered_at", "posted_at"),
        *("sent_at", "created_utc", "timestamp", "date", "time"),
    ),
    "active_at": ("LastActivityDate", "updated_at"),
    "title": ("Title", "subject", "topic_title"),
    "body": ("Body", "cooked", "text", "content", "raw", "body_markdown", "message"),
    "tags": ("Tags", "labels", "tag"),
    "category": ("category", "category_name"),
    "category_id": ("category_id",),
    "paths": ("paths",),
    "mentions": ("mentions",),
    "url": ("url", "link"),
    "visibility": ("visibility",),
    "private": ("private", "is_private", "restricted", "read_restricted"),
    "archetype": ("archetype",),
    "visible": ("visible",),
    "hidden": ("hidden",),
    "closed": ("ClosedDate", "closed_at", "closed", "is_closed"),
    "deleted": ("DeletionDate", "deleted_at", "deleted", "is_deleted"),
    "accepted_id": ("AcceptedAnswerId", "accepted_id", "accepted_answer"),
    "accepted_at": ("accepted_at",),
    "accepted": ("is_accepted", "accepted"),
    "score": ("Score", "votes"),
}
_OF_QUESTIONS = {"title", "tags", "accepted_id", "category", "category_id"}
_OF_POSTS = {"kind", "question_id", "thread_id", "body"}


@dataclass(frozen=True)
class _Side:
    """A table that goes with the posts. `file` is a pattern that its name must hold."""

    content: str
    fields: Names
    needs: Sequence[str]
    file: str = ""
    #: Fields of posts that such a table never has.
    never: frozenset[str] = frozenset()


_POST_ID = ("PostId", "question_id", "topic_id", "thread_id", "qid")
_PERSON: Names = {
    "id": ("Id", "user_id"),
    "name": ("DisplayName", "name"),
    "handle": ("handle", "username"),
    "bot": FIELDS["bot"],
}
_SIDES = [
    _Side(
        "votes",
        {"answer_id": ("PostId",), "type": ("VoteTypeId",), "at": ("CreationDate",)},
        needs=("answer_id", "type", "at"),
    ),
    _Side(
        "comments",
        {"id": ("Id", "comment_id"), "post_id": ("PostId",)}
        | {field: FIELDS[field] for field in ("author", "created_at", "body", "deleted")},
        needs=("id", "post_id", "created_at"),
        file="comment",
        never=frozenset({"kind", "thread_id"}),
    ),
    _Side(
        "tags of questions",
        {"id": _POST_ID, "tag_id": ("TagId",)},
        needs=("id", "tag_id"),
        never=frozenset({"author", "title", "body"}),
    ),
    _Side(
        "tags of questions",
        {"id": (*_POST_ID, "Id"), "tags": ("tag", "tags", "label")},
        needs=("id", "tags"),
        never=frozenset({"author", "created_at", "title", "body"}),
    ),
    _Side("tag names", {"tag_id": ("Id",), "tags": ("TagName", "name")}, ("tag_id", "tags"), "tag"),
    _Side(
        "categories",
        {"category_id": ("Id",), "category": ("name",), "private": FIELDS["private"]},
        needs=("category_id", "category"),
        file="categor",
    ),
    *(
        _Side("people", _PERSON, ("id", name), file, frozenset(never))
        for name in ("name", "handle")
        for file, never in (("user|people|member", _OF_POSTS), ("", _OF_POSTS | _OF_QUESTIONS))
    ),
]

# What else a column may be called when it holds a field that the table seems to lack.
_LOOKS_LIKE = {
    "question_id": r"parent|(reply|replies|answer|response)(to|of)|thread|conversation|discussion"
    r"|^(root|post|topic|ticket|issue|question)(id|no|number|ref)$",
    "author": r"author|poster|writ|creator|createdby|postedby|^from$|^user|^member",
    "created_at": r"creat|posted|^when$|date|time",
    "title": r"title|subject|headline|summary|^question$",
    "body": r"body|text|content|description|^answer$|^comment$",
    "tags": r"^tag|tags$|label|keyword",
    "accepted_id": r"accept|solution|solved|bestanswer",
    "visibility": r"visib|privacy|audience|confidential",
}


class UnknownTableError(WhoknowsError):
    """A table that is nothing like posts, people or any table that goes with them."""


@dataclass(frozen=True)
class Layout:
    """What a table holds, and the column of each field that it has.

    `content` is `posts` (of both kinds), `questions`, `answers`, `messages`, or a side table's.
    """

    content: str
    columns: dict[str, str]

    @property
    def holds_posts(self) -> bool:
        return self.content in ("posts", "questions", "answers", "messages")


def own_name(name: str) -> str:
    """`answers` for `data/all.json (answers)`, and `all.json` for `data/all.json`."""
    inner = re.search(r"\(([^()]*)\)$", name)
    return (inner[1] if inner else PurePath(name).name).lower()


def check_mapping(mapping: Mapping[str, str]) -> None:
    """Refuse a `--column` setting whose field does not exist."""
    for key in mapping:
        role, _, field = key.rpartition(".")
        if field not in FIELDS or role not in ("", "questions", "answers"):
            raise WhoknowsError(f"{key!r} is not a field. The fields are {', '.join(FIELDS)}.")


def layout_of(name: str, columns: Sequence[str], mapping: Mapping[str, str]) -> Layout:
    """The layout of the table `name`.

    `mapping` gives the column of a field, or of `questions.FIELD` or `answers.FIELD` where the
    two are in separate tables.
    """
    file = own_name(name)
    role, found = _post_fields(columns, mapping)
    for side in () if role else _SIDES:
        own = find_columns(columns, side.fields)
        fits = own.keys() >= set(side.needs) and side.never.isdisjoint(found)
        if fits and re.search(side.file, file):
            return Layout(side.content, own)

    content = _content(file, role, found)
    for needed in ("id", "created_at", *["author"] * (content in ("messages", "answers"))):
        if needed not in found:
            problem = missing(name, needed, columns, found)
            raise WhoknowsError(problem) if len(found) > 1 else UnknownTableError(problem)
    if content == "answers" and "question_id" not in found:
        raise WhoknowsError(missing(name, "question_id", columns, found))
    return Layout(content, found)


def _post_fields(columns: Sequence[str], mapping: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """`questions` or `answers` if the mapping says which the table holds, and its fields."""
    mapped: dict[str, dict[str, tuple[str, ...]]] = {"answers": {}, "questions": {}, "": {}}
    for key, column in mapping.items():
        role, _, field = key.rpartition(".")
        mapped[role][field] = (column,)
    role = next(
        r for r, m in mapped.items() if not r or 0 < len(m) == len(find_columns(columns, m))
    )
    given = find_columns(columns, mapped[""] | mapped[role])
    found = find_columns([c for c in columns if c not in given.values()], FIELDS) | given
    if found.get("author_handle") == found.get("author"):
        found.pop("author_handle", None)
    if "thread_id" in found and "thread_id" not in given and not _is_thread(found):
        del found["thread_id"]
    return role, found


def _is_thread(found: Mapping[str, str]) -> bool:
    """Whether the thread's column groups messages. Elsewhere a "topic" is a subject."""
    if "post_number" in found or "id" not in found:
        return True
    if name_key(found["thread_id"]) == "topicid":
        return found.keys().isdisjoint({"title", "question_id"})
    return not found.keys() >= {"kind", "question_id"}


def _content(file: str, role: str, found: dict[str, str]) -> str:
    """What kind of posts a table holds. `found` is changed to suit."""
    of_questions = role == "questions" or not _OF_QUESTIONS.isdisjoint(found)
    own = [key for key in ("id", "question_id", "thread_id") if key in found]
    if own and own[0] != "id" and (of_questions or "question" in file):
        found["id"] = found.pop(own[0])
        return "questions"
    if "post_number" in found and "thread_id" not in found and "question_id" in found:
        found["thread_id"] = found.pop("question_id")
    if "thread_id" in found and role != "questions":
        found.pop("question_id", None)
        # Beside a post's number, its type and score are Discourse's: not a kind, and not votes.
        found.pop("score" if "post_number" in found else "kind", None)
        return "messages"
    found.pop("post_number", None)
    if "kind" in found:
        return "posts"
    words = "answer|repl(y|ies)|response" + "|comment" * ("question_id" not in found)
    named = re.search(words, file + found.get("id", "").lower())
    if role or (named and not of_questions):
        return role or "answers"
    return "posts" if "question_id" in found else "questions"


def look_alike(field: str, unused: Sequence[str]) -> str | None:
    """An unused column whose name suggests that it holds `field`."""
    names = [name_key(name) for name in FIELDS[field]]
    for column in unused:
        key = name_key(column)
        similar = re.search(_LOOKS_LIKE.get(field, "id$"), key) or (
            len(key) > 4 and get_close_matches(key, names, cutoff=0.85)
        )
        if similar and not re.search("count$|^num|last|edit|licen[sc]e", key):
            return column
    return None


def missing(name: str, field: str, columns: Sequence[str], found: Mapping[str, str]) -> str:
    """Say that a table lacks a field, and how to name its column."""
    likely = look_alike(field, [column for column in columns if column not in found.values()])
    advice = f"If it is {likely}" if likely else "If it goes by another name"
    return (
        f"{name} has no {FIELDS[field][0]} column among {', '.join(columns)[:200]}. "
        f"{advice}, pass --column {field}={likely or 'NAME'}."
    )
