"""The engine on a plain sparse matrix, as libFM uses it: one block, in which all interact."""

from collections import deque

import numpy as np
from scipy import sparse

from whoknows.responders.data.entities import Array
from whoknows.responders.engine.design import Block, Design, FeatureGroup
from whoknows.responders.engine.machine import Machine
from whoknows.responders.engine.options import Options


def fit_and_predict(
    features: sparse.csr_array, targets: Array, groups: Array, options: Options, seed: int = 0
) -> Array:
    """Train on the first rows of `features`, one for each target, and predict the rest.

    `groups` gives each feature's prior group. Outside regression a target above 0 is a positive,
    and for ranking all the rows form one list.
    """
    task = options.task or (
        "classification" if np.isin(targets, (-1, 0, 1)).all() else "regression"
    )
    labels = targets if task == "regression" else targets > 0
    parts = [FeatureGroup(str(group), features[:, groups == group]) for group in np.unique(groups)]
    design = Design([Block(parts, within=True)])
    known, wanted = np.split(design.members(np.arange(features.shape[0])), [len(targets)])
    machine = Machine(options.model_copy(update={"samples": 1}), task, {})
    lists = np.zeros(len(targets), dtype=np.int32)
    steps = machine.train(design, known, labels.astype(np.float64), lists, wanted, seed)
    return deque(steps, maxlen=1).pop()
