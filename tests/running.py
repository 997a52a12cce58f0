"""Running the workflow as a user does."""

import copy
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

ROOT = Path(__file__).resolve().parents[1]
SNAKEMAKE = [sys.executable, "-m", "snakemake"]
SMALL = {
    "p": 20,
    "q": 5,
    "predictors": ["rp", "eep"],
    "sweep": {"n": [6, 12, 30]},
    "simulation": {"designs": 6, "tasks": 4},
}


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

    def pending(self, *arguments):
        """The jobs that a run would execute, as `experiment/stage`."""
        return set(
            re.findall(r"log: results/study/logs/([\w-]+/[a-z]+)", self.run("-n", *arguments))
        )

    def table(self, name="small"):
        return pd.read_csv(self.folder / f"results/study/tables/{name}.csv")

    def values(self, name="small"):
        return self.table(name).set_index(["predictor", "source", "quantity", "n"])["value"]
