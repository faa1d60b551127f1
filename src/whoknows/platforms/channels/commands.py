"""The commands with which people answer an invitation in their own words."""

import re

from whoknows.platforms.threads import Command

_WORDS: dict[str, Command] = {
    "pass": "pass",
    "snooze": "snooze",
    "optout": "stop",
    "stop": "stop",
    "unsubscribe": "stop",
}
_COMMAND = re.compile(
    r"(?:@[\w-]+[,:]?\s+)?`?(/?)(pass|snooze|opt[ _-]?out|stop|unsubscribe)(?![\w/-])(.*)",
    re.IGNORECASE,
)


def command_in(body: str, *, invited: bool = True) -> Command | None:
    """The command in a reply's first line of its own: `/pass ...`, or the word by itself.

    Where nobody was invited, "Stop." is just a reply, and only a lone `/opt-out` counts.
    """
    lines = (line.strip() for line in body[:10_000].splitlines())
    first = next((line for line in lines if line and not line.startswith(">")), "")
    if not invited:
        return "stop" if first.lower() == "/opt-out" else None
    match = _COMMAND.fullmatch(first)
    if match is None or (not match[1] and match[3].strip("`.! ")):
        return None
    return _WORDS.get(re.sub(r"[ _-]", "", match[2].lower()))
