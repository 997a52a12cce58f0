"""A user's data set: the error on held-out tasks and rows, and its forecast, against the labels."""

from typing import Any

import numpy as np

from feature_transfer.plots.canvas import Canvas, key, log_axis
from feature_transfer.plots.style import DASHES, PREDICTORS
from feature_transfer.tables import Results

PANELS = {
    "what to use": ("mean", "ridge", "control", "transfer"),
    "the paper's ridgeless predictors": ("rp", "ofp", "eep", "transfer"),
}


def draw(settings: dict[str, Any], results: dict[str, Results]) -> Canvas:
    (found,) = results.values()
    canvas = Canvas(1, 2, row_height=3.1)
    for axes, (title, predictors) in zip(canvas.axes[0], PANELS.items(), strict=True):
        for predictor in predictors:
            look, rows = PREDICTORS[predictor], found.rows(predictor=predictor, source="realised")
            style: Any = {"color": look.colour, "marker": look.marker, "linestyle": "-"}
            canvas.markers(
                axes, f"{predictor} realised", rows["n"], rows["value"], rows["error"], **style
            )
            told = found.curve("n", predictor, source="forecast")
            if len(told):
                style = {"color": look.colour, "linestyle": DASHES[2], "linewidth": 1}
                canvas.line(axes, f"{predictor} forecast", told.index, told, **style)
        canvas.label(axes, "labels of the new task, $n$", "squared error / label variance", title)
        shown = found.table[found.table["predictor"].isin(predictors)]["value"]
        if shown.min() > 0:
            log_axis(axes, "y")
            top = np.minimum(shown.max(), 30 * found.curve("n", "mean", source="realised").max())
            axes.set_ylim(0.8 * shown.min(), 1.25 * top)
        log_axis(axes, "x")
    names = dict.fromkeys(name for predictors in PANELS.values() for name in predictors)
    looks = [PREDICTORS[name] for name in names]
    keys = [key(look.label, look.colour, marker=look.marker) for look in looks]
    canvas.legend([*keys, key("realised, ± s.e. over tasks"), key("forecast", linestyle=DASHES[2])])
    for note in settings["notes"]:
        canvas.footnote(note)
    return canvas
