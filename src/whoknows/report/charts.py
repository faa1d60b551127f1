"""The report's charts. A model has the same colour in all of them."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator, StrMethodFormatter

from whoknows.data.times import DAY, HOUR
from whoknows.report.drawing import (
    INK,
    MUTED,
    Chart,
    colour,
    is_narrow,
    set_height,
    shortened,
    width_of,
)
from whoknows.report.findings import PATIENCE, Waits

_PERIOD_FORMATS = {"week": "%Y-%m-%d", "month": "%b %Y", "quarter": "Q%q %Y", "year": "%Y"}
_DATES_AN_INCH = 0.95
_MINUTE = HOUR // 60
_WAIT_TICKS = {
    _MINUTE: "1 minute",
    10 * _MINUTE: "10 minutes",
    HOUR: "1 hour",
    6 * HOUR: "6 hours",
    DAY: "1 day",
    PATIENCE: "1 week",
}


def _legend(axes: Axes) -> None:
    columns = 3 if is_narrow(axes) else 5
    axes.figure.legend(
        loc="outside upper center", ncols=columns, columnspacing=1.4, handlelength=1.4
    )


def _percent() -> FuncFormatter:
    return FuncFormatter(lambda share, _: f"{100 * share:.3g}%")


@Chart
def hit_rates(axes: Axes, comparison: pl.DataFrame) -> None:
    """Bars of how often three and five invitations reach a right person, with intervals."""
    set_height(axes, 0.75 + 0.62 * len(comparison))
    for place, row in enumerate(comparison.iter_rows(named=True)):
        for k, offset, opacity in ((3, -0.2, 0.5), (5, 0.2, 1.0)):
            rate, low, high = (row[f"p@{k}{end}"] for end in ("", "_low", "_high"))
            axes.barh(place + offset, rate, 0.36, color=colour(place), alpha=opacity)
            axes.plot([low, high], [place + offset] * 2, color=INK, linewidth=1.1)
            axes.annotate(
                f"{rate:.0%} with {k}",
                (high, place + offset),
                (6, 0),
                textcoords="offset points",
                va="center",
                fontsize=9,
            )
    labels = [shortened(name, 14 if is_narrow(axes) else 30) for name in comparison["model"]]
    axes.set_yticks(range(len(labels)), labels)
    room_for_labels = 1.5 if is_narrow(axes) else 1.18
    axes.set_xlim(0, room_for_labels * max(comparison["p@5_high"].to_numpy().max(), 0.05))
    axes.set_xticks([tick for tick in axes.get_xticks() if tick <= min(axes.get_xlim()[1], 1)])
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    axes.xaxis.set_major_formatter(_percent())


@Chart
def rates_over_time(axes: Axes, rates: pl.DataFrame, period: str) -> None:
    """A line for each model, with the first one's interval as a band."""
    for place, line in enumerate(rates.partition_by("model")):
        times = line["group"].to_numpy()
        axes.plot(times, line["rate"], "o-", color=colour(place), ms=3.5, label=line["model"][0])
        if place == 0:
            axes.fill_between(times, line["low"], line["high"], color=colour(0), alpha=0.12, lw=0)
    axes.set_ylim(0, min(axes.get_ylim()[1] * 1.05, 1.02))
    starts = rates["group"].unique().sort()
    starts = starts.gather_every(-(-len(starts) // int(_DATES_AN_INCH * width_of(axes))))
    axes.set_xticks(starts.to_numpy(), starts.dt.strftime(_PERIOD_FORMATS[period]).to_list())
    axes.yaxis.set_major_formatter(_percent())
    _legend(axes)


@Chart
def rates_by_topic(axes: Axes, rates: pl.DataFrame, names: Sequence[str]) -> None:
    """A dot for each model in each topic, with the first one's interval as a bar."""
    lines = rates.partition_by("model")
    rows = np.arange(len(lines[0]))
    set_height(axes, 1 + 0.34 * len(rows))
    axes.hlines(rows, lines[0]["low"], lines[0]["high"], color=colour(0), alpha=0.2, linewidth=7)
    for place, line in enumerate(lines):
        marker, size = "osD^v"[place % 5], 5.5 if place else 7
        axes.plot(
            line["rate"],
            rows,
            marker,
            label=line["model"][0],
            color=colour(place),
            ms=size,
            zorder=20 - place,
        )
    sizes = lines[0].select("group", "questions").iter_rows()
    length = 16 if is_narrow(axes) else 40
    axes.set_yticks(rows, [f"{shortened(names[t], length)} ({n:,})" for t, n in sizes], fontsize=9)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlim(-0.01, min(axes.get_xlim()[1], 1.02))
    axes.xaxis.set_major_formatter(_percent())
    _legend(axes)


@Chart
def concentration(axes: Axes, loads: Mapping[str, np.ndarray], answers: np.ndarray) -> None:
    """The share of the load that falls on the busiest people, beside the real answers'."""
    series = [
        (name, counts, colour(place), "-") for place, (name, counts) in enumerate(loads.items())
    ]
    for name, counts, shade, dashes in [*series, ("real answers", answers, MUTED, "--")]:
        # A line needs only as many points as a log axis can show.
        people = np.unique(np.geomspace(1, max(len(counts), 1), 200).round().astype(int))
        if len(counts):
            shares = counts.cumsum()[people - 1] / counts.sum()
            axes.plot(people, shares, dashes, color=shade, label=name)
    axes.set(xscale="log", ylim=(0, 1.02), xlabel="The busiest people", ylabel="Their share")
    axes.set_xlim(1, max(axes.get_xlim()[1], 10))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(_percent())
    _legend(axes)


@Chart
def first_answers(axes: Axes, waits: Waits) -> None:
    """The share of questions with an answer, against the time since they were asked."""
    set_height(axes, 2.7)
    times = np.geomspace(_MINUTE, PATIENCE, 200)
    axes.plot(times, waits.share_within(times), color=MUTED)
    axes.fill_between(times, waits.share_within(times), color=MUTED, alpha=0.1, lw=0)
    axes.set(xscale="log", xlim=(_MINUTE, PATIENCE), ylim=(0, 1), ylabel="Questions answered")
    ticks = [_MINUTE, HOUR, DAY, PATIENCE] if is_narrow(axes) else list(_WAIT_TICKS)
    axes.set_xticks(ticks, [_WAIT_TICKS[tick] for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(_percent())


@Chart
def robustness(axes: Axes, distances: pl.DataFrame) -> None:
    """Variation of information against the share of edges rewired, one deviation either side."""
    for name, label, shade in (("real", "tag graph", 0), ("null", "null graph", 4)):
        share, mean, spread = (distances[column] for column in ("rewired", name, f"{name}_sd"))
        axes.plot(share, mean, "o-", color=colour(shade), ms=3.5, label=label)
        axes.fill_between(
            share, mean - spread, mean + spread, color=colour(shade), alpha=0.15, lw=0
        )
    axes.set(xlim=(0, 1.01), xlabel="Edges rewired", ylabel="Variation of information (nats)")
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_formatter(_percent())
    _legend(axes)
