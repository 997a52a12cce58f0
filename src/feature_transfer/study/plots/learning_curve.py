"""A user's data set: the error on held-out tasks and rows, and its forecast, against the labels."""

import numpy as np

from feature_transfer.study.plots.canvas import Canvas, legend_entry, log_axis
from feature_transfer.study.plots.kinds import FigureSettings
from feature_transfer.study.plots.style import DOTTED, LOOKS, Look
from feature_transfer.study.tables.results import Results

CURVES = LOOKS | {
    "mean": Look("Mean of the labels", "#999999", "x"),
    "ridge": Look("Leave-one-out ridge", "#56B4E9", "v"),
    "control": Look("The default, without P", "#222222", "o"),
    "transfer": Look("Transfer ridge (default)", "#AA4499", "D"),
}
PANELS = {
    "what to use": ("mean", "ridge", "control", "transfer"),
    "the paper's ridgeless predictors": ("rp", "ofp", "eep", "transfer"),
}


def draw(figure: FigureSettings, results: list[Results]) -> Canvas:
    """Return the methods to use, beside the paper's ridgeless predictors."""
    (found,) = results
    canvas = Canvas(1, 2, row_height=3.1)
    for axes, (title, predictors) in zip(canvas.axes[0], PANELS.items(), strict=True):
        for predictor in predictors:
            look, rows = CURVES[predictor], found.rows(predictor=predictor, source="realised")
            style: dict = {"color": look.colour, "marker": look.marker, "linestyle": "-"}
            canvas.markers(
                axes, f"{predictor} realised", rows["n"], rows["value"], rows["error"], **style
            )
            forecast = found.curve("n", predictor, source="forecast")
            if len(forecast):
                style = {"color": look.colour, "linestyle": DOTTED, "linewidth": 1}
                canvas.line(axes, f"{predictor} forecast", forecast.index, forecast, **style)
        canvas.label(axes, "labels of the new task, $n$", "squared error / label variance", title)
        shown = found.table[found.table["predictor"].isin(predictors)]["value"]
        if shown.min() > 0:
            log_axis(axes, "y")
            top = np.minimum(shown.max(), 30 * found.curve("n", "mean", source="realised").max())
            axes.set_ylim(0.8 * shown.min(), 1.25 * top)
        log_axis(axes, "x")
    names = dict.fromkeys(name for predictors in PANELS.values() for name in predictors)
    looks = [CURVES[name] for name in names]
    keys = [legend_entry(look.label, look.colour, marker=look.marker) for look in looks]
    canvas.legend(
        [
            *keys,
            legend_entry("realised, ± s.e. over tasks"),
            legend_entry("forecast", linestyle=DOTTED),
        ]
    )
    return canvas
