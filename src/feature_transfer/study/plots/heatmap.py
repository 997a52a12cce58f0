"""A quantity over two swept settings, in colour and with contours. It shows theory alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib import colormaps, patheffects
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import CenteredNorm, Colormap, LogNorm, Normalize
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from feature_transfer.study.plots.canvas import Canvas, log_axis
from feature_transfer.study.plots.comparing import compared, comparison_label
from feature_transfer.study.plots.kinds import FigureSettings, PanelSettings
from feature_transfer.study.plots.style import LOOKS, QUANTITIES, plain, setting_label
from feature_transfer.study.tables.results import Results

#: Colours follow the logarithm of positive values that span this factor.
LOG_SPAN = 4
#: Values below this share of the largest are zero but for rounding.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Map:
    """One panel's values, with y as the index and x as the columns."""

    values: pd.DataFrame
    panel: PanelSettings
    name: str  #: of the predictor, or of the comparison


def draw(figure: FigureSettings, results: list[Results]) -> Canvas:
    """Return a row for each quantity, with a map for each experiment's comparison or predictors."""
    quantities = [quantity for row in figure.quantities for quantity in row]
    pairs = list(zip(figure.panels, results, strict=True))
    rows = [[_maps(panel, found, quantity) for panel, found in pairs] for quantity in quantities]
    canvas = Canvas(len(rows), sum(map(len, rows[0])), row_height=2.6)
    for row, quantity, axes_of_row in zip(rows, quantities, canvas.axes, strict=True):
        free_axes = iter(axes_of_row)
        for maps in row:  # an experiment's maps share their colours
            panel, own_axes = maps[0].panel, [next(free_axes) for _ in maps]
            colours, norm, levels = _scale(maps)
            for axes, one in zip(own_axes, maps, strict=True):
                mesh = _draw_map(canvas, axes, one, quantity, colours, norm, levels)
            label = QUANTITIES[quantity]
            if panel.compare:
                label = f"{'ratio' if panel.compare.is_ratio else 'difference'} in {label}"
            bar = canvas.figure.colorbar(mesh, ax=own_axes, label=label, ticks=levels, pad=0.02)
            bar.ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            bar.ax.yaxis.set_minor_formatter(NullFormatter())
    if not all(
        np.isfinite(one.values).all(axis=None) for row in rows for maps in row for one in maps
    ):
        canvas.footnote("Grey cells are infinite or undefined.")
    return canvas


def _maps(panel: PanelSettings, found: Results, quantity: str) -> list[Map]:
    table = found.rows(source="theory", quantity=quantity)
    if panel.compare:
        parts = {comparison_label(panel.compare): compared(table, panel.compare)}
    else:
        groups = table.groupby("predictor", sort=False)
        parts = {LOOKS[name].label: rows for name, rows in groups}
    return [
        Map(rows.groupby([panel.y, panel.x])["value"].mean().unstack(), panel, name)
        for name, rows in parts.items()
    ]


def _scale(maps: list[Map]) -> tuple[Colormap, Normalize, np.ndarray]:
    """Return the colours, their scale and the levels of the contours."""
    values = np.concatenate([one.values.to_numpy().ravel() for one in maps])
    values, compare = values[np.isfinite(values)], maps[0].panel.compare
    low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
    if high - low <= ROUNDING * abs(high):
        low, high = low - 0.05 * (abs(low) or 1), high + 0.05 * (abs(high) or 1)
    levels = np.asarray(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))
    colours, norm = "viridis", Normalize(low, high)
    is_difference = compare is not None and not compare.is_ratio
    if not is_difference and low > ROUNDING * high and high > LOG_SPAN * low:
        norm, decades = LogNorm(low, high), np.arange(np.floor(np.log10(low)), np.log10(high))
        steps = [1] if high > 1e3 * low else [1, 2, 5] if high > 20 * low else [1, 1.5, 2, 3, 5, 7]
        levels = np.outer(10**decades, steps).ravel()
    if compare:  # where each predictor wins somewhere, white is the tie
        tie, slack = float(compare.is_ratio), 1e-3 * (high - low)
        if low < tie - slack and high > tie + slack:
            colours, reach = "RdBu_r", max(high - tie, tie - low)
            if isinstance(norm, LogNorm):
                norm = LogNorm(min(low, 1 / high), max(high, 1 / low))
            else:
                norm = CenteredNorm(tie, reach)
    inside = (levels > low + 1e-3 * abs(low)) & (levels < high)
    return colormaps[colours].with_extremes(bad="#bbbbbb"), norm, levels[inside]


def _draw_map(
    canvas: Canvas,
    axes: Axes,
    one: Map,
    quantity: str,
    colours: Colormap,
    norm: Normalize,
    levels: np.ndarray,
) -> QuadMesh:
    panel, values = one.panel, np.ma.masked_invalid(one.values.to_numpy())
    x, y = one.values.columns.to_numpy(float), one.values.index.to_numpy(float)
    xs, ys = np.meshgrid(x, y)
    canvas.record(
        axes, f"{one.name} {quantity}", xs.ravel(), ys.ravel(), value=one.values.to_numpy().ravel()
    )
    edges = _edges(x, panel.xscale), _edges(y, panel.yscale)
    mesh = axes.pcolormesh(*edges, values, cmap=colours, norm=norm, rasterized=True)
    for which, scale in (("x", panel.xscale), ("y", panel.yscale)):
        if scale == "log":
            log_axis(axes, which)
    crossed = [level for level in levels if values.count() and values.min() < level < values.max()]
    if crossed:
        contours = axes.contour(x, y, values, crossed, colors="black", linewidths=0.6)
        halo: list[patheffects.AbstractPathEffect] = [
            patheffects.withStroke(linewidth=1.6, foreground="white", alpha=0.8)
        ]
        contours.set_path_effects(halo)
        for label in axes.clabel(contours, fmt="%g", fontsize=7.5):
            label.set_path_effects(halo)
    title = ", ".join(filter(None, [one.name, plain(panel.title)]))
    canvas.label(axes, setting_label(panel.x), setting_label(panel.y), title)
    return mesh


def _edges(centres: np.ndarray, scale: str) -> np.ndarray:
    """Return the borders of cells about these points, halfway on the axis's own scale."""
    places = np.log(centres) if scale == "log" else centres
    middles = (places[:-1] + places[1:]) / 2
    edges = np.r_[2 * places[0] - middles[0], middles, 2 * places[-1] - middles[-1]]
    return np.exp(edges) if scale == "log" else edges
