"""The way from a dry run to sending, and how far along it a service is."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from whoknows.dispatch.settings.schema import Settings

#: A dry run has shown enough to judge once it has decided on this many invitations.
ENOUGH_TO_JUDGE = 10


@dataclass(frozen=True)
class Step:
    """One thing to do. In `advice`, commands and settings stand between backticks."""

    name: str
    done: bool
    advice: str


def steps(settings: Settings, status: Mapping[str, Any], decided: int) -> list[Step]:
    """The steps that apply under these settings, in order.

    `status` is as `whoknows status` gives it, and `decided` counts invitations and digest entries.
    """
    sending, channels = settings.delivery.send, settings.delivery.channels
    found = [
        Step(
            "Let new questions in",
            bool(status["questions"]),
            "Link your site with `whoknows connect URL`, or send each new post to "
            "`POST /v1/posts`. Imported history teaches the router, but leads to no invitations.",
        ),
        Step(
            "Let a dry run decide",
            sending or decided >= ENOUGH_TO_JUDGE,
            "Let it run for some days, and read in the queue whom it would have asked. "
            "`whoknows simulate` shows the same for past months.",
        ),
        Step(
            "Choose a channel",
            bool(channels),
            "Say in `delivery.channels` how people are reached. It is in `whoknows.toml`, which "
            "`whoknows init` writes with a comment on every key.",
        ),
    ]
    if "email" in channels:
        advice = "Import people's e-mail addresses with `whoknows contacts people.csv`."
        found.append(Step("Add addresses", status["contacts"] > 0, advice))
    if "email" in channels or settings.server.public_url:
        advice = "Set `server.public_url`, so that people can reach their links to pass or stop."
        found.append(Step("Publish the links", bool(settings.server.public_url), advice))
    return [
        *found,
        Step(
            "Turn sending on",
            sending,
            "If the queue shows the people whom you would ask, set `delivery.send = true`. "
            "What the dry run recorded is never sent.",
        ),
        Step(
            "Measure the effect",
            sending and settings.policy.hold_back > 0,
            "Set `policy.hold_back = 0.1`. One question in ten, drawn at random, then gets no "
            "invitation, and this page compares them with the rest.",
        ),
    ]
