"""`pretrain` on files of 500 features and 200 tasks. It needs about 4 GB of temporary space."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow
from pyarrow import csv, parquet

from benchmarks.timing import Rows, measured_process, seconds

COLUMNS = ["File", "Rows", "Time", "Memory"]
NAMES = [f"x{i}" for i in range(500)] + [f"y{i}" for i in range(200)]
BLOCK = 100_000


def rows(seed: int, device: str) -> Rows:
    generator = np.random.default_rng(seed)
    X = generator.standard_normal((BLOCK, 500), np.float32)
    Y = X @ generator.standard_normal((500, 200), np.float32)
    Y += 5 * generator.standard_normal(Y.shape, np.float32)
    block = pyarrow.table(list(np.c_[X, Y].round(2).T), NAMES)
    for kind, writer in (("parquet", parquet.ParquetWriter), ("csv", csv.CSVWriter)):
        for copies in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"tasks.{kind}")
                with writer(path, block.schema) as file:
                    for _ in range(copies):
                        file.write_table(block)
                command = [sys.executable, "-m", "feature_transfer.cli", "pretrain", str(path)]
                time, memory = measured_process([*command, "--targets", "y*"], folder)
            yield [kind, f"{copies * BLOCK:,}", seconds(time), f"{memory} MB"]
