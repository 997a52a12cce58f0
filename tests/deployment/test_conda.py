import json
import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from problems import shops
from running import ROOT, SMALL, Study, call

pytestmark = pytest.mark.deployment


def test_every_rule_runs_in_its_environment_and_gives_the_same_numbers(tmp_path, bare_launcher):
    experiments = {
        "small": SMALL | {"m": 12, "predictors": ["rp", "oracle", "eep", "spectrum"]},
        "estimated": SMALL | {"prior": "noise_aware", "n_pre": 60},
    }
    datasets = {"photographs": {"example": "photographs", "n": [10], "draws": 2, "folds": 2}}
    config = {"experiments": experiments, "datasets": datasets, "claims": True}
    here, there = (Study(tmp_path / name, **config) for name in ("venv", "under conda"))
    here.run()
    there.program = bare_launcher
    there.run("--sdm", "conda", "--conda-prefix", ROOT / ".ci/tools/envs")
    for name in experiments:
        np.testing.assert_allclose(there.values(name), here.values(name), rtol=1e-8, atol=1e-14)
    verdicts = [
        it.folder / "results/study/datasets/photographs/verdict.txt" for it in (here, there)
    ]
    assert verdicts[0].read_text() == verdicts[1].read_text()
    record = json.loads((there.folder / "results/study/tables/small.json").read_text())
    assert (
        f"python={record['environments'][0]['python']}"
        in (ROOT / "envs/torch-cpu.yaml").read_text()
    )


def test_a_copy_installed_in_the_environment_does_not_run(tmp_path, bare_launcher):
    study = Study(tmp_path, experiments={"small": {"p": 8, "n": 4, "predictors": "rp"}})
    study.program = bare_launcher
    conda = ("--sdm", "conda", "--conda-prefix", ROOT / ".ci/tools/envs")
    study.run(*conda, "--conda-create-envs-only")
    sites = {path.resolve() for path in ROOT.glob(".ci/tools/envs/*/lib/python*/site-packages")}
    assert sites
    try:
        for site in sites:
            (site / "feature_transfer.py").write_text("raise SystemExit('the installed copy ran')")
        study.run(*conda)
    finally:
        for site in sites:
            (site / "feature_transfer.py").unlink()
    assert len(study.table()) == 6


def test_the_cuda_environment_solves_to_a_cuda_build(tmp_path):
    command = ["conda", "env", "create", "--dry-run", "--prefix", tmp_path / "cuda", "--file"]
    environment = os.environ | {"CONDA_OVERRIDE_CUDA": "12.9"}
    output = call([*command, ROOT / "envs/torch-cuda.yaml"], tmp_path, env=environment)
    assert re.search(r"pytorch-2\.10\.0-cuda", output), output


def test_own_code_and_a_workbook_work_under_conda(tmp_path, bare_launcher):
    shutil.copytree(ROOT / "config", tmp_path / "config")
    config = yaml.safe_load((ROOT / "config/examples/own_code.yaml").read_text("utf-8"))
    table = shops(count=6, rows=20)
    table.to_excel(tmp_path / "shops.xlsx", index=False)
    dataset = {"file": "shops.xlsx", "task": "shop", "targets": "sales", "predict": True}
    study = Study(
        tmp_path, **config, datasets={"shops": dataset | {"n": 5, "draws": 1, "folds": 2}}
    )
    study.program = bare_launcher
    study.run("--sdm", "conda", "--conda-prefix", ROOT / ".ci/tools/envs")
    assert (tmp_path / "figures/study/spectra.pdf").is_file()
    predictions = pd.read_csv(tmp_path / "results/study/datasets/shops/predictions.csv")
    assert predictions["prediction"].corr(table["sales"]) > 0.9
