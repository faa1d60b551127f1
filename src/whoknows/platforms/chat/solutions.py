"""Which reply solved a thread that is marked as solved only as a whole."""

from dataclasses import replace
from datetime import datetime

from whoknows.platforms.threads import Reply, Thread


def solved(thread: Thread, at: datetime | None = None) -> Thread:
    """The thread with its solution: the last help that the asker replied to, or else the last.

    `at` is when it was marked, if that is known. If nobody helped, the thread is closed.
    """
    asker = thread.asker and thread.asker.id
    helped: Reply | None = None
    acknowledged: Reply | None = None
    for reply in sorted(thread.replies, key=lambda reply: reply.created_at):
        if reply.author is None or reply.author.bot or (at and reply.created_at > at):
            continue
        if reply.author.id == asker:
            acknowledged = helped
        else:
            helped = reply
    if (solution := acknowledged or helped) is None:
        return replace(thread, question=replace(thread.question, closed=True))
    replies = [replace(one, accepted=True) if one is solution else one for one in thread.replies]
    return replace(thread, question=replace(thread.question, accepted_at=at), replies=replies)
