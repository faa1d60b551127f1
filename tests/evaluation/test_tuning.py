import pytest

from whoknows.data.history import History
from whoknows.data.timeline import Timeline
from whoknows.errors import WhoknowsError
from whoknows.evaluation.tuning import best_settings, tuned
from whoknows.routers.baselines.recent import RecentRouter, RecentSettings


def test_tuning_leaves_a_poor_default_for_a_better_setting(timeline, monkeypatch):
    class Forgetful(RecentSettings):
        half_life_days: float = 0.05

    monkeypatch.setattr(RecentRouter, "settings_type", Forgetful)
    router = tuned("recent", timeline)
    assert router.tuned
    assert router.settings.half_life_days >= 7
    assert router.trained == (timeline.asked_at[0], timeline.now)


def test_defaults_stand_without_a_clear_gain(timeline, monkeypatch):
    monkeypatch.setattr(RecentRouter, "grid", lambda _: {"half_life_days": (0.05, 14.001)})
    assert best_settings("recent", timeline) == {}


def test_fixed_settings_are_kept_and_sgd_has_its_learning_rate_tuned(timeline):
    router = tuned("t-mf", timeline, folds=1, solver="sgd", factors=2, regularisation=0.5, epochs=5)
    assert (router.settings.factors, router.settings.regularisation) == (2, 0.5)
    assert router.settings.learning_rate in router.grid()["learning_rate"]


def test_there_may_be_nothing_to_tune_or_to_tune_on(timeline):
    assert not tuned("indegree", timeline).tuned
    assert best_settings("tcte-qr", Timeline.of(History.of())) == {}
    with pytest.raises(WhoknowsError, match="at least one fold"):
        tuned("recent", timeline, folds=0)
