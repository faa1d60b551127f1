"""Reading a site's JSON into typed objects, with one clear error when it has another shape."""

import json
from collections import Counter
from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from whoknows.data.times import utc
from whoknows.errors import WhoknowsError
from whoknows.progress import notice

Time = Annotated[datetime, AfterValidator(utc)]
_UNREADABLE = "unreadable record"


class Payload(BaseModel):
    """The fields of a site's object that matter here. Other fields are ignored."""

    model_config = ConfigDict(
        frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True, defer_build=True
    )


Shape = TypeVar("Shape", bound=BaseModel)


def field_at(value: Any, *keys: str) -> Any:
    """The value that these keys lead to, one inside the other, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def number_at(value: Any, *keys: str) -> str | None:
    """The same, as a thread's id, if it is a number that could be one."""
    number = field_at(value, *keys)
    return str(number) if type(number) is int and 0 < number < 2**31 else None


class Unreadable(WhoknowsError):
    """JSON that lacks the expected shape."""


def parse(shape: type[Shape], value: Any, where: str) -> Shape:
    """Read a decoded JSON value. `where` names it in the error, which never quotes its content."""
    try:
        return shape.model_validate(value)
    except ValidationError:
        # Sites write null for what they lack, and leave half an emoji where they cut a text.
        whole = json.dumps(value, ensure_ascii=False).encode(errors="replace")
        mended = json.loads(whole, object_hook=_without_nulls)
    try:
        return shape.model_validate(mended)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the whole"
        raise Unreadable(f"Cannot read {where}: {place}: {first['msg']}.") from None


def parse_list(shape: type[Shape], value: Any, where: str) -> list[Shape]:
    """The same for a list. Servers that are written in Go give null for an empty one."""
    if not isinstance(value, list | None):
        raise Unreadable(f"Cannot read {where}: it is not a list.")
    return [parse(shape, item, where) for item in value or ()]


def parse_or_skip(
    shape: type[Shape], value: Any, where: str, skipped: Counter[str]
) -> Shape | None:
    """The same for one record among an export's many. The first that is left out is named."""
    try:
        return parse(shape, value, where)
    except WhoknowsError as error:
        if not skipped[_UNREADABLE]:
            notice(f"{error} Records that cannot be read are left out, and counted.")
        skipped[_UNREADABLE] += 1
        return None


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
