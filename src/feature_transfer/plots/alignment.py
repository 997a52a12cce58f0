"""Figures 3, 7 and 8: for each optimum, two maps of alignment and the eigenvalues of B̂B̂ᵀ."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.image import AxesImage

from feature_transfer.plots.canvas import Canvas
from feature_transfer.plots.style import GREY, PREDICTORS, plain, value_label
from feature_transfer.tables import NONZERO, Results


def draw(settings: dict[str, Any], results: dict[str, Results]) -> Canvas:
    triples = []
    for panel in settings["experiments"]:
        found = results[panel["experiment"]]
        rows = found.rows(repeat=0, **panel["where"]).drop_duplicates("case")
        for _, row in rows[~rows["predictor"].isin(["rp", "projection"])].iterrows():
            parts = [plain(panel["title"]), *(value_label(key, row[key]) for key in panel["swept"])]
            triples.append((found, row, ", ".join(filter(None, parts))))
    canvas = Canvas(len(triples), 3, row_height=1.95)
    for (left, middle, right), (found, row, title) in zip(canvas.axes, triples, strict=True):
        for axes, name, spectrum in (
            (left, "features", "feature"),
            (middle, "covariance", "covariance"),
        ):
            values = found.array(row["case"], f"{spectrum}_eigenvalues")
            image = _map(canvas, axes, found.array(row["case"], f"with_{name}"), values)
        canvas.label(left, r"$j$", r"$i$", r"$|\hat{q}_i^\top q_j^\star|$")
        canvas.label(middle, r"$j$", r"$i$", r"$|\hat{q}_i^\top u_j|$")
        canvas.figure.colorbar(image, ax=middle, ticks=[0, 0.1, 0.5, 1], fraction=0.06)

        values = found.array(row["case"], "eigenvalues")
        index, shares = np.arange(1, len(values) + 1), values / (values[0] or 1)
        colour = PREDICTORS[row["predictor"]].colour
        canvas.line(
            right, "eigenvalue", index, shares, color=colour, marker=".", ms=2, linestyle=""
        )
        right.axhline(NONZERO, color=GREY, linewidth=0.6, linestyle=":")
        right.set_yscale("symlog", linthresh=1e-5, linscale=0.6)
        right.set_ylim(-3e-6, 2)
        canvas.label(right, r"$i$", r"$\hat{d}_i^2/\hat{d}_1^2$", title)
        count = f"{(shares > NONZERO).sum()} above the dotted line"
        right.text(0.03, 0.17, count, transform=right.transAxes, fontsize=8, color=GREY)
    return canvas


def _map(canvas: Canvas, axes: Axes, overlap: np.ndarray, spectrum: np.ndarray) -> AxesImage:
    p = len(overlap)
    i, j = np.indices(overlap.shape).reshape(2, -1) + 1
    canvas.record(axes, "alignment", j, i, alignment=overlap.ravel().round(6))
    norm, extent = PowerNorm(0.6, 0, 1), (0.5, p + 0.5, p + 0.5, 0.5)
    image = axes.imshow(
        overlap, "magma_r", norm, extent=extent, aspect="auto", interpolation="none"
    )
    axes.spines[:].set_visible(True)
    tied = np.flatnonzero(spectrum <= spectrum[-1] * (1 + 1e-9))
    if len(tied) > 1:
        axes.axvspan(tied[0] + 0.5, p + 0.5, fill=False, hatch="//", color="#aaaaaa", linewidth=0)
        if len(tied) > p / 5:
            box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
            place = (tied[0] + p) / 2, p / 2
            turn = 90 * (len(tied) < p / 2)
            axes.text(
                *place, "arbitrary basis", ha="center", va="center", rotation=turn, bbox=box, size=8
            )
    return image
