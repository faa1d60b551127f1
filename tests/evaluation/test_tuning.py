import pytest

from whoknows.data.history import History
from whoknows.data.timeline import Timeline
from whoknows.errors import WhoknowsError
from whoknows.evaluation.tuning import best_settings, tuned
from whoknows.routers.recent import RecentRouter, RecentSettings


def test_tuning_leaves_a_poor_default_for_a_better_setting(timeline, monkeypatch):
    class Forgetful(RecentSettings):
        half_life_days: float = 0.05

    monkeypatch.setattr(RecentRouter, "settings_type", Forgetful)
    router = tuned("recent", timeline)
    assert router.tuned
    assert router.settings.half_life_days >= 7
    assert router.trained == (timeline.asked_at[0], timeline.now)


def test_defaults_stand_without_a_clear_gain(timeline, monkeypatch):
    monkeypatch.setattr(RecentRouter, "grid", {"half_life_days": (0.05, 14.001)})
    assert best_settings("recent", timeline) == {}


def test_there_may_be_nothing_to_tune_or_to_tune_on(timeline):
    assert not tuned("indegree", timeline).tuned
    assert best_settings("tcte-qr", Timeline.of(History.of())) == {}
    with pytest.raises(WhoknowsError, match="at least one fold"):
        tuned("recent", timeline, folds=0)
