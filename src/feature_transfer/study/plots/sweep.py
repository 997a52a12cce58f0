"""The configurable figure: quantities along a sweep. Lines are theory, markers simulation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.lines import Line2D

from feature_transfer.solvers.predictors import PREDICTORS
from feature_transfer.study.plots.canvas import Canvas, legend_entry, log_axis, log_values
from feature_transfer.study.plots.comparing import compared, comparison_label
from feature_transfer.study.plots.kinds import MOST_CURVES, FigureSettings, PanelSettings
from feature_transfer.study.plots.style import (
    GREY,
    LOOKS,
    QUANTITIES,
    Look,
    dashes,
    plain,
    series_label,
    setting_label,
    value_label,
)
from feature_transfer.study.tables.results import Results

COMPARISON = Look("", "#332288")
#: The ends of the shades that tell many curves of one colour apart. 1 is the colour itself.
LIGHTEST, DARKEST = 0.3, 1.5


def draw(figure: FigureSettings, results: list[Results]) -> Canvas:
    """Return a row of panels for each quantity, with a column for each experiment."""
    rows, columns = len(figure.quantities), len(figure.panels)
    if figure.transpose:
        rows, columns = columns, rows
    canvas = Canvas(rows, columns, row_height=2.6 if rows == 1 else 2.05)
    grid = canvas.axes.T if figure.transpose else canvas.axes
    sweeps = Sweeps(canvas, figure)
    for i, quantities in enumerate(figure.quantities):
        for j, panel in enumerate(figure.panels):
            if i > 0 and not figure.transpose:
                panel = replace(panel, title="")  # the top panel's title serves its column
            sweeps.draw_panel(grid[i, j], results[j].table, panel, quantities)

    plain_tables = [
        found.table
        for panel, found in zip(figure.panels, results, strict=True)
        if not panel.compare
    ]
    shown = pd.concat(plain_tables or [results[0].table[:0]])
    if not any("total" in quantities for quantities in figure.quantities):
        floors = [name for name, predictor in PREDICTORS.items() if predictor.floor]
        shown = shown[~shown["predictor"].isin(floors)]
    entries = predictor_entries(shown)
    is_simulated = (shown["source"] == "simulation").any()
    for label, style in sweeps.styles.items():
        marker = {"marker": "o", **marker_fill(style, GREY)} if is_simulated else {}
        entries.append(legend_entry(label, linestyle=dashes(style), **marker))
    key_colour = GREY if plain_tables else COMPARISON.colour
    entries += [
        legend_entry(label, shaded(key_colour, shade)) for label, shade in sweeps.shades.items()
    ]
    if is_simulated:
        bars = "s.d. on risk" if figure.bars == "spread" else "s.e."
        entries.append(legend_entry(f"simulated, ± {bars}", marker="o", linestyle="none"))
    if entries:
        canvas.legend(entries)
    return canvas


@dataclass(frozen=True)
class Curve:
    """What one curve of each predictor shows, and how it differs from their others."""

    quantity: str
    series: str
    style: int  #: the number of its dashes
    shade: float
    is_comparison: bool


@dataclass
class Sweeps:
    """Draws panels on one canvas, so that a labelled series has the same dashes in all."""

    canvas: Canvas
    figure: FigureSettings
    styles: dict[str, int] = field(default_factory=dict)  #: the number of each label's dashes
    shades: dict[str, float] = field(default_factory=dict)  #: of the values that the legend shows

    def draw_panel(
        self, axes: Axes, table: pd.DataFrame, panel: PanelSettings, quantities: Sequence[str]
    ) -> None:
        """Draw these quantities of every predictor against the panel's x."""
        numerator, _, denominator = panel.x.partition("/")
        x = table[numerator] / table[denominator] if denominator else table[numerator]
        table = table.assign(x=x)
        if panel.compare:
            table = compared(table, panel.compare)
            axes.axhline(float(panel.compare.is_ratio), color=GREY, linewidth=0.6)
        # Swept settings that take several values at one x need curves of their own.
        others = [name for name in panel.swept if table.groupby("x")[name].nunique().max() > 1]
        shades = self._shades(table, others)
        drawn = []
        for values, group in table.groupby(others, sort=False) if others else [((), table)]:
            settings = dict(zip(others, values, strict=True))
            dashed = {name: value for name, value in settings.items() if name not in shades}
            shade = next((own[settings[name]] for name, own in shades.items()), 1.0)
            for quantity in quantities:
                labels = [series_label(dashed)] if dashed else []
                if len(quantities) > 1:
                    labels.append(QUANTITIES[quantity])
                style = 0
                if labels:
                    style = self.styles.setdefault(", ".join(labels), len(self.styles))
                series = " ".join([quantity, *(f"{name}={settings[name]}" for name in settings)])
                curve = Curve(quantity, series, style, shade, panel.compare is not None)
                drawn += self._draw_predictors(axes, group, curve)

        ylabel = ", ".join(QUANTITIES[quantity] for quantity in quantities)
        if panel.compare:
            ylabel = f"{ylabel}: {comparison_label(panel.compare)}"
        self.canvas.label(axes, setting_label(panel.x), ylabel, plain(panel.title))
        if table["x"].dtype.kind == "i":
            axes.locator_params("x", integer=True)
        if panel.xscale == "log" and table["x"].dtype.kind in "if" and table["x"].min() > 0:
            log_axis(axes, "x")
        if panel.yscale == "log":
            log_values(axes, np.minimum(drawn, panel.ymax or np.inf))
        for label, place in panel.marks.items():
            self.canvas.mark(axes, place, plain(label))
        if panel.ymax:
            axes.set_ylim(0 if panel.yscale == "linear" else None, panel.ymax)

    def _shades(self, table: pd.DataFrame, others: list[str]) -> dict[str, dict[float, float]]:
        """Return a shade for each value of the numeric setting with most values, if it has many."""
        counts = {name: table[name].nunique() for name in others if table[name].dtype.kind in "if"}
        if max(counts.values(), default=0) <= MOST_CURVES:
            return {}
        name = max(counts, key=lambda name: counts[name])
        values = sorted(table[name].unique())
        shades = dict(zip(values, np.linspace(LIGHTEST, DARKEST, len(values)), strict=True))
        for value in (values[0], values[len(values) // 2], values[-1]):
            self.shades[value_label(name, float(f"{value:.3g}"))] = shades[value]
        return {name: shades}

    def _draw_predictors(self, axes: Axes, table: pd.DataFrame, curve: Curve) -> list[float]:
        """Draw each predictor's theory and simulation, and return the values drawn."""
        drawn = []
        for name in _predictors_in(table):
            if PREDICTORS[name].floor and curve.quantity != "total":
                continue
            look, rows = LOOKS[name], Results(table[table["predictor"] == name], {}).rows
            if curve.is_comparison:
                name, look = "comparison", COMPARISON
            colour, series = shaded(look.colour, curve.shade), f"{name} {curve.series}"
            theory = over_repeats(rows(source="theory", quantity=curve.quantity))
            self.canvas.line(
                axes, f"{series} theory", theory.index, theory["value"], theory["error"],
                color=colour, linestyle=dashes(curve.style), linewidth=look.linewidth,
            )  # fmt: skip
            simulated = over_repeats(rows(source="simulation", quantity=curve.quantity))
            if len(simulated):
                bars = simulated["error"]
                if curve.quantity == "total" and self.figure.bars == "spread":
                    bars = over_repeats(rows(source="simulation", quantity="spread"))["value"]
                self.canvas.markers(
                    axes, f"{series} simulation", simulated.index, simulated["value"], bars,
                    color=colour, marker=look.marker, **marker_fill(curve.style, colour),
                )  # fmt: skip
            drawn += [*theory["value"], *simulated["value"]]
        return drawn


def marker_fill(style: int, colour: str) -> dict[str, str]:
    """Return how to fill the markers that go with the dashes of this number."""
    fills = [(colour, "full"), ("white", "full"), ("#bbbbbb", "full"), (colour, "left")]
    face, part = fills[style % len(fills)]
    return {"markerfacecolor": face, "fillstyle": part}


def shaded(colour: str, shade: float) -> str:
    """Return the colour, mixed with white for a shade below 1 and with black for one above."""
    rgb = np.array(to_rgb(colour))
    return to_hex(tuple(1 - shade * (1 - rgb) if shade <= 1 else rgb * (2 - shade)))


def predictor_entries(table: pd.DataFrame) -> list[Line2D]:
    """Return a legend entry for each predictor in a table, with a marker if it was simulated."""
    simulated = set(table["predictor"][table["source"] == "simulation"])
    entries = []
    for name in _predictors_in(table):
        look = LOOKS[name]
        marker = look.marker if name in simulated else ""
        entries.append(
            legend_entry(look.label, look.colour, marker=marker, linewidth=look.linewidth)
        )
    return entries


def over_repeats(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the mean at each x. With several repeats, its standard error is taken over them."""
    groups = rows.groupby("x", sort=rows["x"].dtype.kind in "if")
    with np.errstate(invalid="ignore"):
        spread = groups["value"].sem().fillna(0)
    error = spread.where(groups["value"].count() > 1, groups["error"].mean())
    return pd.DataFrame({"value": groups["value"].mean(), "error": error})


def _predictors_in(table: pd.DataFrame) -> list[str]:
    """Return a table's predictors in the order in which they are drawn."""
    return sorted(set(table["predictor"]), key=list(LOOKS).index)
