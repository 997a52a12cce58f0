import re
import sys

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from running import ROOT, SMALL, SNAKEMAKE, Study, call, copy_checkout

import feature_transfer as ft

LAUNCHER = [sys.executable, "-c", "from feature_transfer.launcher import main; main()"]


def test_own_matrices_give_the_librarys_numbers_and_own_text_stays_text(tmp_path):
    folder = tmp_path / "a folder"
    folder.mkdir()
    covariance, features = ft.ar_covariance(12, 0.8), ft.ar_features(12, 3, seed=5)
    np.save(folder / "my Σ.npy", covariance)
    np.savetxt(folder / "=b.csv", features, delimiter=";")
    experiment = {
        "covariance_file": "my Σ.npy",
        "snr": None,
        "n": 5,
        "sweep": {"features_file": ["=b.csv"]},
    }
    text = r"$5 or $\frac{ {x} <b> *"
    figure = {"experiments": [{"experiment": "own", "title": text}], "caption": text}
    study = Study(folder, experiments={"own": experiment}, figures={"own": figure})
    study.run()
    problem, values = ft.Problem(covariance, features), study.values("own")
    for name in ("rp", "ofp", "eep"):
        assert values[name, "theory", "total", 5] == pytest.approx(
            ft.optimize(problem, 5, name).value
        )
    assert set(study.table("own")["features_file"]) == {"./=b.csv"}
    study.run("--report", "report.html")
    assert "{x} &lt;b&gt; *" in (folder / "report.html").read_text("utf-8").replace("\\u0026", "&")
    np.save(folder / "my Σ.npy", -covariance)
    assert "my Σ.npy must be positive semidefinite" in study.run(fails=True)


def test_from_another_folder_and_as_a_module(tmp_path):
    direct = Study(tmp_path / "direct dir")
    direct.command()
    arguments = [
        "-s",
        ROOT / "Snakefile",
        "-d",
        direct.folder,
        "--configfile",
        direct.folder / "study.yaml",
    ]
    call([*SNAKEMAKE, "-c2", *arguments], tmp_path)
    (tmp_path / "outer.yaml").write_text(
        yaml.safe_dump({"mine": 1, "transfer": direct.config | {"name": "study"}})
    )
    (tmp_path / "Snakefile").write_text(
        'configfile: "outer.yaml"\n'
        f"module transfer:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n"
        "    config: config['transfer']\n"
        "use rule * from transfer as transfer_*\n"
    )
    call([*SNAKEMAKE, "-c2", "transfer_all"], tmp_path)
    pd.testing.assert_series_equal(Study(tmp_path).values(), direct.values())


def test_the_launcher_explains_itself_and_keeps_edited_examples(tmp_path):
    assert "--configfile" in call([*LAUNCHER, "--help"], tmp_path)
    assert "plot_decay" in call(
        [*LAUNCHER, "-n", "--configfile", "config/examples/sweep.yaml"], tmp_path
    )
    call([*LAUNCHER, "--init"], tmp_path)
    (tmp_path / "config/examples/sweep.yaml").write_text(
        yaml.safe_dump({"experiments": {"mine": SMALL}})
    )
    assert "kept" in call([*LAUNCHER, "--init"], tmp_path)
    assert "plot_mine" in call(
        [*LAUNCHER, "-n", "--configfile", "config/examples/sweep.yaml"], tmp_path
    )


def test_only_optimize_and_simulate_ask_for_the_gpu(tmp_path):
    study = Study(tmp_path, experiments={"small": SMALL | {"prior": "ols"}}, device="cuda")
    jobs = dict(re.findall(r"rule (\w+):\n(?:    .*\n)*?    resources: (.*)", study.run("-n")))
    assert {"generate", "upstream", "plot_small"} < jobs.keys()
    assert {rule for rule, needs in jobs.items() if "gpu=1" in needs} == {"optimize", "simulate"}


def test_local_jobs_take_turns_on_the_card(tmp_path):
    checkout = copy_checkout(tmp_path)
    with (checkout / "src/feature_transfer/stages/optimize.py").open("a") as file:
        file.write(
            "\nimport os, time\n_optimize = optimize\n"
            "def optimize(settings, *files):\n"
            "    os.mkdir('card')\n"
            "    time.sleep(1.5)\n"
            "    os.rmdir('card')\n"
            "    _optimize(settings | {'device': 'cpu'}, *files)\n"
        )
    study = Study(checkout, checkout, device="cuda", experiments={"a": {"p": 8}, "b": {"p": 9}})
    study.run()
    assert len(study.table("a")) == len(study.table("b")) > 0


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a card")
def test_cuda_without_a_card_fails_and_says_what_to_do(tmp_path):
    output = Study(tmp_path).run("--config", "device=cuda", fails=True)
    assert "no working CUDA card" in output and "set device to cpu" in output
    assert not list(tmp_path.rglob("optimize-*.npz"))
