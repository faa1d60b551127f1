from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from tests.dispatch.forum import PEOPLE, START
from whoknows.data.history import History
from whoknows.data.posts import Answer, Comment, Deletion, Person, Question
from whoknows.data.times import DAY, HOUR, from_micros
from whoknows.dispatch.estimates.features import THREAD_FEATURES
from whoknows.store.service.ledger import PLAIN_REASON


def publish(forum, *records):
    with forum.workspace.staging():
        forum.workspace.publish(History.from_records(records))


def test_the_best_three_are_invited_with_a_reason_and_links(forum):
    forum.ask()
    forum.step()
    assert forum.told() == "abc"
    person = forum.outbox.messages[0].people[0]
    assert person.reasons == ("a knows this",)
    assert person.links.opt_out.startswith("https://whoknows.test/links/")
    forum.step(hours=1)
    assert forum.told() == "abc"


def test_by_default_invitations_are_recorded_and_never_sent(forum):
    forum.configure({"delivery": {}})
    forum.ask()
    forum.step()
    assert forum.ledger.counts() == {"recorded": 3}
    forum.configure()
    forum.step()
    assert forum.outbox.messages == []


def test_a_dry_run_keeps_to_the_caps_without_using_up_the_real_ones(forum):
    forum.configure({"delivery": {}}, per_day=1)
    forum.ask("1"), forum.step(), forum.ask("2"), forum.step()
    assert {one.person for one in forum.ledger.invitations(question="2")} == set("def")
    forum.configure(per_day=1)
    forum.ask("3"), forum.step()
    assert forum.told("3") == "abc"


def test_it_waits_first_and_then_for_the_batch(forum):
    forum.configure(wait_minutes=25, batch_minutes=30)
    forum.ask()
    forum.step(hours=29 / 60)
    assert (forum.told(), forum.status()) == ("", "waiting")
    forum.step(hours=2 / 60)
    assert forum.told() == "abc"


def test_imports_and_old_posts_invite_nobody(forum):
    publish(forum, Question(id="imported", created_at=from_micros(START), title="New"))
    forum.ask("old", created_at=from_micros(START - 4 * DAY))
    forum.step()
    assert forum.ledger.cases.counts() == {}


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"closed": True, "category": "help"}, "closed"),
        ({"accepted_id": "1", "category": "help"}, "solved"),
        ({"category": "News"}, "not routed"),
        ({}, "not routed"),
        ({"category": " HELP"}, "inviting"),
    ],
)
def test_only_open_questions_in_routed_categories_get_invitations(forum, fields, status):
    forum.configure(categories=["Help"])
    forum.ask(**fields)
    forum.step()
    assert forum.status() == status
    assert bool(forum.told()) == (status == "inviting")


def test_me_too_is_not_help_but_a_regulars_reply_is(forum):
    forum.answers["a"] = 1
    forum.ask(), forum.reply("stranger"), forum.reply("a"), forum.reply(None)
    forum.ask("helped"), forum.reply("b", "helped")
    forum.step()
    assert forum.told() == "bcd"
    assert (forum.told("helped"), forum.status("helped")) == ("", "answered")


def test_the_asker_and_bots_neither_help_nor_get_invited(forum):
    forum.configure(experts={"x": ["a", "c"]})
    forum.workspace.put([Person(id="b", bot=True), Person(id="c", bot=True)])
    forum.ask(author="a", tags=["x"]), forum.reply("a"), forum.reply("b")
    forum.step()
    assert forum.told() == "def"


def test_an_imported_answer_counts_as_help_and_as_an_outcome(forum):
    forum.ask(), forum.step(), forum.step(hours=1)
    publish(forum, Answer(id="1", question_id="q", author="b", created_at=from_micros(forum.now)))
    forum.step()
    assert forum.status() == "answered"
    assert forum.invitation("b").outcome(forum.now) == "answered"


def test_a_deleted_answer_opens_the_question_again(forum):
    forum.ask()
    answer = forum.reply("a")
    forum.step()
    forum.workspace.put([Deletion(kind="answer", id=answer.id)])
    forum.step()
    assert forum.told() == "abc"


def test_quiet_people_are_skipped_and_counted(forum):
    history = [Question(id=f"old{n}", created_at=from_micros(START - n * DAY)) for n in range(99)]
    publish(forum, *history)
    forum.last_active |= {"a": START - 61 * DAY, "b": START - 59 * DAY}
    forum.ask(), forum.step()
    assert forum.told() == "bcd"
    assert forum.ledger.cases.skips() == {"quiet": 1}


def test_the_years_since_an_old_dump_make_nobody_quiet(forum):
    end = START - 2000 * DAY
    publish(forum, *(Question(id=str(n), created_at=from_micros(end - n * DAY)) for n in range(99)))
    forum.last_active = dict.fromkeys(PEOPLE, end - 10 * DAY) | {"a": end - 70 * DAY}
    forum.ask(), forum.step()
    assert forum.told() == "bcd"


def test_it_is_silent_when_nobody_fits_and_tries_again_later(forum):
    forum.chances = {"a": 0.001, "b": 0.002}
    forum.ask(), forum.step()
    assert (forum.told(), forum.status()) == ("", "nobody fits")
    forum.chances["a"] = 0.2
    forum.step(hours=1)
    assert forum.told() == "a"


def test_opt_outs_away_dates_and_muted_tags(forum):
    forum.preferences.opt_out("a")
    forum.preferences.update("b", away_until=from_micros(START + DAY))
    forum.preferences.update("c", muted_tags=["Optics"])
    forum.preferences.update("d", away_from=from_micros(START + HOUR))
    forum.ask(tags=["optics"]), forum.step()
    assert forum.told() == "def"
    assert forum.ledger.cases.skips() == {"opted out": 1, "away": 1, "muted": 1}
    forum.step(hours=24), forum.ask("later"), forum.step()
    assert set(forum.told("later")) == set("bce")


def test_it_looks_past_the_shortlist_for_people_who_can_be_asked(forum):
    forum.chances = {f"p{n}": 0.5 - n / 1000 for n in range(100)}
    forum.know(*forum.chances)
    forum.configure(never=[f"p{n}" for n in range(98)])
    forum.ask(), forum.step()
    assert forum.told() == "p98p99"


def test_caps_hold_in_every_day_and_week(forum):
    forum.configure(per_day=2, per_week=5, per_question=2, patience_hours=5)
    forum.preferences.update("b", per_day=1)
    for number in range(60):
        forum.ask(str(number)), forum.step(hours=4)
    peaks = {}
    for person in PEOPLE:
        times = [one.sent_at for one in forum.ledger.invitations(person=person)]
        peaks[person] = [
            max(sum(start <= time < start + span for time in times) for start in times)
            for span in (DAY, 7 * DAY)
        ]
    assert peaks == {person: [1 if person == "b" else 2, 5] for person in PEOPLE}


def test_a_batch_gives_a_scarce_person_to_the_question_that_needs_them(forum):
    forum.configure(per_day=1, per_question=1)
    forum.by_tag = {"easy": {"a": 0.5, "b": 0.45}, "hard": {"a": 0.4, "b": 0.01}}
    forum.ask("1", tags=["easy"]), forum.ask("2", tags=["hard"]), forum.step()
    assert (forum.told("1"), forum.told("2")) == ("b", "a")


def test_someones_last_invitation_is_kept_for_a_question_that_needs_them(forum):
    forum.configure(per_day=2, per_question=1)
    forum.by_tag = {"easy": {"a": 0.5, "b": 0.45}, "hard": {"a": 0.4, "b": 0.01}}
    for number, tag in enumerate(["easy", "easy", "hard"]):
        forum.ask(str(number), tags=[tag]), forum.step()
    assert [forum.told(number) for number in "012"] == ["a", "b", "a"]


def test_a_pass_or_silence_brings_the_next_people_and_never_the_same(forum):
    forum.configure(most_per_question=8)
    forum.ask(), forum.step()
    assert forum.ledger.decline("q", "b", forum.now)
    assert not forum.ledger.decline("q", "nobody", forum.now)
    forum.step(hours=1)
    assert forum.told() == "abcd"
    forum.step(hours=11)
    assert forum.told() == "abcdef"
    for _ in range(4):
        forum.step(hours=12)
    assert (forum.told(), forum.status()) == ("abcdefgh", "no more invitations")
    forum.step(hours=24)
    assert forum.status() == "too old"


def test_an_invited_newcomers_reply_ends_the_escalation(forum):
    forum.answers["a"] = 1
    forum.ask(), forum.step(), forum.reply("a"), forum.step(hours=13)
    assert (forum.told(), forum.status()) == ("abc", "answered")


def test_retagging_routes_again_but_only_for_a_new_tag(forum):
    forum.by_tag["right"] = {"a": 0.9, "j": 0.5, "k": 0.4, "l": 0.3, "i": 0.2}
    asked = from_micros(START)
    forum.ask(tags=["wrong"]), forum.step(), forum.step(hours=1)
    forum.ask(tags=["wrong"], title="Edited", created_at=asked), forum.step()
    assert forum.told() == "abc"
    forum.ask(tags=["right"], created_at=asked), forum.step()
    assert forum.told() == "abcjkl"
    forum.ask(tags=["wrong"], created_at=asked), forum.step(hours=1)
    assert forum.told() == "abcjkl"


def test_moving_a_question_into_a_routed_category_routes_it(forum):
    forum.configure(categories=["help"])
    forum.ask(category="lounge"), forum.step(), forum.ask(category="help"), forum.step()
    assert forum.told() == "abc"


def test_allow_lists_take_ids_and_handles(forum):
    forum.workspace.put([Person(id="e", handle="Eve")])
    forum.configure(allow=["@eve", "f", "g", "h"], never=["f"], allow_for={"Safety": ["a", "h"]})
    forum.ask(), forum.ask("2", tags=["safety"]), forum.step()
    assert (forum.told(), forum.told("2")) == ("egh", "h")


def test_named_experts_need_no_history_and_take_turns(forum):
    forum.configure(experts={"billing": ["X", "Y"]}, allow=["a"], per_question=1)
    for number in range(4):
        forum.ask(str(number), tags=["billing"]), forum.step()
    assert Counter(forum.told(str(number)) for number in range(4)) == {"X": 2, "Y": 2}
    assert forum.invitation("X", "0").reasons == ("named as an expert on billing",)


def test_a_share_of_invitations_goes_to_newcomers(forum):
    forum.configure(newcomer_share=0.2, per_day=999, per_week=999)
    forum.answers |= {"k": 2, "l": 1}
    for number in range(150):
        forum.ask(str(number))
    forum.plan()
    fresh = Counter(one.person for one in forum.ledger.invitations() if one.basis == "newcomer")
    assert set(fresh) == {"k", "l"} and fresh["k"] > fresh["l"]
    assert fresh.total() / 450 == pytest.approx(0.2, abs=0.05)


def test_a_restricted_question_reaches_only_those_who_can_see_it(forum):
    forum.configure(audiences={"staff": ["d"]}, experts={"x": ["a"]})
    forum.ask(visibility="board", tags=["x"]), forum.ask("2", visibility="staff", tags=["x"])
    forum.step()
    assert (forum.told(), forum.told("2")) == ("", "d")
    forum.audience = lambda question: ["g", "h"]
    forum.configure()
    forum.step()
    assert forum.told() == "gh"


def test_a_site_that_cannot_name_the_audience_delays_only_that_question(forum):
    def down(question):
        raise OSError("the site is down")

    forum.audience = down
    forum.configure()
    forum.ask(visibility="staff"), forum.ask("2"), forum.step()
    assert (forum.told(), forum.told("2")) == ("", "abc")
    forum.audience = lambda question: ["g"]
    forum.configure()
    forum.step(hours=0.1)
    assert forum.told() == "g"


def test_people_without_an_address_are_skipped_and_counted(forum):
    forum.outbox.address = lambda contact: contact.email
    for person in "bde":
        forum.context.contacts.put(person, {"email": f"{person}@example.org"})
    forum.ask(), forum.step()
    assert forum.told() == "bde"
    assert forum.ledger.cases.skips() == {"unreachable": 2}


def test_a_group_channel_gets_one_message_with_no_links(forum):
    forum.outbox.group = True
    forum.configure({"server": {}})
    forum.ask(), forum.plan(), forum.preferences.opt_out("b")
    forum.dispatcher.courier.deliver_due(wait=True)
    (message,) = forum.outbox.messages
    assert [(person.id, person.links) for person in message.people] == [("a", None), ("c", None)]


def test_a_restart_neither_repeats_nor_drops_anything(forum):
    forum.ask(), forum.step(), forum.ask("2")
    forum.restart()
    forum.step()
    assert (forum.told(), len(forum.told("2"))) == ("abc", 3)


def test_people_whom_the_thread_has_mentioned_or_who_commented_are_skipped(forum):
    at = from_micros(START)
    forum.configure(experts={"x": ["a"]})
    forum.ask(mentions=["a"], tags=["x"])
    forum.workspace.put(
        [Comment(id="1", question_id="q", author="b", created_at=at, mentions=["c"])]
    )
    forum.step()
    assert forum.told() == "def"


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"draft": True}, "draft"),
        ({"assignees": ["l"]}, "assigned"),
        ({"author": "robot"}, "by a bot"),
        ({"title": "We are hiring a Rust engineer"}, "no answer wanted"),
    ],
)
def test_some_threads_are_left_alone_until_they_change(forum, fields, status):
    forum.workspace.put([Person(id="robot", bot=True)])
    forum.ask(**fields), forum.step()
    assert (forum.told(), forum.status()) == ("", status)
    forum.ask(), forum.step()
    assert forum.told() == "abc"


def test_its_own_review_request_does_not_count_as_someone_assigned(forum):
    forum.configure(per_question=1)
    forum.ask(), forum.step(), forum.ask(assignees=["a"])
    forum.ledger.decline("q", "a", forum.now), forum.step()
    assert forum.told() == "ab"


def test_the_site_says_who_owns_the_files_and_who_can_be_assigned(forum):
    forum.site = {"owners": lambda question: ["k", "l"], "assignable": lambda question: "bdfk"}
    forum.configure()
    forum.ask(), forum.step()
    assert forum.told() == "kbd"
    assert forum.invitation("k").reasons[0] == "owns files that this changes"


@pytest.mark.parametrize(
    ("fields", "first"),
    [
        ({"title": "My Credit  card is refused"}, "k"),
        ({"body": "Is it in C++?"}, "k"),
        ({"body": "我的发票在哪里"}, "k"),
        ({"title": "Credit cards, discredit card"}, "a"),
        ({"paths": ["src/pay/tax/vat.py"]}, "l"),
        ({"paths": ["lib/db/one.sql"]}, "l"),
        ({"paths": ["src/payroll.py"]}, "a"),
    ],
)
def test_rules_by_word_and_path(forum, fields, first):
    words = {"credit card": ["k"], "c++": ["k"], "发票": ["k"]}
    forum.configure(per_question=1, words=words, paths={"src/pay/": ["l"], "*.sql": ["l"]})
    forum.ask(**fields), forum.step()
    assert forum.told() == first


@pytest.mark.parametrize(
    ("delay_hours", "stated", "waits"), [(2, None, 2), (6, None, 6), (6, 60, 1)]
)
def test_the_wait_is_learnt_unless_it_is_stated(forum, delay_hours, stated, waits):
    forum.make_regulars("l", delay_hours=delay_hours)
    forum.configure(wait_minutes=stated)
    forum.ask(), forum.step(), forum.step(hours=waits - 0.1)
    assert forum.told() == ""
    forum.step(hours=0.1)
    assert forum.told() == "abc"


def test_nobody_is_asked_while_an_answer_is_likely_to_come_unaided(forum):
    forum.calibration = replace(forum.calibration, unaided=np.eye(len(THREAD_FEATURES))[0] * 3)
    forum.configure(wait_minutes=None)
    forum.ask(), forum.step(hours=1), forum.step(hours=20)
    assert (forum.told(), forum.status()) == ("", "answer expected")
    forum.step(hours=3)
    assert forum.told() == "abc"


def test_the_threshold_is_the_learnt_one_unless_it_is_stated(forum):
    forum.chances = {"a": 0.07, "b": 0.05}
    forum.configure(min_probability=None)
    forum.ask(), forum.step()
    assert forum.told() == "a"
    forum.configure(min_probability=0.04), forum.step()
    assert forum.told() == "ab"


def test_someone_is_asked_in_their_own_hours_unless_the_thread_would_expire_first(forum):
    forum.chances = {"a": 0.3}
    forum.preferences.update("a", hours=(9, 17), time_zone="Asia/Kolkata")
    forum.ask(), forum.ask("expiring", created_at=from_micros(START - 70 * HOUR)), forum.step()
    assert (forum.told(), forum.told("expiring")) == ("", "a")
    forum.step(hours=3.4)
    assert forum.told() == ""
    forum.step(hours=0.1)
    assert forum.told() == "a"


def test_usual_hours_are_learnt_and_do_not_hold_back_someone_who_is_about(forum):
    forum.make_regulars("a", "b", hour=12)
    forum.chances, forum.last_active = {"a": 0.3, "b": 0.2}, {"a": START - DAY}
    forum.configure(usual_hours=True)
    forum.ask(), forum.step(), forum.step(hours=11.9)
    assert forum.told() == "b"
    forum.step(hours=0.1)
    assert forum.told() == "ba"


def test_who_was_passed_over_is_kept_by_name_until_they_are_erased(forum):
    forum.configure(per_question=1)
    forum.preferences.update("a", away_until=from_micros(START + HOUR))
    forum.ask(), forum.step(), forum.preferences.opt_out("c"), forum.step(hours=12)
    forum.step(hours=12)
    assert forum.told() == "bad"
    assert forum.ledger.cases.passed_over("q") == {"a": "away", "c": "opted out"}
    forum.ledger.erase("c")
    assert forum.ledger.cases.passed_over("q") == {"a": "away"}


def test_a_dry_run_records_who_answered_anyway(forum):
    forum.configure({"delivery": {}})
    forum.ask(), forum.step(), forum.reply("b"), forum.step(hours=80)
    assert forum.ledger.outcomes(forum.now, recorded=True) == {"answered": 1, "ignored": 2}


def test_reasons_are_scrubbed_with_the_thread_that_they_cite(forum):
    forum.ask("cited", created_at=from_micros(START - 9 * DAY))
    forum.cited = ["cited"]
    forum.ask(), forum.step()
    assert forum.invitation("a").cited == ("cited",)
    forum.workspace.put([Deletion(kind="question", id="cited")])
    forum.ask("2"), forum.step()
    assert {(one.reasons, one.cited) for one in forum.ledger.invitations()} == {
        ((PLAIN_REASON,), ())
    }


def test_imports_bring_news_where_a_source_has_no_other_way(forum):
    forum.workspace.database.set("imported.news", True)
    old = Question(id="old", created_at=from_micros(START - 4 * DAY))
    for _ in range(2):
        publish(forum, old, Question(id="q", created_at=from_micros(START))), forum.step()
    assert (forum.told(), forum.told("old")) == ("abc", "")


def test_each_replier_of_a_huge_thread_is_looked_up_once(forum, monkeypatch):
    looked_up, at = Counter(), from_micros(START)
    monkeypatch.setattr(forum, "profile", lambda person: looked_up.update([person]))
    forum.chances = {}
    forum.ask()
    forum.workspace.put(
        Answer(id=str(n), question_id="q", author=f"me-too{n % 500}", created_at=at)
        for n in range(1_000)
    )
    forum.plan()
    assert (len(looked_up), max(looked_up.values())) == (500, 1)
