from whoknows.dispatch.settings.file import update_settings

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
