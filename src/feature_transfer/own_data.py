"""What the commands do with a user's table. The workflow's rules call the same functions."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from feature_transfer.data.dataset import Dataset, Layout
from feature_transfer.data.names import listed
from feature_transfer.data.reading import read_tasks
from feature_transfer.data.writing import check_writable
from feature_transfer.errors import InputError
from feature_transfer.few_shot.learning import learn
from feature_transfer.few_shot.loading import load
from feature_transfer.few_shot.new_task import check_level
from feature_transfer.few_shot.prediction import open_for, result_names, write_predictions
from feature_transfer.few_shot.progress import progress_bar
from feature_transfer.few_shot.sampling import log_reading, read_sample
from feature_transfer.settings import validated
from feature_transfer.study.plots.dataset_figures import DATASET_FIGURES, DatasetFigure

log = logging.getLogger(__name__)

#: The files that `evaluate` writes into its folder.
EVALUATION = (
    *("verdict.txt", "prior.npz", "learning_curve.csv", "learnt.csv", "learnt.npz"),
    *(f"{figure}.{suffix}" for figure in DATASET_FIGURES for suffix in ("pdf", "png")),
)


def predict(table: Path, output: Path, prior: Path | None, level: float, **settings: Any) -> None:
    """Write the table's predictions, from a saved prior or from one that its own labels give."""
    layout = validated(Layout, settings)
    check_level(level)
    _check_output(output, table, prior)
    check_writable(output)
    if prior is not None:
        if fixed := [key for key in ("features", "categories") if key in settings]:
            raise InputError(f"{fixed[0]} cannot be set, since the prior has its own encoding")
        loaded = load(prior)
        write_predictions(loaded, open_for(loaded, table, layout), level, output)
    else:
        opened = read_tasks(table, layout)
        result_names(opened)
        for _ in opened.pieces():  # a fault in an unlabelled row should not wait for pretraining
            pass
        tasks = read_sample(opened)
        log_reading(opened, tasks)
        learnt = learn(tasks, opened.encoding).without_labels()
        write_predictions(learnt, opened, level, output, tasks)
    log.info("Wrote %s, with %g%% intervals.", output, 100 * level)


def pretrain(table: Path, output: Path, **settings: Any) -> None:
    """Save the prior that the table's tasks give."""
    layout = validated(Layout, settings)
    _check_output(output, table)
    opened = read_tasks(table, layout)
    tasks = read_sample(opened)
    log_reading(opened, tasks)
    if tasks.unusable:
        log.info(
            "These tasks have too few labels to teach, or equal ones: %s.", listed(tasks.unusable)
        )
    prior = learn(tasks, opened.encoding)
    output.parent.mkdir(parents=True, exist_ok=True)
    prior.save(output)
    log.info("Wrote %s: %r.", output, prior)


def evaluate(table: Path, output: Path, seed: int, **settings: Any) -> None:
    """Write the verdict, the prior, the learning curve and what was learnt into a folder."""
    # Only this command needs the rivals and the plots, which take a second to load.
    from feature_transfer.few_shot.assessment import assess
    from feature_transfer.study.cache import CacheFile
    from feature_transfer.study.plots.drawing import draw, save
    from feature_transfer.study.tables.assessments import export_assessment
    from feature_transfer.study.tables.results import read_results

    dataset = validated(Dataset, settings | {"file": str(table)})
    if seed < 0:
        raise InputError("seed must not be negative")
    if output.exists() and not output.is_dir():
        raise InputError(f"{output} is a file, but evaluate writes a folder")
    for name in EVALUATION:
        _check_output(output / name, table)
    with progress_bar("evaluating", "folds", dataset.folds) as bar:
        assessment = assess(dataset, seed, bar.update)
    with _whole_folder(output) as folder:
        assessment.save(folder / "assessment.npz")
        with CacheFile(str(folder / "assessment.npz")) as file:
            verdict = export_assessment(file, folder)
        for kind in DATASET_FIGURES:
            figure = DatasetFigure(kind, table.stem).settings()
            notes = [verdict] if kind == "learning_curve" else []
            canvas = draw(figure, read_results([folder / f"{kind}.csv"]), notes)
            stem = folder / kind
            save(
                canvas, figure, pdf=f"{stem}.pdf", png=f"{stem}.png", csv=str(folder / "drawn.csv")
            )
    log.info("%s", verdict)
    log.info("Wrote the verdict, the figures and the prior to %s.", output)


@contextmanager
def _whole_folder(output: Path) -> Iterator[Path]:
    """Yield a temporary folder, whose results move to `output` once they are all there."""
    nearest = next(folder for folder in (output, *output.resolve().parents) if folder.is_dir())
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=nearest) as folder:
        yield Path(folder)
        output.mkdir(parents=True, exist_ok=True)
        for name in EVALUATION:
            Path(folder, name).replace(output / name)


def _check_output(output: Path, *inputs: Path | None) -> None:
    """Refuse an output that would replace an input, or that could not be written."""
    for given in filter(None, inputs):
        if given.is_dir() and output.resolve().is_relative_to(given.resolve()):
            raise InputError(f"{output} would become part of the table {given}. Write elsewhere.")
        if output.exists() and given.exists() and output.samefile(given):
            raise InputError(f"the output {output} would overwrite the input. Choose another name.")
    if output.is_dir():
        raise InputError(f"the output {output} is a folder, and a file's name is needed")
    nearest = next(folder for folder in output.resolve().parents if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"cannot write {output}: {nearest} is no folder that you may write to")
