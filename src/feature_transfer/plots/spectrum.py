"""§5.1 and Appendix E: hard and soft selection, and what alignment with Σ costs."""

from typing import Any

import numpy as np

from feature_transfer.plots.canvas import Canvas
from feature_transfer.plots.style import DASHES, GREY, PREDICTORS
from feature_transfer.plots.sweep import draw_panel, predictor_keys
from feature_transfer.tables import Results


def draw(settings: dict[str, Any], results: dict[str, Results]) -> Canvas:
    """The first experiment records Theorem 5.1 as h₁ varies. The second compares predictors."""
    first, second = settings["experiments"]
    found, canvas = results[first["experiment"]], Canvas(2, 2, row_height=2.15)
    (weights, counts), (bias, risk) = canvas.axes
    predictor = found.table["predictor"].iloc[0]
    rows = found.rows(source="theorem_5_1", predictor=predictor, repeat=0)
    theorem = rows.pivot_table("value", ["case", "n"], "quantity").sort_values("h1").reset_index()
    n, colour = int(theorem["n"].iloc[0]), PREDICTORS["spectrum"].colour

    targets = [0.6 * n, 1.2 * n, theorem["h1"].max()]
    nearest = dict.fromkeys(int((theorem["h1"] - target).abs().idxmin()) for target in targets)
    for (_, row), dashes in zip(theorem.loc[list(nearest)].iterrows(), DASHES, strict=False):
        weight = found.array(row["case"], f"selection_{row['n']}")
        label = f"$h_1$ = {row['h1']:g} ({'hard' if row['h1'] <= row['n'] else 'soft'})"
        style = {"color": colour, "linestyle": dashes, "drawstyle": "steps-mid", "label": label}
        index = np.arange(1, len(weight) + 1)
        canvas.line(weights, f"h1={row['h1']:g}", index, weight, **style)
    weights.set_ylim(-0.05, 1.3)
    weights.legend(ncols=3, loc="upper center", fontsize=7.5, handlelength=1.6, columnspacing=0.8)
    name = r"component $i$, by falling $\eta_i\theta_i$"
    canvas.label(weights, name, r"share learnt, $1-x_i$", "least-bias selection")

    h1 = theorem["h1"]
    canvas.line(counts, "h1", h1, h1, color=GREY, linestyle=DASHES[2], label="$h_0=h_1$")
    canvas.line(counts, "h0", h1, theorem["h0"], color=colour, label="Eq. 20")
    canvas.label(counts, "$h_1$", "selected components $h_0$")
    canvas.line(bias, "theorem", h1, theorem["least_bias"], color=colour, label="Theorem 5.1")
    reached = found.rows(source="theory", quantity="bias").set_index("case")["value"]
    style = {"color": colour, "marker": "D", "mfc": "white", "label": "solver"}
    canvas.markers(
        bias, "solver", h1, reached.groupby("case").first()[theorem["case"]], 0.0, **style
    )
    canvas.label(bias, "$h_1$", r"least bias $\mathfrak{B}$")
    for axes in (counts, bias):
        axes.axvline(n, color=GREY, linewidth=0.6)
        axes.text(n, 0.93, " $h_1=n$", transform=axes.get_xaxis_transform(), color=GREY)
        axes.legend(loc="upper left")

    compared = results[second["experiment"]]
    draw_panel(canvas, risk, compared, second, ["total"], settings | {"title": second["title"]}, {})
    canvas.legend(predictor_keys(compared.table))
    return canvas
