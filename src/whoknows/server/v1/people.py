"""People: their expertise, their feed, their addresses and their wishes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query
from pydantic import Field

from whoknows.api.operating import overview, people
from whoknows.server.context import Running
from whoknows.server.v1.fields import Label, Limit, PathId, Strict, Tags, Time, Title
from whoknows.sources.tables.contacts import READERS
from whoknows.store.people.directory import Directory, ErasedPerson, UnknownPerson
from whoknows.store.service.preferences import DeliveryChoice, Preference

router = APIRouter(prefix="/v1/people", tags=["people"])

Cap = Annotated[int, Field(ge=0, le=1_000_000)]


def _identified(id: PathId, service: Running) -> str:
    with _as_http():
        return Directory(service.workspace).identify(id)


def _identified_or_new(id: PathId, service: Running) -> str:
    with _as_http():
        directory = Directory(service.workspace)
        key = directory.identify_or_new(id)
        return directory.identify(id) if key is None or key in service.workspace.forgotten else key


@contextmanager
def _as_http() -> Iterator[None]:
    try:
        yield
    except UnknownPerson as error:
        raise HTTPException(410 if isinstance(error, ErasedPerson) else 404, str(error)) from None


#: The id of the person whom the path names by id, handle or name.
Known = Annotated[str, Depends(_identified)]
#: The same, where an unknown id introduces someone.
KnownOrNew = Annotated[str, Depends(_identified_or_new)]


class SettingsChange(Strict):
    """The settings to change. A null clears one, or goes back to the policy."""

    opted_out: bool = False
    away_from: Time | None = None
    away_until: Time | None = None
    snoozed_until: Time | None = None
    muted_tags: Tags = []
    per_day: Cap | None = None
    per_week: Cap | None = None
    delivery: DeliveryChoice | None = None
    hours: tuple[int, int] | None = None
    time_zone: Label | None = None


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
def get_settings(person: Known, service: Running) -> Preference:
    """A person's settings."""
    return service.context.preferences.get(person)


@router.patch("/{id:path}/settings")
def change_settings(person: Known, change: SettingsChange, service: Running) -> Preference:
    """Change a person's settings. They hold for messages that are already queued, too."""
    return service.context.preferences.update(person, **change.model_dump(exclude_unset=True))


@router.patch("/{id:path}/addresses", status_code=204)
def change_addresses(person: KnownOrNew, change: AddressChange, service: Running) -> None:
    """Set where a person is invited."""
    addresses = change.model_dump(exclude_unset=True)
    for kind, text in addresses.items():
        addresses[kind] = text and READERS[kind](text.strip())
        if text is not None and not addresses[kind]:
            raise HTTPException(422, f"{kind}: {text!r} is not one person's address.")
    service.context.contacts.put(person, addresses)


@router.get("/{id:path}/feed")
def feed(
    person: Known, service: Running, k: Limit = 10, days: Annotated[int, Query(ge=1, le=366)] = 30
) -> dict[str, list[dict[str, object]]]:
    """The public questions that still need help and that a person is most likely to answer."""
    return {"questions": service.community.feed(person, k, days=days).to_dicts()}


@router.get("/{id:path}")
def get(person: Known, service: Running) -> overview.Profile:
    """A person's expertise, load and settings."""
    if (profile := overview.profile(service, person)) is None:
        raise HTTPException(404, f"There is nobody with the id {person!r}.")
    return profile


@router.put("/{id:path}", status_code=204)
def describe(person: KnownOrNew, description: Description, service: Running) -> None:
    """Give a person a name and a handle, or mark them as a bot. What is left out stays."""
    workspace = service.workspace
    with workspace.database.transaction():
        known = service.context.directory.people([person])[person]
        workspace.put([replace(known, **description.model_dump(exclude_unset=True))])


@router.delete("/{id:path}")
def forget(id: PathId, service: Running) -> dict[str, str]:
    """Erase a person for good. Their posts stay, with no author. It is safe to repeat."""
    with _as_http():
        return {"forgotten": people.erase(service.workspace, id)}
