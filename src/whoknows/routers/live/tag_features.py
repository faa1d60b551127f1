"""A person's record on a question's tags, and on related ones, against everyone's.

Lift is the share of their answers that carry a tag, over the share of all answers that do.
"""

import math

import numpy as np

from whoknows.data.times import DAY
from whoknows.routers.live import tables as t
from whoknows.routers.live.compiling import allocating, inner
from whoknows.routers.live.containers import scatter, slot_of
from whoknows.routers.live.credit import cell_key, decay

_PRIOR = 5.0
_SIZES = len(t.CELL_SPANS)
_LONGEST = _SIZES - 1
#: What is left of a cell's sums after each whole number of days, from -1 on.
_LEFT = np.exp2(np.outer(1 - np.arange(8192), DAY / t.HALF_LIVES[t.CELL_SPANS])).astype(np.float32)
_LEFT[_LEFT < 1e-20] = 0

#: One answerer on one tag. `sums` are as of now.
_RECORD = np.dtype([("key", "i8"), ("cell", "i4"), ("won", "i4"), ("sums", "f4", _SIZES)])


@inner
def _read_cells(index: np.ndarray, cells: np.ndarray, now: int, records: np.ndarray) -> None:
    # Two passes with no branches fetch the slots and then the cells. The processor overlaps their
    # waits for memory, which a plain look-up would sit through one by one.
    for record in records:
        record["cell"] = index[scatter(record["key"], len(index))]
    for record in records:
        record["won"] = cells[record["cell"]]["won"]
    today, within = now // DAY, now % DAY
    shortest, middle = decay(t.CELL_SPANS[0], within), decay(t.CELL_SPANS[1], within)
    longest = decay(t.CELL_SPANS[2], within)
    for record in records:
        cell = cells[index[slot_of(index, cells, record["key"])]]  # row 0, for no cell, is zeros
        days = min(max(today - cell["day"] + 1, 0), len(_LEFT) - 1)
        record["won"] = cell["won"]
        for size, left in enumerate((shortest, middle, longest)):
            record["sums"][size] = cell["sums"][size] * _LEFT[days, size] * left


@inner
def _describe_tag(
    record: np.void, everyone: np.void, weight: float, usual: np.ndarray, first: bool, row: np.void
) -> None:
    for size in range(_SIZES):
        count, answers = record["sums"][size], row["answers"][t.CELL_SPANS[size]]
        share = count / (everyone["sums"][size] + 1.0)
        # No answer on a rare tag says little: they had few chances.
        steady = (count + 0.5) / (answers * usual[size] + 0.5)
        row["tag_answers"][size] += count
        row["tag_share"][size] += weight * share
        row["tag_focus"][size] += weight * count / (answers + 1.0)
        row["tag_lift"][size] = steady * (1.0 if first else row["tag_lift"][size])
    lift = (count + _PRIOR * usual[_LONGEST]) / ((answers + _PRIOR) * usual[_LONGEST])
    row["tag_share_most"] = max(row["tag_share_most"], share)
    row["tag_lift_most"] = max(row["tag_lift_most"], lift)
    row["tag_lift_least"] = steady if first else min(row["tag_lift_least"], steady)
    row["edge_tag_lift"][0], row["edge_tag_lift"][1] = (
        lift if first else row["edge_tag_lift"][0],
        lift,
    )
    row["tags_covered"] += weight * (count > 0)
    row["tag_won"] += weight * record["won"]


@inner
def _describe_related(
    record: np.void, everyone: np.void, weight: float, usual: np.ndarray, row: np.void
) -> None:
    for size in range(1, _SIZES):
        count, answers = record["sums"][size], row["answers"][t.CELL_SPANS[size]]
        lift = (count + _PRIOR * usual[size]) / ((answers + _PRIOR) * usual[size])
        row["related_lift"][size - 1] += weight * math.sqrt(lift)
    row["related_share"] += weight * count / (everyone["sums"][_LONGEST] + 1.0)


@allocating
def describe_tags(
    index: np.ndarray,
    cells: np.ndarray,
    evidence: np.ndarray,
    tags: np.ndarray,
    related: np.ndarray,
    site: np.ndarray,
    now: int,
    features: np.ndarray,
) -> None:
    """Fill in the tag features, for people whose counts of answers are there already."""
    count, stride = len(tags) + len(related), len(evidence) + 1
    records, usual = np.empty(count * stride, _RECORD), np.empty(_SIZES)
    own_weight = related_weight = 0.0
    for place in range(count):
        is_own = place < len(tags)
        tag = tags[place] if is_own else related[place - len(tags)]
        own_weight += tag["weight"] * is_own
        related_weight += tag["weight"] * (not is_own)
        for person in range(stride):
            answerer = evidence[person]["answerer"] if person < len(evidence) else t.SITE
            records[place * stride + person]["key"] = cell_key(answerer, tag["term"])
    _read_cells(index, cells, now, records)
    for place in range(count):
        everyone = records[place * stride + len(evidence)]
        for size in range(_SIZES):
            usual[size] = (everyone["sums"][size] + 0.5) / (site[t.CELL_SPANS[size]] + 1.0)
        for person in range(len(evidence)):
            record, row = records[place * stride + person], features[person]
            if place < len(tags):
                weight = tags[place]["weight"] / own_weight
                _describe_tag(record, everyone, weight, usual, place == 0, row)
            else:
                weight = related[place - len(tags)]["weight"] / related_weight
                _describe_related(record, everyone, weight, usual, row)
