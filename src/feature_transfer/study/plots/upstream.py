"""Appendix H: the sample complexity of OLS upstream, and what plugging it in costs downstream."""

from dataclasses import dataclass

import pandas as pd
from matplotlib.axes import Axes

from feature_transfer.study.plots.canvas import Canvas, legend_entry, log_axis
from feature_transfer.study.plots.kinds import FigureSettings
from feature_transfer.study.plots.style import DASHED, DOTTED, GREY, LOOKS, dashes, value_label
from feature_transfer.study.plots.sweep import over_repeats
from feature_transfer.study.tables.results import Results, forecast_gaps

X_LABEL = r"$n_\mathrm{pre}/p$"
ERROR_LABEL = r"$\|\tilde{B}-B^\star\|_\mathrm{op}/\|B^\star\|_\mathrm{op}$"
GAP_LABEL = r"$|\tilde{\mathfrak{R}}-\mathfrak{R}|$"
SHADES = ("#000000", "#777777", "#bbbbbb")
GREEN, BLUE = LOOKS["eep"].colour, LOOKS["rp"].colour


@dataclass(frozen=True)
class PriorLook:
    label: str
    colour: str


PRIORS = {
    "ols": PriorLook("plug-in EEP", "#D55E00"),
    "noise_aware": PriorLook("noise-aware EEP", "#AA4499"),
}


def draw(figure: FigureSettings, results: list[Results]) -> Canvas:
    """Return three rates of convergence, above the downstream risks at each upstream noise."""
    table = results[0].table
    found = Results(table.assign(x=table["n_pre"] / table["p"]), {})
    noises = sorted(set(table["sigma_pre"]))
    canvas = Canvas(2, max(3, len(noises)), row_height=2.15)
    above, below = canvas.axes

    errors = found.rows(predictor="rp", prior="ols", quantity="estimation_error")
    gaps = Results(forecast_gaps(found), {})
    _rates(canvas, above[0], errors, ERROR_LABEL, "OLS upstream")
    _rates(canvas, above[1], gaps.rows(predictor="rp"), GAP_LABEL, r"fixed $\hat{B}$ (RP)")
    _rates(canvas, above[2], gaps.rows(predictor="eep"), GAP_LABEL, "plug-in EEP")
    for axes, noise in zip(below, noises, strict=False):
        _risks(canvas, axes, found.where(sigma_pre=noise, quantity="total"))
        canvas.label(axes, X_LABEL, r"risk $\mathfrak{R}$", value_label("sigma_pre", noise))
    for axes in canvas.axes.flat:
        if axes.has_data():
            log_axis(axes, "x")
            log_axis(axes, "y")
        else:
            axes.set_visible(False)

    entries, _ = above[0].get_legend_handles_labels()
    entries += [legend_entry("RP", BLUE), legend_entry(r"EEP, $B^\star$ known", GREEN)]
    for look in PRIORS.values():
        true, forecast = f"{look.label}: true risk", f"{look.label}: forecast"
        entries.append(legend_entry(true, look.colour))
        entries.append(legend_entry(forecast, look.colour, linestyle=DASHED, linewidth=1))
    canvas.legend(entries, columns=4)
    return canvas


def _rates(canvas: Canvas, axes: Axes, rows: pd.DataFrame, label: str, title: str) -> None:
    """Draw a curve for each upstream noise, and Theorem H.1's rate above the last."""
    for i, (noise, group) in enumerate(rows.groupby("sigma_pre")):
        curve = over_repeats(group)
        canvas.line(
            axes, f"sigma_pre={noise}", curve.index, curve["value"], curve["error"],
            label=value_label("sigma_pre", noise),
            color=SHADES[i % len(SHADES)], linestyle=dashes(i // len(SHADES)),
        )  # fmt: skip
    middle = len(curve) // 2
    rate = 1.6 * curve["value"].iloc[middle] * (curve.index / curve.index[middle]) ** -0.5
    name = r"$\propto\sqrt{p/n_\mathrm{pre}}$"
    canvas.line(axes, "rate", curve.index, rate, color=GREY, linestyle=DOTTED, label=name)
    canvas.label(axes, X_LABEL, label, title)


def _risks(canvas: Canvas, axes: Axes, found: Results) -> None:
    """Draw the risks with B⋆ known, and EEP's true risk and forecast under each estimate."""
    for predictor, colour in (("rp", BLUE), ("eep", GREEN)):
        curve = over_repeats(found.rows(predictor=predictor, prior="known", source="theory"))
        canvas.line(axes, f"{predictor} known", curve.index, curve["value"], color=colour)
    for prior, look in PRIORS.items():
        true = over_repeats(found.rows(predictor="eep", prior=prior, source="theory"))
        canvas.line(
            axes, f"eep {prior} true", true.index, true["value"], true["error"], color=look.colour
        )
        forecast = over_repeats(found.rows(predictor="eep", prior=prior, source="forecast"))
        canvas.line(
            axes, f"eep {prior} forecast", forecast.index, forecast["value"],
            color=look.colour, linestyle=DASHED, linewidth=1, zorder=3,
        )  # fmt: skip
