"""The five winning teams' ensembles (the survey's Table VI), and this project's own.

Each takes the features of Table III. Where the survey gives no weights for a sum, the ridge blend
learns them on a validation fold.
"""

from typing import Any

_SETS = ("person", "question", "implicit_questions", "implicit_people")
_TAGS = ("person_tags", "question_tags")
_COUNTS = ("upvotes", "answers", "top_answers")

BLEND: dict[str, Any] = {"learners": ["ridge"], "holdout": True, "refit": True}

TEAM_1 = BLEND | {
    # The survey's single models, less CF-NADE, which the team found harmful, and then variations.
    "members": [
        *("tag-rate", "rank-svm", "mf", "svd", "svd++", "svd#", "asvd", "asvd-bi", "fm", "rank-fm"),
        *("xgboost", "xgboost-rank", "autorec-person", "autorec-question", "match-srnn"),
        {"model": "xgboost", "depth": 4, "trees": 100, "learning_rate": 0.15},
        {"model": "asvd-bi", "features": _SETS + _TAGS, "task": "regression", "iterations": 100},
        *(
            {"model": model, "factors": factors, "task": task}
            for model in ("svd", "svd++")
            for factors in (7, 31)
            for task in ("regression", "ranking")
        ),
    ]
}

TEAM_2 = {
    "members": [
        {
            "model": "stack",
            "members": [
                {"model": "fm", "features": _SETS, "weighting": "tfidf", "iterations": 100},
                "logistic",
                {"model": "xgboost", "inputs": ["rates", "deepwalk"], "trees": 100},
                "network",
            ],
            "learners": ["trees"],
            "inputs": ["svd", "tsne", "nmf"],
            "trees": {"trees": 100, "depth": 4},
        },
        "team-2-cf",
    ],
    "weights": [2, 1],
}

TEAM_3 = BLEND | {
    "members": [{"model": "fm", "features": _SETS, "weighting": "reciprocal"}, "team-3-cf"]
}

TEAM_4 = BLEND | {"members": [{"model": "svd++", "features": _SETS + _COUNTS}, "team-4-cf"]}

_MACHINES = [{"model": "fm", "features": _SETS}, {"model": "rank-fm", "features": _SETS}]
TEAM_5 = BLEND | {
    "members": [*_MACHINES, {"model": "average", "members": _MACHINES}, "mf", "svd", "svd++"],
    "answers_once": True,
}

_CHAIN = {
    "model": "asvd-bi",
    "features": (*_SETS, *_TAGS, *_COUNTS, "person_numbers", "question_numbers"),
    "weighting": "tfidf",
    "repeats": True,
    "initial_spread": 0.03,
    "iterations": 100,
    "samples": 6,
}
BEST: dict[str, Any] = {
    # Chains settle in different modes, so many short ones beat a few long ones.
    "members": [_CHAIN, _CHAIN | {"factors": 15, "iterations": 60, "samples": 3}],
    "refit": True,
    "seeds": 9,
    "learners": ["trees"],
    "inputs": ["rates", "neighbours", "demand", "structure", "links", "side", "svd"],
    "trees": {"trees": 400, "learning_rate": 0.04},
    "answers_once": True,
}
