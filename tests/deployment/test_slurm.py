import re

import pandas as pd
import pytest
from running import ROOT, SMALL, Study, call, copy_checkout, on_a_pretend_card
from slurm import cluster

pytestmark = pytest.mark.deployment
ON_SLURM = [
    *("--profile", ROOT / "profiles/slurm", "--slurm-no-account"),
    *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
]


@pytest.fixture
def slurm():
    with cluster() as environment:
        yield environment


def received(environment):
    """What Slurm knows of each job, in order of submission."""
    lines = call(["scontrol", "--oneliner", "show", "jobs"], ROOT, env=environment).splitlines()
    jobs = [dict(re.findall(r"(\S+?)=(\S*)", line)) for line in lines]
    for job in jobs:
        job["rule"] = re.match(r"rule_([a-z]+)", job["Comment"])[1]
    return sorted(jobs, key=lambda job: int(job["JobId"]))


def test_only_heavy_jobs_are_queued_with_the_threads_of_their_rule(tmp_path, slurm, reference):
    experiments = {"small": SMALL, "large": {"p": 1000, "predictors": "rp"}}
    study = Study(tmp_path / "a folder", experiments=experiments)
    study.run(*ON_SLURM, cores=None, env=slurm)
    pd.testing.assert_series_equal(study.values(), reference)
    jobs = received(slurm)
    queued = sorted((job["rule"], job["NumCPUs"]) for job in jobs)
    assert queued == [("optimize", "1"), ("optimize", "4"), ("simulate", "1")]
    assert not any(
        "gpu" in str(job.get(it)) for job in jobs for it in ("TresPerJob", "TresPerNode")
    )


@pytest.mark.parametrize(("flag", "field"), [("gpus", "TresPerJob"), ("gres", "TresPerNode")])
def test_optimize_and_simulate_get_the_gpu_by_the_chosen_flag(tmp_path, slurm, flag, field):
    checkout = copy_checkout(tmp_path)
    # The dummy card runs no kernel, so this copy computes on the CPU once it has been given one.
    on_a_pretend_card(checkout, "assert os.getenv('CUDA_VISIBLE_DEVICES')")
    study = Study(checkout, checkout)
    study.config |= {"device": "cuda", "cluster": {"gpu_flag": flag, "gpu_partition": "gpu"}}
    study.config["experiments"]["other"] = {"p": 8}
    study.config["datasets"] = {"own": {"example": "photographs", "n": 5, "draws": 1, "folds": 2}}
    study.run(*ON_SLURM, cores=None, env=slurm | {"CUDA_VISIBLE_DEVICES": ""})
    first, second = (job for job in received(slurm) if job["rule"] == "optimize")
    assert second["SubmitTime"] < first["EndTime"]  # Slurm shares the cards out, not Snakemake
    asked = {
        job["rule"]: (
            job["Partition"],
            [it for it in job if it.startswith("Tres") and "gpu" in job[it]],
        )
        for job in received(slurm)
    }
    assert asked == {
        "optimize": ("gpu", [field]),
        "simulate": ("gpu", [field]),
        "transfer": ("cpu", []),
    }


def test_a_retry_gets_twice_the_memory_and_time(tmp_path, slurm):
    (tmp_path / "indefinite.csv").write_text("1,2\n2,1\n")
    study = Study(tmp_path, experiments={"a": {"covariance_file": "indefinite.csv"}})
    study.run(*ON_SLURM, "--retries", "1", cores=None, env=slurm, fails=True)
    first, second = received(slurm)
    for field, amount in (("MinMemoryNode", r"\d+"), ("TimeLimit", r"(?<=:)\d+")):
        assert int(re.search(amount, second[field])[0]) == 2 * int(
            re.search(amount, first[field])[0]
        )


def test_a_queued_job_runs_the_users_own_predictor(tmp_path, slurm):
    (tmp_path / "mine.py").write_text(
        "import os, feature_transfer as ft\n"
        "def same(problem, n, scale):\n"
        "    assert os.getenv('SLURM_JOB_ID')\n"
        "    return ft.Representation(scale * problem.features)\n"
    )
    experiment = {
        "p": 8,
        "n": 4,
        "predictors": ["oracle", "mine.py:same"],
        "parameters": {"scale": 1},
    }
    study = Study(tmp_path, experiments={"small": experiment})
    study.run(*ON_SLURM, cores=None, env=slurm)
    risks = study.values().xs("total", level="quantity")
    assert len(risks) == 2 and risks.iloc[1] == pytest.approx(risks.iloc[0])
