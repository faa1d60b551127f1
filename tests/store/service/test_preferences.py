import pytest

from whoknows.data.times import micros
from whoknows.errors import WhoknowsError
from whoknows.store.service.preferences import Preference


@pytest.mark.parametrize(
    ("hours", "time", "within"),
    [
        ((9, 17), "2025-01-06T08:00", True),  # Oslo is an hour ahead in winter
        ((9, 17), "2025-01-06T07:59", False),
        ((9, 17), "2025-07-07T07:00", True),  # and two in summer
        ((9, 17), "2025-07-07T15:00", False),
        ((22, 6), "2025-01-06T23:30", True),
        ((22, 6), "2025-01-06T05:00", False),
        ((0, 24), "2025-01-06T22:30", True),
    ],
)
def test_hours_are_local(hours, time, within):
    assert Preference(hours=hours, time_zone="Europe/Oslo").within_hours(micros(time)) == within


@pytest.mark.parametrize(
    "wrong", [{"hours": (9, 9)}, {"hours": (9,)}, {"time_zone": "../etc"}, {"delivery": "weekly"}]
)
def test_impossible_settings_are_refused(wrong):
    with pytest.raises(WhoknowsError):
        Preference(**wrong)
