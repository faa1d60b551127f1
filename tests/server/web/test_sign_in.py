"""Signing in and out in Chromium: directly, and behind a real nginx with TLS on loopback."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import trustme
from playwright.sync_api import expect

from tests.receivers import eventually, free_port
from tests.server.process import TOKEN, on_a_thread
from whoknows.api.operating.service import Service
from whoknows.data.posts import Person
from whoknows.server.app import create_app

MANUAL = Path(__file__).parents[3] / "docs" / "service.md"
NGINX = """daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp;
  fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  %s
}"""


@contextmanager
def nginx(folder, upstream):
    """The manual's own configuration, with a port and a certificate for the test."""
    if not (program := shutil.which("nginx")):
        pytest.skip("the test of the proxy needs nginx on the PATH")
    port, pem = free_port(), folder / "site.pem"
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    server = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.S)[1]
    server = server.replace("listen 443", f"listen 127.0.0.1:{port}")
    server = re.sub(r"/etc/ssl/[^;]+", str(pem), server.replace(":8000", f":{upstream}"))
    (folder / "nginx.conf").write_text(NGINX % server)

    def listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as process:
        try:
            eventually(listening)
            yield f"https://127.0.0.1:{port}"
        finally:
            process.terminate()


@pytest.fixture
def port(service):
    service.workspace.put([Person(id="ann", name="Ann Lee")])
    with on_a_thread(create_app(service, TOKEN)) as port:
        yield port


@pytest.fixture(params=["direct", "nginx"])
def url(request, port, tmp_path):
    if request.param == "direct":
        yield f"http://127.0.0.1:{port}"
    else:
        with nginx(tmp_path, port) as url:
            yield url


@pytest.fixture
def context(browser):
    with browser.new_context(ignore_https_errors=True) as context:
        yield context


def sign_in(page, token=TOKEN):
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def test_a_link_survives_signing_in_and_a_form_survives_signing_out(context, url, service):
    page = context.new_page()
    page.goto(f"{url}/people?q=lee%2C+ann")
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    sign_in(page)
    expect(page).to_have_url(f"{url}/people?q=lee%2C+ann")
    [cookie] = context.cookies()
    assert (cookie["httpOnly"], cookie["secure"]) == (True, url.startswith("https"))

    page.get_by_role("link", name="Ann Lee", exact=True).click()
    page.get_by_label("Most a day").fill("1")
    other = context.new_page()
    other.goto(f"{url}/tags")
    other.get_by_role("button", name="Sign out").click()
    other.get_by_label("Token").wait_for()
    context.add_cookies([cookie])
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("signed out, so nothing was changed")
    assert service.context.preferences.get("ann").per_day is None

    sign_in(page)
    page.get_by_label("Most a day").fill("1")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert page.url.startswith(f"{url}/people/ann")


def test_two_workspaces_on_one_host_keep_their_sessions_apart(context, port, prepared, tmp_path):
    second = Service(shutil.copytree(prepared, tmp_path / "second"))
    with on_a_thread(create_app(second, TOKEN)) as second_port:
        page, urls = (
            context.new_page(),
            [f"http://127.0.0.1:{one}/find" for one in (port, second_port)],
        )
        for url in urls:
            page.goto(url)
            sign_in(page)
            expect(page).to_have_url(url)
        page.get_by_role("button", name="Sign out").click()
        page.get_by_label("Token").wait_for()
        page.goto(urls[0])
        expect(page.get_by_role("heading", name="Who knows?")).to_be_visible()
