"""A picture of the topics: the leading tags of each, and the strongest links between them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from whoknows.data.vocabulary import Vocabulary
from whoknows.report.drawing import (
    MUTED,
    Chart,
    colour,
    is_narrow,
    set_height,
    shortened,
    width_of,
)
from whoknows.topics.communities import Topics
from whoknows.topics.graph import TagGraph

MOST_TOPICS = 12
_TAGS_A_TOPIC, _MOST_BRIDGES = 7, 30
_COLUMNS, _CELL_HEIGHT = 3, 2.3  # inches
# Inches from a topic's centre. The rows differ so that neighbouring labels never meet.
_WHEEL = np.array(
    [(0, 0), (-0.72, -0.42), (0.72, -0.42), (-0.72, 0.46), (0.72, 0.46), (0, -0.74), (0, 0.78)]
)


@Chart
def topic_map(axes: Axes, graph: TagGraph, topics: Topics, tags: Vocabulary) -> None:
    """Each topic is a wheel of tags around its leading one. Areas follow question counts.

    A fixed place for every tag keeps all the labels readable, which a force layout does not.
    """
    shown = min(len(topics), MOST_TOPICS)
    columns = 1 if is_narrow(axes) else 2 if shown == 4 else min(shown, _COLUMNS)
    height, width = -(-shown // columns) * _CELL_HEIGHT, width_of(axes) / columns
    set_height(axes, height)
    axes.set(xlim=(0, width_of(axes)), ylim=(height, 0))
    axes.set_axis_off()
    places = np.full((len(topics.of_tag), 2), np.nan)
    for topic in range(shown):
        members = topics.members(topic)[:_TAGS_A_TOPIC]
        centre = np.array([topic % columns + 0.5, topic // columns + 0.45]) * (width, _CELL_HEIGHT)
        places[members] = centre + _WHEEL[: len(members)]
        areas = 25 + 520 * topics.uses[members] / topics.uses.max()
        x, y = places[members].T
        axes.scatter(x, y, areas, color=colour(topic), alpha=0.9, lw=0, zorder=2)
        for rank, (tag, area) in enumerate(zip(members, areas, strict=True)):
            label = shortened(tags.name(tag), 26)
            axes.annotate(
                label if rank else f"{topic + 1}. {label}",
                places[tag],
                (0, -np.sqrt(area) / 2 - 2),
                textcoords="offset points",
                ha="center",
                va="top",
                fontsize=7.5 if rank else 9,
                fontweight="normal" if rank else "bold",
                annotation_clip=False,
            ).set_in_layout(False)
    _draw_links(axes, graph, topics, places)


def _draw_links(axes: Axes, graph: TagGraph, topics: Topics, places: np.ndarray) -> None:
    """Every link inside a wheel, and the strongest ones between wheels."""
    pairs = graph.tags[graph.ends]
    placed = np.flatnonzero(np.isfinite(places[pairs, 0]).all(axis=1))
    placed = placed[np.argsort(-graph.weights[placed], kind="stable")]
    first, second = topics.of_tag[pairs[placed]].T
    inside, between = placed[first == second], placed[first != second][:_MOST_BRIDGES]
    shades = [colour(topic) for topic in first[first == second]]
    for links, colours, opacity in ((between, [MUTED], 0.13), (inside, shades, 0.22)):
        if len(links):
            widths = 0.2 + 3 * np.sqrt(graph.weights[links] / graph.weights.max())
            lines = list(places[pairs[links]])
            axes.add_collection(
                LineCollection(lines, colors=colours, linewidths=widths, alpha=opacity, zorder=1)
            )


@Chart
def topic_sizes(axes: Axes, names: list[str], questions: list[int]) -> None:
    """Bars of questions by topic, for a forum whose categories have no links to draw."""
    rows = range(min(len(names), MOST_TOPICS))
    set_height(axes, 0.7 + 0.28 * len(rows))
    bars = axes.barh(rows, questions[: len(rows)], 0.7, color=[colour(row) for row in rows])
    axes.bar_label(bars, fmt="{:,.0f}", padding=4, fontsize=9)
    axes.set_yticks(rows, [shortened(names[row], 18 if is_narrow(axes) else 40) for row in rows])
    axes.set(xlabel="Questions", xmargin=0.25 if is_narrow(axes) else 0.1)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
