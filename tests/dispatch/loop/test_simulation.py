import polars as pl
import pytest

from whoknows.api.operating.importing import import_posts
from whoknows.api.operating.service import Service
from whoknows.api.operating.simulating import simulate, simulate_in_full
from whoknows.data.history import TIME, History
from whoknows.data.posts import Answer, Question
from whoknows.data.times import DAY, HOUR, from_micros, micros
from whoknows.dispatch.replay import training
from whoknows.dispatch.settings.file import update_settings
from whoknows.errors import WhoknowsError
from whoknows.store.service.preferences import Preferences
from whoknows.store.workspace import Workspace

START, UNTIL = "2024-03-20", "2024-04-19"
BATCH = 3 * HOUR


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(training, "TRAINING_THREADS", 120)


@pytest.fixture(scope="module")
def unmarked(history):
    """The synthetic community without marks and scores, whose times it does not record."""
    questions = history.questions.drop("accepted_id", "accepted_at", "closed")
    return History.of(questions, history.answers.drop("score"), history.people)


def before(history, time):
    earlier = pl.col("created_at") < pl.lit(micros(time), TIME)
    return History.of(
        history.questions.filter(earlier), history.answers.filter(earlier), history.people
    )


def workspace_of(history, folder):
    import_posts(history, workspace=folder)
    update_settings(folder, {"policy": {"batch_minutes": 180}})
    return folder


def test_the_service_fed_a_recorded_month_sends_what_simulate_lists(
    unmarked, tmp_path, receiver, monkeypatch
):
    month = before(unmarked, UNTIL)
    whole = workspace_of(month, tmp_path / "whole")
    listed = simulate_in_full(start=START, until=UNTIL, thresholds=(), plain=False, workspace=whole)

    monkeypatch.setenv("WHOKNOWS_WEBHOOK_SECRET", "secret")
    folder = workspace_of(before(unmarked, START), tmp_path / "served")
    sending = {
        "delivery": {"send": True, "channels": ["webhook"]},
        "webhook": {"url": receiver.url},
    }
    update_settings(folder, sending | {"server": {"public_url": "https://whoknows.test"}})
    now, later = micros(START), pl.col("created_at") >= pl.lit(micros(START), TIME)
    posts = [Question(**row) for row in month.questions.filter(later).collect().to_dicts()]
    posts += [Answer(**row) for row in month.answers.filter(later).collect().to_dicts()]
    posts.sort(key=lambda post: post.created_at, reverse=True)
    service = Service(folder, clock=lambda: now)
    while now < micros(UNTIL) + 4 * DAY:
        now += BATCH
        while posts and micros(posts[-1].created_at) <= now:
            service.community.observe(posts.pop())
        service.step()

    sent = service.ledger.invitations(state="sent", digest=None)
    assert sorted(
        (one.question, one.person, from_micros(one.sent_at), one.digest) for one in sent
    ) == sorted(listed.messages.select("question", "person", "time", "digest").rows())
    figures = listed.rows.row(0, named=True)
    assert figures["invitations"] > 10 and figures["digests"] > 10
    assert len(receiver.payloads) == figures["invitations"] + figures["digests"]
    assert service.context.forecaster.calibration.threads > 50


def test_later_posts_change_no_earlier_decision(unmarked, tmp_path):
    def decided(history, name):
        folder = workspace_of(history, tmp_path / name)
        made = simulate_in_full(
            start="2023-06-10", until="2023-07-10", thresholds=(), plain=False, workspace=folder
        )
        return made.messages.filter(pl.col("time") < pl.lit(micros("2023-07-05"), TIME))

    whole, cut = decided(unmarked, "whole"), decided(before(unmarked, "2023-07-05"), "cut")
    columns = ["question", "person", "time", "digest"]
    assert len(whole) > 10 and whole[columns].equals(cut[columns])
    assert whole["probability"].to_list() == pytest.approx(cut["probability"].to_list())


def test_a_worked_example(tmp_path):
    """Four questions an hour apart go to one named expert, who has two invitations a week."""
    posts = []
    for key, person, hours in (
        ("1", "ada", 0.25),
        ("2", "ada", 5),
        ("3", "bo", 30),
        ("4", "bo", 40),
    ):
        asked = 2 * DAY + int(key) * HOUR
        at = from_micros(asked + int(hours * HOUR))
        posts.append(Question(id=key, created_at=from_micros(asked), tags=["x"], accepted_id=key))
        posts.append(Answer(id=key, question_id=key, author=person, created_at=at))
    import_posts(History.from_records(posts), workspace=(folder := tmp_path / "ws"))
    policy = {"experts": {"x": ["ada"]}, "allow": [], "wait_minutes": 30, "per_week": 2}

    def figures():
        window = {"start": from_micros(2 * DAY), "until": from_micros(3 * DAY)}
        rows = simulate(**window, policy=policy, out=tmp_path / "out.csv", workspace=folder)
        return rows.row(0, named=True)

    expected = {"questions": 4, "invitations": 2, "hits": 1, "accepted_hits": 1, "busiest_day": 2}
    assert (
        figures().items()
        >= (expected | {"unanswered_after_a_day": 2, "unanswered_reached": 1}).items()
    )
    written = pl.read_csv(tmp_path / "out.csv", try_parse_dates=True)
    assert written.rows() == [
        (n, "ada", from_micros(2 * DAY + n * HOUR + HOUR // 2)) for n in (2, 3)
    ]
    Preferences(Workspace(folder).database).opt_out("ada")
    assert figures()["invitations"] == 0
    with pytest.raises(WhoknowsError, match="No questions"):
        simulate(start="1990-01-01", until="1991-01-01", workspace=folder)
