"""How far a mean can be trusted, and whether two models really differ."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

_RESAMPLES = 2_000
_EXACT_UP_TO = 50
_CELLS = 2**22


def bootstrap_interval(
    values: ArrayLike, confidence: float = 0.95, seed: int = 0
) -> tuple[float, float]:
    """The percentile bootstrap interval of a mean.

    A resample only decides how often each distinct value is drawn. Metrics of ranks have few of
    those, so a million questions cost no more than a thousand.
    """
    levels, counts = np.unique(np.asarray(values, np.float64), return_counts=True)
    size, random = int(counts.sum()), np.random.default_rng(seed)
    step = max(min(_CELLS // len(levels), _RESAMPLES), 1)
    means = np.concatenate(
        [random.multinomial(size, counts / size, step) @ levels for _ in range(0, _RESAMPLES, step)]
    )
    low, high = np.quantile(means / size, [(1 - confidence) / 2, (1 + confidence) / 2])
    return float(low), float(high)


def wilson_interval(hits: ArrayLike, confidence: float = 0.95) -> tuple[float, float]:
    """Wilson's interval for the share of ones. Unlike a bootstrap's, it has a width at 0 and 1.

    With p the share and r = z^2 / n, it is (p + r / 2 +- sqrt(r p (1 - p) + r^2 / 4)) / (1 + r).
    """
    values = np.asarray(hits, np.float64)
    share, ratio = float(values.mean()), float(ndtri((1 + confidence) / 2)) ** 2 / len(values)
    centre, spread = share + ratio / 2, (ratio * share * (1 - share) + ratio**2 / 4) ** 0.5
    return max((centre - spread) / (1 + ratio), 0.0), min((centre + spread) / (1 + ratio), 1.0)


def wilcoxon(first: ArrayLike, second: ArrayLike, *, higher: bool = False) -> float:
    """The two-sided p-value of the paired Wilcoxon signed-rank test.

    Equal pairs are dropped. The value is exact, ties included, for up to 50 pairs. Importing
    scipy.stats for this would take longer than most backtests. With `higher`, ranks that
    favour `second` give 1: they can, even when `first` has the higher mean.
    """
    # Rounding lets 1/2 - 1/3 tie with 1/6.
    gaps = np.round(np.asarray(first, np.float64) - np.asarray(second, np.float64), 12)
    gaps = gaps[gaps != 0]
    _, level, tied = np.unique(np.abs(gaps), return_inverse=True, return_counts=True)
    doubled_ranks = (2 * tied.cumsum() - tied + 1)[level]
    total, positive = int(doubled_ranks.sum()), int(doubled_ranks[gaps > 0].sum())
    if higher and 2 * positive <= total:
        return 1.0
    smaller = min(positive, total - positive)
    if len(gaps) > _EXACT_UP_TO:
        spread = np.sqrt(np.square(doubled_ranks, dtype=np.float64).sum()) / 2
        return float(2 * ndtr((smaller - total / 2) / spread))
    chances = np.eye(1, total + 1)[0]
    for rank in doubled_ranks:
        chances = (chances + np.roll(chances, rank)) / 2
    return min(float(2 * chances[: smaller + 1].sum()), 1.0)
