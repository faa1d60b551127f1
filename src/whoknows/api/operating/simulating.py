"""Trying a policy on history."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import polars as pl
from pydantic import ValidationError

from whoknows.api.operating.dispatching import table_output, write_invitations
from whoknows.data.times import TimeLike
from whoknows.dispatch.estimates.features import REGULARS
from whoknows.dispatch.loop.simulation import Simulation, unrestrained
from whoknows.dispatch.policy.names import unknown_labels
from whoknows.dispatch.replay.figures import CAVEAT, Hindsight, load_by_person
from whoknows.dispatch.replay.playback import Playback, RunPlayback
from whoknows.dispatch.settings.file import describe, read_settings
from whoknows.dispatch.settings.schema import Policy
from whoknows.errors import WhoknowsError
from whoknows.evaluation.backtest import (
    Contender,
    Contenders,
    plan_trial,
    router_names,
    run_routers,
)
from whoknows.evaluation.live_weights import live_before
from whoknows.evaluation.protocols import Trial
from whoknows.progress import notice
from whoknows.store.people.directory import Directory
from whoknows.store.workspace import Workspace

#: The values of `min_probability` at which the trade between messages and hits is shown.
THRESHOLDS = (0.03, 0.1, 0.2)


@dataclass(frozen=True)
class Simulated:
    """What a policy would have done. All but `rows` is of the first model, under the policy."""

    rows: pl.DataFrame  #: each model's figures, under the policy and as a plain ranking
    thresholds: pl.DataFrame  #: the figures at several values of `min_probability`
    people: pl.DataFrame  #: who would be written to, and how often
    messages: pl.DataFrame  #: every invitation and place in a digest, and whether it was a hit

    @property
    def invitations(self) -> pl.DataFrame:
        """The `question`, `person` and `time` of each direct invitation."""
        return self.messages.filter(~pl.col("digest")).select("question", "person", "time")


def simulate(
    models: Contenders = "live",
    *,
    start: TimeLike | None = None,
    until: TimeLike | None = None,
    policy: Mapping[str, object] | None = None,
    out: Path | str | None = None,
    workspace: Path | str = ".whoknows",
) -> pl.DataFrame:
    """Replay [start, until) under the workspace's policy, with the keys in `policy` changed.

    Each model has two rows: under the policy, and as a plain ranking with no caps. `out` is a
    .csv or .parquet file for the first model's direct invitations.
    """
    return simulate_in_full(
        models, start=start, until=until, policy=policy, thresholds=(), out=out, workspace=workspace
    ).rows


def simulate_in_full(
    models: Contenders = "live",
    *,
    start: TimeLike | None = None,
    until: TimeLike | None = None,
    policy: Mapping[str, object] | Policy | None = None,
    thresholds: Sequence[float] = THRESHOLDS,
    plain: bool = True,
    out: Path | str | None = None,
    workspace: Path | str = ".whoknows",
) -> Simulated:
    """As `simulate`, with who would carry the load, and the figures at other thresholds.

    A `Policy` is used as it is. Without `plain` there are no rows for the plain rankings.
    """
    contenders, store = router_names(models), Workspace(workspace)
    path = None if out is None else table_output(out)
    chosen = (
        policy
        if isinstance(policy, Policy)
        else _changed(read_settings(store.path).policy, policy or {})
    )
    variants = {"policy": chosen}
    if plain:
        variants[f"top {chosen.per_question}, no caps"] = unrestrained(chosen)
    others = [_changed(chosen, {"min_probability": one}) for one in thresholds]
    trial = plan_trial(store, start, until, truth="any")
    if not trial.timeline.window(trial.start, trial.until):
        raise WhoknowsError(f"No questions were asked {trial.dates}.")
    for warning in unknown_labels(chosen, store):
        notice(warning)
    results = {
        name: _play(store, trial, name, model, [*variants.values(), *(() if place else others)])
        for place, (name, model) in enumerate(contenders.items())
    }
    notice(CAVEAT)
    rows = [
        {"model": name, "dispatch": label} | figures
        for name, played in results.items()
        for label, (figures, _) in zip(variants, played, strict=False)
    ]
    own, *rest = next(iter(results.values()))
    trade = [one | {"policy": one is own[0]} for one, _ in (own, *rest[len(variants) - 1 :])]
    simulated = Simulated(
        pl.DataFrame(rows),
        pl.DataFrame(trade).sort("min_probability", maintain_order=True),
        _named(load_by_person(own[1]), store),
        own[1],
    )
    if path is not None:
        write_invitations(simulated.invitations, path)
    return simulated


def _changed(policy: Policy, changes: Mapping[str, object]) -> Policy:
    try:
        return Policy.model_validate(policy.model_dump(exclude_unset=True) | dict(changes))
    except ValidationError as error:
        raise WhoknowsError(f"In the policy, {describe(error)}.") from None


def _play(
    store: Workspace, trial: Trial, name: str, model: Contender, policies: Sequence[Policy]
) -> list[tuple[dict[str, float | None], pl.DataFrame]]:
    """The figures and the messages of each policy, with one router."""
    timeline = trial.timeline
    live, notices = live_before(store, timeline, trial.start)

    def open_playback(first: int, last: int) -> Playback:
        if model == "live":
            return Playback(timeline, live, first, last)
        longer = Trial(timeline, first, last + 1, truth_kind="any")
        runs, notices[:] = run_routers(store, longer, {name: model})
        return RunPlayback(timeline, live, first, last, runs[name])

    simulation = Simulation(store, timeline, (trial.start, trial.until), policies, open_playback)
    people = simulation.configs[0].rules.people
    for message in (*people.doubts, *people.warnings, *notices):
        notice(message)
    ledgers, norms = simulation.play(), simulation.forecaster.norms
    hindsight = Hindsight(timeline, simulation.rows, lambda time: norms(time).regulars(REGULARS))
    played = []
    for policy, ledger in zip(policies, ledgers, strict=True):
        messages, stated = hindsight.messages(ledger), policy.min_probability
        threshold = median(simulation.thresholds) if stated is None else stated
        played.append(
            (hindsight.figures(ledger, messages) | {"min_probability": threshold}, messages)
        )
    return played


def _named(people: pl.DataFrame, store: Workspace) -> pl.DataFrame:
    known = Directory(store).people(people["person"].to_list())
    names = [known[person].name or known[person].handle for person in people["person"]]
    return people.insert_column(1, pl.Series("name", names, pl.String))
