"""Print benchmark tables in Markdown. docs/performance.md explains them."""

import argparse
import importlib
import os
import platform
import secrets
from pathlib import Path

import torch

SUITES = {
    "speed": ["solvers", "extensions", "simulation", "pretraining", "workflow"],
    "scale": ["scale", "structure", "streaming", "commands"],
}
PARTS = [*(part for parts in SUITES.values() for part in parts), "accuracy", "raw_tables"]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument(
    "names",
    nargs="*",
    help=f"of {', '.join([*SUITES, *PARTS])} (default: speed), or accuracy FOLDER",
)
parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: a new one")
options = parser.parse_args()
folder = None
if options.names[-2:-1] == ["accuracy"] and Path(options.names[-1]).is_dir():
    folder = Path(options.names.pop())
chosen = [part for name in options.names or ["speed"] for part in SUITES.get(name, [name])]
if unknown := set(chosen) - set(PARTS):
    parser.error(f"no benchmark is called {unknown.pop()}")

hardware = torch.cuda.get_device_name() if options.device == "cuda" else platform.machine()
print(f"seed {options.seed}, {hardware}, {os.cpu_count()} cores, torch {torch.__version__}")
for part in chosen:
    if part == "accuracy" and folder:
        module = importlib.import_module("benchmarks.real_data")
        rows = module.rows(folder, options.seed)
    else:
        module = importlib.import_module(f"benchmarks.{part}")
        rows = module.rows(options.seed, options.device)
    print(f"\n| {' | '.join(module.COLUMNS)} |\n|{'---|' * len(module.COLUMNS)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
