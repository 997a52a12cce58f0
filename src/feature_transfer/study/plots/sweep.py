"""The configurable figure: quantities along a sweep. Lines are theory, markers simulation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from feature_transfer.solvers.predictors import PREDICTORS
from feature_transfer.study.plots.canvas import Canvas, legend_entry, log_axis, log_values
from feature_transfer.study.plots.kinds import FigureSettings, PanelSettings
from feature_transfer.study.plots.style import (
    LOOKS,
    QUANTITIES,
    dashes,
    plain,
    series_label,
    setting_label,
)
from feature_transfer.study.tables.results import Results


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

    shown = pd.concat(found.table for found in results)
    if not any("total" in quantities for quantities in figure.quantities):
        floors = [name for name, predictor in PREDICTORS.items() if predictor.floor]
        shown = shown[~shown["predictor"].isin(floors)]
    entries = predictor_entries(shown)
    entries += [legend_entry(label, linestyle=dashes(i)) for label, i in sweeps.styles.items()]
    if (shown["source"] == "simulation").any():
        bars = "s.d. on risk" if figure.bars == "spread" else "s.e."
        entries.append(legend_entry(f"simulated, ± {bars}", marker="o", linestyle="none"))
    canvas.legend(entries)
    return canvas


@dataclass
class Sweeps:
    """Draws panels on one canvas, so that a labelled series has the same dashes in all."""

    canvas: Canvas
    figure: FigureSettings
    styles: dict[str, int] = field(default_factory=dict)  #: the number of each label's dashes

    def draw_panel(
        self, axes: Axes, table: pd.DataFrame, panel: PanelSettings, quantities: Sequence[str]
    ) -> None:
        """Draw these quantities of every predictor against the panel's x."""
        x = panel.x or panel.swept[0]
        numerator, _, denominator = x.partition("/")
        table = table.assign(x=table[numerator] / table[denominator] if denominator else table[x])
        # Swept settings that take several values at one x need curves of their own.
        others = [name for name in panel.swept if table.groupby("x")[name].nunique().max() > 1]
        groups = list(table.groupby(others, sort=False)) if others else [((), table)]
        drawn = []
        for values, group in groups:
            settings = dict(zip(others, values, strict=True))
            for quantity in quantities:
                labels = [series_label(settings)] if settings else []
                if len(quantities) > 1:
                    labels.append(QUANTITIES[quantity])
                style = 0
                if labels:
                    style = self.styles.setdefault(", ".join(labels), len(self.styles))
                series = " ".join([quantity, *(f"{name}={settings[name]}" for name in settings)])
                drawn += self._draw_predictors(axes, group, quantity, series, style)

        ylabel = ", ".join(QUANTITIES[quantity] for quantity in quantities)
        self.canvas.label(axes, setting_label(x), ylabel, plain(panel.title))
        if table["x"].dtype.kind == "i":
            axes.locator_params("x", integer=True)
        if panel.xscale == "log" and table["x"].dtype.kind in "if" and table["x"].min() > 0:
            log_axis(axes, "x")
        if self.figure.yscale == "log":
            log_values(axes, np.minimum(drawn, panel.ymax or np.inf))
        for label, place in panel.marks.items():
            self.canvas.mark(axes, place, plain(label))
        if panel.ymax:
            axes.set_ylim(0 if self.figure.yscale == "linear" else None, panel.ymax)

    def _draw_predictors(
        self, axes: Axes, table: pd.DataFrame, quantity: str, series: str, style: int
    ) -> list[float]:
        """Draw each predictor's theory and simulation, and return the values drawn."""
        drawn = []
        for name in _predictors_in(table):
            if PREDICTORS[name].floor and quantity != "total":
                continue
            look, rows = LOOKS[name], Results(table[table["predictor"] == name], {}).rows
            theory = over_repeats(rows(source="theory", quantity=quantity))
            self.canvas.line(
                axes, f"{name} {series} theory", theory.index, theory["value"], theory["error"],
                color=look.colour, linestyle=dashes(style), linewidth=look.linewidth,
            )  # fmt: skip
            simulated = over_repeats(rows(source="simulation", quantity=quantity))
            if len(simulated):
                bars = simulated["error"]
                if quantity == "total" and self.figure.bars == "spread":
                    bars = over_repeats(rows(source="simulation", quantity="spread"))["value"]
                face = (look.colour, "white", "#bbbbbb")[style % 3]
                self.canvas.markers(
                    axes, f"{name} {series} simulation", simulated.index, simulated["value"], bars,
                    color=look.colour, marker=look.marker, markerfacecolor=face,
                )  # fmt: skip
            drawn += [*theory["value"], *simulated["value"]]
        return drawn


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
