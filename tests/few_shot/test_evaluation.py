import numpy as np
import pandas as pd
import pytest
from problems import tasks
from running import Study

import feature_transfer as ft
from feature_transfer.data.arrays import read_arrays
from feature_transfer.data.dataset import Dataset
from feature_transfer.few_shot.evaluation import evaluate
from feature_transfer.few_shot.holdout import hold_out
from feature_transfer.few_shot.summary import summarise
from feature_transfer.few_shot.verdict import verdict


def held_out(x, y, **options):
    table, dataset = read_arrays(x, y), Dataset(file="data.csv", **options)
    return *hold_out(table, summarise(table.task_names, table.chunks()), dataset, 0), dataset


def test_related_tasks_help_as_forecast():
    errors, forecasts = evaluate(*held_out(*tasks(900, 30, 24)[:2], n=[10, 20, 60], draws=6), 0)
    realised, told = (it.groupby(level=0).mean() for it in (errors, forecasts))
    np.testing.assert_allclose(
        told[["rp", "transfer"]][1:], realised[["rp", "transfer"]][1:], rtol=0.2
    )
    assert verdict(errors).startswith("Transfer helps with 10, 20 or 60 labels")


@pytest.mark.parametrize("seed", range(3))
def test_unrelated_tasks_do_not_help_even_if_their_noise_is_shared(seed):
    x, y, _ = tasks(400, 30, 16, rank=None, seed=seed)
    y += np.random.default_rng(seed + 9).normal(size=(400, 1))
    errors, _ = evaluate(*held_out(x, y, n=[10, 30, 60], draws=4), 0)
    assert verdict(errors).startswith("Transfer does not help here")


def test_the_verdict_counts_the_labels_saved():
    index = pd.MultiIndex.from_product([[10, 100], ["a", "b"]])
    ridge = np.array([1, 1, 0.1, 0.1])
    errors = pd.DataFrame({"mean": 2, "ridge": ridge, "control": ridge, "transfer": 0.25}, index)
    assert "75% below" in verdict(errors)
    assert "needs about 40 labels to match it, so transfer saves about 30" in verdict(errors)
    assert "With 100 labels it does worse" in verdict(errors)


@pytest.mark.parametrize("split", ["random", "order"])
@pytest.mark.parametrize("shape", ["wide", "repeated"])
def test_held_out_rows_are_hidden_from_every_task(split, shape):
    x, y, _ = tasks(50, 3, 4)
    x[:, 0] = np.arange(50)
    data = (x, y) if shape == "wide" else ([x] * 4, list(y.T))
    upstream, pools, _ = held_out(*data, split=split)
    used = {
        round(float(it)) for d in upstream.designs for it in d.statistics.rows[:, 0] + d.origin[0]
    }
    hidden = {int(it) for pool in pools for it in pool.features[:, 0]}
    assert sorted([*used, *hidden]) == list(range(50))
    assert hidden == set(range(30, 50)) if split == "order" else 10 < len(hidden) < 30


def test_too_few_rows_or_tasks_for_a_curve():
    with pytest.raises(ft.InputError, match="too few rows"):
        evaluate(*held_out(*tasks(30)[:2], n=[20]), 0)
    with pytest.raises(ft.InputError, match="three tasks"):
        evaluate(*held_out(*tasks(count=2)[:2]), 0)


def test_from_a_long_csv_to_predictions_and_back_after_an_edit(tmp_path):
    x, y, _ = tasks(800, 10, 20, rank=2)
    task = np.arange(800) % 20
    frame = pd.DataFrame(x).add_prefix("x").assign(site=task, y=y[np.arange(800), task])
    frame.to_csv(tmp_path / "my data.csv", index=False)
    study = Study(tmp_path, datasets={"sites": {"file": "my data.csv", "task": "site", "draws": 3}})
    study.run()
    folder = tmp_path / "results/study/datasets/sites"
    assert (folder / "verdict.txt").read_text().startswith("Transfer helps")
    curve = pd.read_csv(tmp_path / "figures/study/sites.csv")
    assert set(curve["x"]) == {5, 10, 20, 30}
    assert {f"{it} realised" for it in ("mean", "rp", "ridge", "ofp", "eep")} < set(curve["series"])
    direct = ft.pretrain(tmp_path / "my data.csv", task="site")
    np.testing.assert_allclose(
        ft.load(folder / "prior.npz").task_prior, direct.task_prior, atol=1e-10
    )
    assert not study.pending()
    frame.assign(x3="?").to_csv(tmp_path / "my data.csv", index=False)
    output = study.run(fails=True)
    assert "column 'x3' holds '?' in row 2" in output
    assert ft.load(folder / "prior.npz").tasks == direct.tasks
