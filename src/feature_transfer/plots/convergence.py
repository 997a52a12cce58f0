"""Appendix G: Algorithm 1's objective at each step, above the exact optimum."""

from typing import Any

import numpy as np

from feature_transfer.plots.canvas import Canvas, key, log_axis
from feature_transfer.plots.style import DASHES, PREDICTORS, plain
from feature_transfer.plots.sweep import predictor_keys
from feature_transfer.tables import Results

#: A trace is thinned to about this many points.
POINTS = 600


def draw(settings: dict[str, Any], results: dict[str, Results]) -> Canvas:
    """The optimum is the `auto` solver's value at the same point if it ran, or the lower bound."""
    canvas = Canvas(1, 2, row_height=2.5)
    values, gaps = canvas.axes[0]
    styles: dict[str, int] = {}
    for panel in settings["experiments"]:
        found = results[panel["experiment"]]
        same = ["predictor", "repeat", *(name for name in panel["swept"] if name != "solver")]
        runs = found.rows(solver="adam", quantity="objective", **panel["where"])
        for _, run in (
            runs[runs["predictor"].isin(["ofp", "eep"])].drop_duplicates("case").iterrows()
        ):
            if (
                f"{run['case']}/arrays/trace" not in found.arrays
            ):  # n ≥ h leaves nothing to optimise
                continue
            exact = found.rows(solver="auto", quantity="objective", **run[same])
            bound = found.rows(case=run["case"], quantity="lower_bound")
            best = (exact if len(exact) else bound)["value"].iloc[0]
            trace = found.array(run["case"], "trace")
            steps = np.unique(np.linspace(0, len(trace) - 1, POINTS).astype(int))
            name = ", ".join(f"{name}: {run[name]}" for name in same[2:]) or "Algorithm 1"
            colour, dashes = (
                PREDICTORS[run["predictor"]].colour,
                styles.setdefault(name, len(styles)),
            )
            style = {"color": colour, "linestyle": DASHES[dashes % len(DASHES)]}
            series = f"{run['predictor']} {name}"
            canvas.line(values, series, steps, trace[steps], **style)
            canvas.line(values, f"{series} optimum", steps[[0, -1]], [best] * 2, lw=0.5, **style)
            canvas.line(gaps, series, steps, trace[steps] / (best or 1) - (best > 0), **style)
    canvas.label(values, "Adam step", "objective", "thin lines: the optimum")
    canvas.label(
        gaps, "Adam step", "objective / optimum − 1", "each curve ends at the stopping rule"
    )
    log_axis(values, "y")
    log_axis(gaps, "y")
    keys = [key(plain(name), linestyle=DASHES[i % len(DASHES)]) for name, i in styles.items()]
    canvas.legend(predictor_keys(runs) + keys)
    return canvas
