"""The pages in a real Chromium."""

import shutil

import pytest

from tests.receivers import eventually
from tests.server.process import TOKEN, serving
from whoknows.dispatch.delivery.links import LinkSigner
from whoknows.store.workspace import Workspace

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="the browser tests need chromium on the PATH")

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = '<img src=x onerror=alert(1)><b id="injected">{{ 7 * 7 }}</b>' + "W" * 80


@pytest.fixture(scope="module")
def served(prepared, tmp_path_factory):
    folder = shutil.copytree(prepared, tmp_path_factory.mktemp("pages") / "workspace")
    with serving(folder) as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def visitor(browser, served):
    """A phone's page. Nothing may come from another host, or be blocked by the content policy."""
    page = browser.new_page(base_url=served.url, viewport={"width": 360, "height": 740})
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    yield page
    page.close()
    assert all(url.startswith(served.url) for url in requests)
    assert [text for text in complaints if "Content Security Policy" in text] == []


@pytest.fixture
def page(visitor):
    visitor.goto("/")
    visitor.get_by_label("Token").press_sequentially(TOKEN)
    visitor.keyboard.press("Enter")
    visitor.get_by_role("heading", name="Who knows?").wait_for()
    return visitor


def test_a_question_is_tried_and_a_person_opened_by_keyboard(page, served, tag):
    page.get_by_label("Title").focus()
    page.keyboard.type("How does it work?")
    page.keyboard.press("Tab")
    page.keyboard.type(tag)
    page.keyboard.press("Enter")
    asked = {"title": "How does it work?", "tags": [tag]}
    best = served.client.post("/v1/route", json=asked).json()["people"][0]
    assert best["reasons"][0] in page.locator(".people > li").first.inner_text()
    page.wait_for_load_state()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.get_by_role("heading", name=best["name"]).wait_for()
    assert tag in page.get_by_role("table").inner_text()


def test_saving_settings_does_not_undo_an_opt_out_made_meanwhile(page, served, history):
    person = history.answers.drop_nulls("author").collect()["author"][0]
    url = f"/v1/people/{person}/settings"
    page.goto(f"/people/{person}")
    served.client.patch(url, json={"opted_out": True})
    page.get_by_label("Muted tags").fill("Tax, law")
    page.get_by_label("Back on").fill("2031-05-06")
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Saved.").wait_for()
    settings = served.client.get(url).json()
    assert (settings["opted_out"], settings["muted_tags"]) == (True, ["tax", "law"])
    assert settings["away_until"] == "2031-05-06T00:00:00Z"
    page.get_by_label("Away from").fill("2032-01-01")
    page.get_by_role("button", name="Save").click()
    assert "must end after" in page.get_by_role("alert").inner_text()


def test_users_text_stays_text_and_every_page_fits_a_phone(page, served, tag):
    client = served.client
    question = {"kind": "question", "title": MARKUP, "tags": [tag, "<i>"], "url": "javascript:x"}
    client.post("/v1/posts", json=question | {"id": "q"})
    invited = eventually(lambda: client.get("/v1/invitations").json()["invitations"])[0]["person"]
    client.put(f"/v1/people/{invited}", json={"name": MARKUP})
    shown = {"/queue": MARKUP, f"/people/{invited}": MARKUP, "/people?q=onerror": MARKUP}
    for path, text in (shown | {"/tags": "<i>", "/": "Who knows?"}).items():
        page.goto(path)
        assert text in page.locator("main").inner_text()
        assert page.locator("#injected, img, i, [href^=javascript]").count() == 0
        assert page.locator("html").evaluate("page => page.scrollWidth") <= 360


def test_an_invited_person_opts_out_with_no_account(visitor, served):
    links = LinkSigner(Workspace(served.folder).database).links(served.url, "q", "someone")

    def opted_out():
        return served.client.get("/v1/people/someone/settings").json()["opted_out"]

    visitor.goto(links.opt_out)
    assert not opted_out()
    visitor.get_by_role("button", name="Stop invitations").click()
    visitor.get_by_text("no more invitations").wait_for()
    assert opted_out()
    visitor.get_by_role("button", name="Undo").click()
    visitor.get_by_text("again.").wait_for()
    assert not opted_out()
