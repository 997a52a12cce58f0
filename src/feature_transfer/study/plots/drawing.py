"""Drawing any kind of figure from its tables, and saving it."""

import importlib
from collections.abc import Iterable, Mapping

import matplotlib

from feature_transfer.files import atomic, write_table
from feature_transfer.study.plots.canvas import Canvas
from feature_transfer.study.plots.kinds import FigureSettings
from feature_transfer.study.plots.style import STYLE
from feature_transfer.study.tables.results import Results


@matplotlib.rc_context(STYLE)
def draw(figure: FigureSettings, tables: Mapping[str, Results], notes: Iterable[str]) -> Canvas:
    """Return the figure, with the notes below it. Each kind sees only the rows of its panels."""
    kept = [tables[panel.experiment].where(**panel.where) for panel in figure.panels]
    canvas = importlib.import_module(f"{__package__}.{figure.kind}").draw(figure, kept)
    for note in notes:
        canvas.footnote(note)
    if figure.reduced:
        canvas.footnote("Reduced size: a quick check, not the paper's settings.")
    return canvas


@matplotlib.rc_context(STYLE)
def save(canvas: Canvas, pdf: str, png: str, csv: str) -> None:
    """Write the figure as PDF and PNG, and every number drawn in it as CSV."""
    with atomic(png) as partial:
        canvas.figure.savefig(partial, format="png", dpi=200)
    canvas.figure.set_layout_engine("none")  # the layout is settled, and slow to repeat
    with atomic(pdf) as partial:
        canvas.figure.savefig(partial, format="pdf", metadata={"CreationDate": None})
    write_table(csv, canvas.numbers().to_dict("list"))
