import subprocess
import sys

from whoknows.dispatch.settings.file import read_settings

pytest_plugins = ["tests.standins.fixtures"]

OUTSIDE = """
from datetime import UTC, datetime
from whoknows.data.posts import Person, Question
from whoknows.platforms.base import Entry, Page, Site
from whoknows.platforms.client import Client
from whoknows.platforms.platform import Platform
from whoknows.platforms.settings import SiteSettings
from whoknows.platforms.threads import Thread

AT = datetime(2024, 1, 1, tzinfo=UTC)
PLATFORM = Platform(site="noticeboard:Board")

class Settings(SiteSettings):
    channels: tuple[str, ...] = ()

class Board(Site):
    settings_type = Settings

    def __init__(self, settings):
        super().__init__(settings, Client(settings.url))

    @classmethod
    def hosts(cls, page):
        return page.hostname == "board.test"

    def listing(self, page, since=None):
        return Page([Entry(name, AT, None) for name in self.settings.channels])

    def threads(self, ids, skipped):
        return {key: Thread(Question(id=key, created_at=AT), Person(id="ada")) for key in ids}
"""


def test_another_package_adds_a_platform(tmp_path, monkeypatch, whoknows, linked):
    (metadata := tmp_path / "site" / "noticeboard-1.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: noticeboard\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[whoknows.platforms]\nboard = noticeboard:PLATFORM")
    (tmp_path / "site" / "noticeboard.py").write_text(OUTSIDE)
    monkeypatch.syspath_prepend(tmp_path / "site")

    outcome = whoknows("connect", "board.test", "--channels", "a,b", "-w", linked.path, "--json")

    assert (outcome.json["kind"], outcome.json["questions"]) == ("board", 2)
    assert read_settings(linked.path).site.channels == ("a", "b")


def test_listing_the_platforms_imports_none_of_their_libraries():
    code = "import sys, whoknows.platforms.registry as r; r.platforms(); print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert {"httpx", "pydantic", "polars", "slack_sdk"}.isdisjoint(loaded)


def test_looking_for_an_export_loads_no_heavy_library():
    code = "import sys, whoknows.platforms.registry as r; r.exports(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert "whoknows.platforms.slack.export" in loaded and not {"scipy", "httpx"} & set(loaded)
