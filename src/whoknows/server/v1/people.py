"""People: their expertise, their feed, their addresses and their wishes."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, ConfigDict, Field

from whoknows.api.operating import overview
from whoknows.api.operating.service import Service
from whoknows.data.posts import Person
from whoknows.server.context import Running
from whoknows.server.v1.fields import Label, Limit, PathId, Tags, Time, Title
from whoknows.sources.tables.contacts import READERS
from whoknows.store.service.preferences import Preference

router = APIRouter(prefix="/v1/people", tags=["people"])

Cap = Annotated[int, Field(ge=0, le=1_000_000)]


class Strict(BaseModel):
    # A misspelt `opted_out` must not be taken for a success.
    model_config = ConfigDict(extra="forbid")


class SettingsChange(Strict):
    """The settings to change. A null clears a date, or goes back to the policy's cap."""

    opted_out: bool = False
    away_from: Time | None = None
    away_until: Time | None = None
    snoozed_until: Time | None = None
    muted_tags: Tags = []
    per_day: Cap | None = None
    per_week: Cap | None = None


class AddressChange(Strict):
    """The addresses to change. A null removes one."""

    email: Title | None = None
    slack: Label | None = None


class Description(Strict):
    """What to call a person. A bot is never credited or invited."""

    name: Label | None = None
    handle: Label | None = None
    bot: bool = False


@router.get("/{id:path}/settings")
def get_settings(id: PathId, service: Running) -> Preference:
    """A person's settings."""
    return service.desk.preferences.get(id)


@router.patch("/{id:path}/settings")
def change_settings(id: PathId, change: SettingsChange, service: Running) -> Preference:
    """Change a person's settings. They hold for messages that are already queued, too."""
    _refuse_erased(service, id)
    return service.desk.preferences.update(id, **change.model_dump(exclude_unset=True))


@router.patch("/{id:path}/addresses", status_code=204)
def change_addresses(id: PathId, change: AddressChange, service: Running) -> None:
    """Set where a person is invited."""
    _refuse_erased(service, id)
    addresses = change.model_dump(exclude_unset=True)
    for kind, text in addresses.items():
        addresses[kind] = text and READERS[kind](text.strip())
        if text is not None and not addresses[kind]:
            raise HTTPException(422, f"{kind}: {text!r} is not one person's address.")
    service.desk.contacts.put(id, addresses)


@router.get("/{id:path}/feed")
def feed(
    id: PathId,
    service: Running,
    k: Limit = 10,
    days: Annotated[int, Query(ge=1, le=366)] = 30,
) -> dict[str, list[dict[str, object]]]:
    """The open public questions that a person is most likely to answer."""
    if not get(id, service).answers:
        return {"questions": []}
    return {"questions": service.community.feed(id, k, days=days).to_dicts()}


@router.get("/{id:path}")
def get(id: PathId, service: Running) -> overview.Profile:
    """A person's expertise, load and settings."""
    if (profile := overview.profile(service, id)) is None:
        raise HTTPException(404, f"There is nobody with the id {id!r}.")
    return profile


@router.put("/{id:path}", status_code=204)
def describe(id: PathId, description: Description, service: Running) -> None:
    """Give a person a name and a handle, or mark them as a bot."""
    _refuse_erased(service, id)
    service.workspace.put([Person(id=id, **description.model_dump())])


def _refuse_erased(service: Service, person: str) -> None:
    if person in service.workspace.forgotten:
        raise HTTPException(410, "This person was erased, and nothing is kept about them.")
