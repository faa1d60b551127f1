"""Linking a workspace to a live site, and keeping it up to date."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
from pydantic import ValidationError

from whoknows.api.operating.listening import ServiceHost, obey_reply
from whoknows.data.times import TimeLike, utc
from whoknows.dispatch.settings.file import describe, read_settings, update_settings
from whoknows.errors import WhoknowsError
from whoknows.platforms.addresses import locate
from whoknows.platforms.base import Site
from whoknows.platforms.categories import Category, propose
from whoknows.platforms.link import SiteLink
from whoknows.platforms.registry import open_site, site_settings
from whoknows.platforms.settings import SiteSettings
from whoknows.platforms.sync.polling import Poller
from whoknows.platforms.sync.runner import Depth, Sync, claim
from whoknows.progress import notice
from whoknows.store.workspace import Workspace

if TYPE_CHECKING:
    from whoknows.api.routing.community import Community

#: Set while `policy.categories` is empty only because the first history is not complete.
_PROPOSING = "site.proposing"


@dataclass(frozen=True)
class Synced:
    """The workspace's totals after a sync, and what this run fetched, changed and left out.

    `categories` has a row for each of the site's categories: `category`, `threads`, `solved`,
    `proposed` and `why`, and `routed`, which is what the settings say.
    """

    site: str
    kind: str
    questions: int
    answers: int
    fetched: int
    changed: int
    skipped: dict[str, int]
    categories: pl.DataFrame


def connect(
    url: str,
    *,
    kind: str | None = None,
    api_url: str | None = None,
    username: str | None = None,
    private: Sequence[str] | None = None,
    since: TimeLike | None = None,
    workspace: Path | str = ".whoknows",
    **settings_of_kind: Any,
) -> Synced:
    """Link the workspace to the site at `url`, fetch its history, and propose what to route.

    The token comes from `WHOKNOWS_SITE_TOKEN`. `private` names restricted categories to read as
    well. Any other keyword is a key of the `[site]` table, such as `channels` for a chat. Nothing
    is written unless the site answers, and calling this again resumes.
    """
    earlier = read_settings(workspace)
    chosen: dict[str, Any] = {
        "username": username,
        "private": None if private is None else list(private),
        "since": None if since is None else utc(since).date(),
        **settings_of_kind,
    }
    given = locate(url, kind, api_url) | {k: v for k, v in chosen.items() if v is not None}
    try:
        kept = earlier.site.model_dump(exclude_unset=True) if earlier.site else {}
        # An earlier API address belongs to the earlier site, and must not be sent this token.
        kept = kept if kept.get("url") == given["url"] else {}
        settings = site_settings(kept | given)
    except ValidationError as error:
        raise WhoknowsError(f"Cannot use {describe(error)}.") from None
    with open_site(settings) as site:
        site.check()
        if site.client.token and site.client.base.startswith("http:"):
            notice(f"{site.client.host} is reached by plain HTTP, so the token is not encrypted.")
        settings = site_settings(site.discover() | settings.model_dump(exclude_unset=True))
    with open_site(settings) as site:
        categories = site.categories()
        site.listing(None, datetime.now(UTC))
        store = Workspace(workspace, create=True)
        claim(store, site)
        table = dict.fromkeys(type(settings).model_fields) | settings.model_dump(exclude_unset=True)
        changes: dict[str, dict[str, Any]] = {"site": table}
        if (categories or site.unlisted_categories()) and earlier.policy.categories is None:
            store.database.set(_PROPOSING, True)
            changes["policy"] = {"categories": []}
        if not earlier.delivery.channels and site.channel():
            changes["delivery"] = {"channels": ["site"]}
        update_settings(workspace, changes)
        return _sync(store, site, "whole")


def sync(*, quick: bool = False, workspace: Path | str = ".whoknows") -> Synced:
    """Pull what is new, edited or deleted on the connected site, or resume a sync that broke off.

    With `quick`, only recently active threads are compared.
    """
    if (settings := read_settings(workspace).site) is None:
        raise WhoknowsError(f"{workspace} is not linked to a site: run `whoknows connect URL`.")
    with open_site(settings) as site:
        return _sync(Workspace(workspace, create=True), site, "recent" if quick else "whole")


def link_site(
    workspace: Workspace, site: SiteSettings, community: "Community | None" = None
) -> SiteLink:
    """What the service needs of a site: its channel, who may be asked about what, and its news."""
    opened = open_site(site)
    poller = Poller(
        workspace,
        opened,
        partial(obey_reply, workspace),
        synced=lambda categories: _adopt_proposal(workspace, categories),
    )
    return SiteLink(
        channel=opened.channel(),
        audience=opened.audience,
        assignable=opened.assignable,
        is_member=opened.is_member,
        owners=opened.owners,
        sync=poller,
        sync_seconds=1,
        listen=partial(opened.listen, ServiceHost(community, poller)) if community else None,
    )


def _sync(workspace: Workspace, site: Site, depth: Depth) -> Synced:
    run = Sync(workspace, site, partial(obey_reply, workspace))
    try:
        run.run(depth)
    except (WhoknowsError, KeyboardInterrupt):
        if run.fetched:
            notice("What was fetched so far is kept: `whoknows sync` goes on from there.")
        raise
    finally:
        if run.complete:
            _adopt_proposal(workspace, run.categories)
    history, routed = workspace.history(), read_settings(workspace.path).policy.categories
    categories = propose(history, run.categories).with_columns(
        routed=pl.lit(True) if routed is None else pl.col("category").is_in(routed)
    )
    return Synced(
        site=site.name,
        kind=site.settings.kind,
        **history.counts(),
        fetched=run.fetched,
        changed=run.changed,
        skipped=dict(+run.skipped),
        categories=categories,
    )


def _adopt_proposal(workspace: Workspace, categories: list[Category]) -> None:
    """Route the proposed categories, once, unless the operator has chosen in the meantime."""
    if not workspace.database.get(_PROPOSING):
        return
    if read_settings(workspace.path).policy.categories == []:
        proposed = propose(workspace.history(), categories).filter("proposed")["category"]
        update_settings(workspace.path, {"policy": {"categories": proposed.to_list()}})
    workspace.database.set(_PROPOSING, False)
