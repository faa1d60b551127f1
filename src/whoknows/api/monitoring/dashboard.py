"""All that the overview shows, gathered from the history, the ledger and the running service."""

import threading
from dataclasses import dataclass
from datetime import datetime
from time import monotonic
from typing import Any

from whoknows.api.monitoring.steps import Step, steps
from whoknows.api.monitoring.trends import Trend, trend
from whoknows.api.operating.dispatching import summary
from whoknows.api.operating.overview import names
from whoknows.api.operating.service import Health, Service
from whoknows.data.times import DAY, from_micros
from whoknows.store.service.ledger import Burden
from whoknows.store.workspace import Version

LOAD_DAYS = 30
_BUSIEST = 6
#: A trend that took longer than this to work out is not redone for every post, but only after
#: `_TREND_SECONDS`. A question counts in it only when it is days old anyway.
_SLOW_SECONDS, _TREND_SECONDS = 0.5, 600


@dataclass(frozen=True)
class Overview:
    """Whether the service is helping, what it asks of people, and whether it is in order."""

    trend: Trend | None
    sending_since: datetime | None
    status: dict[str, Any]  #: as `whoknows status --json` gives it
    dry_run: dict[str, int]  #: the outcomes of the invitations that were only recorded
    digest_entries: dict[str, int]  #: by state
    busiest: list[Burden]  #: in the last `LOAD_DAYS`
    people_asked: int  #: in the same days
    names: dict[str, str | None]  #: of the people above, by id
    health: Health
    steps: list[Step]


class Dashboard:
    """Makes a service's overview. It is thread-safe."""

    def __init__(self, service: Service) -> None:
        self._service, self._lock = service, threading.Lock()
        self._trend: Trend | None = None
        self._version, self._good_until = Version(-1, 0), 0.0

    def overview(self) -> Overview:
        """The figures as they are now."""
        service, ledger, now = self._service, self._service.ledger, self._service.clock()
        status, answering = summary(service.workspace, service.settings, now), self._current_trend()
        entries, asked = ledger.counts(digest=True), ledger.busiest(now - LOAD_DAYS * DAY)
        busiest = asked[:_BUSIEST]
        named = [*(one.person for one in busiest), *(answering.answerers if answering else ())]
        decided = sum(status["invitations"].values()) + sum(entries.values())
        sent = status["invitations"].get("sent", 0) + entries.get("sent", 0)
        first = ledger.invitations(state="sent", digest=None, limit=1, offset=max(sent - 1, 0))
        return Overview(
            trend=answering,
            sending_since=from_micros(first[0].sent_at or 0) if first else None,
            status=status,
            dry_run=ledger.outcomes(now, recorded=True),
            digest_entries=entries,
            busiest=busiest,
            people_asked=len(asked),
            names=names(service, named),
            health=service.health(),
            steps=steps(service.settings, status, decided),
        )

    def _current_trend(self) -> Trend | None:
        with self._lock:
            version, started = self._service.workspace.version(), monotonic()
            may_wait = version.generation == self._version.generation and started < self._good_until
            if version != self._version and not may_wait:
                self._trend, self._version = trend(self._service.workspace.history()), version
                slow = monotonic() - started > _SLOW_SECONDS
                self._good_until = started + _TREND_SECONDS if slow else 0
            return self._trend
