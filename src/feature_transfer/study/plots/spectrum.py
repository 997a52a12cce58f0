"""§5.1 and Appendix E: hard and soft selection, and what alignment with Σ costs."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from feature_transfer.study.plots.canvas import Canvas
from feature_transfer.study.plots.kinds import FigureSettings
from feature_transfer.study.plots.style import DOTTED, GREY, LOOKS, dashes, plain
from feature_transfer.study.plots.sweep import Sweeps, predictor_entries
from feature_transfer.study.tables.results import Results

COLOUR = LOOKS["spectrum"].colour


def draw(figure: FigureSettings, results: list[Results]) -> Canvas:
    """Return three panels of Theorem 5.1 as h₁ varies, and one of the second experiment's risks."""
    selection, compared = results
    canvas = Canvas(2, 2, row_height=2.15)
    (shares, counts), (bias, risk) = canvas.axes
    predictor = selection.table["predictor"].iloc[0]
    rows = selection.rows(source="theorem_5_1", predictor=predictor, repeat=0)
    theorem = rows.pivot_table("value", ["case", "n"], "quantity").sort_values("h1").reset_index()
    n, h1 = int(theorem["n"].iloc[0]), theorem["h1"]

    _learnt_shares(canvas, shares, selection, theorem, n)
    title = plain(figure.panels[0].title) or "least-bias selection"
    x_label = r"component $i$, by falling $\eta_i\theta_i$"
    canvas.label(shares, x_label, r"share learnt, $1-x_i$", title)

    canvas.line(counts, "h1", h1, h1, color=GREY, linestyle=DOTTED, label="$h_0=h_1$")
    canvas.line(counts, "h0", h1, theorem["h0"], color=COLOUR, label="Eq. 20")
    canvas.label(counts, "$h_1$", "selected components $h_0$")

    canvas.line(bias, "theorem", h1, theorem["least_bias"], color=COLOUR, label="Theorem 5.1")
    by_case = selection.rows(source="theory", quantity="bias").groupby("case")["value"].first()
    reached = by_case[theorem["case"]]
    canvas.markers(
        bias, "solver", h1, reached, 0.0, color=COLOUR, marker="D", mfc="white", label="solver"
    )
    canvas.label(bias, "$h_1$", r"least bias $\mathfrak{B}$")
    for axes in (counts, bias):
        canvas.mark(axes, n, "$h_1=n$")
        axes.legend(loc="upper left")

    Sweeps(canvas, figure).draw_panel(risk, compared.table, figure.panels[1], ["total"])
    canvas.legend(predictor_entries(compared.table))
    return canvas


def _learnt_shares(
    canvas: Canvas, axes: Axes, selection: Results, theorem: pd.DataFrame, n: int
) -> None:
    """Draw the solution at an h₁ below n, at one just above n, and at the largest."""
    targets = [0.6 * n, 1.2 * n, theorem["h1"].max()]
    nearest = dict.fromkeys((theorem["h1"] - target).abs().idxmin() for target in targets)
    for i, place in enumerate(nearest):
        row = theorem.loc[place]
        learnt = selection.array(row["case"], f"selection_{row['n']}")
        regime = "hard" if row["h1"] <= row["n"] else "soft"
        canvas.line(
            axes, f"h1={row['h1']:g}", np.arange(1, len(learnt) + 1), learnt,
            color=COLOUR, linestyle=dashes(i), drawstyle="steps-mid",
            label=f"$h_1$ = {row['h1']:g} ({regime})",
        )  # fmt: skip
    axes.set_ylim(-0.05, 1.3)
    axes.legend(ncols=3, loc="upper center", fontsize=7.5, handlelength=1.6, columnspacing=0.8)
