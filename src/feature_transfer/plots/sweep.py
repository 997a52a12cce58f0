"""The configurable figure: quantities along a sweep. Lines are theory, markers simulation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from feature_transfer.plots.canvas import Canvas, key, log_axis, log_values
from feature_transfer.plots.style import (
    DASHES,
    PREDICTORS,
    QUANTITIES,
    plain,
    setting_label,
    value_label,
)
from feature_transfer.tables import Results

Json = dict[str, Any]


def draw(settings: Json, results: dict[str, Results]) -> Canvas:
    panels, quantities, flip = (
        settings["experiments"],
        settings["quantities"],
        settings["transpose"],
    )
    shape = (len(panels), len(quantities)) if flip else (len(quantities), len(panels))
    canvas = Canvas(*shape, row_height=2.6 if shape[0] == 1 else 2.05)
    grid = canvas.axes.T if flip else canvas.axes
    styles: dict[str, int] = {}  # a series keeps its dashes in every panel
    for i, names in enumerate(quantities):
        for j, panel in enumerate(panels):
            title = panel["title"] if flip or i == 0 else ""
            options = settings | {"title": title}
            draw_panel(
                canvas, grid[i, j], results[panel["experiment"]], panel, names, options, styles
            )
    shown = pd.concat(results[panel["experiment"]].table for panel in panels)
    if not any("total" in names for names in quantities):
        shown = shown[shown["predictor"] != "bayes"]
    canvas.legend(predictor_keys(shown) + style_keys(styles) + simulation_key(shown, settings))
    return canvas


def draw_panel(
    canvas: Canvas,
    axes: Axes,
    results: Results,
    panel: Json,
    quantities: Sequence[str],
    options: Json,
    styles: dict[str, int],
) -> None:
    x = panel["x"] or panel["swept"][0]
    table = results.rows(**panel["where"])
    top, _, bottom = x.partition("/")
    table = table.assign(x=table[top] / table[bottom] if bottom else table[top])
    others = _other_settings(table, [it for it in panel["swept"] if it not in panel["where"]])
    groups = list(table.groupby(others, sort=False)) if others else [((), table)]
    drawn, local = [], 0
    for values, group in groups:
        for quantity in quantities:
            parts = [value_label(*pair) for pair in zip(others, values, strict=True)]
            label = ", ".join(parts + [QUANTITIES[quantity]] * (len(quantities) > 1))
            style = styles.setdefault(label, local) if label else 0
            local += 1
            name = " ".join([quantity, *map("{}={}".format, others, values)])
            for predictor in PREDICTORS:
                if predictor != "bayes" or quantity == "total":
                    rows = group[group["predictor"] == predictor]
                    drawn += _series(canvas, axes, rows, predictor, quantity, name, style, options)
    ylabel = ", ".join(QUANTITIES[quantity] for quantity in quantities)
    canvas.label(axes, setting_label(x), ylabel, plain(options["title"]))
    if panel["xscale"] == "log" and table["x"].dtype.kind in "if" and table["x"].min() > 0:
        log_axis(axes, "x")
    if options["yscale"] == "log":
        log_values(axes, np.minimum(drawn, panel["ymax"] or np.inf))
    if panel["ymax"]:
        axes.set_ylim(0 if options["yscale"] == "linear" else None, panel["ymax"])


def predictor_keys(table: pd.DataFrame) -> list[Any]:
    present = set(table["predictor"])
    simulated = set(table["predictor"][table["source"] == "simulation"])
    return [
        key(
            look.label,
            look.colour,
            marker=look.marker if name in simulated else "",
            **_weight(name),
        )
        for name, look in PREDICTORS.items()
        if name in present
    ]


def style_keys(styles: dict[str, int]) -> list[Any]:
    return [key(label, linestyle=_dashes(style)) for label, style in styles.items()]


def simulation_key(table: pd.DataFrame, settings: Json) -> list[Any]:
    if not (table["source"] == "simulation").any():
        return []
    bars = "s.d. on risk" if settings["bars"] == "spread" else "s.e."
    return [key(f"simulated, ± {bars}", marker="o", linestyle="none")]


def over_repeats(rows: pd.DataFrame, x: str = "x") -> pd.DataFrame:
    """The mean at each x. With several repeats, its standard error is taken over them."""
    groups = rows.groupby(x, sort=rows[x].dtype.kind in "if")
    with np.errstate(invalid="ignore"):
        spread = groups["value"].sem().fillna(0)
    error = spread.where(groups["value"].count() > 1, groups["error"].mean())
    return pd.DataFrame({"value": groups["value"].mean(), "error": error})


def _series(
    canvas: Canvas,
    axes: Axes,
    rows: pd.DataFrame,
    predictor: str,
    quantity: str,
    name: str,
    style: int,
    options: Json,
) -> list[float]:
    """Draw one predictor's theory and simulation, and return the values drawn."""
    look, drawn = PREDICTORS[predictor], []
    for source in ("theory", "simulation"):
        chosen = rows[rows["source"] == source]
        if not (chosen["quantity"] == quantity).any():
            continue
        curve = over_repeats(chosen[chosen["quantity"] == quantity])
        series, x, y = f"{predictor} {name} {source}", curve.index, curve["value"]
        if source == "theory":
            looks = {"linestyle": _dashes(style)} | _weight(predictor)
            canvas.line(axes, series, x, y, curve["error"], color=look.colour, **looks)
        else:
            error = curve["error"]
            if quantity == "total" and options["bars"] == "spread":
                error = over_repeats(chosen[chosen["quantity"] == "spread"])["value"]
            face = (look.colour, "white", "#bbbbbb")[style % 3]
            canvas.markers(
                axes, series, x, y, error, color=look.colour, marker=look.marker, mfc=face
            )
        drawn += y.tolist()
    return drawn


def _other_settings(table: pd.DataFrame, swept: list[str]) -> list[str]:
    """The swept settings that take several values at one x, and so need curves of their own."""
    return [name for name in swept if table.groupby("x")[name].nunique().max() > 1]


def _dashes(style: int) -> Any:
    return DASHES[style] if style < len(DASHES) else (0, (2 + style, 1, *[1, 1] * (style - 3)))


def _weight(predictor: str) -> Json:
    """OFP and EEP often coincide, so the lower curve is the wider one."""
    return {"linewidth": {"bayes": 0.6, "ofp": 2.0, "relaxation": 2.0}.get(predictor, 1.2)}
