"""The kinds of value that several endpoints take."""

from datetime import datetime
from typing import Annotated

from fastapi import Path, Query
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
)

from whoknows.data import limits
from whoknows.data.posts import clean_id, clean_tags
from whoknows.data.times import compact_time, utc
from whoknows.server.limits import MAX_PAGE

_YEARS = range(1970, 2200)


def _number_as_text(value: object) -> object:
    if type(value) is float and value.is_integer():
        value = int(value)
    return str(value) if type(value) is int else value


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("an id cannot hold a control character")
    return text


def _blank_as_none(value: object) -> object:
    return None if isinstance(value, str) and not value.strip() else value


def _as_list(value: object) -> object:
    return [] if value is None else list(clean_tags(value)) if isinstance(value, str) else value


def _plausible(time: datetime) -> datetime:
    if time.year not in _YEARS:
        raise ValueError(f"the year must be from {_YEARS[0]} to {_YEARS[-1]}")
    return utc(time)


_IdText = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.MAX_ID_LENGTH),
    AfterValidator(_printable),
    AfterValidator(clean_id),
]
Id = Annotated[_IdText, BeforeValidator(_number_as_text, json_schema_input_type=_IdText | int)]
MaybeId = Annotated[Id | None, BeforeValidator(_blank_as_none)]
PathId = Annotated[_IdText, Path()]

Title = Annotated[str, StringConstraints(max_length=limits.MAX_TITLE_LENGTH)]
Text = Annotated[str, StringConstraints(max_length=limits.MAX_BODY_LENGTH)]
Label = Annotated[str, StringConstraints(max_length=limits.MAX_TAG_LENGTH)]
_TagList = Annotated[
    list[Annotated[Label, BeforeValidator(_number_as_text)]], Field(max_length=limits.MAX_TAGS)
]
Tags = Annotated[_TagList, BeforeValidator(_as_list, json_schema_input_type=_TagList | str | None)]
Time = Annotated[datetime, BeforeValidator(compact_time), AfterValidator(_plausible)]

Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
Offset = Annotated[int, Query(ge=0, le=2**31)]


class Strict(BaseModel):
    """The base of every request's model. A misspelt field must not be taken for a success."""

    model_config = ConfigDict(extra="forbid")


class Problem(BaseModel):
    """Why a request was refused."""

    detail: str
