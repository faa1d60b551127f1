"""A person's record on a question's tags, against everyone's.

Lift is the share of their answers that carry a tag, over the share of all answers that do.
"""

import numpy as np

from whoknows.data.times import DAY
from whoknows.jit.decorators import inner, kernel, prefetch
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state.containers import cell_key, scatter, slot_of
from whoknows.routers.live.state.updates import decay

_PRIOR = 5.0
_CELL_END = t.CELL.itemsize - 1
_SIZES = len(t.CELL_SPANS)
_LONGEST = _SIZES - 1
#: What is left of a cell's sums after each whole number of days, from -1 on.
_LEFT = np.exp2(np.outer(1 - np.arange(8192), DAY / t.HALF_LIVES[t.CELL_SPANS])).astype(np.float32)
_LEFT[_LEFT < 1e-20] = 0

#: One answerer on one tag. `sums` are as of now.
_RECORD = np.dtype([("key", "i8"), ("won", "i4"), ("sums", "f4", _SIZES)])


@inner
def _read_cells(
    index: np.ndarray, cells: np.ndarray, now: int, left: np.ndarray, records: np.ndarray
) -> None:
    for record in records:
        prefetch(index, scatter(record["key"], len(index)), 0)
    for record in records:
        slot = scatter(record["key"], len(index))
        prefetch(cells, index[slot], 0)
        prefetch(cells, index[slot], _CELL_END)
        prefetch(cells, index[(slot + 1) & (len(index) - 1)], 0)
    today, within = now // DAY, now % DAY
    shortest, middle = decay(t.CELL_SPANS[0], within), decay(t.CELL_SPANS[1], within)
    longest = decay(t.CELL_SPANS[2], within)
    for record in records:
        cell = cells[index[slot_of(index, cells, record["key"])]]  # row 0, for no cell, is zeros
        days = min(max(today - cell["day"] + 1, 0), len(left) - 1)
        record["won"] = cell["won"]
        for size, within_day in enumerate((shortest, middle, longest)):
            record["sums"][size] = cell["sums"][size] * left[days, size] * within_day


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


def describe_tags(
    state: t.State,
    answerers: np.ndarray,
    tags: np.ndarray,
    site: np.ndarray,
    now: int,
    features: np.ndarray,
) -> None:
    """Fill in the tag features, for people whose counts of answers are there already."""
    room = np.empty(len(tags) * (len(answerers) + 1), _RECORD), np.empty(_SIZES)
    _describe(state.cell_index, state.cells, answerers, tags, site, now, _LEFT, *room, features)


@kernel
def _describe(
    index: np.ndarray,
    cells: np.ndarray,
    answerers: np.ndarray,
    tags: np.ndarray,
    site: np.ndarray,
    now: int,
    left: np.ndarray,
    records: np.ndarray,
    usual: np.ndarray,
    features: np.ndarray,
) -> None:
    stride, total = len(answerers) + 1, 0.0
    for place, tag in enumerate(tags):
        total += tag["weight"]
        for person in range(stride):
            answerer = answerers[person] if person < len(answerers) else t.SITE
            records[place * stride + person]["key"] = cell_key(answerer, tag["term"])
    _read_cells(index, cells, now, left, records)
    for place, tag in enumerate(tags):
        everyone, weight = records[place * stride + len(answerers)], tag["weight"] / total
        for size in range(_SIZES):
            usual[size] = (everyone["sums"][size] + 0.5) / (site[t.CELL_SPANS[size]] + 1.0)
        for person in range(len(answerers)):
            record = records[place * stride + person]
            _describe_tag(record, everyone, weight, usual, place == 0, features[person])
