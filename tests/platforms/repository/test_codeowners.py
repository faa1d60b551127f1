import pytest

from whoknows.platforms.repository.codeowners import by_expressions, by_globs

GLOBS = """
*           @Default   # everything else
*.js        @js
/build/logs/ @logs
docs/*      @docs someone@example.org
apps/       @apps @acme/Apps
**/cache    @cache
/apps/free
a\\ b.c      @spaced
"""


@pytest.mark.parametrize(
    ("path", "owners"),
    [
        ("README.md", "default"),
        ("src/deep/a.js", "js"),
        ("a.json", "default"),
        ("build/logs/x/y.js", "logs"),
        ("src/build/logs/y", "default"),
        ("docs/start.md", "docs"),
        ("docs/deep/start.md", "default"),
        ("src/apps/a.c", "acme/apps apps"),
        ("apps/free/a.c", ""),
        ("x/y/cache/z", "cache"),
        ("x/a b.c", "spaced"),
    ],
)
def test_on_github_the_last_matching_pattern_decides(path, owners):
    assert sorted(by_globs(GLOBS, [path])) == owners.split()


def test_on_github_each_file_has_its_own_owners():
    assert by_globs(GLOBS, ["a.js", "docs/a.md"]) == {"js", "docs"}


def test_on_gitea_every_matching_expression_counts():
    text = ".*\\\\.go @go\nsrc/.* @src # core\n!docs/.* @not-docs\n( @broken\n(a+)+b @slow"

    assert by_expressions(text, ["src/a.go"]) == {"go", "src", "not-docs"}
    assert by_expressions(text, ["docs/ago"]) == set()
    assert by_expressions(text, ["a" * 100]) == {"not-docs"}
