from email.utils import formatdate

import httpx
import pytest

from whoknows.platforms import client
from whoknows.platforms.channels.base import NotDelivered
from whoknows.platforms.channels.posting import require_success

NOW = 1_700_000_000


@pytest.mark.parametrize(
    ("header", "seconds"), [("90", 90), (formatdate(NOW + 90, usegmt=True), 90), ("soon", 0)]
)
def test_retry_after_is_seconds_or_a_date(monkeypatch, header, seconds):
    monkeypatch.setattr(client, "now", lambda: NOW)

    with pytest.raises(NotDelivered) as caught:
        require_success(httpx.Response(429, headers={"Retry-After": header}), "the receiver")

    assert caught.value.retry_after == seconds
