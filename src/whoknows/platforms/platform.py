"""What a platform's package declares. Its parts are named, so that each is imported when used."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Platform:
    """A place where questions are asked, a way to reach people, or both.

    Each part is written as `package.module:Name`, and each is optional.
    """

    #: Its `Site`, which `connect` and `sync` read, and which has its own channel and webhook.
    site: str | None = None
    #: The modules that read its saved files. Each is a `store.importing.source.Export`.
    exports: tuple[str, ...] = ()
    #: A `Channel` that works without a site. `delivery.channels` takes the platform's name for
    #: it, and it is made as `Channel(settings, timeout_seconds)`.
    channel: str | None = None
    #: That channel's `Section`: the table of the settings file that has the platform's name.
    settings: str | None = None
    #: The keys of that table without which the channel cannot be used.
    needs: tuple[str, ...] = ()
