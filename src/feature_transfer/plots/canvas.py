"""A grid of lettered panels that records every number drawn on it."""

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

from feature_transfer.plots.style import GREY, WIDTH, plain


class Canvas:
    def __init__(self, rows: int, columns: int, row_height: float = 2.0) -> None:
        width = WIDTH * max(1, columns / 3) if columns > 1 else 0.65 * WIDTH
        self.figure = Figure((width, rows * row_height + 0.45), layout="constrained")
        FigureCanvasAgg(self.figure)
        self.axes = self.figure.subplots(rows, columns, squeeze=False)
        self._letters = {axes: _letter(i) for i, axes in enumerate(self.axes.flat)}
        self._numbers: list[pd.DataFrame] = []
        self._notes: list[str] = []

    def label(self, axes: Axes, x: str, y: str, title: str = "") -> None:
        axes.set(xlabel=x, ylabel=y)
        axes.set_title(rf"$\mathbf{{({self._letters[axes]})}}$  {title}", loc="left")

    def record(
        self, axes: Axes, series: str, x: Any, y: Any, error: Any = 0.0, **more: Any
    ) -> None:
        columns = {"panel": self._letters[axes], "series": series, "x": np.asarray(x)}
        values = {"y": np.asarray(y), "error": np.asarray(error)}
        self._numbers.append(pd.DataFrame(columns | values | more))

    def line(self, axes: Axes, series: str, x: Any, y: Any, band: Any = 0.0, **style: Any) -> None:
        """A curve, broken where it is infinite, with an optional band of uncertainty."""
        self.record(axes, series, x, y, band)
        x, y = np.asarray(x), np.where(np.isfinite(y), y, np.nan)
        gaps = np.r_[True, np.isnan(y), True]
        if (alone := ~gaps[1:-1] & gaps[:-2] & gaps[2:]).any():  # no line reaches such a point
            style = {"marker": "_", "markersize": 9, "markevery": alone.tolist(), **style}
        axes.plot(x, y, **style)
        if np.any(band):
            band = np.asarray(band)
            axes.fill_between(x, y - band, y + band, color=style["color"], alpha=0.18, linewidth=0)

    def markers(self, axes: Axes, series: str, x: Any, y: Any, error: Any, **style: Any) -> None:
        self.record(axes, series, x, y, error)
        style = {"linestyle": "none", "marker": "o", "elinewidth": 0.7, "zorder": 3, **style}
        axes.errorbar(np.asarray(x), np.asarray(y), np.asarray(error), **style)

    def legend(self, handles: Iterable[Line2D], columns: int | None = None) -> None:
        handles = list(handles)
        most = int(self.figure.get_figwidth() / 1.15)
        rows = -(-len(handles) // most)
        ncols = columns or -(-len(handles) // rows)
        self.figure.legend(handles=handles, loc="outside upper center", ncols=ncols)

    def footnote(self, text: str) -> None:
        self._notes += textwrap.wrap(plain(text), int(17 * self.figure.get_figwidth()))
        self.figure.supxlabel("\n".join(self._notes), fontsize=8.5, style="italic")

    def numbers(self) -> pd.DataFrame:
        return pd.concat(self._numbers, ignore_index=True).fillna("")


def key(label: str, color: str = GREY, **style: Any) -> Line2D:
    """An entry of a legend."""
    return Line2D([], [], label=label, color=color, **style)


def log_axis(axes: Axes, which: str) -> None:
    """A log axis that has enough labels over a short range too."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    if high / low < 400:
        steps = (1, 3) if high / low > 60 else (1, 2, 5) if high / low > 6 else (1, 1.5, 2, 3, 5, 7)
        axis.set_major_locator(LogLocator(subs=steps))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def log_values(axes: Axes, values: Any) -> None:
    """A log y axis for these values. If they reach 0, it turns linear below the smallest decade."""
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
