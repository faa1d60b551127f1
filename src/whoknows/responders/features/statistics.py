"""Numbers that describe a pair: rates from a log's labels, and the shape of its invitations."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.special import logit

from whoknows.responders.data.entities import Array, incidence, locate, row_dots, take
from whoknows.responders.data.log import OTHER, ROLES, Log, Pairs
from whoknows.responders.data.preferences import log_odds

Describer = Callable[[Log, Pairs], Array]

#: How many invitations' worth of trust a rate puts in the wider rate that it is shrunk to.
PRIOR_WEIGHT = 3.0


def statistic_folds(log: Log, seed: int) -> Array:
    """Return the usual folds for `out_of_fold`."""
    return log.folds(5, seed, by_pair=True)


def out_of_fold(describe: Describer, log: Log, fold: Array) -> Array:
    """Describe each labelled row from the other folds' labels, so never from its own."""
    parts = [
        describe(log.select(fold != part), log.pairs.select(fold == part))
        for part in np.unique(fold)
    ]
    described = np.empty((len(log), parts[0].shape[1]), dtype=np.float32)
    described[np.argsort(fold, kind="stable")] = np.concatenate(parts)
    return described


def shrunk(total: Array, count: Array, prior: Array | float, weight: float = PRIOR_WEIGHT) -> Array:
    """Return total / count, pulled towards `prior` where the count is small."""
    return (total + weight * prior) / (count + weight)


def by_tag(log: Log, pairs: Pairs, values: Array | None = None) -> Array:
    """Sum `values`, or count the rows, over the person's rows with the question's tags."""
    per_tag = log.matrix("person", values) @ log.entities["question"].tokens["tags"].matrix
    per_tag.resize(len(pairs.entities["person"]), per_tag.shape[1])
    tags = pairs.entities["question"].tokens["tags"].matrix
    return row_dots(per_tag, pairs.person, tags, pairs.question)


def rates(log: Log, pairs: Pairs, ranking: bool = False) -> Array:
    """Describe pairs by how often the person, the question and the person on its tags answer.

    For `ranking`, the rates of the list's owner are left out. Within a list they differ only by
    which fold's labels are missing from them, and that gives those labels away.
    """
    columns, rate = [], {}
    for role in ROLES:
        rate[role] = shrunk(log.totals(role, log.label), log.totals(role), log.rate)
    for role in (OTHER[log.ranked_for],) if ranking else ROLES:
        numbers, other = pairs.of(role), OTHER[role]
        count = take(log.totals(role), numbers)
        answered = take(log.totals(role, log.label), numbers)
        # Answering what few others answer says more than the plain rate does.
        expected = take(log.totals(role, rate[other][log.pairs.of(other)]), numbers)
        columns += [
            np.log1p(count),
            np.log1p(answered),
            logit(take(rate[role], numbers, log.rate)),
            np.log((answered + 0.5) / (expected + 0.5)),
        ]
    if not ranking or log.ranked_for == "question":
        count, answered = by_tag(log, pairs), by_tag(log, pairs, log.label)
        on_tags = shrunk(answered, count, take(rate["person"], pairs.person, log.rate))
        columns += [np.log1p(count), np.log1p(answered), log_odds(on_tags)]
    return np.column_stack(columns).astype(np.float32)


def structure(log: Log, pairs: Pairs) -> Array:
    """Describe pairs without any label: repeats, numbers of invitations, and shared tags and text.

    A second invitation to the same question mostly follows one that was ignored, so repeats say
    a good deal about both the pair and the person.
    """
    graph = log.graph
    columns = [np.log(pairs.copies)]
    repeated = (graph.pairs.copies > 1).astype(np.float32)
    degree = {role: graph.matrix(role).sum(axis=1) for role in ROLES}
    for role in ROLES:
        invited, numbers = graph.matrix(role), pairs.of(role)
        repeats = graph.matrix(role, repeated).sum(axis=1)
        partner_degree = invited @ np.log1p(degree[OTHER[role]]) / np.maximum(degree[role], 1)
        columns += [
            np.log1p(take(degree[role], numbers)),
            np.log1p(take(repeats, numbers)),
            take(shrunk(repeats, degree[role], 0.0, 1.0), numbers),
            take(partner_degree, numbers, partner_degree.mean()),
        ]
    questions, people = pairs.entities["question"], pairs.entities["person"]
    tags = questions.tokens["tags"].matrix
    invited_tags = graph.matrix("person") @ tags[: len(log.entities["question"])]
    invited_tags.resize(len(people), tags.shape[1])
    on_tags = row_dots(invited_tags, pairs.person, tags, pairs.question)
    columns += [np.log1p(on_tags), on_tags / np.maximum(take(degree["person"], pairs.person), 1)]
    for kind in ("tags", "words", "characters"):
        shared = row_dots(
            _in_question_terms(pairs, kind),
            pairs.person,
            questions.tokens[kind].matrix,
            pairs.question,
        )
        columns.append(np.log1p(shared))
    return np.column_stack(columns).astype(np.float32)


def _in_question_terms(pairs: Pairs, kind: str) -> sparse.csr_array:
    """Return the people's tokens under the numbers that the questions' vocabulary gives them."""
    own, theirs = (pairs.entities[role].tokens[kind] for role in ("person", "question"))
    place = locate(own.vocabulary, theirs.vocabulary)
    shape = (len(own.vocabulary), len(theirs.vocabulary))
    return own.matrix @ incidence(np.flatnonzero(place >= 0), place[place >= 0], shape)
