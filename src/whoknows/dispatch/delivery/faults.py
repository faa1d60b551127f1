"""Why each channel last failed, kept until a message gets through on it again."""

from typing import NamedTuple

from whoknows.store.database import Database

_KEY = "dispatch.channel_faults"


class Fault(NamedTuple):
    """A channel's latest failure. Times are microseconds."""

    reason: str
    since: int  #: the first failure after the last success
    until: int  #: the channel is paused before this time


def channel_faults(database: Database) -> dict[str, Fault]:
    """The channels whose last attempt failed."""
    return {channel: Fault(*fault) for channel, fault in database.get(_KEY, {}).items()}


def record_fault(database: Database, channel: str, reason: str, now: int, pause: int) -> bool:
    """Note a failure, and pause the channel for a time. Returns whether the reason is new."""
    with database.transaction():
        faults = channel_faults(database)
        earlier = faults.get(channel, Fault("", now, now))
        faults[channel] = Fault(reason, earlier.since, max(earlier.until, now + pause))
        database.set(_KEY, faults)
    return reason != earlier.reason


def clear_fault(database: Database, channel: str) -> None:
    """Note that a channel works, or is worth trying at once."""
    if channel in channel_faults(database):
        with database.transaction():
            faults = channel_faults(database)
            faults.pop(channel, None)
            database.set(_KEY, faults)
