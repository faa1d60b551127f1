"""Which reply solved a thread that is marked as solved only as a whole."""

from dataclasses import replace
from datetime import datetime

from whoknows.platforms.threads import Thread


def solved(thread: Thread, at: datetime | None = None) -> Thread:
    """The thread with the last help before the mark as its solution, or closed if it had none.

    Its replies are in order, and `at` is when it was marked, if that is known.
    """
    asker = thread.asker.id if thread.asker else None
    helping = [
        reply
        for reply in thread.replies
        if reply.author and not reply.author.bot and reply.author.id != asker
        if at is None or reply.created_at <= at
    ]
    if not helping:
        return replace(thread, question=replace(thread.question, closed=True))
    replies = [replace(one, accepted=True) if one is helping[-1] else one for one in thread.replies]
    return replace(thread, question=replace(thread.question, accepted_at=at), replies=replies)
