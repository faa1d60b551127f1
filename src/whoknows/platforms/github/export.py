"""Saved issues and pull requests: the folders of backup tools, and replies of the REST API."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from whoknows.data.posts import Person
from whoknows.errors import WhoknowsError
from whoknows.platforms import saved
from whoknows.platforms.payloads import Payload, Time, field_at, parse_or_skip
from whoknows.platforms.repository.items import Event, Item, thread_of
from whoknows.platforms.repository.rest import Issue, IssueLabel, Note, User, person
from whoknows.store.importing.source import ExportContext, Source

_ADDRESS = re.compile(r"https?://([^/]+/[^/]+/[^/]+)/(?:issues|pulls?)/(\d+)")
_ITEM_SIGNS = [
    re.compile(sign)
    for sign in (rb'"login"\s*:', rb'"html_url"\s*:\s*"https?:[^"]+/(issues|pull)\\?/\d')
]
_PART_SIGN = re.compile(rb'"(event|blob_url)"\s*:\s*"')
#: Where github-metadata-backup and github-backup keep what belongs to an item.
_NESTED = (
    "events",
    "comments",
    "event_data",
    "comment_data",
    "comment_regular_data",
    "review_data",
)
_CALLS = ("assigned", "review_requested")
#: Two repositories share most of their numbers. Issues that were moved here from others share few.
_MOST_CLASHING = 0.1


class _Step(Payload):
    id: str | None = None
    node_id: str | None = None
    event: str
    created_at: Time | None = None
    actor: User | None = None
    label: IssueLabel | None = None
    assignee: User | None = None
    assigner: User | None = None
    requested_reviewer: User | None = None
    review_requester: User | None = None


class _Saved(Issue):
    requested_reviewers: list[User | None] | None = None
    requested_teams: list[Any] | None = None


@dataclass
class _Parts:
    """What the files tell of one number. An object that was saved twice counts once."""

    skipped: Counter[str]
    events: dict[str, Event] = field(default_factory=dict)
    paths: list[str] = field(default_factory=list)
    mentioned: list[Person] = field(default_factory=list)

    def add(self, value: Any, where: str) -> bool:
        """Take a comment, a review, an event or a changed file. False for anything else."""
        kind = field_at(value, "event")
        if kind == "line-commented":
            return all(self.add(one, where) for one in value.get("comments") or ())
        if kind in ("commented", "reviewed") or (kind is None and _is_note(value)):
            line = "diff_hunk" in value or "pull_request_review_id" in value
            review = kind == "reviewed" or "submitted_at" in value or "state" in value
            written = value | {"user": value.get("user") or value.get("actor")}
            note = parse_or_skip(Note, written, where, self.skipped)
            events = note.events("l" if line else "r" if review else "i") if note else []
        elif kind is not None:
            events = self._events(value, where) if kind in (*_CALLS, "labeled", "mentioned") else []
        elif isinstance(path := field_at(value, "filename"), str):
            self.paths.append(path)
            return True
        else:
            return False
        self.events |= {event.id: event for event in events}
        return True

    def _events(self, value: Any, where: str) -> list[Event]:
        if (step := parse_or_skip(_Step, value, where, self.skipped)) is None:
            return []
        actor = person(step.assigner or step.review_requester or step.actor)
        if step.event == "mentioned" or step.created_at is None:
            self.mentioned += filter(None, [actor])
            return []
        key, at = step.node_id or f"e{step.id or len(self.events)}", step.created_at
        if step.event == "labeled":
            name = step.label.name if step.label else None
            return [Event(kind="label", id=key, actor=actor, at=at, text=name)]
        subject = person(step.requested_reviewer or step.assignee)
        return [Event(kind="call", id=key, actor=actor, at=at, subject=subject)]


#: An item's repository, if known, and its number.
_Key = tuple[str | None, int]


def recognises(path: Path) -> bool:
    """Whether a file, or a folder's files, hold issues, pull requests or their comments."""
    return saved.holds(path, _holds_items)


def read(paths: Sequence[Path], context: ExportContext) -> Source:
    """The items as a source to import, under the name of the repository that has most of them."""
    source = Source(", ".join(map(str, paths[:2])))
    issues: dict[_Key, _Saved] = {}
    parts: dict[_Key, _Parts] = defaultdict(lambda: _Parts(source.skipped))
    for file, where, value in saved.values(paths, _fits, source, "issues or pull requests"):
        for found in _unwrapped(value):
            own = field_at(found, "issue") or field_at(found, "pull") or found
            if (
                field_at(found, "event") is None
                and field_at(own, "number")
                and _repository(own.get("html_url"))
            ):
                if (issue := parse_or_skip(_Saved, own, where, source.skipped)) is None:
                    continue
                key = _repository(issue.html_url), issue.number
                # The pulls' endpoint tells more of an item than the issues' does.
                issues[key] = max(issue, issues.get(key, issue), key=_recency)
                for nested in (found.get(name) for name in _NESTED):
                    for one in nested if isinstance(nested, list) else ():
                        parts[key].add(one, where)
            elif (place := _place(found, file)) is None or not parts[place].add(found, where):
                source.skipped["not an issue or a comment"] += 1
    repositories = Counter(repository for repository, _ in issues)
    source.site = home = repositories.most_common(1)[0][0] if issues else None
    kept = {key[1]: key for key in sorted(issues, key=lambda key: key[0] == home)}
    if (clashing := len(issues) - len(kept)) > _MOST_CLASHING * len(issues):
        names = " and ".join(str(name) for name, _ in repositories.most_common(2))
        raise WhoknowsError(f"{source.name} holds both {names}: give each a workspace of its own.")
    source.skipped["item of another repository"] += clashing
    items = [
        _item(issues[key], [parts.pop(key, None), parts.pop((None, key[1]), None)])
        for key in kept.values()
    ]
    source.skipped["reply to a missing question"] += sum(
        event.kind == "message" for left in parts.values() for event in left.events.values()
    )
    if not any(item.paths for item in items):
        source.lacks.add(("questions", "paths"))
    return saved.fill(source, context, [thread_of(item, source.skipped) for item in items])


def _holds_items(start: bytes) -> bool:
    return all(sign.search(start) for sign in _ITEM_SIGNS)


def _fits(start: bytes) -> bool:
    # A deleted account has no login, and events and changed files do not name their item.
    return bool(_ITEM_SIGNS[1].search(start) or _PART_SIGN.search(start))


def _is_note(value: Any) -> bool:
    """A backup may leave out the `user` of a remark whose account was deleted."""
    fields = value.keys() if isinstance(value, dict) else set()
    return fields >= {"id", "user", "body"} or fields >= {"id", "diff_hunk"}


def _unwrapped(value: Any) -> Iterator[Any]:
    """The objects of a search's reply, or of pages that were saved as one list."""
    listed = value if isinstance(value, list) else field_at(value, "items")
    yield from listed if isinstance(listed, list) else [value]


def _repository(url: object) -> str | None:
    address = _ADDRESS.match(str(url))
    return address[1].lower() if address else None


def _place(value: Any, file: Path) -> _Key | None:
    """The item that an object belongs to: by its address, or by the number in its file's name."""
    url = field_at(value, "issue", "html_url") or field_at(value, "html_url")
    if address := _ADDRESS.match(str(url)):
        return address[1].lower(), int(address[2])
    number = re.search(r"\d{1,9}", file.name)
    return (None, int(number[0])) if number else None


def _recency(issue: _Saved) -> Any:
    return issue.updated_at or issue.created_at, issue.requested_reviewers is not None


def _item(issue: _Saved, found: Sequence[_Parts | None]) -> Item:
    parts = list(filter(None, found))
    teams = [None] * len(issue.requested_teams or ())
    return replace(
        issue.item(),
        events=list({key: e for part in parts for key, e in part.events.items()}.values()),
        paths=[path for part in parts for path in part.paths],
        mentioned=[one for part in parts for one in part.mentioned],
        reviewers=[*map(person, issue.requested_reviewers or ()), *teams],
    )
