"""Named sets of dense columns, for the trees, the network and the second level of a stack."""

from functools import partial
from typing import Literal

import numpy as np
from scipy import sparse

from whoknows.data.invitations import Role
from whoknows.responders.data.entities import Array, take
from whoknows.responders.data.log import OTHER, ROLES, Log, Pairs
from whoknows.responders.features.embeddings import Method, embed
from whoknows.responders.features.neighbourhood import neighbour_sums
from whoknows.responders.features.side import weigh
from whoknows.responders.features.statistics import Describer, out_of_fold, rates, shrunk, structure

Input = Literal[
    "rates", "neighbours", "demand", "structure", "links", "side", "deepwalk", "svd", "nmf", "tsne"
]

_COMMON_TAGS = 12


def describe(inputs: tuple[Input, ...], log: Log, pairs: Pairs, ranking: bool = False) -> Array:
    """Return the columns for pairs whose labels are not in the log."""
    return _joined(len(pairs), [_describer(name, ranking)(log, pairs) for name in inputs])


def describe_rows(inputs: tuple[Input, ...], log: Log, fold: Array, ranking: bool = False) -> Array:
    """Return the same columns for the log's own rows, using labels from other folds only."""
    parts = [
        out_of_fold(_describer(name, ranking), log, fold)
        if name in ("rates", "neighbours", "demand")
        else _describer(name, ranking)(log, log.pairs)
        for name in inputs
    ]
    return _joined(len(log), parts)


def neighbours(log: Log, pairs: Pairs) -> Array:
    """Say how similar people treated the question, and how the person treated similar questions.

    Similarity is by who was invited to what, broadly and then sharply, and by who answered what.
    """
    answered = log.select(log.positive)
    ones, columns = np.ones(len(answered)), []
    for role in ROLES:
        invited = _profiles(log, role)
        rate = shrunk(log.totals(role, log.label), log.totals(role), log.rate)[log.pairs.of(role)]
        values = np.column_stack([log.label, log.label - rate, rate])
        for power in (1, 3):
            sums = neighbour_sums(
                role, invited, log.pairs, values, pairs, power=power, without_shared=True
            )
            columns += [sums.weighted[:, 0], sums.weighted / (sums.mass[:, None] + 0.1**power)]
        alike = weigh(answered.matrix(role), "sqrt")
        by_answers = neighbour_sums(role, alike, answered.pairs, ones, pairs)
        nearest = neighbour_sums(role, invited, answered.pairs, ones, pairs, without_shared=True)
        columns += [by_answers.mass, by_answers.nearest, nearest.nearest]
    return np.column_stack(columns)


def links(log: Log, pairs: Pairs) -> Array:
    """Say how well an invitation fits the rest of the graph, leaving the invitation itself out."""
    graph, columns = log.graph, []
    degree = {role: graph.matrix(role).sum(axis=1) for role in ROLES}
    for role in ROLES:
        values = np.column_stack(
            [graph.pairs.copies > 1, np.log(degree[role][graph.pairs.of(role)])]
        )
        sums = neighbour_sums(
            role, _profiles(log, role), graph.pairs, values, pairs, without_shared=True
        )
        crowd = np.maximum(take(degree[OTHER[role]], pairs.of(OTHER[role])) - 1, 1)
        means = sums.weighted / (sums.mass[:, None] + 1e-3)
        columns += [sums.mass, sums.mass / crowd, sums.nearest, means]
    return np.column_stack(columns)


def demand(log: Log, pairs: Pairs) -> Array:
    """Set a question's counts, such as its answers, against its known and expected positives."""
    invited, question = log.graph.matrix("question"), pairs.question
    known, degree = log.totals("question", log.label), invited.sum(axis=1)
    answers = log.totals("person", log.label)
    expected = invited @ shrunk(answers, log.totals("person"), log.rate, 1.0) + 0.3
    unknown = np.maximum(degree - log.totals("question"), 0) + 1
    over_invited = weigh(log.graph.matrix("person"), "reciprocal")
    columns = [take(expected / (degree + 1), question)]
    counts = np.abs(np.nan_to_num(pairs.entities["question"].numbers))
    for count in (np.pad(degree, (0, len(counts) - len(degree))), *counts.T):
        own, size = count[question], np.log1p(count)
        surplus = np.log((count[: len(expected)] + 0.5) / expected)
        usual = log.totals("person", log.label * size[log.pairs.question])
        usual = np.divide(usual, answers, out=np.full(len(answers), np.nan), where=answers > 0)
        columns += [
            size[question] - np.log1p(take(known, question)),
            (own - take(known, question)) / take(unknown, question, 1),
            take(surplus, question, np.nan),
            take(over_invited @ surplus, pairs.person, np.nan),
            size[question] - take(usual, pairs.person, np.nan),
        ]
    return np.column_stack(columns)


def side(log: Log, pairs: Pairs) -> Array:
    """Give the side tables' numbers, the lengths of their lists, and their commonest tags."""
    columns = []
    for role in ROLES:
        entities = pairs.entities[role]
        uses = log.entities[role].tokens["tags"].matrix.sum(axis=0)
        common = entities.tokens["tags"].matrix[:, np.argsort(-uses, kind="stable")[:_COMMON_TAGS]]
        lengths = [np.diff(tokens.starts) for tokens in entities.tokens.values()]
        table = np.column_stack([entities.numbers, *lengths, common.toarray()])
        columns.append(table.astype(np.float32)[pairs.of(role)])
    return np.column_stack(columns)


def _vectors(method: Method, log: Log, pairs: Pairs) -> Array:
    vectors = embed(method, log)
    question, person = (take(vectors[role], pairs.of(role), np.nan) for role in ROLES)
    # Only DeepWalk puts questions and people in one space.
    closeness = [np.sum(question * person, axis=1)] if method == "deepwalk" else []
    return np.column_stack([question, person, *closeness])


def _profiles(log: Log, role: Role) -> sparse.csr_array:
    return log.graph.derive(("profiles", role), lambda: weigh(log.graph.matrix(role), "tfidf"))


def _describer(name: Input, ranking: bool) -> Describer:
    if name in ("deepwalk", "svd", "nmf", "tsne"):
        return partial(_vectors, name)
    describers: dict[str, Describer] = {
        "rates": partial(rates, ranking=ranking),
        "neighbours": neighbours,
        "demand": demand,
        "structure": structure,
        "links": links,
        "side": side,
    }
    return describers[name]


def _joined(rows: int, parts: list[Array]) -> Array:
    return np.hstack([np.empty((rows, 0)), *parts], dtype=np.float32)


def fit_scaling(columns: Array) -> Array:
    """Return what `scaled` needs to give each column tame tails, mean 0 and spread 1."""
    sample = np.ma.masked_invalid(columns[:: 1 + len(columns) // 50_000])
    unit = np.ma.filled(np.ma.median(np.abs(sample), axis=0), 0) + 0.05
    tamed = np.arcsinh(sample / unit)
    spread = np.maximum(np.ma.filled(tamed.std(axis=0), 1), 0.05)
    return np.array([unit, np.ma.filled(tamed.mean(axis=0), 0), spread], dtype=np.float32)


def scaled(columns: Array, scaling: Array) -> Array:
    """Prepare columns for a model that, unlike a tree, minds their scale. Gaps become 0."""
    unit, centre, spread = scaling
    return np.nan_to_num((np.arcsinh(columns / unit) - centre) / spread).clip(-6, 6)
