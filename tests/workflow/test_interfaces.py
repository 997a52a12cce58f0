import re

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from running import (
    LAUNCHER,
    OWN_DATA,
    ROOT,
    SMALL,
    SNAKEMAKE,
    Study,
    call,
    copy_checkout,
    on_a_pretend_card,
    write_tasks,
)

import feature_transfer as ft


def test_own_matrices_give_the_librarys_numbers_and_own_text_stays_text(tmp_path):
    folder = tmp_path / "a folder"
    folder.mkdir()
    covariance, features = ft.ar_covariance(12, 0.8), ft.ar_features(12, 3, seed=5)
    np.save(folder / "my {Σ}.npy", covariance)
    np.savetxt(folder / "=b.csv", features, delimiter=";")
    experiment = {
        "covariance_file": "my {Σ}.npy",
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
    study.program, study.checkout = LAUNCHER, None
    study.run("--report")
    assert not (folder / "report.html").exists()  # that is the paper's
    assert "{x} &lt;b&gt; *" in (folder / "results/study/report.html").read_text("utf-8").replace(
        "\\u0026", "&"
    )
    np.save(folder / "my {Σ}.npy", -covariance)
    assert "my {Σ}.npy must be positive semidefinite" in study.run(fails=True)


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
    call([*SNAKEMAKE, "-c2"], tmp_path)
    pd.testing.assert_series_equal(Study(tmp_path).values(), direct.values())


@pytest.mark.parametrize("prefix", ["", "inner"])
def test_as_a_module_it_leaves_the_default_target_and_reads_what_the_parent_makes(tmp_path, prefix):
    write_tasks(tmp_path / "raw.csv")
    np.savetxt(tmp_path / "raw.txt", ft.ar_covariance(8))
    experiment = {"covariance_file": "made/raw.txt", "n": 4, "predictors": "rp"}
    config = {
        "name": "study",
        "datasets": {"own": OWN_DATA | {"file": "made/raw.csv"}},
        "experiments": {"small": experiment},
    }
    mine = "rule mine:\n    output: touch('figures/mine.pdf')\n"
    above, below = ("", mine) if prefix else (mine, "")
    (tmp_path / "Snakefile").write_text(
        f"{above}module transfer:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n"
        f"    config: {config!r}\n"
        + (f"    prefix: {prefix!r}\n" if prefix else "")
        + f"use rule * from transfer as transfer_*\n{below}"
        "rule prepare:\n    input: '{name}'\n    output: 'made/{name}'\n"
        "    shell: 'cp {input} {output}'\n"
    )
    call([*SNAKEMAKE, "-c2"], tmp_path)
    assert (tmp_path / "figures/mine.pdf").exists() and not list(tmp_path.rglob("results"))
    command, study = [*SNAKEMAKE, "-c2", "transfer_all"], Study(tmp_path / prefix)
    call(command, tmp_path)
    assert "Nothing to be done" in call(command, tmp_path)
    prior = study.folder / "results/study/datasets/own/prior.npz"
    centre, values = ft.load(prior).geometry.centre, study.values()
    write_tasks(tmp_path / "raw.csv", seed=1)
    np.savetxt(tmp_path / "raw.txt", ft.ar_covariance(8, 0.9))
    call(command, tmp_path)
    assert (ft.load(prior).geometry.centre != centre).all() and (study.values() != values).all()


def test_named_targets_ask_for_one_result_and_stay_out_of_the_rule_graph(tmp_path):
    write_tasks(tmp_path / "tasks.csv")
    experiments = {"small": SMALL | {"prior": "ols"}, "other": SMALL}
    study = Study(tmp_path, experiments=experiments, datasets={"own": OWN_DATA}, claims=True)
    table = {f"other/{job}" for job in ("generate", "optimize", "simulate", "collect")}
    assert study.pending("table_other") == table
    assert study.pending("plot_other") == table | {"other/figure"}
    assert study.pending("transfer_own") == {"own/transfer", "own/export"}
    assert study.pending("plot_own") == {"own/transfer", "own/export", "own/figure"}
    assert "claims/claims" in study.pending("claims")
    rules = re.findall(r'label = "(\w+)"', study.run("--rulegraph"))
    manual = (ROOT / "docs/architecture.md").read_text("utf-8")
    assert len(rules) == 11 and all(f"`{rule}`" in manual for rule in rules)


def test_the_launcher_explains_itself_and_keeps_edited_examples(tmp_path):
    assert "--configfile" in call([*LAUNCHER, "--help"], tmp_path)
    assert "figures/sweep/decay.pdf" in call(
        [*LAUNCHER, "-n", "--configfile", "config/examples/sweep.yaml"], tmp_path
    )
    call([*LAUNCHER, "--init"], tmp_path)
    (tmp_path / "config/examples/sweep.yaml").write_text(
        yaml.safe_dump({"experiments": {"mine": SMALL}})
    )
    assert "kept" in call([*LAUNCHER, "--init"], tmp_path)
    assert "figures/sweep/mine.pdf" in call(
        [*LAUNCHER, "-n", "--configfile", "config/examples/sweep.yaml"], tmp_path
    )


def test_only_optimize_and_simulate_ask_for_the_gpu(tmp_path):
    study = Study(tmp_path, experiments={"small": SMALL | {"prior": "ols"}}, device="cuda")
    jobs = dict(re.findall(r"rule (\w+):\n(?:    .*\n)*?    resources: (.*)", study.run("-n")))
    assert {"generate", "upstream", "figure"} < jobs.keys()
    assert {rule for rule, needs in jobs.items() if "gpu=1" in needs} == {"optimize", "simulate"}


def test_local_jobs_take_turns_on_the_card(tmp_path):
    checkout = copy_checkout(tmp_path)
    on_a_pretend_card(checkout, "os.mkdir('card'); time.sleep(1.5); os.rmdir('card')")
    study = Study(checkout, checkout, device="cuda", experiments={"a": {"p": 8}, "b": {"p": 9}})
    study.run()
    assert len(study.table("a")) == len(study.table("b")) > 0


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a card")
def test_cuda_without_a_card_fails_and_says_what_to_do(tmp_path):
    output = Study(tmp_path).run("--config", "device=cuda", fails=True)
    assert "no working CUDA card" in output and "set device to cpu" in output
    assert not list(tmp_path.rglob("solutions-*.npz"))
