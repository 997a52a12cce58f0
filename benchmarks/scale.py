"""Each stage's time and memory at the paper's sizes and at ten times them, through the workflow."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.timing import Rows, seconds
from benchmarks.workflow import snakemake, usage
from feature_transfer.study.config.study import Study
from feature_transfer.study.planning.parts import parts_of_study

COLUMNS = ["Work", "Time", "Memory", "Time at 10×", "Memory at 10×", "Asked of Slurm at 10×"]


def experiments(times: int) -> dict[str, tuple[str, dict[str, Any]]]:
    """By title: the stage to report, and the experiment."""
    small = {"p": 200 * times, "q": 50 * times, "n": 100 * times, "predictors": "eep"}
    large = {"p": 600 * times, "q": 300 * times, "n": 300 * times, "predictors": "eep"}
    base: dict[str, Any] = {"predictors": "eep"}
    grid = {"from": 1, "to": 20, "points": 50 * times}
    return {
        "Σ and B⋆, p = 600": ("generate", large),
        "EEP, p = 200": ("optimize", small),
        "EEP, p = 600": ("optimize", large),
        "Minimax EEP, p = 200": ("optimize", small | {"objective": "worst"}),
        "EEP, p = 200, k = 50": ("optimize", small | {"k": 50 * times}),
        "OFP, p = 200": ("optimize", small | {"predictors": "ofp"}),
        "Simulation, p = 200": ("simulate", small | {"simulation": {"designs": 100}}),
        "1000 designs": ("simulate", base | {"simulation": {"designs": 1000 * times}}),
        "300 tasks a design": ("simulate", base | {"simulation": {"tasks": 300 * times}}),
        "50 grid points": ("optimize", base | {"sweep": {"snr": grid}}),
        "10⁶ upstream rows": ("upstream", base | {"prior": "noise_aware", "n_pre": 10**6 * times}),
        "EEP, diagonal Σ, p = 10,000": (
            "optimize",
            base | {"covariance": "power_law", "p": 10**4 * times},
        ),
    }


def rows(seed: int, device: str) -> Rows:
    os.environ["FEATURE_TRANSFER_WARM"] = ""  # so that each job's memory is its own
    for title in experiments(1):
        row = [title]
        for times in (1, 10):
            stage, experiment = experiments(times)[title]
            config = {"seed": seed, "device": device, "experiments": {"work": experiment}}
            (part,) = parts_of_study(Study.model_validate(config))["work"].values()
            cost = getattr(part, f"{stage}_cost")
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "scale.json").write_text(json.dumps(config))
                snakemake(
                    folder,
                    "--configfile=scale.json",
                    f"--cores={os.cpu_count()}",
                    f"--until={stage}",
                )
                used = usage(next(Path(folder).rglob(f"{stage}-*.tsv")))
            row += [
                seconds(used.seconds),
                f"{used.megabytes} MB" if used.megabytes else "not sampled",
            ]
        yield [*row, f"{cost.minutes} min, {cost.mem_mb} MB"]
