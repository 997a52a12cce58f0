"""Figures 3, 7 and 8: for each optimum, two maps of alignment and the eigenvalues of B̂B̂ᵀ."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.image import AxesImage

from feature_transfer.solvers.predictors import PREDICTORS
from feature_transfer.study.plots.canvas import Canvas
from feature_transfer.study.plots.kinds import FigureSettings
from feature_transfer.study.plots.style import GREY, LOOKS, plain, value_label
from feature_transfer.study.tables.results import Results

#: Two neighbouring eigenvalues have a gap between them if they differ by this factor.
LEAST_GAP = 3


@dataclass(frozen=True)
class Optimum:
    """One row of the figure."""

    results: Results
    case: str
    predictor: str
    title: str

    def array(self, name: str) -> np.ndarray:
        return self.results.array(self.case, name)


def draw(figure: FigureSettings, results: list[Results]) -> Canvas:
    """Return a row of three panels for each case of the first repeat."""
    optima = []
    for panel, found in zip(figure.panels, results, strict=True):
        for _, row in found.rows(repeat=0).drop_duplicates("case").iterrows():
            if PREDICTORS[row["predictor"]].has_features:
                labels = [value_label(name, row[name]) for name in panel.swept]
                if panel.title:
                    labels.insert(0, plain(panel.title))
                optima.append(Optimum(found, row["case"], row["predictor"], ", ".join(labels)))

    canvas = Canvas(len(optima), 3, row_height=1.95)
    for (left, middle, right), optimum in zip(canvas.axes, optima, strict=True):
        array = optimum.array
        _map(canvas, left, array("with_features"), array("feature_eigenvalues"))
        image = _map(canvas, middle, array("with_covariance"), array("covariance_eigenvalues"))
        canvas.label(left, r"$j$", r"$i$", r"$|\hat{q}_i^\top q_j^\star|$")
        canvas.label(middle, r"$j$", r"$i$", r"$|\hat{q}_i^\top u_j|$")
        canvas.figure.colorbar(image, ax=middle, ticks=[0, 0.1, 0.5, 1], fraction=0.06)
        _eigenvalues(canvas, right, optimum)
    return canvas


def _eigenvalues(canvas: Canvas, axes: Axes, optimum: Optimum) -> None:
    values = optimum.array("eigenvalues")
    index, shares = np.arange(1, len(values) + 1), values / (values[0] or 1)
    colour = LOOKS[optimum.predictor].colour
    canvas.line(axes, "eigenvalue", index, shares, color=colour, marker=".", ms=2, linestyle="")
    axes.set_yscale("symlog", linthresh=1e-5, linscale=0.6)
    axes.set_ylim(-3e-6, 2)
    canvas.label(axes, r"$i$", r"$\hat{d}_i^2/\hat{d}_1^2$", optimum.title)
    count = before_gap(shares)
    if count:
        axes.axvline(count + 0.5, color=GREY, linewidth=0.6, linestyle=":")
    note = f"a gap after {count}" if count else "no gap"
    box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    axes.text(0.03, 0.17, note, transform=axes.transAxes, fontsize=8, color=GREY, bbox=box)


def before_gap(shares: np.ndarray) -> int | None:
    """Return how many of these falling eigenvalues stand before their widest gap, if it is wide.

    The last few are left out. They always fall to zero, since a multiple of I belongs to λ.
    """
    leading = shares[: int(0.95 * len(shares)) + 1].clip(min=1e-9)
    drops = leading[:-1] / leading[1:]
    return int(drops.argmax()) + 1 if len(drops) and drops.max() >= LEAST_GAP else None


def _map(canvas: Canvas, axes: Axes, overlap: np.ndarray, spectrum: np.ndarray) -> AxesImage:
    """Draw the overlaps, and hatch the columns whose eigenvalues tie with the last."""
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
    if len(tied) > max(1, p / 5):
        axes.text(
            (tied[0] + p) / 2,
            p / 2,
            "arbitrary basis",
            ha="center",
            va="center",
            rotation=90 if len(tied) < p / 2 else 0,
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 1.5},
            size=8,
        )
    return image
