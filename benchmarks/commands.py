"""The three commands, each as a process of its own, on long tables as people have them."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import Rows, measured_process, seconds

COLUMNS = ["Rows", "Tasks", "Labelled", "Command", "Time", "Memory"]
#: The rows, the tasks and the share of rows that have a label.
SIZES = [(2_000, 20, 0.8), (100_000, 500, 0.2), (1_000_000, 500, 0.02)]


def table(count: int, tasks: int, labelled: float, seed: int) -> pd.DataFrame:
    """Return an id, a task, 16 numbers with gaps, two categories, a date and a label."""
    generator = np.random.default_rng(seed)
    X, owners = generator.standard_normal((count, 16)), generator.integers(tasks, size=count)
    slopes = generator.standard_normal(16) + 0.5 * generator.standard_normal((tasks, 16))
    kinds, days = generator.integers(6, size=(2, count)), generator.integers(1000, size=count)
    y = (X * slopes[owners]).sum(1) + 2 * np.abs(X[:, 0]) + kinds[0] + np.sin(days / 58.13)
    y += 2 * generator.standard_normal(count)
    X[generator.random(X.shape) < 0.002] = np.nan
    return (
        pd.DataFrame(X.round(3))
        .add_prefix("x")
        .assign(
            id=np.arange(count),
            store=np.char.add("store ", owners.astype(str)),
            colour=np.array(list("abcdef"))[kinds[0]],
            size=np.array(list("uvwxyz"))[kinds[1]],
            day=np.datetime64("2020-01-01") + days,
            y=np.where(generator.random(count) < labelled, y.round(2), np.nan),
        )
    )


def rows(seed: int, device: str) -> Rows:
    for count, tasks, labelled in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            table(count, tasks, labelled, seed).to_csv(Path(folder, "table.csv"), index=False)
            for command in ("pretrain", "predict", "predict --prior prior.npz", "evaluate"):
                name, *options = command.split()
                arguments = [name, "table.csv", "--task", "store", "--targets", "y", *options]
                program = [sys.executable, "-m", "feature_transfer.cli"]
                time, memory = measured_process([*program, *arguments], folder)
                sizes = [f"{count:,}", str(tasks), f"{round(count * labelled):,}"]
                yield [*sizes, f"`{command}`", seconds(time), f"{memory} MB"]
