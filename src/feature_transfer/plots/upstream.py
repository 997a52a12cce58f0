"""Appendix H: the sample complexity of OLS upstream, and what plugging it in costs downstream."""

from typing import Any

import pandas as pd

from feature_transfer.plots.canvas import Canvas, key, log_axis
from feature_transfer.plots.style import DASHES, GREY, PREDICTORS, value_label
from feature_transfer.plots.sweep import over_repeats
from feature_transfer.tables import Results, forecast_gaps

X = r"$n_\mathrm{pre}/p$"
SHADES = ("#000000", "#777777", "#bbbbbb")
#: For each prior: its name, the marker and fill of its true risk, and the dashes of its forecast.
PRIORS = {
    "ols": ("plug-in EEP", "v", "white", DASHES[2]),
    "noise_aware": ("noise-aware EEP", "^", PREDICTORS["eep"].colour, DASHES[1]),
}


def draw(settings: dict[str, Any], results: dict[str, Results]) -> Canvas:
    (found,) = results.values()
    table = found.table.assign(x=found.table["n_pre"] / found.table["p"])
    found = Results(table, found.arrays)
    noises = sorted(set(table["sigma_pre"]))
    canvas = Canvas(2, max(3, len(noises)), row_height=2.15)

    gaps = forecast_gaps(found)
    errors = found.rows(predictor="rp", prior="ols", quantity="estimation_error")
    rates = [
        (errors, r"$\|\tilde{B}-B^\star\|_\mathrm{op}/\|B^\star\|_\mathrm{op}$", "OLS upstream"),
        (
            gaps[gaps["predictor"] == "rp"],
            r"$|\tilde{\mathfrak{R}}-\mathfrak{R}|$",
            r"fixed $\hat{B}$ (RP)",
        ),
        (gaps[gaps["predictor"] == "eep"], r"$|\tilde{\mathfrak{R}}-\mathfrak{R}|$", "plug-in EEP"),
    ]
    for axes, (rows, label, title) in zip(canvas.axes[0], rates, strict=False):
        for i, noise in enumerate(noises):
            curve = over_repeats(rows[rows["sigma_pre"] == noise])
            style: Any = {"color": SHADES[i % 3], "linestyle": "-", "marker": "os^Dv"[i % 5]}
            name = value_label("sigma_pre", noise)
            canvas.markers(
                axes, f"sigma_pre={noise}", curve.index, *_pair(curve), label=name, **style
            )
        anchor = len(curve) // 2
        rate = 1.6 * curve["value"].iloc[anchor] * (curve.index / curve.index[anchor]) ** -0.5
        name = r"$\propto\sqrt{p/n_\mathrm{pre}}$"
        canvas.line(axes, "rate", curve.index, rate, color=GREY, linestyle=DASHES[2], label=name)
        canvas.label(axes, X, label, title)

    green, blue = PREDICTORS["eep"].colour, PREDICTORS["rp"].colour
    for axes, noise in zip(canvas.axes[1], noises, strict=False):
        rows = Results(found.rows(sigma_pre=noise, quantity="total"), {}).rows
        for predictor, colour in (("rp", blue), ("eep", green)):
            curve = over_repeats(rows(predictor=predictor, prior="known", source="theory"))
            canvas.line(axes, f"{predictor} known", curve.index, curve["value"], color=colour)
        for prior, (_, marker, face, dashes) in PRIORS.items():
            true = over_repeats(rows(predictor="eep", prior=prior, source="theory"))
            style = {"color": green, "marker": marker, "mfc": face, "ms": 4.5}
            canvas.markers(axes, f"eep {prior} true", true.index, *_pair(true), **style)
            told = over_repeats(rows(predictor="eep", prior=prior, source="forecast"))
            style = {"color": "black", "linestyle": dashes, "linewidth": 1}
            canvas.line(axes, f"eep {prior} forecast", told.index, told["value"], **style)
        canvas.label(axes, X, r"risk $\mathfrak{R}$", value_label("sigma_pre", noise))
    for axes in canvas.axes.flat:
        if axes.has_data():
            log_axis(axes, "x")
            log_axis(axes, "y")
        else:
            axes.set_visible(False)
    keys = [key("RP", blue), key(r"EEP, $B^\star$ known", green)]
    for name, marker, face, dashes in PRIORS.values():
        keys.append(key(f"{name}: true risk", green, marker=marker, mfc=face, linestyle=""))
        keys.append(key(f"{name}: forecast", "black", linestyle=dashes, linewidth=1))
    canvas.legend([*canvas.axes[0, 0].get_legend_handles_labels()[0], *keys], columns=4)
    return canvas


def _pair(curve: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    return curve["value"], curve["error"]
