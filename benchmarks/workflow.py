"""The workflow from nothing, and again when nothing has changed."""

import csv
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.timing import Rows, seconds, timed

ROOT = Path(__file__).resolve().parents[1]
COLUMNS = ["Workflow", "Jobs", "Run", "Longest job", "Largest job", "Second run"]


@dataclass(frozen=True)
class Usage:
    seconds: float
    megabytes: int


def snakemake(folder: str, *arguments: str | Path) -> None:
    command = [sys.executable, "-m", "snakemake", "-s", str(ROOT / "Snakefile"), "--quiet", "all"]
    done = subprocess.run([*command, *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)


def usage(benchmark: Path) -> Usage:
    """Read the file that Snakemake's `benchmark` directive wrote for a job."""
    with benchmark.open() as file:
        (row,) = csv.DictReader(file, delimiter="\t")
    megabytes = 0 if row["max_rss"] == "NA" else float(row["max_rss"]) * 2**20 / 1e6
    return Usage(float(row["s"]), round(megabytes))


def rows(seed: int, device: str) -> Rows:
    cores = os.cpu_count() or 1
    for name in ("config.yaml", "quick.yaml"):
        with tempfile.TemporaryDirectory() as folder:
            arguments = [f"--cores={cores}", f"--configfile={ROOT / 'config' / name}", "--config"]
            arguments += [f"seed={seed}", f"device={device}"]
            first, second = (timed(lambda: snakemake(folder, *arguments))[0] for _ in range(2))  # noqa: B023
            jobs = [usage(file) for file in Path(folder).glob("results/*/logs/*/*.tsv")]
        longest, peak = max(job.seconds for job in jobs), max(job.megabytes for job in jobs)
        yield [
            name,
            str(len(jobs)),
            seconds(first),
            seconds(longest),
            f"{peak} MB",
            seconds(second),
        ]
