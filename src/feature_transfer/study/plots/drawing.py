"""Drawing any kind of figure from its tables, and saving it."""

import importlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import matplotlib.style
import pandas as pd
from matplotlib.figure import Figure

from feature_transfer.errors import InputError
from feature_transfer.files import atomic, write_table
from feature_transfer.model.kinds import is_own
from feature_transfer.study import own_code
from feature_transfer.study.plots.canvas import Canvas
from feature_transfer.study.plots.kinds import FigureSettings
from feature_transfer.study.plots.style import STYLE, own_looks
from feature_transfer.study.tables.reopening import ExperimentResults
from feature_transfer.study.tables.results import Results, read_results


@dataclass(frozen=True)
class Recipe:
    """All that a figure is drawn from. It is kept beside the results, to draw the figure again."""

    figure: FigureSettings
    tables: tuple[str, ...]  #: within the study's folder of results
    notes: tuple[str, ...]


def draw_recipe(recipe: Recipe, folder: Path) -> Canvas:
    """Return the figure of a recipe, from the results in this folder."""
    figure, paths = recipe.figure, [folder / table for table in recipe.tables]
    if not is_own(figure.kind):
        return draw(figure, read_results(paths), recipe.notes)
    experiments = {
        panel.experiment: ExperimentResults(path, panel.where)
        for panel, path in zip(figure.panels, paths, strict=True)
    }
    with _styled(figure):
        drawn = own_code.call(figure.kind, experiments, **json.loads(figure.parameters))
        if not isinstance(drawn, Figure):
            returned = type(drawn).__name__
            raise own_code.fault_in(figure.kind, f"must return a matplotlib Figure, not {returned}")
        tables = [found.table.assign(experiment=name) for name, found in experiments.items()]
        return _finished(Canvas.around(drawn, pd.concat(tables)), figure, recipe.notes)


def draw(figure: FigureSettings, tables: Mapping[str, Results], notes: Iterable[str]) -> Canvas:
    """Return a figure of one of our kinds. Each kind sees only the rows of its panels."""
    kept = [tables[panel.experiment].where(**panel.where) for panel in figure.panels]
    predictors = [name for found in kept for name in found.table.get("predictor", [])]
    with _styled(figure), own_looks(dict.fromkeys(predictors)):
        canvas = importlib.import_module(f"{__package__}.{figure.kind}").draw(figure, kept)
        return _finished(canvas, figure, notes)


def save(canvas: Canvas, figure: FigureSettings, pdf: str, png: str, csv: str) -> None:
    """Write the figure as PDF and PNG, and every number drawn in it as CSV."""
    with _styled(figure):
        with atomic(png) as partial:
            canvas.figure.savefig(partial, format="png", dpi=200)
        canvas.figure.set_layout_engine("none")  # the layout is settled, and slow to repeat
        with atomic(pdf) as partial:
            canvas.figure.savefig(partial, format="pdf", metadata={"CreationDate": None})
    write_table(csv, canvas.numbers().to_dict("list"))


def _finished(canvas: Canvas, figure: FigureSettings, notes: Iterable[str]) -> Canvas:
    if figure.size:
        canvas.figure.set_size_inches(figure.size[0], figure.size[1])
    for note in notes:
        canvas.footnote(note)
    if figure.reduced:
        canvas.footnote("Reduced size: a quick check, not the paper's settings.")
    return canvas


@contextmanager
def _styled(figure: FigureSettings) -> Iterator[None]:
    """Apply our style, and the user's on top of it."""
    with matplotlib.rc_context(STYLE):
        if figure.style:
            try:
                matplotlib.style.use(figure.style)
            except OSError:
                raise InputError(f"style: matplotlib cannot find {figure.style!r}") from None
        yield
