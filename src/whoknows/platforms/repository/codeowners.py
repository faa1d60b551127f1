"""Who owns a change's files, by a CODEOWNERS file in either dialect.

Polars does the matching. As with the hosts' own engines, no pattern can make it slow.
"""

import re
from collections.abc import Iterator, Sequence

import polars as pl

_WORD = re.compile(r"(?:\\.|[^\s\\#])+|#.*")
_GLOB = re.compile(r"\*\*/|\*\*|\*|\?|\\?.")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def by_globs(text: str, paths: Sequence[str]) -> set[str]:
    """GitHub's dialect: patterns as in `.gitignore`, and for each file the last match decides."""
    owners: set[str] = set()
    unowned = pl.Series(paths, dtype=pl.String)
    for pattern, names in reversed(list(_rules(text))):
        matched = unowned.str.contains(glob_expression(pattern))
        if matched.any():
            owners.update(names)
            unowned = unowned.filter(~matched)
    return owners


def by_expressions(text: str, paths: Sequence[str]) -> set[str]:
    """Gitea's dialect: regular expressions, `!` for all other files, and every match counts."""
    owners: set[str] = set()
    files = pl.Series(paths, dtype=pl.String)
    for pattern, names in _rules(text):
        expression = re.sub(r"\\(.)", r"\1", pattern.removeprefix("!"))
        # One that does not compile gives nulls, and so owns nothing.
        matched = files.str.contains(f"^{expression}$", strict=False)
        if (~matched if pattern.startswith("!") else matched).any():
            owners.update(names)
    return owners


def _rules(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each line's pattern, with its logins and `organisation/team` names in lower case."""
    for line in text.splitlines():
        if words := [word for word in _WORD.findall(line) if not word.startswith("#")]:
            yield words[0], [name[1:].lower() for name in words[1:] if name.startswith("@")]


def glob_expression(glob: str) -> str:
    """A regular expression that is found in the paths which a CODEOWNERS pattern covers."""
    start = "^" if "/" in glob.rstrip("/") else "(?:^|/)"
    # A folder's pattern covers all that is below it, but `docs/*` only that folder's own files.
    end = "/" if glob.endswith("/") else "$" if glob.endswith("/*") else "(?:/|$)"
    pieces = _GLOB.findall(glob.strip("/"))
    return start + "".join(_WILDCARDS.get(p) or pl.escape_regex(p[-1]) for p in pieces) + end
