import numpy as np
import pandas as pd
import pytest
from problems import tasks
from running import Study

import feature_transfer as ft
from feature_transfer.data.arrays import read_arrays
from feature_transfer.data.dataset import Dataset
from feature_transfer.few_shot.assessment import learning_curves
from feature_transfer.few_shot.rivals import RIVALS, OldTasks
from feature_transfer.few_shot.sampling import read_sample
from feature_transfer.few_shot.splits import folds_of, is_time_series
from feature_transfer.few_shot.verdict import verdict


def sample_of(x, y):
    return read_sample(read_arrays(x, y)).usable()


def curves_of(x, y, **options):
    return learning_curves(sample_of(x, y), Dataset(file="data.csv", **{"draws": 4} | options), 0)


def verdict_on(x, y, **options):
    errors, notes = curves_of(x, y, **options)
    return " ".join([verdict(errors), *notes])


def test_related_tasks_help_and_the_papers_predictors_follow_their_forecast():
    errors, _ = curves_of(*tasks(900, 80, 24)[:2], n=[10, 20, 40], ridgeless=True, draws=6)
    means = errors.drop(columns="task").groupby("n").mean()
    np.testing.assert_allclose(means["rp forecast"][1:], means["rp"][1:], rtol=0.2)
    text = verdict(errors)
    assert (
        text.startswith("Transfer helps with 10, 20 or 40 labels")
        and "Use TransferRegressor" in text
    )


def unrelated_with_shared_noise(generator):
    x, y, _ = tasks(400, 30, 16, rank=None, seed=generator.integers(100))
    return x, y + generator.normal(size=(400, 1))


def repeated_rows(generator):
    x, y = generator.normal(size=(70, 60)), generator.normal(size=(70, 12))
    return np.r_[x, x], np.r_[y, y]


def repeated_subjects(generator):
    """Each is measured twice, with nearly the same labels."""
    x, y = repeated_rows(generator)
    return x, y + 0.1 * generator.normal(size=y.shape)


def partly_shared_subjects(generator):
    x, effects = generator.normal(size=(150, 60)), generator.normal(size=150)
    chosen = [generator.permutation(150)[:60] for _ in range(16)]
    return [x[rows] for rows in chosen], [
        effects[rows] + 0.3 * generator.normal(size=60) for rows in chosen
    ]


def random_walks(generator):
    return generator.normal(size=(150, 15)).cumsum(0), generator.normal(size=(150, 10)).cumsum(0)


def random_walks_of_their_own(generator):
    return list(generator.normal(size=(12, 80, 6)).cumsum(1)), list(
        generator.normal(size=(12, 80)).cumsum(1)
    )


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "make",
    [
        unrelated_with_shared_noise,
        repeated_rows,
        repeated_subjects,
        partly_shared_subjects,
        random_walks,
        random_walks_of_their_own,
    ],
)
def test_nothing_to_transfer_never_helps(make, seed):
    assert verdict_on(*make(np.random.default_rng(seed)), n=[5, 15]).startswith(
        "Transfer does not help"
    )


def test_only_rows_that_resemble_their_neighbours_are_a_time_series():
    generator, (x, y, _) = np.random.default_rng(0), tasks()
    assert is_time_series(sample_of(*random_walks(generator)))
    assert is_time_series(sample_of(*random_walks_of_their_own(generator)))
    order = x[:, 0].argsort()
    assert not is_time_series(sample_of(x, y))
    assert not is_time_series(sample_of(np.c_[x[order], np.arange(300)], y[order]))


def test_subjects_who_are_measured_on_the_same_ten_days_get_a_verdict():
    generator, days = np.random.default_rng(0), np.arange(10.0)[:, None]
    y = (
        generator.normal(250, 25, 18)
        + days * generator.normal(10, 6, 18)
        + generator.normal(0, 25, (10, 18))
    )
    for data in ((days, y), ([days] * 18, list(y.T))):
        errors, notes = curves_of(*data)
        assert errors.groupby("n").size().to_dict() == {2: 18, 5: 18}
        means = errors.drop(columns="task").groupby("n").mean()
        assert (means["transfer"] < means["ridge"]).all()
        assert (means["transfer"] < 1.1 * means["mixed_model"]).all()
        assert "few distinct rows" in notes[0]


def test_small_tasks_count_where_they_can_and_the_verdict_says_where_not():
    x, y, _ = tasks(600, 4, 12)
    own = [slice(50 * i, 50 * i + (12 if i < 7 else 50)) for i in range(12)]
    errors, notes = curves_of(
        [x[rows] for rows in own], [y[rows, i] for i, rows in enumerate(own)], n=[5, 30]
    )
    assert errors.groupby("n").size().to_dict() == {5: 12, 30: 5}
    assert notes == ["Of the 12 tasks, only some have enough rows: 5 for 30 labels."]


def errors_of(**methods):
    index = pd.MultiIndex.from_product([[10, 100], list("abcdefgh")], names=["n", "task"])
    columns = {name: np.repeat(values, 8).astype(float) for name, values in methods.items()}
    return pd.DataFrame(columns, index).reset_index()


def test_the_verdict_names_the_best_rival_and_measures_against_it():
    text = verdict(
        errors_of(transfer=[0.25, 0.25], mean=[2, 2], ridge=[4, 0.1], mixed_model=[1, 0.2])
    )
    assert text == (
        "Transfer helps with 10 labels. With 10, its error is 75% below that of the best rival, a "
        "mixed model with independent slopes. A rival needs about 40 labels to match that, 30 "
        "more. With 100 labels it is clearly worse. Use TransferRegressor, but ridge on "
        "standardised features with 100 labels."
    )
    text = verdict(errors_of(transfer=[1, 1], ridge=[2, 2], pooled_boosting=[0.8, 0.9]))
    assert text.startswith("Transfer does not help") and text.endswith(
        "Use pooled boosting with an offset."
    )


def test_a_flat_curve_saves_no_labels_and_one_outlier_vetoes_no_win():
    errors = errors_of(transfer=[0.9, 0.9], mean=[1, 0.99], ridge=[1.1, 1])
    errors.loc[errors["task"] == "c", "ridge"] = 500
    text = verdict(errors)
    assert text.startswith("Transfer helps with 10 or 100 labels") and "needs" not in text


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("shape", ["wide", "repeated"])
def test_scored_rows_are_hidden_from_every_old_task(ordered, shape):
    x, y, _ = tasks(60, 3, 4)
    x[:, 0] = np.arange(60)
    data = (x, y) if shape == "wide" else ([x] * 4, list(y.T))
    for fold in folds_of(sample_of(*data), 4, 0.4, ordered, seed=0):
        (held_out,) = fold.new
        labelled, scored = (
            set(fold.features[task.rows, 0].tolist())
            for task in held_out.draw(5, np.random.default_rng(0))
        )
        assert len(labelled) == 5 and not scored & (
            labelled | set(fold.old.features[:, 0].tolist())
        )
        assert scored == set(range(36, 60)) if ordered else len(scored) > 8


@pytest.mark.parametrize("p", [3, 70])
def test_each_rival_that_pools_learns_a_shared_slope_and_a_new_offset(p):
    generator = np.random.default_rng(0)
    xs = generator.normal(size=(41, 60, p))
    ys = 3 * xs[..., 0] + generator.normal(20, 2, (41, 1)) + 0.5 * generator.normal(size=(41, 60))
    old = OldTasks(sample_of(list(xs[1:]), list(ys[1:])))
    for name in ("pooled_ridge", "pooled_boosting", "mixed_model"):
        guesses = RIVALS[name].prepare(old).fit(xs[0, :5], ys[0, :5]).predict(xs[0, 5:])
        assert np.mean((guesses - ys[0, 5:]) ** 2) < 0.6


def test_too_few_rows_or_tasks_for_a_curve():
    with pytest.raises(ft.InputError, match="too few rows"):
        curves_of(*tasks(20)[:2], n=[20])
    with pytest.raises(ft.InputError, match="three tasks"):
        curves_of(*tasks(count=2)[:2])


def test_from_a_long_csv_to_predictions_and_back_after_an_edit(tmp_path):
    x, y, _ = tasks(800, 10, 20, rank=2)
    task = np.arange(800) % 20
    frame = (
        pd.DataFrame(x).add_prefix("x").assign(site=task, y=y[np.arange(800), task] + x[:, 0] ** 2)
    )
    frame.loc[7, "x5"] = -999
    frame.to_csv(tmp_path / "my data.csv", index=False)
    dataset = {"file": "my data.csv", "task": "site", "draws": 3, "ridgeless": True}
    study = Study(tmp_path, datasets={"sites": dataset})
    study.run()
    folder = tmp_path / "results/study/datasets/sites"
    text = (folder / "verdict.txt").read_text()
    assert text.startswith("Transfer helps") and "column 'x5' holds -999 in row 9" in text
    curve = pd.read_csv(tmp_path / "figures/study/sites.csv")
    assert set(curve["x"]) == {2, 5, 10, 20, 30}
    assert {f"{name} realised" for name in (*RIVALS, "transfer", "rp", "ofp", "eep")} < set(
        curve["series"]
    )
    with pytest.warns(UserWarning, match="-999"):
        direct = ft.pretrain(tmp_path / "my data.csv", task="site")
    np.testing.assert_allclose(
        ft.load(folder / "prior.npz").parts.means, direct.parts.means, atol=1e-10
    )
    assert not study.pending()
    frame.assign(x3=["?", *frame["x3"][1:]]).to_csv(tmp_path / "my data.csv", index=False)
    output = study.run(fails=True)
    assert "column 'x3' holds '?' in row 2" in output
    assert ft.load(folder / "prior.npz").tasks == direct.tasks
