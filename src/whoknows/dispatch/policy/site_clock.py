"""Who has gone quiet, measured on the site's own clock."""

from collections.abc import Iterable

import polars as pl

from whoknows.data.times import DAY
from whoknows.store.workspace import Workspace

#: While the whole site is silent, as between an old dump and today, nobody grows quieter.
_LONGEST_GAP = 7 * DAY


def quiet_before(post_times: Iterable[int], quiet_days: float) -> int:
    """The time that lies `quiet_days` before the newest post, counting a long gap as a week."""
    times = sorted(post_times, reverse=True)
    left, reached = int(quiet_days * DAY), next(iter(times), 0)
    for time in times:
        gap = min(reached - time, _LONGEST_GAP)
        if gap > left:
            break
        left, reached = left - gap, time
    return reached - left


class SiteClock:
    """The time of the last post on each day that had one."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._generation = -1
        self._last_of_day: dict[int, int] = {}

    def note(self, time: int) -> None:
        """Take account of a live post."""
        day = time // DAY
        self._last_of_day[day] = max(time, self._last_of_day.get(day, time))

    def quiet_before(self, quiet_days: float, now: int) -> int:
        """Someone whose last post is earlier than this has gone quiet."""
        if (generation := self._workspace.version().generation) != self._generation:
            history, at = self._workspace.history(), pl.col("created_at").dt.epoch("us")
            times = pl.concat(posts.select(at=at) for posts in (history.questions, history.answers))
            days = times.drop_nulls().group_by(day=pl.col("at") // DAY).agg(pl.col("at").max())
            self._generation, self._last_of_day = generation, dict(days.collect().iter_rows())
        return quiet_before((min(time, now) for time in self._last_of_day.values()), quiet_days)
