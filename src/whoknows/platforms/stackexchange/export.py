"""Saved replies of API 2.3: questions, answers and comments, with their wrapper or without."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from whoknows.errors import WhoknowsError
from whoknows.platforms import saved
from whoknows.platforms.payloads import field_at, parse_or_skip
from whoknows.platforms.stackexchange.items import AnswerItem, CommentItem, QuestionItem, threads_of
from whoknows.sources.catalogue import known_as
from whoknows.sources.formats.dumps import is_site
from whoknows.store.importing.source import ExportContext, Source

_SIGNS = [
    re.compile(sign)
    for sign in (rb'"owner"\s*:\s*\{', rb'"creation_date"\s*:\s*\d', rb'"(question|post)_id"\s*:')
]


def recognises(path: Path) -> bool:
    """Whether a file, or a folder's files, hold the API's posts."""
    return saved.holds(path, _fits)


def read(paths: Sequence[Path], context: ExportContext) -> Source:
    """The posts as a source to import. Of two copies of one, the later file's stands."""
    source = Source(", ".join(map(str, paths[:2])))
    questions: list[QuestionItem] = []
    answers: list[AnswerItem] = []
    comments: list[CommentItem] = []
    for _, where, value in saved.values(paths, _fits, source, "replies of the Stack Exchange API"):
        listed = field_at(value, "items")
        for item in listed if isinstance(listed, list) else [value]:
            if field_at(item, "comment_id"):
                comments += filter(None, [parse_or_skip(CommentItem, item, where, source.skipped)])
            elif field_at(item, "answer_id"):
                answers += filter(None, [parse_or_skip(AnswerItem, item, where, source.skipped)])
            elif field_at(item, "question_id"):
                questions += filter(
                    None, [parse_or_skip(QuestionItem, item, where, source.skipped)]
                )
            else:
                source.skipped["not a post"] += 1
    hosts = sorted({host for question in questions if (host := _site_of(question))})
    if len(hosts) > 1:
        raise WhoknowsError(
            f"{source.name} holds both {hosts[0]} and {hosts[1]}: import them apart."
        )
    source.site = known_as(hosts[0], context.site) if hosts else None
    threads, loose = threads_of(questions, answers, comments)
    # The API's default filter gives no bodies.
    replies = [
        r for some in (*(t.replies for t in threads.values()), *loose.values()) for r in some
    ]
    if not any(question.text for question in questions):
        source.lacks.add(("questions", "body"))
    if not any(reply.text for reply in replies if not reply.comment):
        source.lacks.add(("answers", "body"))
    return saved.fill(source, context, list(threads.values()), loose)


def _fits(start: bytes) -> bool:
    return all(sign.search(start) for sign in _SIGNS)


def _site_of(question: QuestionItem) -> str | None:
    try:
        link = urlsplit(question.link or "")
    except ValueError:
        return None
    return link.hostname if is_site(link.hostname or "") and "/c/" not in link.path else None
