"""A user's data set: the error on held-out tasks and rows, against the number of labels."""

import pandas as pd
from matplotlib.axes import Axes

from feature_transfer.study.plots.canvas import Canvas, legend_entry, log_axis
from feature_transfer.study.plots.kinds import FigureSettings
from feature_transfer.study.plots.style import DOTTED, GREY, LOOKS, Look
from feature_transfer.study.tables.results import Results

RIVALS = {
    "mean": Look("Mean of the labels", "#999999", "x"),
    "ridge": Look("Ridge, standardised", "#56B4E9", "v"),
    "raw_ridge": Look("Ridge, raw features", "#332288", "^"),
    "pooled_ridge": Look("Pooled ridge", "#999933", "P"),
    "pooled_boosting": Look("Pooled boosting", "#D55E00", "s"),
    "mixed_model": Look("Mixed model", "#117733", "*"),
    "correlated_mixed_model": Look("Mixed model, correlated", "#222222", "o"),
}
TRANSFER = {"transfer": Look("Transfer", "#AA4499", "D", linewidth=2.2)}
RIDGELESS = {name: LOOKS[name] for name in ("rp", "ofp", "eep")}
X_LABEL, Y_LABEL = "labels of the new task", "squared error / label variance"


def draw(figure: FigureSettings, results: list[Results]) -> Canvas:
    """Return transfer and its rivals, its gain over the best, and the paper's predictors if run."""
    (found,) = results
    present = set(found.table["predictor"])
    with_ridgeless = "eep" in present
    rivals = {name: look for name, look in RIVALS.items() if name in present}
    canvas = Canvas(1, 3 if with_ridgeless else 2, row_height=3.3)
    panels, shown = canvas.axes[0], rivals | TRANSFER
    _curves(canvas, panels[0], found, shown)
    canvas.label(panels[0], X_LABEL, Y_LABEL, "new tasks, ± one standard error")

    errors = pd.concat([found.curve("n", name, source="realised") for name in rivals], axis=1)
    gain = 100 * (1 - found.curve("n", "transfer", source="realised") / errors.min(axis=1))
    look = TRANSFER["transfer"]
    canvas.line(panels[1], "gain", gain.index, gain, color=look.colour, marker=look.marker)
    panels[1].axhline(0, color=GREY, linewidth=0.7)
    canvas.label(panels[1], X_LABEL, "error saved, in percent", "against the best rival")

    entries = [legend_entry(look.label, look.colour, marker=look.marker) for look in shown.values()]
    if with_ridgeless:
        _curves(canvas, panels[2], found, RIDGELESS | TRANSFER)
        canvas.label(panels[2], X_LABEL, Y_LABEL, "the paper's ridgeless predictors")
        for look in RIDGELESS.values():
            entries.append(legend_entry(look.label, look.colour, marker=look.marker))
        entries.append(legend_entry("forecast", linestyle=DOTTED))
    for axes in panels:
        log_axis(axes, "x")
    canvas.legend(entries)
    return canvas


def _curves(canvas: Canvas, axes: Axes, found: Results, looks: dict[str, Look]) -> None:
    for name, look in looks.items():
        rows = found.rows(predictor=name, source="realised")
        canvas.markers(
            axes, f"{name} realised", rows["n"], rows["value"], rows["error"],
            color=look.colour, marker=look.marker, linestyle="-", linewidth=look.linewidth,
        )  # fmt: skip
        forecast = found.curve("n", name, source="forecast")
        if len(forecast):
            canvas.line(
                axes, f"{name} forecast", forecast.index, forecast,
                color=look.colour, linestyle=DOTTED, linewidth=1,
            )  # fmt: skip
    values = found.table[found.table["predictor"].isin(looks)]["value"]
    if values.min() > 0:
        top = min(values.max(), 10 * found.curve("n", "mean", source="realised").max())
        axes.set_ylim(0.8 * values.min(), 1.25 * max(top, values.min()))
        log_axis(axes, "y")
