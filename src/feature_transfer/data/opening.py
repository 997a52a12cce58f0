"""From a source to a table: for pretraining, which finds the encoding, or under a prior's own."""

import logging
import warnings
from dataclasses import replace

import numpy as np

from feature_transfer.data import cells, survey
from feature_transfer.data.cells import MISSING, CellError
from feature_transfer.data.columns import Column, LeftOut
from feature_transfer.data.dataset import Layout
from feature_transfer.data.encoding import Encoding, Faults, check_width
from feature_transfer.data.names import Names, check_distinct, folded, listed
from feature_transfer.data.roles import Roles, find, is_index, roles_in
from feature_transfer.data.source import Batch, Source, entries_per_row, naming
from feature_transfer.data.table import Table, label_count
from feature_transfer.errors import InputError

log = logging.getLogger(__name__)

#: The kinds of the columns are judged on at most this many rows and values, spread evenly.
SURVEY_ROWS = 50_000
SURVEY_ENTRIES = 2_000_000
#: The sample's pieces are joined when there are more, as each has an overhead for every column.
MOST_PIECES = 8
GOLDEN_RATIO = 0.6180339887498949
#: These marks for a gap can also be the name of a task, such as Namibia's or a control group's.
ALSO_NAMES = ("NA", "None")


def ranks_from(start: int, count: int) -> np.ndarray:
    """Return a rank between 0 and 1 for each of these rows.

    Multiples of the golden ratio spread the rows below any rank evenly, and follow no period.
    """
    return np.arange(start, start + count) * GOLDEN_RATIO % 1


def table_to_learn(source: Source, layout: Layout, roles: Roles | None = None) -> Table:
    """Return the table, with an encoding that is found from its labelled rows.

    `roles` are those of an X and a Y, in place of the layout's.
    """
    with naming(source.path):
        given_apart, roles = roles is not None, roles or roles_in(source, layout)
        check_width(len(roles.features))
        sample, rows = _sample_of(source)
        if not rows:
            raise InputError("too few rows: 0")
        table = _without_features(source, sample, roles.targets, roles.task, roles.task is not None)
        has_label = ~np.isnan(table.labels_of(sample, Faults())).all(1)
        if has_label.any():
            sample = sample.keeping(has_label)
        may_count_rows = not given_apart and len(roles.features) > 1
        kinds = _kinds(source, roles, sample, rows, may_count_rows)
        used = {place: kind for place, kind in kinds.items() if not isinstance(kind, LeftOut)}
        encoding = Encoding(
            columns=list(used.values()),
            left_out=_left_out(source, roles, kinds),
            task=None if roles.task is None else source.names[roles.task],
            targets=layout.targets,
            missing=layout.missing,
        )
        if not used:
            raise InputError(f"no column is left as a feature.\n{encoding}")
        check_width(len(encoding.features))
    return replace(table, encoding=encoding, features=list(used))


def table_to_predict(source: Source, encoding: Encoding, layout: Layout, old: list[str]) -> Table:
    """Return the table under an earlier encoding. `old` names the tasks that were learnt from.

    The task and label columns are the encoding's unless the layout sets them. Then they must exist.
    """
    names, lookup, given = source.names, Names(source.names), layout.model_fields_set
    with naming(source.path):
        features = encoding.places_among(names)
        if "task" in given:
            task = find("task", [layout.task] if layout.task else [], names)
        else:
            task = lookup.places_of(encoding.task) if encoding.task else []
        if "targets" in given:
            targets = find("targets", layout.targets, names)
        else:
            targets = [place for name in encoding.targets for place in lookup.matching(name)]
        ignored = [place for name in layout.ignore for place in lookup.matching(name)]
        known = [place for column in encoding.left_out for place in lookup.places_of(column.name)]
        taken = {*features, *task, *ignored, *([] if "targets" in given else known)}
        targets = [place for place in dict.fromkeys(targets) if place not in taken]
        if "targets" in given and not targets:
            raise InputError("targets names only columns that are features, or are ignored")
        check_distinct(names[place] for place in (*targets, *task))
        first = next(source.batches(), None)
        if first is None:
            raise InputError("it has no rows")
        was_long = encoding.task is not None and "task" not in given and len(targets) <= 1
        table = _without_features(source, first, targets, next(iter(task), None), was_long)
    accounted = {*taken, *targets, *known}
    others = [i for i in range(len(names)) if i not in accounted and not is_index(source, i)]
    if others:
        _note_unused([names[place] for place in others], bool(targets), table)
    if not targets:
        table = replace(table, label_names=[""] if table.is_long else old)
    return replace(table, encoding=encoding, features=features)


def _note_unused(names: list[str], has_labels: bool, table: Table) -> None:
    message = f"The prior does not know the columns {listed(names)}, so they are not used."
    if not has_labels:
        warnings.warn(f"{message} If one holds labels, name it under targets.", stacklevel=5)
    elif table.is_long and table.task is None:
        warnings.warn(f"{message} If one names the task, set task.", stacklevel=5)
    else:
        log.info("%s", message)


def _sample_of(source: Source) -> tuple[Batch, int]:
    """Return evenly spread rows of the source, and how many it has in all."""
    kept: list[tuple[Batch, np.ndarray]] = []
    rows, share = 0, 1.0
    for batch in source.batches():
        most_rows = min(SURVEY_ROWS, max(SURVEY_ENTRIES // entries_per_row(batch), 1000))
        ranks = ranks_from(rows, len(batch))
        rows += len(batch)
        kept.append((batch.keeping(ranks < share), ranks[ranks < share]))
        if rows * share > most_rows or len(kept) > MOST_PIECES:
            while rows * share > most_rows:
                share /= 2
            kept = [_as_one(kept, share)]
    if not kept:
        return Batch.of([], np.zeros(0)), 0
    return _as_one(kept, share)[0], rows


def _as_one(pieces: list[tuple[Batch, np.ndarray]], share: float) -> tuple[Batch, np.ndarray]:
    """Return the pieces' rows whose ranks lie below the share, in one piece, with those ranks."""
    ranks = np.concatenate([own for _, own in pieces])
    batch = Batch.joined([piece for piece, _ in pieces]).keeping(ranks < share)
    return Batch(batch.cells.combine_chunks(), batch.row_names), ranks[ranks < share]


def _without_features(
    source: Source, sample: Batch, targets: list[int], task: int | None, is_long: bool
) -> Table:
    label_names = []
    for place in targets:
        name = source.names[place]
        if cells.is_list(sample.column(place)):
            label_names += [f"{name}[{i}]" for i in range(label_count(sample, place))]
        else:
            label_names.append(name)
    is_long = is_long or task is not None
    if is_long and len(label_names) > 1:
        raise InputError(
            f"a table with a task column needs one label column, but has {listed(label_names)}"
        )
    no_task = _marks_for_no_task(source, sample, task)
    return Table(source, Encoding([]), [], targets, label_names, task, is_long, no_task)


def _marks_for_no_task(source: Source, sample: Batch, task: int | None) -> tuple[str, ...]:
    """Return the marks for a gap, less those that can be names if the other tasks have words."""
    marks = (*MISSING, *source.notation.missing)
    if task is None:
        return marks
    if cells.is_list(sample.column(task)):
        raise InputError(f"the task column {source.names[task]!r} holds lists, and not names")
    names = cells.as_text(sample.column(task), marks).drop_null()
    if len(names) and cells.matches(names, cells.NUMBER).all():
        return marks
    marks = (*(mark for mark in MISSING if mark not in ALSO_NAMES), *source.notation.missing)
    for name in set(ALSO_NAMES) & set(cells.as_names(sample.column(task), marks)[0]):
        log.info("%r is taken as the name of a task. If it is a gap, list it under missing.", name)
    return marks


def _kinds(
    source: Source, roles: Roles, sample: Batch, rows: int, may_count_rows: bool
) -> dict[int, Column | LeftOut]:
    kinds: dict[int, Column | LeftOut] = {}
    faults = Faults()
    for place in roles.features:
        name, is_chosen = source.names[place], place in roles.chosen
        own = sample.column(place)
        column = survey.Surveyed(name, own, source.notation, rows, is_chosen, may_count_rows)
        try:
            if place in roles.categories:
                kinds[place] = survey.as_category(column)
            else:
                kinds[place] = survey.kind_of(column)
        except CellError as error:
            faults.add(name, error, sample)
    if faults.by_column:  # name the other columns' faults in the same message
        used = {place: kind for place, kind in kinds.items() if not isinstance(kind, LeftOut)}
        if used:
            Encoding(list(used.values())).encode(sample, list(used), source.notation, faults)
        faults.check()
    return kinds


def _left_out(source: Source, roles: Roles, kinds: dict[int, Column | LeftOut]) -> list[LeftOut]:
    columns, others = [], {*roles.targets, roles.task}
    for place, name in enumerate(source.names):
        if isinstance(kind := kinds.get(place), LeftOut):
            columns.append(kind)
        elif kind is None and place not in others:
            reason = "as an index" if is_index(source, place) else "as you asked"
            columns.append(LeftOut(name, reason))
    return columns


def check_apart(features: list[str], labels: list[str]) -> None:
    """Refuse an X that has a column of Y. Names that are numbers only count the columns."""
    label_names = {folded(name) for name in labels if not name.isdigit()}
    if shared := [name for name in features if folded(name) in label_names]:
        raise InputError(
            f"X holds the label columns {listed(shared)}, which a new task will not have. Remove "
            "them from X, or rename them if they are other quantities."
        )
