import pytest

from tests.standins.server import StandIn
from tests.standins.sites import STAND_INS
from whoknows.api.operating.connecting import connect, sync
from whoknows.dispatch.settings.file import read_settings, update_settings

pytest_plugins = ["tests.standins.fixtures"]


@pytest.mark.parametrize("kind", ["discourse", "github"])
def test_connect_proposes_categories_and_leaves_sending_off(stand_in, linked, whoknows, kind):
    site = stand_in(kind)

    out = whoknows("connect", site.url, *site.options, "-w", linked.path).out

    settings = read_settings(linked.path)
    assert (settings.site.kind, settings.site.url) == (kind, site.url)
    assert settings.policy.categories[0] == "support" and not settings.delivery.send
    assert "announcements" not in settings.policy.categories
    assert "13 questions" in out and "announcements" in out


def test_connecting_again_keeps_the_operators_choices(stand_in, linked):
    site = stand_in("discourse")
    connect(site.url, username="router", workspace=linked.path)
    update_settings(linked.path, {"policy": {"categories": []}, "site": {"bots": ["cy"]}})

    connect(f"{site.url}/latest", workspace=linked.path)

    settings = read_settings(linked.path)
    assert settings.policy.categories == []
    assert (settings.site.username, settings.site.bots) == ("router", ("cy",))
    assert sync(workspace=linked.path).categories["routed"].to_list() == [False, False]


def test_a_site_without_categories_routes_everything(stand_in, linked):
    linked.connect(stand_in("apache-answer"))

    assert read_settings(linked.path).policy.categories is None


def test_a_workspace_refuses_a_second_site(stand_in, linked):
    first, second = stand_in("discourse", 2), stand_in("discourse", 4)
    linked.connect(first)

    assert "This workspace holds" in linked.connect(second).err
    assert read_settings(linked.path).site.url == first.url


@pytest.mark.parametrize("kind", sorted(STAND_INS.keys() - {"apache-answer"}))
def test_a_wrong_token_leaves_nothing_behind(stand_in, linked, monkeypatch, kind):
    monkeypatch.setenv("WHOKNOWS_SITE_TOKEN", "wrong")

    outcome = linked.connect(stand_in(kind))

    assert outcome.status == 1 and "Error: " in outcome.err and not linked.path.exists()


@pytest.mark.parametrize("kind", ["github", "teams"])
def test_a_missing_token_is_named(stand_in, linked, monkeypatch, kind):
    monkeypatch.delenv("WHOKNOWS_SITE_TOKEN")

    assert "Set WHOKNOWS_SITE_TOKEN" in linked.connect(stand_in(kind)).err


def test_an_unknown_site_is_asked_without_the_token(stand_in, linked):
    class Blog(StandIn):
        def answer(self, request):
            return 200, "<html>Welcome</html>"

    site = stand_in(Blog)

    assert "--kind" in linked.connect(site).err
    assert site.requests
    assert not any({"Api-Key", "Authorization"} & set(r.headers) for r in site.requests)


def test_mistakes_are_named(stand_in, linked):
    site = stand_in("discourse")

    assert "whoknows connect" in linked.sync().err
    assert "staff, support" in linked.connect(site, "--private", "stuff").err
    assert "is not a time" in linked.connect(site, "--since", "May").err
    assert "username" in linked.connect(site, "--username", "two words").err
    assert "apache-answer" in linked.connect(site, "--kind", "phpbb").err
