"""The people, tags and categories that a policy names, checked against the workspace."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

import polars as pl

from whoknows.dispatch.settings.schema import Policy
from whoknows.store.people.directory import Directory, Match
from whoknows.store.service.pinned_names import PinnedNames
from whoknows.store.workspace import Workspace

#: The settings that send questions to people. Those may be known only to a webhook's receiver.
_RULES = ("experts", "words", "paths")


@dataclass
class NamedPeople:
    """The ids behind a policy's names, and what is wrong with the names."""

    ids: dict[str, str] = field(default_factory=dict)
    never: set[str] = field(default_factory=set)
    errors: list[str] = field(default_factory=list)  #: the settings cannot be followed
    doubts: list[str] = field(default_factory=list)  #: someone who is barred might be written to
    warnings: list[str] = field(default_factory=list)

    def of(self, names: Iterable[str]) -> set[str]:
        """The ids of those of these names that mean someone."""
        return {self.ids[name] for name in names if name in self.ids}


def look_up(policy: Policy, workspace: Workspace, *, pin: bool = True) -> NamedPeople:
    """Resolve every name. With `pin`, each goes on meaning the same person from now on.

    A name in `never` bars everyone whom it has ever meant.
    """
    directory, pins, people = Directory(workspace), PinnedNames(workspace.database), NamedPeople()
    before = pins.read()
    after: dict[str, list[str]] = {}
    for key, name in _names(policy):
        match, earlier = directory.match(name), before.get(name, [])
        unique = match.ids if len(match.ids) == 1 else ()
        if meant := list(dict.fromkeys([*earlier, *unique])):
            after[name], people.ids[name] = meant, meant[0]
        if key == "never":
            people.never.update(meant, match.ids)
        if meant and match.by == "name":
            people.warnings.append(
                f'In policy.{key}, "{name}" matches no id or handle, '
                f"and is taken as the name of {meant[0]}."
            )
        if meant or match.by == "erased":
            continue
        complaint = f'In policy.{key}, "{name}" {_fault(match)}.'
        if key in _RULES and not match.ids:
            people.ids[name] = name
            people.warnings.append(complaint)
        else:
            (people.doubts if key == "never" else people.errors).append(complaint)
    if pin and after != before:
        pins.replace(after)
    return people


def unknown_labels(policy: Policy, workspace: Workspace) -> list[str]:
    """A sentence for each tag or category in the policy that no question has."""
    named = {
        key: list(getattr(policy, key) or ()) for key in ("categories", "experts", "allow_for")
    }
    if not (wanted := list(chain(*named.values()))):
        return []
    questions, label = workspace.history().questions, pl.col("label")

    def found(labels: pl.Expr) -> set[str]:
        known = questions.select(label=labels).filter(label.is_in(wanted)).unique()
        return set(known.collect()["label"])

    categories = found(pl.col("category").str.strip_chars().str.to_lowercase())
    others = found(pl.concat_list("tags", "later_tags").explode(empty_as_null=False))
    return [
        f'In policy.{key}, "{one}" matches no {"" if key == "categories" else "tag or "}category.'
        for key, labels in named.items()
        for one in labels
        if one not in categories and (key == "categories" or one not in others)
    ]


def _names(policy: Policy) -> Iterator[tuple[str, str]]:
    for key in ("never", "allow", "allow_for", "audiences", *_RULES):
        value = getattr(policy, key) or ()
        names = chain(*value.values()) if isinstance(value, dict) else value
        yield from ((key, name) for name in dict.fromkeys(names))


def _fault(match: Match) -> str:
    if not match.ids:
        return "matches no id or handle"
    return f"could mean any of {', '.join(match.ids[:5])}: write the id"
