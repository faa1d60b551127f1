"""The survey's figures 3 and 4, redrawn from measured tables."""

import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import StrMethodFormatter

from whoknows.report.drawing import INK, MUTED, Chart, colour, set_height


@Chart
def model_scores(axes: Axes, table: pl.DataFrame) -> None:
    """A dot for each model's ByteCup score, best at the top."""
    table = table.sort("bytecup")
    set_height(axes, 0.8 + 0.22 * len(table))
    axes.plot(table["bytecup"], table["model"], "o", color=colour(0))
    for place, score in enumerate(table["bytecup"]):
        style = {"textcoords": "offset points", "va": "center", "fontsize": 9, "color": INK}
        axes.annotate(f"{score:.4f}", (score, place), (7, 0), **style)  # type: ignore[arg-type]
    axes.margins(x=0.1, y=0.03)
    axes.set_xlabel("ByteCup score")


@Chart
def learning_curves(axes: Axes, table: pl.DataFrame) -> None:
    """Each model's score by iteration: training rows on the left, held-out rows on the right."""
    figure, grid = axes.figure, axes.figure.add_gridspec(1, 2)
    axes.set_subplotspec(grid[0])
    panels = {"train": axes, "test": figure.add_subplot(grid[1])}
    for (column, panel), title in zip(panels.items(), ("Training", "Held out"), strict=True):
        for place, line in enumerate(table.partition_by("model")):
            label = line["model"][0] if column == "train" else None
            panel.plot(line["iteration"], line[column], color=colour(place), label=label)
        panel.set(xscale="log", xlabel="Iteration")
        panel.set_title(title, color=MUTED, fontsize=10)
        panel.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set_ylabel("ByteCup score")
    figure.legend(loc="outside upper center", ncols=7)
