"""Who will say yes: train, predict with and compare responders.

`data` is a ByteCup or MovieLens folder, a table of invitations (a file, or a Polars or pandas
frame), or an `Invitations`. A model is a name or `module:Class`, with any `:key=value` settings, a
TOML file, a dict of a name and settings, a class or an instance.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import ValidationError

from whoknows import parallel
from whoknows.data.invitations import PAIR, Invitations
from whoknows.errors import WhoknowsError
from whoknows.evaluation.invitations import splits
from whoknows.evaluation.invitations.comparison import CUTOFFS, Holdout, compare
from whoknows.progress import notice
from whoknows.responders import saving
from whoknows.responders.base import Responder
from whoknows.responders.cache import PredictionCache
from whoknows.responders.data.entities import incidence
from whoknows.responders.registry import ResponderLike, as_spec, create, responder_summaries
from whoknows.sources.formats import libfm
from whoknows.sources.io.tabular import Table
from whoknows.sources.tables.invitations import read_invitations, read_pairs, read_side_table
from whoknows.specs import Spec, labelled, settings_error, split_models
from whoknows.store.layout import check_output

Data = Table | Invitations
Models = ResponderLike | Sequence[ResponderLike] | Mapping[str, ResponderLike]

DEFAULT_MODEL = "asvd-bi"
DEFAULT_MODELS = ("tag-rate", "logistic", "svd++", "asvd-bi")
CURVE_MODELS = ("svd", "svd++", "svd#", "asvd", "asvd-bi")


def list_responders() -> pl.DataFrame:
    """List the models by name."""
    rows = list(responder_summaries().items())
    return pl.DataFrame(rows, ["model", "summary"], orient="row")


def train_responder(
    data: Data,
    model: ResponderLike = DEFAULT_MODEL,
    *,
    questions: Table | None = None,
    people: Table | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    out: Path | str | None = None,
    cluster: str | None = None,
) -> Responder:
    """Fit a model, and save it in the folder `out` if one is given."""
    responder = create(as_spec(model) | dict(settings or {}), seed)
    if (
        out is not None
        and check_output(out, folder=True).exists()
        and any(Path(out).iterdir())
        and not saving.is_saved(out)
    ):
        raise WhoknowsError(f"{out} holds other files: save the model in a folder of its own.")
    invitations = read_invitations(data, questions, people)
    with parallel.cluster(cluster):
        responder.fit(invitations)
    if out is not None:
        saving.save(responder, out)
    return responder


def predict_invitations(
    data: Data | Responder,
    pairs: Table,
    model: ResponderLike | None = None,
    *,
    questions: Table | None = None,
    people: Table | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    cluster: str | None = None,
    cache: bool = True,
    workspace: Path | str = ".whoknows",
) -> pl.DataFrame:
    """Return `qid`, `uid` and `label`, the chance of an answer, for `pairs` in their order.

    The model trains on `data`, with the pairs as unlabelled invitations. `data` may instead be a
    fitted responder, or the folder that one was saved in.
    """
    if isinstance(data, str | os.PathLike) and Path(data).is_dir() and saving.is_saved(Path(data)):
        data = saving.load(Path(data))
    if isinstance(data, Responder):
        if model is not None or settings:
            raise WhoknowsError(
                f"That {data.name} model is trained already: give no model or settings."
            )
        wanted = read_pairs(pairs)
        labels = data.predict(
            wanted,
            None if questions is None else read_side_table(questions, "question"),
            None if people is None else read_side_table(people, "person"),
        )
    else:
        spec = as_spec(model or DEFAULT_MODEL) | dict(settings or {})
        responder = create(spec, seed, _cache(cache, workspace))
        invitations = read_invitations(data, questions, people)
        wanted = read_pairs(pairs, invitations)
        _report_strangers(wanted, invitations)
        with parallel.cluster(cluster):
            labels = responder.fit(invitations.expecting(wanted)).predict(wanted)
    return wanted.select(qid="question", uid="person", label=pl.Series(labels))


def evaluate_responders(
    data: Data,
    models: Models = DEFAULT_MODELS,
    *,
    split: str = "row",
    folds: int | None = None,
    cutoffs: Sequence[int] | None = None,
    questions: Table | None = None,
    people: Table | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    cluster: str | None = None,
    cache: bool = True,
    workspace: Path | str = ".whoknows",
) -> pl.DataFrame:
    """Return a row of figures for each model, on a hold-out or averaged over `folds`."""
    cutoffs = cutoffs or CUTOFFS
    if min(cutoffs) < 1:
        raise WhoknowsError("NDCG's cutoffs must be 1 or more.")
    specs = _specs(models, settings)
    holdouts = _holdouts(data, questions, people, split, folds, seed)
    with parallel.cluster(cluster):
        return compare(holdouts, specs, seed, _cache(cache, workspace), tuple(cutoffs))


def learning_curves(
    data: Data,
    models: Models = CURVE_MODELS,
    *,
    split: str = "row",
    questions: Table | None = None,
    people: Table | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """Return `model`, `iteration`, `train` and `test`: the survey's figure 4."""
    from whoknows.evaluation.invitations import studies

    specs = _specs(models, settings)
    return studies.curves(_holdouts(data, questions, people, split, None, seed)[0], specs, seed)


def ablate_features(
    data: Data,
    model: ResponderLike = "svd#",
    *,
    split: str = "row",
    folds: int | None = None,
    questions: Table | None = None,
    people: Table | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    cache: bool = True,
    workspace: Path | str = ".whoknows",
) -> pl.DataFrame:
    """Return the effect of switching each feature of a model on or off: the survey's table II."""
    from whoknows.evaluation.invitations import studies

    spec = as_spec(model) | dict(settings or {})
    holdouts = _holdouts(data, questions, people, split, folds, seed)
    return studies.ablation(holdouts, spec, seed, _cache(cache, workspace))


def redo_survey(
    data: Data,
    *,
    seed: int = 0,
    cluster: str | None = None,
    cache: bool = True,
    workspace: Path | str = ".whoknows",
) -> pl.DataFrame:
    """Measure every model on the standard split: the survey's figure 3 and table VI."""
    from whoknows.evaluation.invitations import studies

    holdout = _holdouts(data, None, None, "row", None, seed)[0]
    with parallel.cluster(cluster):
        return studies.survey(holdout, seed, _cache(cache, workspace))


def predict_libfm(
    train: Path | str,
    test: Path | str,
    *,
    groups: Path | str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """Train on one file in libFM's format, and return `target` and `prediction` for another."""
    from whoknows.responders.engine.flat import fit_and_predict
    from whoknows.responders.engine.options import Options

    try:
        options = Options(**settings or {})
    except ValidationError as error:
        raise settings_error(error, "The factorisation machine", Options) from error
    known, wanted = libfm.read_libfm(Path(train)), libfm.read_libfm(Path(test))
    # Features are renumbered, so that hashed ids cost no more than consecutive ones.
    used, columns = np.unique(np.append(known.features, wanted.features), return_inverse=True)
    if not len(used):
        raise WhoknowsError(f"{train} has no features.")
    group_of = np.zeros(len(used), dtype=np.int64)
    if groups is not None:
        listed = libfm.read_groups(Path(groups))
        if len(listed) <= used[-1]:
            raise WhoknowsError(f"{groups} ends before feature {used[-1]}.")
        group_of = listed[used]
    rows = np.append(known.rows, wanted.rows + len(known.targets))
    shape = (len(known.targets) + len(wanted.targets), len(used))
    features = incidence(rows, columns, shape, np.append(known.values, wanted.values))
    predictions = fit_and_predict(features, known.targets, group_of, options, abs(seed))
    return pl.DataFrame({"target": wanted.targets, "prediction": predictions})


def _specs(models: Models, settings: Mapping[str, Any] | None) -> dict[str, Spec]:
    """Name each model for the table, and check them all before any data is read."""
    if isinstance(models, str):
        models = split_models(models)
    if not isinstance(models, Mapping) or "model" in models:
        models = labelled(models if isinstance(models, Sequence) else [models], _label)
    if not models:
        raise WhoknowsError("Name at least one model.")
    specs = {name: as_spec(model) | dict(settings or {}) for name, model in models.items()}
    for spec in specs.values():
        create(spec)
    return specs


def _label(model: ResponderLike) -> str:
    if isinstance(model, dict):
        return " ".join(str(v) if key == "model" else f"{key}={v}" for key, v in model.items())
    if isinstance(model, Responder):
        return model.name
    return model.__name__ if isinstance(model, type) else str(model)


def _holdouts(
    data: Data, questions: Table | None, people: Table | None, by: str, folds: int | None, seed: int
) -> list[Holdout]:
    invitations = read_invitations(data, questions, people, times=by == "time")
    return [Holdout.of(part) for part in splits.split(invitations, by, folds, seed)]


def _cache(wanted: bool, workspace: Path | str) -> PredictionCache | None:
    return PredictionCache(Path(workspace).absolute() / "cache" / "responders") if wanted else None


def _report_strangers(pairs: pl.DataFrame, invitations: Invitations) -> None:
    """Ids in another spelling, or in swapped columns, would otherwise pass as newcomers."""
    for role in PAIR:
        new = (~pairs[role].is_in(invitations.rows[role].implode())).sum()
        if 2 * new > len(pairs):
            notice(f"In {new:,} of the {len(pairs):,} pairs the {role} has no labelled invitation.")
