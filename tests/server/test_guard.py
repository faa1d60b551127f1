import re
import time

import pytest
from fastapi.testclient import TestClient

from tests.server.process import TOKEN
from whoknows.dispatch.settings.file import update_settings
from whoknows.server import limits
from whoknows.server.access import SESSION_SECONDS
from whoknows.server.app import create_app

OURS = {"sec-fetch-site": "same-origin"}


@pytest.fixture
def frozen(monkeypatch):
    """Keeps every request in one window of the rate limits."""
    monkeypatch.setattr(limits, "monotonic", lambda: 0)


@pytest.mark.parametrize("header", [None, "Bearer wrong", "Bearer", f"Basic {TOKEN}"])
def test_every_endpoint_but_health_needs_the_token(client, stranger, header):
    paths = client.get("/openapi.json").json()["paths"] | {"/openapi.json": ["get"]}
    headers = {"authorization": header} if header else {}
    statuses = {
        (path, stranger.request(method, re.sub(r"{\w+}", "1", path), headers=headers).status_code)
        for path, methods in paths.items()
        for method in methods
    }
    assert {pair for pair in statuses if pair[1] != 401} == {("/healthz", 200)}


@pytest.mark.parametrize(
    "path", ["/", "/queue", "/backlog", "/find", "/people", "/people/1", "/tags"]
)
def test_pages_send_a_stranger_to_sign_in(stranger, path):
    reply = stranger.get(path)
    assert (reply.status_code, reply.headers["location"]) == (303, f"/sign-in?next={path}")
    assert stranger.post(path).status_code == 401


def test_signing_in_sets_a_cookie_that_other_sites_cannot_use(stranger):
    assert stranger.post("/sign-in", data={"token": "wrong"}).status_code == 401
    cookie = stranger.post("/sign-in", data={"token": TOKEN}).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and TOKEN not in cookie
    assert stranger.get("/queue").status_code == 200

    def status(headers):
        return stranger.patch("/v1/people/1/settings", json={}, headers=headers).status_code

    assert status(OURS) == status({"origin": "http://testserver"}) == 200
    assert status({}) == status({"sec-fetch-site": "same-site"}) == 403
    assert status({"origin": "http://testserver:81"}) == status({"origin": "null"}) == 403


def signed_in(app):
    """The header of a new session's cookie."""
    reply = TestClient(app, follow_redirects=False).post("/sign-in", data={"token": TOKEN})
    return {"cookie": reply.headers["set-cookie"].partition(";")[0]}


def test_signing_out_ends_that_session_for_good_and_no_other(stranger, service):
    ended, other = signed_in(stranger.app), signed_in(stranger.app)
    assert stranger.get("/v1/status", headers=ended).status_code == 200
    stranger.post("/sign-out", headers=OURS | ended)
    restarted = TestClient(create_app(service, TOKEN))
    for client in (stranger, restarted):
        statuses = [client.get("/v1/status", headers=one).status_code for one in (ended, other)]
        assert statuses == [401, 200]


def test_a_session_ends_after_a_week_or_with_its_token(stranger, service, monkeypatch):
    cookie = signed_in(stranger.app)
    changed = create_app(service, "another token")
    same_session = {changed.state.access.cookie: cookie["cookie"].partition("=")[2]}
    assert TestClient(changed, cookies=same_session).get("/v1/status").status_code == 401
    later = time.time() + SESSION_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert stranger.get("/v1/status", headers=cookie).status_code == 401


@pytest.mark.parametrize(
    "path",
    ["/lin", "/links", "/links/", "/links/abc", "/Links/a/pass", "/link/a/stop", "//links/a"],
)
def test_a_damaged_link_never_leads_to_the_sign_in(stranger, path):
    reply = stranger.get(f"http://testserver{path}", headers={"accept": "text/html"})
    assert reply.status_code == 404
    assert "link is not whole" in reply.text and 'href="/"' not in reply.text


def test_every_request_model_refuses_unknown_fields(client):
    schema = client.get("/openapi.json").json()
    models = schema["components"]["schemas"]
    bodies = [one.get("requestBody") for path in schema["paths"].values() for one in path.values()]
    names = set(re.findall(r"schemas/([\w-]+)", str(bodies)))
    names |= set(re.findall(r"schemas/([\w-]+)", str([models[name] for name in names])))
    objects = [name for name in sorted(names) if "properties" in models[name]]
    assert len(objects) > 5
    assert [name for name in objects if models[name].get("additionalProperties", True)] == []


@pytest.mark.parametrize(
    ("wanted", "given"),
    [
        ("/people?q=a%20b", "/people?q=a%20b"),
        ("//other.test", "/"),
        ("/\\other.test", "/"),
        ("/\t/other.test", "/"),
        ("https://other.test", "/"),
    ],
)
def test_sign_in_leads_only_to_our_own_pages(stranger, wanted, given):
    reply = stranger.post("/sign-in", data={"token": TOKEN, "next": wanted})
    assert reply.headers["location"] == given


def test_a_code_signs_in_once(stranger):
    url = f"/sign-in?code={stranger.app.state.access.new_code()}"
    assert ["set-cookie" in stranger.get(url).headers for _ in "12"] == [True, False]


def test_a_large_body_is_refused_whether_or_not_its_length_is_declared(client, stranger):
    megabytes = [b" " * limits.MEGABYTE] * 17
    for content in (b"".join(megabytes), iter(megabytes)):
        reply = client.post("/v1/route", content=content)
        assert (reply.status_code, "16,777,216 bytes" in reply.text) == (413, True)
    assert stranger.post("/sign-in", data={"token": "x" * 20_000}).status_code == 413


def test_the_longest_post_fits(client):
    body = '{"id": 1, "kind": "question", "body": "' + "\\ud83d\\ude00" * 1_000_000 + '"}'
    assert client.post("/v1/posts", content=body).status_code == 200


def test_rates_are_limited(client, stranger, service, frozen):
    tries = [stranger.post("/sign-in", data={"token": "x"}).status_code for _ in range(31)]
    assert tries == [401] * 30 + [429]
    update_settings(service.workspace.path, {"server": {"requests_per_second": 2}})
    service.step()
    replies = [client.get("/v1/queue") for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert replies[-1].headers["retry-after"] == "1"
    assert stranger.get("/healthz").status_code == 200
