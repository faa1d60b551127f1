import numpy as np

from whoknows.data.history import History
from whoknows.data.posts import Answer, Person, Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY, HOUR, from_micros, micros
from whoknows.dispatch.estimates.activity import Activity, Norms
from whoknows.dispatch.estimates.site_clock import time_before


def norms_of(records, now):
    return Norms(Activity.of(History.from_records(records), now), now)


def thread(key, asker, asked_at, *replies):
    yield Question(id=key, author=asker, created_at=from_micros(asked_at))
    for number, (person, hours) in enumerate(replies):
        at = from_micros(asked_at + hours * HOUR)
        yield Answer(id=f"{key}/{number}", question_id=key, author=person, created_at=at)


def test_regulars_and_delays_count_first_replies_of_other_people():
    records = [
        Person(id="bot", bot=True),
        *thread(
            "1", "ann", DAY, ("bot", 0), ("ann", 1), ("bo", 2), ("bo", 3), ("bo", 4), ("cy", 5)
        ),
        *thread("2", "ann", DAY, ("bot", 0), ("ann", 1), ("cy", 7)),
        *thread("3", "bo", DAY, ("dee", 30)),
    ]
    norms = norms_of(records, 2 * DAY + 9 * HOUR)
    assert (norms.regulars(1), norms.regulars(5)) == ({"cy"}, {"bo", "cy"})
    assert norms.reply_delays.tolist() == [2 * HOUR, 7 * HOUR]


def test_norms_are_the_same_with_and_without_the_future(history):
    now = micros("2024-06-10T13:00")
    past = Timeline.of(history).before(now).history
    whole, cut = (
        Norms(Activity.of(history, now - 200 * DAY), now),
        Norms(Activity.of(past, now), now),
    )
    people = sorted(whole.regulars(50))
    assert whole.regulars(5) == cut.regulars(5)
    np.testing.assert_array_equal(whole.reply_delays, cut.reply_delays)
    assert list(map(whole.usual_hours, people)) == list(map(cut.usual_hours, people))
    counts = (each.threads_joined[each.person_codes(people)] for each in (whole, cut))
    np.testing.assert_array_equal(*counts)


def test_usual_hours_run_past_midnight_and_need_enough_posts():
    times = [day * DAY + hour * HOUR for day in range(10) for hour in (22, 23, 1)]
    records = [post for at in times for post in thread(str(at), "owl", at)]
    norms = norms_of([*records, *thread("once", "rare", DAY)], 11 * DAY)
    assert norms.usual_hours("owl") == {21, 22, 23, 0, 1}
    assert len(norms.usual_hours("rare")) == len(norms.usual_hours("stranger")) == 24


def test_a_silence_of_the_whole_site_counts_as_a_week():
    times = np.array([0, 5, 10, 1000, 1001]) * DAY
    assert [time_before(times, days * DAY) / DAY for days in (1, 8, 15, 30)] == [1000, 10, 3, -12]
