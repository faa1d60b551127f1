"""What an operator can set. The descriptions here become the comments of the settings file."""

from typing import TYPE_CHECKING, Annotated, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializeAsAny,
    create_model,
    model_validator,
)

from whoknows.platforms import registry
from whoknows.platforms.settings import Section, SiteSettings, WebAddress

Label = Annotated[str, AfterValidator(str.lower)]

_YEAR_IN_HOURS = 366 * 24


def _known_channel(name: str) -> str:
    if name not in (known := [*registry.channel_names(), "site"]):
        raise ValueError(f"there is no channel called {name!r}: use {', '.join(known)}")
    return name


ChannelName = Annotated[str, AfterValidator(_known_channel)]


def _holds_id(address: str) -> str:
    if "{id}" not in address:
        raise ValueError("it must hold {id}, where the question's id goes")
    return address


class Delivery(Section):
    """Whether and how invitations are sent."""

    send: bool = False
    """While this is false nothing is sent, and the ledger records what would have been."""
    channels: list[ChannelName] = Field(default=[], examples=[["slack", "email"]])
    """Any of "email", "slack", "webhook" and "site". A person gets the first that reaches them."""
    timeout_seconds: float = Field(default=20, gt=0, le=600)
    """How long to wait for a mail server, Slack or the webhook."""
    retry_seconds: float = Field(default=30, gt=0, le=3600)
    """The wait after a failed delivery. It doubles each time, up to an hour."""
    give_up_hours: float = Field(default=24, gt=0, le=_YEAR_IN_HOURS)
    """When to stop trying, and invite somebody else."""
    question_url: Annotated[WebAddress, AfterValidator(_holds_id)] | None = Field(
        default=None, examples=["https://forum.example.org/t/{id}"]
    )
    """The address of a question that has none of its own."""


class Policy(Section):
    """Who is invited, and when. People are named by id or by handle."""

    categories: list[Label] | None = Field(default=None, examples=[["support", "q&a"]])
    """Invite people only to questions in these categories. Left out, all are routed."""
    wait_minutes: float = Field(default=30, ge=0, le=60 * _YEAR_IN_HOURS)
    """How long a question may find an answer by itself before anyone is invited."""
    batch_minutes: float = Field(default=10, ge=0, le=24 * 60)
    """Questions that fall due within this time are shared out together."""
    max_age_hours: float = Field(default=72, gt=0, le=_YEAR_IN_HOURS)
    """Nobody is invited to a question older than this."""
    per_question: int = Field(default=3, ge=1, le=20)
    """How many people are invited to a question at a time."""
    most_per_question: int = Field(default=9, ge=1, le=100)
    """How many are invited in all, as people pass or stay silent."""
    patience_hours: float = Field(default=12, gt=0, le=_YEAR_IN_HOURS)
    """How long to wait for an invited person before going on to the next."""
    per_day: int = Field(default=3, ge=0, le=1_000_000)
    """The most invitations for one person in any 24 hours."""
    per_week: int = Field(default=10, ge=0, le=1_000_000)
    """The most invitations for one person in any 7 days."""
    quiet_days: float = Field(default=60, gt=0, le=36_600)
    """Skip people who have not posted for this long before the site's newest post."""
    min_probability: float = Field(default=0.005, ge=0, le=1)
    """Invite nobody rather than someone less likely than this to answer."""
    record_answers: int = Field(default=2, ge=0)
    """A reply counts as help if its author has this many other answers, so "me too" does not."""
    newcomer_share: float = Field(default=0.05, ge=0, le=1)
    """The share of invitations kept for promising newcomers."""
    newcomer_answers: int = Field(default=5, ge=0)
    """A newcomer has written at most this many answers."""
    learn_willingness: bool = True
    """Favour people who accept invitations, once the ledger shows that this predicts better."""
    hold_back: float = Field(default=0, ge=0, le=1)
    """The share of questions, drawn at random, that get no invitations, to measure the effect."""
    allow: list[str] | None = Field(default=None, examples=[["17", "ada"]])
    """Invite only these people, and the experts named below. Left out, anyone may be invited."""
    never: list[str] = Field(default=[], examples=[["42"]])
    """Never invite these people."""
    allow_for: dict[Label, list[str]] = Field(default={}, examples=[{"security": ["17", "ada"]}])
    """For a question with one of these tags or categories, invite only the people listed."""
    experts: dict[Label, list[str]] = Field(default={}, examples=[{"billing": ["17", "ada"]}])
    """People who are asked first about a tag or category. They need no history."""
    audiences: dict[str, list[str]] = Field(default={}, examples=[{"staff": ["17", "ada"]}])
    """Who may see a restricted question, by its visibility. Nobody else is invited to it."""


class Server(Section):
    """The HTTP API and the web page. The token is read from WHOKNOWS_TOKEN."""

    host: str = "127.0.0.1"
    """The address to listen on. Put a proxy with TLS in front before you open it to a network."""
    port: int = Field(default=8000, ge=0, le=65535)
    """The port to listen on."""
    public_url: WebAddress | None = Field(default=None, examples=["https://whoknows.example.org"])
    """Where invited people can reach this service, for the links to pass, snooze and opt out."""
    requests_per_second: int = Field(default=10_000, ge=1)
    """The most requests with the token from one address."""


class _Common(Section):
    """The tables that every settings file has."""

    delivery: Delivery = Delivery()
    policy: Policy = Policy()
    server: Server = Server()
    site: (
        Annotated[SerializeAsAny[SiteSettings], BeforeValidator(registry.site_settings)] | None
    ) = None

    @model_validator(mode="after")
    def _channels_are_complete(self) -> Self:
        for name in self.delivery.channels:
            if name == "site":
                if self.site is None:
                    raise ValueError(
                        "the site channel needs a [site] table, which `whoknows connect` writes"
                    )
                continue
            needs = registry.platforms()[name].needs
            if not all(getattr(getattr(self, name), key) for key in needs):
                keys = " and ".join(f"{name}.{key}" for key in needs)
                raise ValueError(f"the {name} channel needs {keys}")
        if self.delivery.send and not self.delivery.channels:
            raise ValueError("delivery.send is true, but delivery.channels is empty")
        return self


if TYPE_CHECKING:
    Settings = _Common
else:
    Settings = create_model(
        "Settings",
        __base__=_Common,
        __module__=__name__,
        __doc__="The whole settings file, with a table for each channel in the registry.",
        **{name: (section, section()) for name, section in registry.channel_sections().items()},
    )
