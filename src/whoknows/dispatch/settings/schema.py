"""What an operator can set. The descriptions here become the comments of the settings file."""

from typing import TYPE_CHECKING, Annotated, Any, Self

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
Phrase = Annotated[str, Field(min_length=1)]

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
    """Who is invited, and when. People are named by id or handle. Take a # off to set a key."""

    categories: list[Label] | None = Field(default=None, examples=[["support", "q&a"]])
    """Invite people only to questions in these categories. Left out, all are routed."""
    wait_minutes: float | None = Field(default=None, ge=0, le=60 * _YEAR_IN_HOURS, examples=[30])
    """How long a question may find an answer by itself. Left out, it is learnt from the site."""
    min_probability: float | None = Field(default=None, ge=0, le=1, examples=[0.06])
    """The least chance of help worth a message: raise it for fewer. Left out, it is learnt."""
    batch_minutes: float = Field(default=10, ge=0, le=24 * 60)
    """Questions that fall due within this time are shared out together."""
    max_age_hours: float = Field(default=72, gt=0, le=_YEAR_IN_HOURS)
    """Nobody is invited to a question older than this."""
    per_question: int = Field(default=2, ge=1, le=20)
    """How many people are invited to a question at a time."""
    most_per_question: int = Field(default=3, ge=1, le=100)
    """How many are invited in all, as people pass or stay silent."""
    patience_hours: float = Field(default=12, gt=0, le=_YEAR_IN_HOURS)
    """How long to wait for an invited person before going on to the next."""
    per_day: int = Field(default=3, ge=0, le=1_000_000)
    """The most messages for one person in any 24 hours. A digest is one."""
    per_week: int = Field(default=10, ge=0, le=1_000_000)
    """The most messages for one person in any 7 days."""
    regulars: int = Field(default=5, ge=0, le=1000)
    """This many of the most active people get a daily digest in place of direct invitations."""
    digest_size: int = Field(default=10, ge=1, le=50)
    """The most questions in one digest."""
    usual_hours: bool = True
    """Write to people in the hours when they usually post. Hours that they set always hold."""
    quiet_days: float = Field(default=60, gt=0, le=36_600)
    """Skip people who have not posted for this long before the site's newest post."""
    record_answers: int = Field(default=2, ge=0)
    """A reply counts as help if its author has this many other answers, so "me too" does not."""
    newcomer_share: float = Field(default=0.05, ge=0, le=1)
    """The share of invitations kept for promising newcomers."""
    newcomer_answers: int = Field(default=5, ge=0)
    """A newcomer has written at most this many answers."""
    calibrate: bool = True
    """Fit the chances, and the least one worth a message, to this site's threads each month."""
    retune: bool = True
    """Tune the router in the background as the site grows, and keep the result if it wins."""
    learn_willingness: bool = True
    """Favour people who come when they are asked, for as long as that predicts better."""
    responder: str = "logistic"
    """The model that learns who is willing: any that `whoknows invites models` lists."""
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
    words: dict[Phrase, list[str]] = Field(default={}, examples=[{"credit card": ["17", "ada"]}])
    """People who are asked first about any question whose title or body has this word or phrase."""
    paths: dict[Phrase, list[str]] = Field(default={}, examples=[{"src/pay/": ["17", "ada"]}])
    """People who are asked first about a change to a file that matches, as in CODEOWNERS."""
    audiences: dict[str, list[str]] = Field(default={}, examples=[{"staff": ["17", "ada"]}])
    """Who may see a restricted question, by its visibility. Nobody else is invited to it."""

    @model_validator(mode="before")
    @classmethod
    def _room_for_a_stated_round(cls, table: Any) -> Any:
        """Someone who asks for five people at a time must not get the default's three in all."""
        if isinstance(table, dict) and isinstance(seats := table.get("per_question"), int):
            return {"most_per_question": max(seats + 1, 3)} | table
        return table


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
