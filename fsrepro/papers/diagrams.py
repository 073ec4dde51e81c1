"""Flow chart primitives. Coordinates are inches from the lower left corner of the figure."""

from itertools import pairwise
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Polygon

from fsrepro._utils.plot_style import BLUE, ORANGE

Point = tuple[float, float]
ARROW_COLOUR = "#333333"


class Anchors(NamedTuple):
    """The midpoint of each side of a shape, where arrows attach."""

    left: Point
    top: Point
    right: Point
    bottom: Point


def create_canvas(width: float, height: float) -> tuple[Figure, Axes]:
    """Create an empty figure of `width` by `height` inches, with one data unit per inch."""
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
    axes.set_axis_off()
    return figure, axes


def draw_box(
    axes: Axes, centre: Point, text: str, *, size: Point = (2.6, 0.6), colour: str = BLUE
) -> Anchors:
    """Draw a process step as a rounded box, and return its anchors."""
    corner = (centre[0] - size[0] / 2, centre[1] - size[1] / 2)
    style = "round,pad=0,rounding_size=0.08"
    axes.add_patch(FancyBboxPatch(corner, *size, style, fc=to_rgba(colour, 0.15), ec=colour))
    draw_label(axes, centre, text)
    return _compute_anchors(centre, size)


def draw_diamond(
    axes: Axes, centre: Point, text: str, *, size: Point = (2.6, 0.9), colour: str = ORANGE
) -> Anchors:
    """Draw a decision as a diamond, and return its anchors."""
    anchors = _compute_anchors(centre, size)
    axes.add_patch(Polygon(anchors, fc=to_rgba(colour, 0.15), ec=colour))
    draw_label(axes, centre, text)
    return anchors


def draw_arrow(axes: Axes, *points: Point, text: str = "") -> None:
    """Draw an arrow through `points`, with `text` above or right of its first segment."""
    *segments, last_segment = pairwise(points)
    for (x0, y0), (x1, y1) in segments:
        axes.plot([x0, x1], [y0, y1], color=ARROW_COLOUR, linewidth=1)
    axes.add_patch(
        FancyArrowPatch(
            *last_segment,
            arrowstyle="-|>",
            mutation_scale=12,
            color=ARROW_COLOUR,
            shrinkA=0,
            shrinkB=0,
        )
    )
    (x0, y0), (x1, y1) = points[:2]
    x, y = (x0 + x1) / 2, (y0 + y1) / 2
    if abs(x1 - x0) > abs(y1 - y0):
        axes.text(x, y + 0.05, text, ha="center", va="bottom", fontsize=9, style="italic")
    else:
        axes.text(x + 0.08, y, text, ha="left", va="center", fontsize=9, style="italic")


def draw_label(axes: Axes, centre: Point, text: str, *, bold: bool = False) -> None:
    """Draw `text` centred on `centre`."""
    weight = "bold" if bold else "normal"
    axes.text(*centre, text, ha="center", va="center", fontsize=9.5, weight=weight)


def _compute_anchors(centre: Point, size: Point) -> Anchors:
    """Return the side midpoints of the rectangle with this `centre` and `size`."""
    (x, y), (width, height) = centre, size
    return Anchors((x - width / 2, y), (x, y + height / 2), (x + width / 2, y), (x, y - height / 2))
