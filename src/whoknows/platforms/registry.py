"""Every platform by its name. Other packages add theirs as `whoknows.platforms` entry points."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from whoknows.errors import WhoknowsError
from whoknows.platforms.platform import Platform
from whoknows.plugins import installed, load

if TYPE_CHECKING:
    from whoknows.platforms.base import Site
    from whoknows.platforms.channels.base import Channel
    from whoknows.platforms.settings import Section, SiteSettings
    from whoknows.store.importing.source import Export

BUILT_IN = {
    "discourse": "whoknows.platforms.discourse:PLATFORM",
    "github": "whoknows.platforms.github:PLATFORM",
    "gitea": "whoknows.platforms.gitea:PLATFORM",
    "forgejo": "whoknows.platforms.gitea:PLATFORM",
    "stackexchange": "whoknows.platforms.stackexchange:PLATFORM",
    "teams": "whoknows.platforms.stackexchange:TEAMS",
    "apache-answer": "whoknows.platforms.apache_answer:PLATFORM",
    "zulip": "whoknows.platforms.zulip:PLATFORM",
    "slack": "whoknows.platforms.slack:PLATFORM",
    # After the chats, whose exports may hold mail that somebody attached.
    "email": "whoknows.platforms.mail:PLATFORM",
    "webhook": "whoknows.platforms.receiver:PLATFORM",
}


def platforms() -> dict[str, Platform]:
    """The built-in platforms, then those of other packages."""
    places = BUILT_IN | {
        n: p for n, p in installed("whoknows.platforms").items() if n not in BUILT_IN
    }
    return {name: load(place) for name, place in places.items()}


def site_kinds() -> list[str]:
    """The names of the platforms that can be connected to."""
    return [name for name, platform in platforms().items() if platform.site]


def site_type(kind: str) -> type["Site"]:
    """The class that reads one kind of site."""
    if kind not in site_kinds():
        raise WhoknowsError(
            f"There is no kind of site called {kind!r}: use {', '.join(site_kinds())}."
        )
    return load(str(platforms()[kind].site))


def site_settings(table: Any) -> Any:
    """A `[site]` table as the settings of its own kind. Errors are those of a validator."""
    if not isinstance(table, dict):
        return table
    if table.get("kind") not in site_kinds():
        raise ValueError(f"kind must be one of {', '.join(site_kinds())}")
    return site_type(table["kind"]).settings_type.model_validate(table)


def open_site(settings: "SiteSettings") -> "Site":
    """The site that the settings describe."""
    make: Callable[..., Site] = site_type(settings.kind)
    return make(settings)


def exports() -> list["Export"]:
    """The readers of every platform's saved files."""
    return [import_module(name) for platform in platforms().values() for name in platform.exports]


def channel_names() -> list[str]:
    """The channels that work without a site."""
    return [name for name, platform in platforms().items() if platform.channel]


def channel_sections() -> dict[str, type["Section"]]:
    """The tables that those channels have in the settings file."""
    return {name: load(one.settings) for name, one in platforms().items() if one.settings}


def open_channel(name: str, settings: "Section | None", timeout_seconds: float) -> "Channel":
    """One of those channels. Making it does not touch the network."""
    return load(str(platforms()[name].channel))(settings, timeout_seconds)
