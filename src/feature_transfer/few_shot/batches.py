"""Many tasks' regressions, stacked so that small ones are decomposed together."""

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from feature_transfer.upstream.posterior import Regressions

BATCH_ENTRIES = 2**21

#: Regressions, with the number of each task in the shape (designs, tasks).
Batch = tuple[Regressions, Tensor]


def batched(single: list[Batch]) -> list[Batch]:
    """Designs of one task each and of similar size, stacked with rows of zeros as padding."""
    batches = [batch for batch in single if batch[1].numel() > 1]
    single = sorted((it for it in single if it[1].numel() == 1), key=lambda it: it[0].rows.shape[1])
    while single:
        run = [single.pop()]
        largest = run[0][0].rows
        while (
            single
            and len(run) * largest.numel() < BATCH_ENTRIES
            and 2 * single[-1][0].rows.numel() > largest.numel()
        ):
            run.append(single.pop())
        data, tasks = zip(*run, strict=True)
        stacked = Regressions(
            pad_sequence([it.rows[0] for it in data], batch_first=True),
            pad_sequence([it.labels[0] for it in data], batch_first=True),
            torch.cat([it.residual for it in data]),
            torch.cat([it.freedom for it in data]),
        )
        batches.append((stacked, torch.cat(tasks)))
    return batches


def chosen_tasks(batches: list[Batch], wanted: Tensor) -> list[Batch]:
    """A batch has one design or one task for each, so the wanted tasks form a block."""
    chosen = []
    for data, tasks in batches:
        if wanted[tasks].any():
            d, t = wanted[tasks].any(1), wanted[tasks].any(0)
            part = Regressions(
                data.rows[d], data.labels[d][..., t], data.residual[d][:, t], data.freedom[d]
            )
            chosen.append((part, tasks[d][:, t]))
    return chosen
