import numpy as np
import pandas as pd
import pytest
import torch
from problems import tasks
from sklearn.linear_model import RidgeCV

import feature_transfer as ft
from feature_transfer.data import table
from feature_transfer.upstream.posterior import Posterior, Regressions

X, Y, COEFFICIENTS = tasks()


def predictions(prior, X=X, **options):
    return ft.TransferRegressor(prior, **options).fit(X[:9], Y[:9, 0]).predict(X[9:30])


def test_the_posterior_is_that_of_a_gaussian_process():
    x, y, ridges = X[:7], Y[:7, :1], np.array([0.1, 2.0])
    kernel = COEFFICIENTS @ COEFFICIENTS.T + np.eye(12)
    data = Regressions(*map(torch.tensor, (x[None], y[None], np.zeros((1, 1)), np.array([7.0]))))
    posterior = Posterior.under(torch.tensor(kernel), data)
    scores = posterior.evidence(torch.tensor(ridges))[0].flatten().numpy()
    wanted = []
    for i, ridge in enumerate(ridges):
        gram, weights = x @ kernel @ x.T + ridge * np.eye(7), torch.eye(2).double()[None, i : i + 1]
        mean = posterior.mean(torch.tensor(ridges), weights)[0]
        np.testing.assert_allclose(mean, kernel @ x.T @ np.linalg.solve(gram, y), atol=1e-10)
        wanted.append(
            -(np.linalg.slogdet(gram)[1] + 7 * np.log(y.T @ np.linalg.solve(gram, y))) / 2
        )
    np.testing.assert_allclose(scores, np.ravel(wanted))


def test_the_problem_is_recovered_in_the_units_of_the_data():
    x, y, coefficients = tasks(rows=20_000, count=30)
    scales = np.geomspace(0.1, 10, 12)
    problem = ft.pretrain(x * scales + 1e6, 3 * y - 50).problem
    np.testing.assert_allclose(problem.covariance / np.outer(scales, scales), np.eye(12), atol=0.04)
    assert problem.noise_variance == pytest.approx(9 * 0.25, rel=0.02)
    factor = scales[:, None] * problem.features
    np.testing.assert_allclose(factor @ factor.T, 9 * coefficients @ coefficients.T / 30, atol=0.05)
    np.testing.assert_allclose(problem.task_factor(), problem.features)


def test_units_constant_columns_and_constant_tasks_change_nothing():
    wanted, scales = predictions(ft.pretrain(X, Y)), np.geomspace(1e-8, 1e8, 12)
    other = np.c_[(X + 100) * scales, np.full(300, 0.1)]
    prior = ft.pretrain(other, np.c_[(Y + 7) * scales[:8], np.full(300, 0.3)])
    np.testing.assert_allclose(predictions(prior, other), wanted, atol=1e-7)
    assert prior.skipped == ["8"]


@pytest.mark.parametrize("predictor", ["ridge", "eep", "ofp", "rp"])
def test_collinear_columns_do_no_harm(predictor):
    wide = np.c_[X, X[:, 0], X[:, 1] - X[:, 2]]
    model = ft.TransferRegressor(ft.pretrain(wide, Y[:, 1:]), predictor).fit(wide[:100], Y[:100, 0])
    assert np.mean((model.predict(wide[100:]) - X[100:] @ COEFFICIENTS[:, 0]) ** 2) < 0.07


@pytest.mark.parametrize("missing", [0.05, 0.7, 0.97])
def test_missing_labels_are_left_out_however_the_rows_are_chunked(missing, monkeypatch):
    x, y, _ = tasks(rows=900)
    y[200:][np.random.default_rng(0).random((700, 8)) < missing] = np.nan
    y[:, 0], y[:, 1] = np.where(np.arange(900) < 850, np.nan, x[:, 1]), 1 + x[:, 0]
    whole = ft.pretrain(x, y)
    seen = ~np.isnan(y.T)
    apart = ft.pretrain(
        [x[rows] for rows in seen], [it[rows] for it, rows in zip(y.T, seen, strict=True)]
    )
    monkeypatch.setattr(table, "CHUNK_ENTRIES", 3000)
    np.testing.assert_allclose(predictions(ft.pretrain(x, y)), predictions(whole), atol=1e-7)
    order = [whole.tasks.index(task) for task in apart.tasks]
    np.testing.assert_allclose(whole.label_variances[order], np.nanvar(y, 0, ddof=1))
    np.testing.assert_allclose(whole.noise_shares[order], apart.noise_shares, atol=0.02)


def error_over_ridge(prior, x, y, n):
    generator, errors = np.random.default_rng(0), np.zeros(2)
    models = ft.TransferRegressor(prior), RidgeCV(np.logspace(-4, 8, 37), alpha_per_target=True)
    for _ in range(10):
        few, rest = np.split(generator.permutation(len(x)), [n])
        errors += [
            np.mean((it.fit(x[few], y[few]).predict(x[rest]) - y[rest]) ** 2) for it in models
        ]
    return errors[0] / errors[1]


def test_tasks_with_fewer_rows_than_features_still_teach():
    x, y, _ = tasks(rows=2500, p=40, count=110)
    own = [slice(20 * task, 20 * task + 20) for task in range(100)]
    prior = ft.pretrain([x[rows] for rows in own], [y[rows, i] for i, rows in enumerate(own)])
    assert prior.trust > 0.7
    assert error_over_ridge(prior, x[2000:], y[2000:, 100:], 15) < 0.6


@pytest.mark.parametrize("n", [10, 30, 100])
@pytest.mark.parametrize("kind", ["unrelated", "photographs"])
def test_the_default_is_never_much_worse_than_tuned_ridge(kind, n):
    x, y, _ = tasks(rows=1200, p=50, count=36, rank=None)
    if kind == "photographs":
        generator = np.random.default_rng(0)
        x, y = (it.sample(frac=1, random_state=0).to_numpy() for it in ft.photographs())
        y = y[:, generator.permutation(36)]
    half = len(x) // 2
    prior = ft.pretrain(x[:half], y[:half, :24])
    assert prior.trust < 0.2 or kind != "unrelated"
    assert error_over_ridge(prior, x[half:], y[half:, 24:], n) < 1.03


@pytest.mark.parametrize("n", [30, 100])
def test_enough_labels_overrule_a_prior_that_misleads(n):
    x, y, _ = tasks(rows=1200, p=50, count=24)
    strangers = tasks(rows=1200, p=50, count=12, rank=None)[1]
    assert error_over_ridge(ft.pretrain(x[:600], y[:600]), x[600:], strangers[600:], n) < 1.15


def test_uneven_noise_is_found_where_it_exists():
    x, y, _ = tasks(rows=600, p=6, count=12)
    sizes = np.exp(np.random.default_rng(1).normal(size=(600, 1)))
    assert (ft.pretrain(x, y).noise_exponent, ft.pretrain(sizes * x, sizes * y).noise_exponent) == (
        0,
        1,
    )


def test_a_saved_prior_loads_to_the_same_predictions(tmp_path):
    frame = pd.DataFrame(X, columns=[f"é {i}" for i in range(12)])
    prior, path = ft.pretrain(frame, Y), tmp_path / "my prior"
    prior.save(path)
    loaded = ft.load(path)
    assert loaded.feature_names == list(frame)
    for predictor in ("ridge", "eep"):
        np.testing.assert_array_equal(
            *(predictions(it, frame, predictor=predictor) for it in (prior, loaded))
        )
    with np.load(path, allow_pickle=False) as archive:
        np.savez(tmp_path / "newer.npz", **dict(archive) | {"version": 2})
    np.savez(tmp_path / "other.npz", X=X)
    (tmp_path / "cut.npz").write_bytes(path.read_bytes()[:900])
    for name, cause in {"newer": "version 2", "other": "not written by", "cut": "cut.npz"}.items():
        with pytest.raises(ft.InputError, match=cause):
            ft.load(tmp_path / f"{name}.npz")


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (X, Y[:, 0], "at least two tasks"),
        (X[:3], Y[:3], "too few rows"),
        (X, Y[:-1], "300 rows, but Y has 299"),
        (X * np.nan, Y, "column 0 is empty or NaN in row 0"),
        (X * 0, Y, "every feature is constant"),
        (pd.DataFrame(X).assign(town="Oslo"), Y, "'town' holds 'Oslo'"),
        ([X, X[:, :5]], [Y[:, 0], Y[:, 1]], "task '1' needs 12 features"),
        (np.zeros((9, 10_001)), Y[:9], "10,001 features"),
    ],
)
def test_bad_arrays_are_refused_with_their_cause(x, y, cause):
    with pytest.raises(ft.InputError, match=cause):
        ft.pretrain(x, y)
