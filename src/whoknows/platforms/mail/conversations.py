"""Threading e-mails by `References` and `In-Reply-To`, also onto threads of earlier imports."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from whoknows.data.history import History
from whoknows.platforms.mail.emails import Mail


class Conversation(NamedTuple):
    """The mails of one thread. `opening` is None if an earlier import brought it."""

    id: str
    opening: Mail | None
    replies: list[Mail]
    #: Mails that were stored as questions, while the one that they answer was missing.
    demoted: list[str]


def conversations(mails: Sequence[Mail], stored: History) -> Iterator[Conversation]:
    """Group mails, given in time order, that name one another or a common ancestor."""
    # SciPy is slow to load, and every import of a folder loads this module.
    from scipy.cluster.hierarchy import DisjointSet

    present = {mail.id for mail in mails}
    links = [(mail.id, key) for mail in mails for key in (mail.id, *mail.ancestors)]
    stored_threads = _stored_threads(stored, {key for _, key in links})
    related = DisjointSet()
    for pair in (*links, *stored_threads.items()):
        for key in pair:
            related.add(key)
        related.merge(*pair)
    groups, earlier = defaultdict(list), defaultdict(list)
    for mail in mails:
        groups[related[mail.id]].append(mail)
    for question in sorted(set(stored_threads.values())):
        earlier[related[question]].append(question)
    for root, group in groups.items():
        opening = None
        if absent := [question for question in earlier[root] if question not in present]:
            key = absent[0]
        else:
            # Senders' clocks are often wrong, so the headers decide and the time only breaks ties.
            opening = min(
                group, key=lambda one: (not present.isdisjoint(one.ancestors), bool(one.ancestors))
            )
            key = opening.id
        replies = [mail for mail in group if mail is not opening]
        demoted = [other for other in earlier[root] if other != key and other in present]
        yield Conversation(key, opening, replies, demoted)


def _stored_threads(stored: History, ids: set[str]) -> dict[str, str]:
    """The question's id for each of these messages that is stored."""
    posts = pl.concat(
        [
            stored.questions.select("id", question_id="id"),
            stored.answers.select("id", "question_id"),
        ]
    )
    wanted = pl.Series(list(ids), dtype=pl.String).implode()
    return dict(posts.filter(pl.col("id").is_in(wanted)).collect().iter_rows())
