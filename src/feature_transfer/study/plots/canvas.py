"""A grid of lettered panels that records every number drawn on it."""

import math
import string
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from numpy.typing import ArrayLike

from feature_transfer.study.plots.style import DOTTED, GREY, WIDTH, plain


class Canvas:
    """Keyword arguments that set a style are passed on to matplotlib."""

    def __init__(self, rows: int, columns: int, row_height: float = 2.0) -> None:
        width = WIDTH * max(1, columns / 3) if columns > 1 else 0.65 * WIDTH
        self.figure = Figure((width, rows * row_height + 0.45), layout="constrained")
        FigureCanvasAgg(self.figure)
        self.axes = self.figure.subplots(rows, columns, squeeze=False)
        self._letters = {axes: _letter(i) for i, axes in enumerate(self.axes.flat)}
        self._numbers: list[pd.DataFrame] = []
        self._notes: list[str] = []

    @classmethod
    def around(cls, figure: Figure, numbers: pd.DataFrame) -> "Canvas":
        """Return a canvas for a figure that a user's function has drawn from these numbers."""
        canvas = cls(1, 1)
        canvas.figure, canvas._numbers = figure, [numbers]
        return canvas

    def label(self, axes: Axes, x: str, y: str, title: str = "") -> None:
        """Name the axes, and put the panel's letter before its title if there are several."""
        axes.set(xlabel=x, ylabel=y)
        letter = rf"$\mathbf{{({self._letters[axes]})}}$  " if self.axes.size > 1 else ""
        axes.set_title(letter + title, loc="left")

    def record(
        self,
        axes: Axes,
        series: str,
        x: ArrayLike,
        y: ArrayLike,
        error: ArrayLike = 0.0,
        **more: ArrayLike,
    ) -> None:
        """Keep numbers for the figure's CSV file."""
        columns = {"panel": self._letters[axes], "series": series, "x": np.asarray(x)}
        values = {"y": np.asarray(y), "error": np.asarray(error)}
        self._numbers.append(pd.DataFrame(columns | values | more))

    def line(
        self,
        axes: Axes,
        series: str,
        x: ArrayLike,
        y: ArrayLike,
        band: ArrayLike = 0.0,
        **style: Any,
    ) -> None:
        """Draw a curve, broken where it is infinite, with an optional band of uncertainty."""
        self.record(axes, series, x, y, band)
        x, y = np.asarray(x), np.where(np.isfinite(y), y, np.nan)
        gaps = np.pad(np.isnan(y), 1, constant_values=True)
        gap_before, gap_here, gap_after = gaps[:-2], gaps[1:-1], gaps[2:]
        alone = gap_before & ~gap_here & gap_after
        if alone.any():  # no line reaches such a point
            style = {"marker": "_", "markersize": 9, "markevery": alone.tolist(), **style}
        axes.plot(x, y, **style)
        if np.any(band):
            band = np.asarray(band)
            axes.fill_between(x, y - band, y + band, color=style["color"], alpha=0.18, linewidth=0)

    def markers(
        self, axes: Axes, series: str, x: ArrayLike, y: ArrayLike, error: ArrayLike, **style: Any
    ) -> None:
        """Draw points with error bars."""
        self.record(axes, series, x, y, error)
        style = {"linestyle": "none", "marker": "o", "elinewidth": 0.7, "zorder": 3, **style}
        axes.errorbar(np.asarray(x), np.asarray(y), np.asarray(error), **style)

    def mark(self, axes: Axes, x: float, label: str) -> None:
        """Draw a vertical line behind the curves, with its label at the foot."""
        axes.axvline(x, color=GREY, linewidth=0.6, linestyle=DOTTED, zorder=0)
        axes.annotate(
            label,
            (x, 0),
            (2, 4),
            color=GREY,
            fontsize=8.5,
            style="italic",
            xycoords=axes.get_xaxis_transform(),
            textcoords="offset points",
        )

    def legend(self, handles: Iterable[Line2D], columns: int | None = None) -> None:
        """Put one legend above all panels, by default in equally long rows."""
        handles = list(handles)
        if columns is None:
            most_columns = int(self.figure.get_figwidth() / 1.15)
            rows = math.ceil(len(handles) / most_columns)
            columns = math.ceil(len(handles) / rows)
        self.figure.legend(handles=handles, loc="outside upper center", ncols=columns)

    def footnote(self, text: str) -> None:
        """Add plain text below all panels."""
        self._notes += textwrap.wrap(plain(text), int(17 * self.figure.get_figwidth()))
        self.figure.supxlabel("\n".join(self._notes), fontsize=8.5, style="italic")

    def numbers(self) -> pd.DataFrame:
        """Return every number that was drawn."""
        numbers = pd.concat(self._numbers, ignore_index=True)
        return numbers.astype(object).where(numbers.notna(), "")


def legend_entry(label: str, color: str = GREY, **style: Any) -> Line2D:
    """Return an entry of a legend."""
    return Line2D([], [], label=label, color=color, **style)


def log_axis(axes: Axes, which: str) -> None:
    """Make the axis `x` or `y` logarithmic, with enough labels over a short range too."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    if high / low < 400:
        if high / low > 60:
            steps = [1.0, 3]
        elif high / low > 6:
            steps = [1, 2, 5]
        else:
            steps = [1, 1.5, 2, 3, 5, 7]
        axis.set_major_locator(LogLocator(subs=steps))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def log_values(axes: Axes, values: ArrayLike) -> None:
    """Make the y axis logarithmic. If the values reach 0, it turns linear below the smallest."""
    values = np.asarray(values, dtype=float)
    values = values[np.isfinite(values)]
    if not (values > 0).any():
        return
    top = values.max()
    if values.min() > top * 1e-6:
        log_axis(axes, "y")
        return
    least = max(values[values > top * 1e-9].min(), top * 1e-4)
    threshold = 10 ** np.floor(np.log10(least))
    axes.set_yscale("symlog", linthresh=threshold, linscale=0.6)
    axes.set_ylim(min(-0.3 * threshold, 1.3 * values.min()), 1.8 * top)


def _letter(index: int) -> str:
    rounds, place = divmod(index, 26)
    return string.ascii_lowercase[place] + (str(rounds + 1) if rounds else "")
