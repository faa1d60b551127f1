"""Fit the chances that dispatch ships with, on each community's threads before its test window.

    python -m benchmarks.dispatch_prior DATA WORKSPACES

Run it whenever the live router's weights change. It rewrites `dispatch/estimates/prior.json`.
"""

import json
import sys

import numpy as np

from benchmarks.dispatch_communities import COMMUNITIES, workspace_of
from whoknows.data.timeline import Timeline
from whoknows.data.times import micros
from whoknows.dispatch.estimates.calibration import FEATURES, SHIPPED, Calibration
from whoknows.dispatch.estimates.features import THREAD_FEATURES
from whoknows.dispatch.policy.names import NamedPeople
from whoknows.dispatch.policy.rules import Rules
from whoknows.dispatch.replay.training import collect_examples, training_rows
from whoknows.dispatch.settings.schema import Policy
from whoknows.routers.live.router import LiveRouter
from whoknows.store.workspace import Workspace

#: The threshold of a community with too few threads to learn its own from.
THRESHOLD = 0.06


def examples_of(name, data, folder):
    timeline = Timeline.of(Workspace(workspace_of(name, data, folder)).history())
    rows = training_rows(timeline, micros(COMMUNITIES[name][1]))
    return collect_examples(timeline, rows, LiveRouter(), Rules(Policy(), NamedPeople())).examples


def pooled(communities):
    """One fit to all, starting from the router's own probability, with no thread called old."""
    start = np.array([float(name == "reply") for name in FEATURES])
    examples = [one._replace(thread=0) for each in communities for one in each]
    fitted = Calibration(start, np.zeros(len(THREAD_FEATURES)), THRESHOLD).fitted_to(examples)
    return Calibration(fitted.helps.round(4), fitted.unaided.round(4), THRESHOLD)


if __name__ == "__main__":
    prior = pooled(examples_of(name, *sys.argv[1:3]) for name in COMMUNITIES)
    SHIPPED.write_text(json.dumps(prior.to_json(), indent=1) + "\n", encoding="utf-8")
