"""Matplotlib figures as SVG that can stand inside the page."""

import io
import threading
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Arguments = ParamSpec("Arguments")

INK, MUTED, GRID = "#1c2430", "#5b6675", "#e3e7ec"
#: Okabe and Ito's colours, which stay apart for colour-blind readers, and more for many topics.
COLOURS: tuple[str, ...] = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#d55e00",
    "#56b4e9",
    "#7a5195",
    "#8c6d31",
)
COLOURS += ("#a3b82c", "#b2223c", "#24466b", "#8a949e")
WIDTH = 8.6  # inches

_STYLE: dict[Any, object] = {
    # Text stays text, set in the reader's own fonts, and a dollar sign starts no formula.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "whoknows",
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": GRID,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": GRID,
    "xtick.color": GRID,
    "ytick.color": GRID,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
}
# Matplotlib's settings are global.
_drawing = threading.Lock()


def chart(draw: Callable[Concatenate[Axes, Arguments], None]) -> Callable[Arguments, Markup]:
    """Turn a function that draws on axes into one that returns the SVG."""

    @wraps(draw)
    def render(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Markup:
        text = io.StringIO()
        with _drawing, matplotlib.rc_context(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            matplotlib.rcdefaults()
            matplotlib.rcParams.update(_STYLE)
            figure = Figure((WIDTH, 3.3), layout="constrained")
            draw(figure.add_subplot(), *arguments, **keywords)
            blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            figure.savefig(text, format="svg", metadata=blank, transparent=True)
        svg = text.getvalue()
        return Markup(svg[svg.index("<svg") :])

    return render


def set_height(axes: Axes, inches: float) -> None:
    """Make the chart this tall."""
    assert isinstance(axes.figure, Figure)
    axes.figure.set_figheight(inches)


def colour(place: int) -> str:
    """The colour of a series."""
    return COLOURS[place % len(COLOURS)]


def shortened(text: str, length: int) -> str:
    """A user's text on one line, cut to fit a chart."""
    line = "".join(character if character.isprintable() else " " for character in text)
    if len(line) <= length:
        return line
    # A topic's name loses whole tags before it loses letters.
    return line[:length].rpartition(", ")[0] or line[: length - 1] + "…"
