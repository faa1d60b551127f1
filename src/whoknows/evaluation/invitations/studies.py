"""The survey's studies: its table of models, its feature ablation and its learning curves."""

from collections.abc import Mapping
from typing import get_args

import numpy as np
import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.evaluation.invitations.comparison import Holdout, compare
from whoknows.evaluation.invitations.published import FINAL_SCORES, LOCAL_SCORES, TABLE_II
from whoknows.metrics.ndcg import bytecup_score
from whoknows.progress import notice
from whoknows.responders.cache import PredictionCache
from whoknows.responders.features.side import Feature, feature_matrix, role_of
from whoknows.responders.models.factorisation import Factorisation
from whoknows.responders.registry import RESPONDERS, create
from whoknows.specs import Spec

_CURVE_POINTS = 20


def survey(holdout: Holdout, seed: int, cache: PredictionCache | None) -> pl.DataFrame:
    """Measure every model that can run here, beside the score that the survey gives it."""
    words = len(holdout.log.entities["question"].tokens["words"].vocabulary)
    models, ensembles = {}, []
    for name, entry in RESPONDERS.items():
        try:
            create(name)
        except WhoknowsError as error:
            notice(f"Leaving out {name}. {error}")
            continue
        if not words and name in ("match-srnn", "team-1"):
            notice(f"Leaving out {name}, which needs words in the side tables.")
            continue
        models[name] = {"model": name}
        ensembles.append(entry.target.startswith("ensembles."))
    published = [(LOCAL_SCORES | FINAL_SCORES).get(name) for name in models]
    return compare([holdout], models, seed, cache).with_columns(
        ensemble=pl.Series(ensembles), survey=pl.Series(published, dtype=pl.Float64)
    )


def ablation(
    holdouts: list[Holdout], spec: Spec, seed: int, cache: PredictionCache | None
) -> pl.DataFrame:
    """Switch each feature in turn: off if the model has it, and otherwise on.

    `effect` is the score with the feature less the score without it.
    """
    model, log = create(spec, seed), holdouts[0].log
    own = getattr(model.settings, "features", None)
    if own is None:
        raise WhoknowsError(f"{model.name} has no features to switch: try svd# or logistic.")
    present = [
        feature
        for feature in (*TABLE_II, *(f for f in get_args(Feature) if f not in TABLE_II))
        if feature_matrix(feature, log, log.entities[role_of(feature)]).nnz
    ]
    switched = {
        feature: spec | {"features": [f for f in (*own, feature) if (f == feature) != (f in own)]}
        for feature in present
    }
    table = compare(holdouts, {"unchanged": spec, **switched}, seed, cache)
    signs = pl.Series([None, *(-1 if feature in own else 1 for feature in present)])
    labels = [TABLE_II.get(feature, (None, None)) for feature in present]
    return table.select(
        feature="model",
        notation=pl.Series([None, *(notation for notation, _ in labels)], dtype=pl.String),
        switched=signs.replace_strict({1: "on", -1: "off"}, default=None),
        bytecup="bytecup",
        effect=(pl.col("bytecup") - pl.col("bytecup").first()) * signs,
        survey=pl.Series([None, *(effect for _, effect in labels)], dtype=pl.String),
    )


def curves(holdout: Holdout, models: Mapping[str, Spec], seed: int) -> pl.DataFrame:
    """Return the training and test ByteCup scores of factorisation models as they train."""
    machines = {}
    for name, spec in models.items():
        model = create(spec, seed)
        if not isinstance(model, Factorisation):
            raise WhoknowsError(f"{name} has no learning curve: choose a factorisation model.")
        machines[name] = model
    log, rows = holdout.log, []
    for name, model in machines.items():
        points = set(np.geomspace(1, model.settings.iterations, _CURVE_POINTS).round())
        for iteration, (seen, unseen) in enumerate(model.trace(log, holdout.pairs), 1):
            if iteration in points:
                train = bytecup_score(log.lists, log.label, seen)
                test = bytecup_score(holdout.lists, holdout.labels, unseen)
                rows.append({"model": name, "iteration": iteration, "train": train, "test": test})
    return pl.DataFrame(rows)
