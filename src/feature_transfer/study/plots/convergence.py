"""Appendix G: Algorithm 1's objective at each step, above the exact optimum."""

import numpy as np
import pandas as pd

from feature_transfer.study.plots.canvas import Canvas, legend_entry, log_axis
from feature_transfer.study.plots.kinds import FigureSettings
from feature_transfer.study.plots.style import LOOKS, dashes, plain
from feature_transfer.study.plots.sweep import predictor_entries
from feature_transfer.study.tables.results import Results

#: A trace is thinned to about this many points.
POINTS = 600


def draw(figure: FigureSettings, results: list[Results]) -> Canvas:
    """Return the objective of each run, and beside it the run's excess over the optimum."""
    canvas = Canvas(1, 2, row_height=2.5)
    values, gaps = canvas.axes[0]
    styles: dict[str, int] = {}  # the number of each label's dashes
    drawn = []
    all_runs = [found.rows(solver="adam", quantity="objective") for found in results]
    for panel, found, runs in zip(figure.panels, results, all_runs, strict=True):
        others = [name for name in panel.swept if name != "solver"]
        for _, run in runs.drop_duplicates("case").iterrows():
            # There is no trace for n ≥ h, nor for a predictor that Algorithm 1 does not cover.
            if not found.has_array(run["case"], "trace"):
                continue
            trace, optimum = found.array(run["case"], "trace"), _optimum(found, run, others)
            steps = np.unique(np.linspace(0, len(trace) - 1, POINTS).astype(int))
            excess = trace[steps] / optimum - 1 if optimum > 0 else trace[steps]
            label = ", ".join(f"{name}: {run[name]}" for name in others)
            drawn.append(run)
            series = f"{run['predictor']} {label or 'Algorithm 1'}"
            style = {
                "color": LOOKS[run["predictor"]].colour,
                "linestyle": dashes(styles.setdefault(label, len(styles))),
            }
            ends = [steps[0], steps[-1]]
            canvas.line(values, series, steps, trace[steps], **style)
            canvas.line(values, f"{series} optimum", ends, [optimum, optimum], lw=0.5, **style)
            canvas.line(gaps, series, steps, excess, **style)
    canvas.label(values, "Adam step", "objective", "thin lines: the optimum")
    canvas.label(
        gaps, "Adam step", "objective / optimum − 1", "each curve ends at the stopping rule"
    )
    log_axis(values, "y")
    log_axis(gaps, "y")
    entries = predictor_entries(pd.DataFrame(drawn, columns=all_runs[0].columns))
    entries += [
        legend_entry(plain(label), linestyle=dashes(i)) for label, i in styles.items() if label
    ]
    if entries:
        canvas.legend(entries)
    return canvas


def _optimum(results: Results, run: pd.Series, others: list[str]) -> float:
    """Return the `auto` solver's value at the same point if it ran, or else the lower bound."""
    same_point = run[["predictor", "repeat", *others]]
    rows = results.rows(solver="auto", quantity="objective", **same_point)
    if rows.empty:
        rows = results.rows(case=run["case"], quantity="lower_bound")
    return rows["value"].iloc[0]
