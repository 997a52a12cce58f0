"""Rows that pretraining never sees, on which left-out tasks are then fitted and scored."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from feature_transfer.data.dataset import Dataset
from feature_transfer.data.table import Chunk, Table
from feature_transfer.few_shot.summary import Summary, summarise
from feature_transfer.model.draws import stream

#: Rows held out for a task, unless twice the largest n is more.
MAX_ROWS = 2000
#: Fewer are held out if all tasks' rows together would pass this many numbers.
MAX_ENTRIES = 5e7


@dataclass(frozen=True)
class Pool:
    """Held-out rows in their order, with the labels of tasks that have all of them."""

    tasks: list[str]
    features: np.ndarray
    labels: np.ndarray


def hold_out(
    table: Table, whole: Summary, dataset: Dataset, seed: int
) -> tuple[Summary, list[Pool]]:
    """Read the table again. Returns the upstream rows' summary, and the held-out rows.

    Tasks with rows of their own lose none: leaving the task out already hides them.
    """
    own_rows = not whole.shares_rows and dataset.split == "random"
    counts = {task: it.statistics.count for it in whole.designs for task in it.tasks}
    room = min(MAX_ROWS, MAX_ENTRIES / (len(whole.designs) * table.width))
    wanted, typical = max(room, 2 * max(dataset.n)), np.median(list(counts.values()))
    held: dict[str | None, list[Chunk]] = defaultdict(list)
    read: dict[str | None, int] = defaultdict(int)
    generator = stream(seed, "held-out rows")

    def places(chunk: Chunk) -> np.ndarray:
        """A number in [0, 1) for each row. The lowest are held out."""
        rows = len(chunk.labels)
        read[chunk.task] += rows
        if dataset.split == "order":
            total = whole.rows[chunk.task]
            return (total - read[chunk.task] + np.arange(rows)[::-1]) / total
        if chunk.task is None or own_rows:
            return generator.random(rows)
        # A row that several tasks repeat must be held out for all of them.
        hashes = pd.util.hash_pandas_object(pd.DataFrame(chunk.features), index=False).to_numpy()
        return pd.util.hash_array(hashes ^ np.uint64(seed)) / 2**64

    def upstream() -> Iterator[Chunk]:
        for chunk in table.chunks():
            share = min(dataset.held_out, wanted / typical)
            taken = places(chunk) < (wanted / whole.rows.get(chunk.task, 1) if own_rows else share)
            held[chunk.task].append(Chunk(chunk.features[taken], chunk.labels[taken]))
            yield Chunk(chunk.features[~taken], chunk.labels[~taken], chunk.task)

    summary = whole
    if own_rows:
        deque(upstream(), maxlen=0)
    else:
        summary = summarise(table.task_names, upstream())
    pools = []
    for task, chunks in held.items():
        names = np.array(table.task_names if task is None else [task], dtype=object)
        features = np.concatenate([chunk.features for chunk in chunks])
        labels = np.concatenate([chunk.labels for chunk in chunks])
        seen = ~np.isnan(labels)
        groups = [np.flatnonzero(seen.all(0)), *np.flatnonzero(~seen.all(0))[:, None]]
        for columns in filter(len, groups):
            rows = seen[:, columns[0]]
            pools.append(Pool(names[columns].tolist(), features[rows], labels[rows][:, columns]))
    return summary, pools
