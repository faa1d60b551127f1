"""An operator's flows in Chromium at a phone's width, on a dump and on a table of messages.

Set WHOKNOWS_TEST_HISTORY to a file or folder to run them on that in place of both.
"""

import os
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.dispatch.forum import EAGER
from tests.server.process import TOKEN, on_a_thread
from tests.server.web.communities import MARKUP, as_dump, as_messages, kite_club
from whoknows.api.operating.importing import import_posts
from whoknows.api.operating.service import Service
from whoknows.api.routing.community import Community
from whoknows.data import synthetic
from whoknows.data.posts import Answer, Question
from whoknows.data.times import HOUR, from_micros, micros
from whoknows.dispatch.delivery.links import LinkSigner
from whoknows.dispatch.settings.file import update_settings
from whoknows.server.app import create_app
from whoknows.store.service.preferences import Preference
from whoknows.topics.key_terms import lacks_labels

OWN_HISTORY = os.environ.get("WHOKNOWS_TEST_HISTORY")
WIDTH = 390
POLICY = EAGER | {"per_day": 99, "per_week": 99}


@pytest.fixture(scope="module", params=[None] if OWN_HISTORY else [as_dump, as_messages])
def service(request, tmp_path_factory):
    """A dry run that moves only when it is stepped, an hour after the history's end."""
    folder = tmp_path_factory.mktemp("pages")
    source = OWN_HISTORY or request.param(synthetic.generate(600, people=200, seed=2), folder)
    import_posts(source, workspace=folder / "workspace")
    newest = Community(folder / "workspace").newest()
    service = Service(folder / "workspace", clock=lambda: micros(newest) + HOUR)
    service.workspace.put(kite_club(newest))
    experts = {"experts": {"gliders": ["kiter", "rival"]}}
    update_settings(service.workspace.path, {"policy": POLICY | experts})
    service.step()
    return service


@pytest.fixture(scope="module")
def tab(browser, service):
    with on_a_thread(create_app(service, TOKEN)) as port:
        size = {"width": WIDTH, "height": 800}
        tab = browser.new_page(base_url=f"http://127.0.0.1:{port}", viewport=size)
        tab.goto("/")
        tab.get_by_label("Token").fill(TOKEN)
        tab.keyboard.press("Enter")
        tab.get_by_role("heading", name="Is it helping?").wait_for()
        yield tab
        tab.close()


@pytest.fixture
def page(tab, service):
    """Nothing may fail, come from another host or be blocked by the content policy."""
    for person in ("kiter", "rival"):
        service.context.preferences.erase(person)
    replies, complaints = [], []
    listeners = {
        "response": lambda reply: replies.append(reply),
        "console": lambda message: complaints.append(message.text),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert all(one.url.startswith("http://127.0.0.1") and one.status < 500 for one in replies)
    assert [text for text in complaints if "Content Security Policy" in text] == []


def ask(service, key, title="Why does my glider stall?", **fields):
    question = Question(id=key, author="asker", title=title, tags=("gliders",))
    service.workspace.put([replace(question, created_at=from_micros(service.clock()), **fields)])
    service.step()


def entry(card, term):
    return card.locator(f"dt:text-is('{term}') + dd")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def test_the_overview_comes_first_and_its_charts_fit_a_phone(page, service):
    ask(service, "for-overview")
    page.goto("/")
    expect(page.get_by_role("heading", name="Next step")).to_be_visible()
    expect(page.get_by_role("region", name="Invitations")).to_contain_text("would have been sent")
    expect(page.get_by_role("region", name="asked most")).to_contain_text("José Núñez")
    expect(page.get_by_role("region", name="Connections")).to_contain_text("not connected")
    for name in ("Unanswered share", "Time to first answer"):
        bars = page.get_by_role("img", name=name).locator("rect")
        boxes = bars.evaluate_all("bars => bars.map(bar => bar.getBoundingClientRect().toJSON())")
        assert len(boxes) > 1 and all(0 < box["left"] < box["right"] < WIDTH for box in boxes)
        assert len({round(box["height"]) for box in boxes}) > 1


def test_the_queue_keeps_who_was_asked_passed_over_and_answered(page, service):
    service.context.preferences.update("rival", away_until="2199-01-01")
    ask(service, "kept")
    service.context.preferences.erase("rival")
    service.ledger.update(
        service.ledger.invitations(question="kept", person="kiter")[0], reasons=("One", "Two")
    )
    at = from_micros(service.clock())
    service.workspace.put([Answer(id="re-kept", question_id="kept", author="kiter", created_at=at)])
    service.step()
    page.goto("/queue")
    card = page.locator("#q-kept")
    expect(entry(card, "Answered by")).to_contain_text("José Núñez")
    expect(entry(card, "Would invite")).to_contain_text(
        re.compile(r"answered anyway.*One\s+Two", re.S)
    )
    expect(entry(card, "Passed over")).to_contain_text(
        re.compile(r"Wilma Windsock.*\(away\)", re.S)
    )
    page.get_by_role("link", name=re.compile("^Open")).click()
    expect(card).to_have_count(0)
    page.goto("/queue?page=99")
    expect(page.locator("article").first).to_be_visible()


def test_the_operator_invites_someone_else_and_leaves_a_question_alone(page, service):
    ask(service, "a/b #1")
    page.goto("/queue")
    card = page.locator("[id='q-a%2Fb%20%231']")
    card.get_by_text("Invite someone else").click()
    card.get_by_label("Name, handle or id").fill("nobody at all")
    press(card, "Invite")
    expect(card.get_by_role("alert")).to_contain_text("Nobody here has")
    expect(card.get_by_label("Name, handle or id")).to_have_value("nobody at all")
    card.get_by_label("Name, handle or id").fill("@JN2")
    press(card, "Invite")
    expect(card.get_by_role("status")).to_contain_text("Jose Nunez is recorded, but not sent")
    expect(entry(card, "Would invite")).to_contain_text("your choice")
    press(card, "Leave alone")
    expect(card).to_contain_text("You chose to ask nobody more")
    assert service.ledger.cases.get("a/b #1").status == "left alone"
    press(card, "Stop leaving it alone")
    expect(card.get_by_text("Invite someone else")).to_be_visible()


def test_the_backlog_offers_people_and_lets_a_thread_go(page, service):
    page.goto("/backlog")
    first = page.locator("article", has=page.get_by_role("button", name="Invite ")).first
    card = page.locator(f"[id='{first.get_attribute('id')}']")
    question = card.locator("[name=question]").first.input_value()
    card.locator("button[name=person]").first.click()
    expect(page.get_by_role("status")).to_contain_text("recorded")
    assert [one.basis for one in service.ledger.invitations(question=question)] == ["operator"]
    press(card, "Leave alone")
    expect(page.locator(f"article [value='{question}']")).to_have_count(0)
    press(page, "Stop leaving it alone")
    expect(page.locator(f"article [value='{question}']").first).to_be_attached()


@pytest.mark.parametrize("body", ["", "A long question. " * 2_000], ids=["short", "long"])
def test_a_question_is_tried_a_person_opened_and_back_works(page, service, body):
    service.context.preferences.opt_out("kiter")
    page.goto("/find")
    page.get_by_text("Add the text").click()
    page.get_by_label("Details").fill(body)
    page.get_by_label("Title or words").fill("Box kites torn by a zephyr")
    page.get_by_label("Tags").fill("kites")
    page.keyboard.press("Enter")
    likely = page.get_by_role("region", name="Likely to answer")
    expect(likely.locator("strong", has_text="José Núñez")).to_contain_text("opted out")
    expect(page.get_by_role("region", name="Worth calling in")).to_be_visible()
    assert len(page.url) < 2_000
    likely.get_by_role("link", name="José Núñez").click()
    expect(page.get_by_role("heading", name="José Núñez")).to_be_visible()
    page.go_back()
    expect(likely).to_contain_text("José Núñez")


def test_experts_are_found_by_words_and_a_misspelt_tag_is_queried(page, service):
    service.context.preferences.update("kiter", away_until="2199-01-01")
    page.goto("/people")
    page.get_by_label("Words").fill("zephyr kites")
    press(page, "Find experts")
    expect(page.get_by_role("region", name="Experts on").get_by_role("row").nth(1)).to_contain_text(
        re.compile(r"José Núñez\s+away")
    )
    expect(page.get_by_role("region", name="Worth calling in")).to_be_visible()
    page.goto("/people?tag=kitez")
    expect(page.locator("main")).to_contain_text("Did you mean 'kites'")


def test_people_search_finds_everyone_and_tells_namesakes_apart(page):
    page.goto("/people")
    expect(page.get_by_label("More pages")).to_contain_text("1 to 50 of")
    page.get_by_role("link", name="Next", exact=True).click()
    expect(page.get_by_label("More pages")).to_contain_text("51 to")
    page.get_by_label("Name, handle or id").fill("nunez, jose")
    press(page, "Search")
    rows = page.locator("tbody tr")
    expect(rows).to_contain_text(["@jnunez · id kiter", "@jn2 · id namesake"])
    last_active = rows.first.locator("td").last.inner_text()
    page.goto("/people/jnunez")
    expect(page.locator(".lead")).to_contain_text(f"last active {last_active}")
    page.goto("/people?q=no-record")
    rows.first.get_by_role("link").click()
    expect(page.locator(".lead")).to_contain_text("id no-record · 1 answer")


def test_saving_one_setting_leaves_the_others_as_they_are_now(page, service):
    preferences, back = service.context.preferences, datetime(2150, 5, 6, 14, 30, 15, tzinfo=UTC)
    preferences.update("kiter", away_until=back)
    page.goto("/people/kiter")
    expect(page.get_by_label("Back on")).to_have_value("2150-05-06T14:30")
    meanwhile = preferences.update(
        "kiter", opted_out=True, away_from=back - timedelta(days=9), muted_tags="spars"
    )
    page.get_by_label("Most a day").fill("2")
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert preferences.get("kiter") == replace(meanwhile, per_day=2)

    page.get_by_label("Opted out").uncheck()
    for label in ("Away from", "Back on", "Muted tags", "Most a day"):
        page.get_by_label(label).fill("")
    page.get_by_label("How they are asked").select_option("digest")
    page.get_by_label("Hours").fill("9 - 17")
    page.get_by_label("Time zone").fill("europe/oslo")
    press(page, "Save")
    expect(page.get_by_label("Time zone")).to_have_value("Europe/Oslo")
    wanted = Preference(delivery="digest", hours=(9, 17), time_zone="Europe/Oslo")
    assert preferences.get("kiter") == wanted


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [
        ({"Away from": "2150-02-01", "Back on": "2150-01-01"}, "must end after it begins"),
        ({"Most a day": "99999999", "Hours": "all day"}, "whole number.*two whole hours"),
        ({"Back on": "2001-01-01", "Muted tags": "kitez"}, "in the past.*Did you mean 'kites'"),
    ],
)
def test_a_refused_save_keeps_the_form_and_says_why(page, service, typed, complaint):
    page.goto("/people/rival")
    for label, text in (typed := typed | {"Most a week": "4"}).items():
        page.get_by_label(label).fill(text)
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text(re.compile(complaint))
    assert "_" not in page.get_by_role("alert").inner_text()
    assert {label: page.get_by_label(label).input_value() for label in typed} == typed
    assert service.context.preferences.get("rival") == Preference()


def test_a_tag_that_is_not_in_use_yet_can_be_muted_on_purpose(page, service):
    page.goto("/people/rival")
    page.get_by_label("Muted tags").fill("next-release")
    press(page, "Save")
    press(page, "Save anyway")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert service.context.preferences.get("rival").muted_tags == ("next-release",)


def test_tags_show_counts_and_blame_only_what_is_really_thin(page, service):
    def listed(group):
        page.goto(f"/tags?show={group}")
        rows = page.locator("tbody tr").all_inner_texts()
        while (more := page.get_by_role("link", name="Next", exact=True)).count():
            page.goto(more.get_attribute("href"))
            rows += page.locator("tbody tr").all_inner_texts()
        words = [row.split() for row in rows]
        ours = ("kites", "spars", "bridles", "tails", "reels")
        return {row[0]: " ".join(row[1:]) for row in words if row[0] in ours}

    page.goto("/tags")
    expect(page.locator(".lead")).to_contain_text(re.compile(r"\d+ \w+ \d{4} to \d+ \w+ \d{4}"))
    expect(page.locator("tbody")).to_contain_text(re.compile(r"wrote \d+ of \d+ answers"))
    if lacks_labels(service.workspace.history()):
        expect(page.locator(".lead")).to_contain_text("key terms of the titles stand in")
        return
    assert listed("one") == {"kites": "7 0 José Núñez wrote 6 of 7 answers by 2 people"}
    assert listed("quiet") == {"bridles": "1 1 Nobody lately; 1 person before"}
    assert listed("nobody") == {"reels": "1 1 Nobody yet"}


def test_users_text_stays_text_and_every_page_fits_a_phone(page, service):
    ask(service, "marked-up", MARKUP, tags=("gliders", "<i>"), url="javascript:x")
    service.invite("marked-up", "marked-up")
    marked_up = ["/queue", "/people/marked-up", "/people?q=onerror", f"/people?words={MARKUP}"]
    for path in (*marked_up, f"/find?title=kites&asker={MARKUP}", "/", "/backlog", "/tags"):
        page.goto(path)
        assert path not in marked_up or MARKUP in page.locator("main").inner_text()
        assert page.locator("#injected, img, i, [href^=javascript]").count() == 0
        assert page.locator("html").evaluate("page => page.scrollWidth") <= WIDTH


def test_an_invited_person_stops_and_resumes_with_no_account(browser, page, service):
    origin = "/".join(page.url.split("/")[:3])
    links = LinkSigner(service.workspace.database).links(origin, "kite-0", "rival")
    with browser.new_context() as context:
        member = context.new_page()
        member.goto(links.opt_out)
        assert not service.context.preferences.get("rival").opted_out
        press(member, "Stop invitations")
        expect(member.get_by_role("status")).to_contain_text("stopped")
        assert service.context.preferences.get("rival").opted_out
        member.goto(links.snooze)
        press(member, "Resume invitations")
        expect(member.get_by_role("status")).to_contain_text("are on")
        assert not service.context.preferences.get("rival").opted_out
        member.goto(links.opt_out[:-20])
        expect(member.get_by_role("heading")).to_have_text("This link is not whole")
