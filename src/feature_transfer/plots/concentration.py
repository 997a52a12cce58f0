"""Theorem 3.3 and Proposition 4.7: how fast the risk concentrates, beside the stated rates."""

from typing import Any

import numpy as np
import pandas as pd

from feature_transfer.plots.canvas import Canvas, key, log_axis
from feature_transfer.plots.style import DASHES, GREY, PREDICTORS, plain, setting_label
from feature_transfer.plots.sweep import predictor_keys
from feature_transfer.tables import Results, deviation

RATES = {
    "n": (r"$\propto n^{-1/7}$", lambda n: n ** (-1 / 7)),
    "q": (r"$\propto\sqrt{\log q\,/\,q}$", lambda q: np.sqrt(np.log(np.maximum(q, 2)) / q)),
}


def draw(settings: dict[str, Any], results: dict[str, Results]) -> Canvas:
    """The first experiment is drawn against n, and the second against q."""
    canvas = Canvas(1, 2, row_height=2.5)
    for axes, panel, x in zip(canvas.axes[0], settings["experiments"], RATES, strict=True):
        found, start = results[panel["experiment"]], 0.0
        for predictor in dict.fromkeys(found.rows(source="simulation")["predictor"]):
            curve, look = deviation(found, x, predictor), PREDICTORS[predictor]
            canvas.line(axes, predictor, curve.index, curve, color=look.colour, marker=look.marker)
            start = max(start, curve.iloc[0])
        label, rate = RATES[x]
        grid = np.geomspace(curve.index[0], curve.index[-1], 40)
        bound = 1.2 * start * rate(grid) / rate(grid[0])
        canvas.line(axes, "stated rate", grid, bound, color=GREY, linestyle=DASHES[2])
        axes.text(grid[-1], 1.15 * bound[-12], label, ha="right", va="bottom", color=GREY)
        name = r"root mean square of $R-\mathfrak{R}$"
        canvas.label(axes, setting_label(x), name, plain(panel["title"]))
        axes.margins(y=0.1)
        log_axis(axes, "x")
        log_axis(axes, "y")
    shown = pd.concat(found.table for found in results.values())
    canvas.legend([*predictor_keys(shown), key("stated rate", linestyle=DASHES[2])])
    return canvas
