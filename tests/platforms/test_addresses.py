import httpx
import pytest

from whoknows.errors import WhoknowsError
from whoknows.platforms.addresses import locate
from whoknows.platforms.registry import open_site, site_settings


@pytest.fixture(autouse=True)
def no_requests(monkeypatch):
    monkeypatch.setattr(httpx.Client, "send", lambda *_, **__: pytest.fail("A request was made."))


NETWORK = "stackexchange", "https://api.stackexchange.com/2.3"


@pytest.mark.parametrize(
    ("typed", "told", "name", "kind", "api"),
    [
        ("github.com/A/b.git", None, "github.com/a/b", "github", "https://api.github.com/graphql"),
        ("git.test/a/b/discussions/7", "github", "git.test/a/b", "github", "/api/graphql"),
        ("https://www.AskUbuntu.com/questions?tab=new", None, "askubuntu.com", *NETWORK),
        (" ai.stackexchange.com/ ", None, "ai.stackexchange.com", *NETWORK),
        (
            "stackoverflowteams.com/c/acme/questions/1",
            None,
            "stackoverflowteams.com/c/acme",
            "teams",
            "https://api.stackoverflowteams.com/2.3",
        ),
        ("acme.stackenterprise.co/tags", None, "acme.stackenterprise.co", "teams", "/api/2.3"),
        ("x.test/forum/t/hi/5#top", "discourse", "x.test/forum", "discourse", "x.test/forum"),
        ("x.test/search?q=a", "discourse", "x.test", "discourse", "//x.test"),
        ("x.test/forum/about", "discourse", "x.test/forum", "discourse", "x.test/forum"),
        ("x.test/g/staff", "discourse", "x.test", "discourse", "//x.test"),
        ("x.test/c/acme/tags", "teams", "x.test/c/acme", "teams", "//x.test/api/2.3"),
        ("a.stackenterprise.co/c/b", None, "a.stackenterprise.co/c/b", "teams", "prise.co/api/2.3"),
        ("codeberg.org/a/issues.git", None, "codeberg.org/a/issues", "gitea", ".org/api/v1"),
        ("x.test/git/a/b/pulls/3/files", "forgejo", "x.test/git/a/b", "forgejo", "/git/api/v1"),
        ("x.test/questions/1", "apache-answer", "x.test", "apache-answer", "/answer/api/v1"),
    ],
)
def test_any_page_leads_to_its_site(typed, told, name, kind, api):
    with open_site(site_settings(locate(typed, told))) as site:
        assert (site.name, site.settings.kind) == (name, kind)
        assert site.client.base.startswith("https://") and site.client.base.endswith(api)


def test_the_page_of_a_tag_limits_a_large_site_to_it():
    assert locate("https://stackoverflow.com/questions/tagged/c%23")["tag"] == "c#"


@pytest.mark.parametrize(
    "typed",
    ["", "ftp://x.test", "https://me:hunter2@x.test", "x.test:port", "http://[", "a b", "\ud800"],
)
def test_a_bad_address_is_refused_without_being_repeated(typed):
    with pytest.raises(WhoknowsError, match="address") as refusal:
        locate(typed)
    assert "hunter2" not in str(refusal.value)


def test_an_organisation_is_not_a_repository():
    with pytest.raises(WhoknowsError, match="OWNER/NAME"):
        open_site(site_settings(locate("github.com/orgs/acme/discussions")))
