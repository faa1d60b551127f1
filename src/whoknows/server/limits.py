"""How large, slow and frequent requests may be."""

from time import monotonic

MEGABYTE = 1024 * 1024
#: Enough for the longest post, even with every character escaped.
MAX_BODY = 16 * MEGABYTE
#: GitHub's own limit on what it delivers.
MAX_WEBHOOK_BODY = 25 * MEGABYTE
#: For signing in and for signed links, which anyone can reach.
MAX_OPEN_BODY = 16 * 1024
MAX_HEADERS = MEGABYTE
MAX_BATCH = 1_000
MAX_PEOPLE = 1_000
MAX_PAGE = 1_000

SIGN_INS_PER_MINUTE = 30
OPEN_REQUESTS_PER_MINUTE = 1_200
WEBHOOKS_PER_MINUTE = 12_000

MAX_CONNECTIONS = 4_096
#: Open files that connections may not take: the database's, the tables' and the channels'.
RESERVED_FILES = 192
#: How long a request's headers may take, and how long its body may pause.
STALL_SECONDS = 10

#: How long a route may wait for its turn, so that its reply takes under 100 ms in all.
ROUTE_WAIT_SECONDS = 0.06
#: The same for batches and the other queries, which can take a second themselves.
QUERY_WAIT_SECONDS = 2.0
QUERIES_AT_ONCE = 4
#: A queue no longer than this refuses nobody.
SHORT_QUEUE = 16

_MOST_CLIENTS = 100_000


class RateWindow:
    """Counts each client's requests in fixed windows. Only the event loop's thread may use it."""

    def __init__(self, seconds: int) -> None:
        self.seconds = seconds
        self._window = -1
        self._counts: dict[str, int] = {}

    def admits(self, client: str, limit: int) -> bool:
        """Count a request, and say whether it is within the limit."""
        window = int(monotonic()) // self.seconds
        if window != self._window or len(self._counts) > _MOST_CLIENTS:
            self._window, self._counts = window, {}
        self._counts[client] = count = self._counts.get(client, 0) + 1
        return count <= limit
