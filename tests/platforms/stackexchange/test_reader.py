from whoknows.dispatch.settings.file import update_settings
from whoknows.platforms.addresses import locate
from whoknows.platforms.channels.base import Contact
from whoknows.platforms.registry import open_site, site_settings

pytest_plugins = ["tests.standins.fixtures"]


def test_backoff_is_obeyed(stand_in, linked, waits):
    site = stand_in("stackexchange")
    site.backoff = 10

    assert linked.connect(site).json["questions"] == 13
    assert not site.early and sum(waits) >= 10 * (len(site.requests) - 1)


def test_without_a_key_the_list_is_read_past_page_25(stand_in, linked, monkeypatch):
    monkeypatch.delenv("WHOKNOWS_SITE_TOKEN")
    site = stand_in("stackexchange", 0)
    for days in [*range(60), *[70] * 8]:
        site.board.ask(days_ago=days)
    site.page_size = 3

    assert linked.connect(site).json["questions"] == 69


def test_a_spent_quota_ends_the_run_and_says_for_how_long(stand_in, linked):
    site = stand_in("stackexchange")
    site.fault = lambda request: site.throttle(70_000) if "answers" in request.path else None

    assert "19 hours" in linked.connect(site).err
    site.fault = lambda _: None
    assert linked.sync().json["answers"] == 17


def test_a_wrong_key_is_not_repeated(stand_in, linked, monkeypatch):
    monkeypatch.setenv("WHOKNOWS_SITE_TOKEN", "mistyped((")

    error = linked.connect(stand_in("stackexchange")).err

    assert "is not known" in error and "mistyped" not in error


def test_a_tag_limits_what_is_read(stand_in, linked):
    site = stand_in("stackexchange")
    linked.connect(site)
    update_settings(linked.path, {"site": {"tag": "sound"}})
    wanted, other = site.board.ask(tags=["sound"]), site.board.ask()
    linked.sync()

    assert linked.question(wanted) and not linked.question(other)


def test_a_private_team_on_enterprise_is_asked_at_its_own_host(stand_in, monkeypatch):
    monkeypatch.setenv("WHOKNOWS_SITE_KEY", "the-key")
    site = stand_in("teams")
    settings = site_settings(locate(site.url, "teams"))
    with open_site(settings) as team:
        assert team.client.base == f"{site.origin}/api/2.3"
        assert team.listing(None).entries and site.requests[0].headers["X-API-Key"] == "the-key"


def test_someone_deactivated_is_no_member_of_a_team(stand_in, linked):
    site = stand_in("teams", 1)
    site.deactivated = {2}
    linked.connect(site)

    assert [linked.link().is_member(Contact(id=key)) for key in "12"] == [True, False]


def test_a_renamed_site_goes_by_the_name_of_its_dumps():
    with open_site(site_settings(locate("psychology.stackexchange.com"))) as site:
        assert site.goes_by("cogsci.stackexchange.com")
        assert not site.goes_by("beer.stackexchange.com")
