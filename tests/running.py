"""Running the workflow as a user does."""

import copy
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from problems import tasks

ROOT = Path(__file__).resolve().parents[1]
SNAKEMAKE = [sys.executable, "-m", "snakemake"]
LAUNCHER = [sys.executable, "-m", "feature_transfer.cli"]
SMALL = {
    "p": 20,
    "q": 5,
    "predictors": ["rp", "eep"],
    "sweep": {"n": [6, 12, 30]},
    "simulation": {"designs": 6, "tasks": 4},
}
OWN_DATA = {"file": "tasks.csv", "targets": "y*", "n": 5, "draws": 1, "folds": 2}


def call(command, folder, fails=False, **options):
    """The command's output. It must fail or succeed as told."""
    done = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        timeout=1800, **options,
    )  # fmt: skip
    assert bool(done.returncode) == fails, done.stdout
    return done.stdout


def copy_checkout(folder):
    ignored = shutil.ignore_patterns("__pycache__")
    for name in ("src", "workflow", "envs", "config", "profiles"):
        shutil.copytree(ROOT / name, folder / name, ignore=ignored)
    for name in ("Snakefile", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


def append(path, text="\n# edited\n"):
    with path.open("a", encoding="utf-8") as file:
        file.write(text)


def replace_in(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


@contextmanager
def edited(path, text="\n# edited\n"):
    """The file has this text at its end while the block runs."""
    before = path.read_bytes()
    append(path, text)
    yield
    path.write_bytes(before)


def on_a_pretend_card(checkout, statement):
    """Make the GPU jobs of a copied checkout run this statement, and then compute on the CPU."""
    for name in ("optimize.py", "simulate.py"):
        start = f"import os, time\n{statement}\nwith job("
        replace_in(checkout / "workflow/scripts" / name, "with job(", start)
        replace_in(checkout / "workflow/scripts" / name, "snakemake.params.device", "'cpu'")


def write_tasks(path, seed=0):
    """A small wide table, whose label columns are y0 to y7."""
    X, Y, _ = tasks(rows=80, p=4, seed=seed)
    names = [*(f"x{i}" for i in range(4)), *(f"y{i}" for i in range(8))]
    pd.DataFrame(np.c_[X, Y], columns=names).to_csv(path, index=False)


class Study:
    """A folder with `study.yaml`. By default it holds one small experiment, called `small`."""

    def __init__(self, folder, checkout=ROOT, **config):
        self.folder, self.checkout, self.program = folder, checkout, SNAKEMAKE
        self.config = copy.deepcopy(config or {"experiments": {"small": SMALL}})

    def command(self, *arguments, cores=2):
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "study.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        where = ["-s", self.checkout / "Snakefile"] if self.checkout else []
        limit = ["--cores", str(cores)] if cores else []
        return [*self.program, *where, "--configfile", "study.yaml", *limit, *arguments]

    def run(self, *arguments, cores=2, **options):
        return call(self.command(*arguments, cores=cores), self.folder, **options)

    def pending(self, *arguments, **options):
        """The jobs that a run would execute, as `experiment/stage`."""
        return set(
            re.findall(
                r"log: results/study/logs/([\w-]+/[a-z]+)", self.run("-n", *arguments, **options)
            )
        )

    def table(self, name="small"):
        return pd.read_csv(self.folder / f"results/study/tables/{name}.csv")

    def values(self, name="small"):
        return self.table(name).set_index(["predictor", "source", "quantity", "n"])["value"]
