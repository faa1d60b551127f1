import pytest

from tests.routers.outside import AnswerCounter
from whoknows.errors import WhoknowsError
from whoknows.routers.registry import create_router, registered_name, router_class, router_label

PATH = "tests.routers.outside:AnswerCounter"


@pytest.mark.parametrize(
    ("model", "label"),
    [
        (f"{PATH}:sign=-1", f"{PATH}:sign=-1"),
        ({"model": AnswerCounter, "sign": -1}, "AnswerCounter:sign=-1"),
        (AnswerCounter(-1), "AnswerCounter"),
    ],
)
def test_every_kind_of_description_gives_the_router(model, label):
    assert (create_router(model).sign, router_label(model)) == (-1, label)
    assert registered_name(model) is None


def test_a_name_may_carry_settings_and_a_period():
    router = create_router("TCTE-QR:window=week:refit=day")
    assert (router.settings.window, router.refit) == ("week", "day")
    assert registered_name(" TCTE-QR") == "tcte-qr"


@pytest.mark.parametrize("name", [PATH, "os:getcwd", "recent:half_life_days=3"])
def test_a_name_from_a_request_is_never_a_path(name):
    with pytest.raises(WhoknowsError, match="There is no router"):
        router_class(name)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("no_such_module:Mine", "No module named 'no_such_module'"),
        ("tests.routers.outside:Missing", "has no attribute 'Missing'"),
        ("collections:Counter", "is not a router"),
        (object(), "is not a router"),
        ("whoknows.routers.scoring:ScoringRouter", "must define learn and score"),
        (f"{PATH}:sing=1", "unexpected keyword argument 'sing'"),
        ("recent:halflife=3", "no setting 'halflife'. It has: half_life_days"),
        ("recent:refit=day", "follows every post"),
        ("zscore:refit=hour", "day, week, month"),
        ({"model": AnswerCounter(), "sign": 1}, "made already"),
        ({"sign": 1}, "needs its name"),
    ],
)
def test_a_mistake_is_named(model, message):
    with pytest.raises(WhoknowsError, match=message):
        create_router(model)
