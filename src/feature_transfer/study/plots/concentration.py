"""Theorem 3.3 and Proposition 4.7: how fast the risk concentrates, beside the stated rates."""

import numpy as np
import pandas as pd

from feature_transfer.study.plots.canvas import Canvas, legend_entry, log_axis
from feature_transfer.study.plots.kinds import FigureSettings
from feature_transfer.study.plots.style import DOTTED, GREY, LOOKS, plain, setting_label
from feature_transfer.study.plots.sweep import predictor_entries
from feature_transfer.study.tables.results import Results, deviation

RATES = {
    "n": (r"$\propto n^{-1/7}$", lambda n: n ** (-1 / 7)),
    "q": (r"$\propto\sqrt{\log q\,/\,q}$", lambda q: np.sqrt(np.log(np.maximum(q, 2)) / q)),
}


def draw(figure: FigureSettings, results: list[Results]) -> Canvas:
    """Return the first experiment against n, and the second against q."""
    canvas = Canvas(1, 2, row_height=2.5)
    for axes, panel, found, x in zip(canvas.axes[0], figure.panels, results, RATES, strict=True):
        start = 0.0  # of the highest curve, above which the stated rate is drawn
        for predictor in dict.fromkeys(found.rows(source="simulation")["predictor"]):
            curve, look = deviation(found, x, predictor), LOOKS[predictor]
            canvas.line(axes, predictor, curve.index, curve, color=look.colour, marker=look.marker)
            start = max(start, curve.iloc[0])
        label, rate = RATES[x]
        grid = np.geomspace(curve.index[0], curve.index[-1], 40)
        bound = 1.2 * start * rate(grid) / rate(grid[0])
        canvas.line(axes, "stated rate", grid, bound, color=GREY, linestyle=DOTTED)
        axes.text(grid[-1], 1.15 * bound[-12], label, ha="right", va="bottom", color=GREY)
        name = r"root mean square of $R-\mathfrak{R}$"
        canvas.label(axes, setting_label(x), name, plain(panel.title))
        axes.margins(y=0.1)
        log_axis(axes, "x")
        log_axis(axes, "y")
    shown = pd.concat(found.table for found in results)
    canvas.legend([*predictor_entries(shown), legend_entry("stated rate", linestyle=DOTTED)])
    return canvas
