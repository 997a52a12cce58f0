"""The workflow from nothing, against the sum of its jobs' compute."""

import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.timing import Rows, seconds, timed

ROOT = Path(__file__).resolve().parents[1]
COLUMNS = [
    "Workflow",
    "Jobs",
    "Run",
    "Start-up, scheduling and idle cores",
    "Largest job",
    "Second run",
]


@dataclass(frozen=True)
class Usage:
    seconds: float
    threads: int
    megabytes: int


def snakemake(folder: str, *arguments: str | Path) -> None:
    command = [sys.executable, "-m", "snakemake", "-s", str(ROOT / "Snakefile"), "--quiet", "all"]
    done = subprocess.run([*command, *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)


def usage(log: Path) -> Usage:
    found = re.search(r"computed in (\S+) s on (\d+) threads, in (\d+) MB", log.read_text("utf-8"))
    assert found
    return Usage(float(found[1]), int(found[2]), int(found[3]))


def rows(seed: int, device: str) -> Rows:
    cores = os.cpu_count() or 1
    for name in ("config.yaml", "quick.yaml"):
        with tempfile.TemporaryDirectory() as folder:
            arguments = [f"--cores={cores}", f"--configfile={ROOT / 'config' / name}", "--config"]
            arguments += [f"seed={seed}", f"device={device}"]
            first, second = (timed(lambda: snakemake(folder, *arguments))[0] for _ in range(2))  # noqa: B023
            jobs = [usage(log) for log in Path(folder).glob("results/*/logs/*/*.log")]
        share = 1 - sum(job.seconds * job.threads for job in jobs) / (cores * first)
        peak = max(job.megabytes for job in jobs)
        yield [name, str(len(jobs)), seconds(first), f"{share:.0%}", f"{peak} MB", seconds(second)]
