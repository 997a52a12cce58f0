"""Predictions for every row of a table, whose tasks may be old or new.

The rows are first sorted by task into a temporary file. Each task is then fitted once and predicts
its own rows, and the results are read back in the table's order. So neither all rows nor all fits
are ever in memory.
"""

import logging
import tempfile
from collections.abc import Callable, Iterator, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from feature_transfer.data.columns import Category
from feature_transfer.data.dataset import Layout
from feature_transfer.data.frames import collected, is_frame, with_columns
from feature_transfer.data.names import Names, check_spelling, counted, listed
from feature_transfer.data.reading import layout_of, read_rows
from feature_transfer.data.source import Batch
from feature_transfer.data.table import Table
from feature_transfer.data.writing import as_dataframe, write_rows
from feature_transfer.errors import InputError
from feature_transfer.few_shot.new_task import NewTasks, check_level
from feature_transfer.few_shot.prior import Prior
from feature_transfer.few_shot.progress import progress_bar
from feature_transfer.few_shot.rescaling import warn_if_rescaled
from feature_transfer.few_shot.sampling import read_labels
from feature_transfer.few_shot.shelf import Shelf
from feature_transfer.few_shot.tasks import Task, Tasks

log = logging.getLogger(__name__)

RESULTS = ("prediction", "lower", "upper")


class _Piece(NamedTuple):
    """The rows that one task has in one batch."""

    batch: int
    ticket: int  #: of their places in the batch, and their features


def predict_table(prior: Prior, table: Any, level: float, settings: Mapping[str, Any]) -> Any:
    """Return what `Prior.predict` does."""
    check_level(level)
    frame = collected(table) if is_frame(table) else None
    opened = open_for(prior, table if frame is None else frame, layout_of(settings))
    names, rows = result_names(opened), predictions(prior, opened, level)
    if frame is None:
        return as_dataframe(opened, names, rows)
    values = np.concatenate([own for _, own in rows])
    return with_columns(frame, dict(zip(names, values.T, strict=True)))


def write_predictions(
    prior: Prior, table: Table, level: float, output: Path, labelled: Tasks | None = None
) -> None:
    """Write a table's rows with their predictions. `labelled` spares reading its labels again."""
    write_rows(output, table, result_names(table), predictions(prior, table, level, labelled))


def open_for(prior: Prior, table: Any, layout: Layout) -> Table:
    """Return a frame's or a file's table under the prior's encoding."""
    return read_rows(table, layout, prior.encoding, [*prior.tasks, *prior.skipped])


def result_names(table: Table) -> list[str]:
    """Return the names of the columns that are added, which the table must not have already."""
    names = [f"{task}_{result}" for task in table.task_names for result in RESULTS] or [*RESULTS]
    if taken := [name for name in names if name in table.source.names]:
        raise InputError(
            f"the table already has the columns {listed(taken)}. Rename or remove them."
        )
    return names


def predictions(
    prior: Prior, table: Table, level: float, labelled: Tasks | None = None
) -> Iterator[tuple[Batch, np.ndarray]]:
    """Yield each batch of the table, with the values of its `result_names`."""
    with tempfile.TemporaryFile() as file:
        shelf = Shelf(file)
        pieces, lengths = _shelved(prior, table, shelf)
        rows = sum(lengths)
        names = table.task_names or [name for name in pieces if name is not None]
        check_spelling(names if table.is_long else [])
        labelled = read_labels(table) if labelled is None else labelled
        tasks = prior.old_rows.joined_with(labelled, names)
        _check_and_log(prior, tasks, rows)
        with progress_bar("predicting", "values", rows * len(table.label_names)) as bar:
            results = _predicted(prior, tasks, pieces, shelf, level, bar.update)
        with progress_bar("writing", "rows", rows) as bar:
            for number, (batch, length) in enumerate(zip_longest(table.source.batches(), lengths)):
                if batch is None or len(batch) != length:
                    raise InputError(f"{table.source.path} changed during the work. Run it again.")
                values = np.empty((len(batch), len(table.label_names), len(RESULTS)))
                for ticket in results[number]:
                    places, columns, block = shelf.get(ticket)
                    values[np.ix_(places, columns)] = block
                yield batch, values.reshape(len(batch), -1)
                bar.update(len(batch))


def _shelved(
    prior: Prior, table: Table, shelf: Shelf
) -> tuple[dict[str | None, list[_Piece]], list[int]]:
    """Return where each task's rows were put, and how many rows each batch has."""
    pieces: dict[str | None, list[_Piece]] = {}
    unseen: dict[str, str] = {}
    columns, lengths = list(zip(table.encoding.columns, table.features, strict=True)), []
    with progress_bar("reading", "rows") as bar:
        for number, (batch, by_task) in enumerate(table.pieces()):
            for places, chunk in by_task:
                ticket = shelf.put(places, chunk.features)
                pieces.setdefault(chunk.task, []).append(_Piece(number, ticket))
            for column, place in columns:
                if isinstance(column, Category) and column.name not in unseen:
                    found = column.unseen(batch.column(place), table.source.notation)
                    if found:
                        unseen[column.name] = found[0]
            if number == 0:
                first_rows = np.concatenate([chunk.features for _, chunk in by_task])[:1000]
                warn_if_rescaled(torch.tensor(first_rows), prior.geometry)
            lengths.append(len(batch))
            bar.update(len(batch))
    if unseen:
        examples = listed([f"{name}: {category}" for name, category in unseen.items()])
        log.info("Categories that pretraining did not see count as average, such as %s.", examples)
    return pieces, lengths


def _check_and_log(prior: Prior, tasks: Tasks, rows: int) -> None:
    old_names = Names([*prior.tasks, *prior.skipped])
    unlabelled = [task.name for task in tasks.tasks if not len(task.labels)]
    if unlabelled and not prior.best.needs_no_label:
        raise InputError(
            f"the tasks {listed(unlabelled)} have no label, and a prior of format 1 needs one. "
            "Pretrain again for one that does not."
        )
    old = sum(bool(len(task.labels) and old_names.places_of(task.name)) for task in tasks.tasks)
    counts = {
        "that the prior knows": old,
        "new with labels": len(tasks) - old - len(unlabelled),
        "with no label": len(unlabelled),
    }
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    log.info("Predicting %s of %s: %s.", counted(rows, "row"), counted(len(tasks), "task"), kinds)
    if "" in unlabelled and len(tasks) > 1:
        log.info("Rows that name no task are predicted as those of a new one.")


@torch.no_grad()
def _predicted(
    prior: Prior,
    tasks: Tasks,
    pieces: dict[str | None, list[_Piece]],
    shelf: Shelf,
    level: float,
    progress: Callable[[int], object],
) -> dict[int, list[int]]:
    """Return each batch's tickets, for the places of some rows and tasks and for their results."""
    results: dict[int, list[int]] = {}
    for fold, places in _groups(prior, tasks):
        group, own_prior = [tasks.tasks[place] for place in places], prior.without_fold(fold)
        if tasks.wide:
            fit, own, columns = fitted(own_prior, tasks, group), pieces[None], np.array(places)
        else:  # tasks of a long table have the same rows only if they have none
            fit, columns = fitted(own_prior, tasks, group[:1]), np.array([0])
            own = [piece for task in group for piece in pieces[task.name]]
        for piece in own:
            rows, features = shelf.get(piece.ticket)
            block = fit.mean_and_interval(torch.from_numpy(features), level).numpy()
            results.setdefault(piece.batch, []).append(shelf.put(rows, columns, block))
            progress(len(rows) * len(columns))
    return results


def _groups(prior: Prior, tasks: Tasks) -> Iterator[tuple[int | None, list[int]]]:
    """Yield the places of tasks that can share most of a fit, after their fold in the prior."""
    for places in tasks.with_the_same_rows():
        by_fold: dict[int | None, list[int]] = {}
        for place in places:
            task = tasks.tasks[place]
            fold = prior.fold_of(task.name) if len(task.labels) else None
            by_fold.setdefault(fold, []).append(place)
        yield from by_fold.items()


def fitted(prior: Prior, tasks: Tasks, group: list[Task], only_linear: bool = False) -> NewTasks:
    """Return the posterior of tasks that have labels in the same rows."""
    rows = tasks.features[group[0].rows]
    labels = torch.stack([task.labels for task in group], dim=1)
    return NewTasks(prior, only_linear, rows, labels, rows.new_ones(len(rows)))
