"""A user's data set: which columns matter, and which tasks resemble each other."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from feature_transfer.files import inert
from feature_transfer.study.plots.canvas import Canvas
from feature_transfer.study.plots.kinds import FigureSettings
from feature_transfer.study.plots.style import plain
from feature_transfer.study.tables.results import Results

MOST_COLUMNS = 20
MOST_NAMED_TASKS = 40
LONGEST_NAME = 24
EFFECTS = {"shared": ("shared by all tasks", "#332288"), "varying": ("varying", "#E69F00")}


def draw(figure: FigureSettings, results: list[Results]) -> Canvas:
    """Return the columns' effects beside the tasks' resemblance."""
    (found,) = results
    canvas = Canvas(1, 2, row_height=3.5)
    canvas.axes[0, 0].get_gridspec().set_width_ratios([2, 3])
    _effects(canvas, canvas.axes[0, 0], found.arrays)
    _resemblance(canvas, canvas.axes[0, 1], found.arrays)
    return canvas


def _effects(canvas: Canvas, axes: Axes, learnt: Mapping[str, np.ndarray]) -> None:
    every = learnt["columns"].tolist()
    names = every[:MOST_COLUMNS]
    places = np.arange(len(names))
    for shift, (kind, (label, colour)) in zip((-0.2, 0.2), EFFECTS.items(), strict=True):
        effects = learnt[kind][:MOST_COLUMNS]
        axes.barh(places + shift, effects, height=0.4, color=colour, label=label)
        canvas.record(axes, kind, [inert(name) for name in names], effects)
    axes.set_yticks(places, [_short(name) for name in names], fontsize=7.5)
    axes.set_ylim(len(names) + 1.5 + len(names) // 10, -0.7)  # with room for the legend
    axes.tick_params(axis="y", length=0)
    axes.legend(loc="lower right")
    title = "columns" if names == every else f"top {len(names)} of {len(every):,} columns"
    canvas.label(axes, "effect / label deviation", "", title)


def _resemblance(canvas: Canvas, axes: Axes, learnt: Mapping[str, np.ndarray]) -> None:
    names, resemblance = learnt["tasks"].tolist(), learnt["resemblance"]
    lowest = min(resemblance.min(), 0.99)
    colours, lowest = ("RdBu_r", -1) if lowest < 0 else ("viridis", lowest)
    image = axes.imshow(resemblance, cmap=colours, vmin=lowest, vmax=1, interpolation="nearest")
    canvas.figure.colorbar(image, ax=axes, shrink=0.7, label="correlation of linear fits")
    safe_names = [inert(name) for name in names]
    for name, row in zip(safe_names, resemblance, strict=True):
        canvas.record(axes, name, safe_names, row)
    step = -(-len(names) // MOST_NAMED_TASKS)
    places, labels = range(0, len(names), step), [_short(name) for name in names[::step]]
    size = 7.5 if len(labels) <= 20 else 150 / len(labels) + 0.7
    axes.set_xticks(places, labels, rotation=90, fontsize=size)
    axes.set_yticks(places, labels, fontsize=size)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    canvas.label(axes, "", "", f"{len(names)} tasks, with similar ones together")


def _short(name: str) -> str:
    name = " ".join(name.split())
    half = LONGEST_NAME // 2
    return plain(name if len(name) <= LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}")
