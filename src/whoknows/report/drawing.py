"""Matplotlib figures as SVG that can stand inside the page."""

import io
import re
import threading
import warnings
from collections.abc import Callable
from typing import Any, Concatenate, Generic, ParamSpec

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
COLOURS += ("#a3b82c", "#b2223c", "#4f6fa8", "#8a949e")
WIDTH, _PHONE_WIDTH = 8.6, 3.9  # inches

_PAINT = re.compile(r"(?<=fill: )#\w{6}|(?<=stroke: )#\w{6}")
_THEMED = {
    INK: "var(--ink)",
    MUTED: "var(--muted)",
    GRID: "var(--line)",
    COLOURS[0]: "var(--accent)",
}

_STYLE: dict[Any, object] = {
    # Text stays text, set in the reader's own fonts, and a dollar sign starts no formula.
    "svg.fonttype": "none",
    "text.parse_math": False,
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


class Chart(Generic[Arguments]):
    """Makes SVG of a function that draws on axes."""

    def __init__(self, draw: Callable[Concatenate[Axes, Arguments], None]) -> None:
        self._draw, self.__doc__ = draw, draw.__doc__

    def __call__(self, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Markup:
        """One picture that can stand alone."""
        return Markup(self._svg(WIDTH, *arguments, **keywords))

    def for_page(self, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Markup:
        """A wide and a narrow picture for the style sheet to choose from, in its colours."""
        both = "".join(
            self._svg(width, *arguments, **keywords).replace("<svg", f'<svg class="{size}"', 1)
            for size, width in (("desktop", WIDTH), ("phone", _PHONE_WIDTH))
        )
        return Markup(_PAINT.sub(lambda paint: _THEMED.get(paint[0], paint[0]), both))

    def _svg(self, width: float, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> str:
        text = io.StringIO()
        with _drawing, matplotlib.rc_context(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            matplotlib.rcdefaults()
            # Ids differ by width, since a browser ignores a clip path inside a hidden picture.
            matplotlib.rcParams.update(_STYLE | {"svg.hashsalt": str(width)})
            figure = Figure((width, 3.3), layout="constrained")
            self._draw(figure.add_subplot(), *arguments, **keywords)
            blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            figure.savefig(text, format="svg", metadata=blank, transparent=True)
        svg = text.getvalue()
        return svg[svg.index("<svg") :]


def width_of(axes: Axes) -> float:
    """How wide the chart is, in inches."""
    assert isinstance(axes.figure, Figure)
    return axes.figure.get_figwidth()


def is_narrow(axes: Axes) -> bool:
    """Whether the chart is the one for a phone."""
    return width_of(axes) < WIDTH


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
