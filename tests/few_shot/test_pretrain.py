import numpy as np
import pandas as pd
import pytest
from problems import tasks
from sklearn.linear_model import RidgeCV

import feature_transfer as ft
from feature_transfer.data import source
from feature_transfer.data.arrays import read_arrays
from feature_transfer.few_shot import progress, sampling

X, Y, COEFFICIENTS = tasks()


def predictions(prior, X=X, **options):
    return ft.TransferRegressor(prior, **options).fit(X[:9], Y[:9, 0]).predict(X[9:30])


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
    prior = ft.pretrain(other, np.c_[1e6 * Y + 7, np.full(300, 0.3)])
    moved = ft.TransferRegressor(prior).fit(other[:9], 1e6 * Y[:9, 0] + 7).predict(other[9:30])
    np.testing.assert_allclose((moved - 7) / 1e6, wanted, atol=1e-7)
    assert prior.skipped == ["8"]


@pytest.mark.parametrize("predictor", ["auto", "ridge", "eep", "ofp", "rp"])
def test_collinear_columns_do_no_harm(predictor):
    wide = np.c_[X, X[:, 0], X[:, 1] - X[:, 2]]
    model = ft.TransferRegressor(ft.pretrain(wide, Y[:, 1:]), predictor).fit(wide[:100], Y[:100, 0])
    assert np.mean((model.predict(wide[100:]) - X[100:] @ COEFFICIENTS[:, 0]) ** 2) < 0.07


@pytest.mark.parametrize("missing", [0.05, 0.7, 0.97])
def test_missing_labels_are_left_out_however_the_rows_are_chunked(missing, monkeypatch):
    x, y, _ = tasks(rows=900)
    y[200:][np.random.default_rng(0).random((700, 8)) < missing] = np.nan
    y[:, 0], y[:, 1] = np.where(np.arange(900) < 850, np.nan, 2 * x[:, 1]), 1 + x[:, 0]
    whole = ft.pretrain(x, y)
    monkeypatch.setattr(source, "BATCH_ENTRIES", 3000)
    np.testing.assert_allclose(predictions(ft.pretrain(x, y)), predictions(whole), atol=1e-7)
    np.testing.assert_allclose(whole.estimate.label_variances, np.nanvar(y, 0, ddof=1))


def test_a_large_table_is_sampled_evenly_and_short_tasks_stay_whole(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_ENTRIES", 6000)
    monkeypatch.setattr(source, "BATCH_ENTRIES", 900)
    labels = [np.arange(count, dtype=float) for count in (20_000, 30, 5000)]
    sample = sampling.read_sample(read_arrays([np.c_[y, y % 7] + len(y) for y in labels], labels))
    assert len(sample.features) <= 1005 and len(sample.tasks[1].labels) == 30
    for task, whole in zip(sample.tasks[::2], labels[::2], strict=True):
        np.testing.assert_array_equal(sample.features[task.rows, 0], task.labels + len(whole))
        assert np.histogram(task.labels, 10, (0, len(whole)))[0].min() > 44
        assert np.bincount(task.labels.long() % 7).min() > 55


def error_over_ridge(prior, x, y, n):
    generator, errors = np.random.default_rng(0), np.zeros(2)
    models = ft.TransferRegressor(prior), RidgeCV(np.logspace(-4, 8, 37), alpha_per_target=True)
    for _ in range(10):
        few, rest = np.split(generator.permutation(len(x)), [n])
        errors += [
            np.mean((model.fit(x[few], y[few]).predict(x[rest]) - y[rest]) ** 2) for model in models
        ]
    return errors[0] / errors[1]


def test_noise_that_tasks_share_on_repeated_rows_does_not_mislead_on_new_rows():
    x, y, _ = tasks(rows=700, p=80, count=36, rank=None)
    y += np.random.default_rng(5).normal(size=(700, 1))
    for old in ((x[:100], y[:100, :24]), ([x[:100]] * 24, list(y[:100, :24].T))):
        assert error_over_ridge(ft.pretrain(*old), x[100:], y[100:, 24:], 10) < 1.03


def test_tasks_with_fewer_rows_than_features_still_teach():
    x, y, _ = tasks(rows=2500, p=40, count=110)
    own = [slice(20 * task, 20 * task + 20) for task in range(100)]
    prior = ft.pretrain([x[rows] for rows in own], [y[rows, i] for i, rows in enumerate(own)])
    assert prior.trust > 0.7
    assert error_over_ridge(prior, x[2000:], y[2000:, 100:], 15) < 0.6


@pytest.mark.parametrize("kind", ["unrelated", "photographs"])
def test_the_default_is_never_much_worse_than_tuned_ridge(kind):
    x, y, _ = tasks(rows=1200, p=50, count=36, rank=None)
    if kind == "photographs":
        x, y = (frame.sample(frac=1, random_state=0).to_numpy() for frame in ft.photographs())
        y = y[:, np.random.default_rng(0).permutation(36)]
    half = len(x) // 2
    prior = ft.pretrain(x[:half], y[:half, :24])
    assert prior.trust < 0.2 or kind != "unrelated"
    assert max(error_over_ridge(prior, x[half:], y[half:, 24:], n) for n in (10, 30, 100)) < 1.03


@pytest.mark.parametrize("p", [10, 50])
def test_labels_overrule_a_prior_that_misleads_in_any_units(p):
    x, y, _ = tasks(rows=1200, p=p, count=36)
    strangers = tasks(rows=1200, p=p, count=12, rank=None)[1][600:]
    prior = ft.pretrain(x[:600], y[:600, :24])
    for labels in (strangers, 1000 * strangers + 1e6, 1e-4 * strangers - 3):
        assert error_over_ridge(prior, x[600:], labels, 10) < 1.1
        assert error_over_ridge(prior, x[600:], labels, 30) < 1.1
        assert error_over_ridge(prior, x[600:], labels, 400) < 1.02
    assert error_over_ridge(prior, x[600:], 1000 * y[600:, 24:] + 1e6, 10) < 0.6


def sites(count, rows, seed, shared=lambda x: 2 * x[:, 0], p=4):
    """Tasks around one function. The last feature is constant within a task, and sets its level."""
    generator, xs, ys = np.random.default_rng(seed), [], []
    for _ in range(count):
        x = np.c_[generator.normal(size=(rows, p - 1)), np.full(rows, generator.normal())]
        own = generator.normal(50, 0.3) + 0.2 * generator.normal() * x[:, 1]
        xs.append(x)
        ys.append(own + shared(x) + 3 * x[:, -1] + 0.5 * generator.normal(size=rows))
    return xs, ys


def error_on(prior, new_tasks, n, predictor="auto"):
    model = ft.TransferRegressor(prior, predictor)
    return np.mean(
        [
            (model.fit(x[:n], y[:n]).predict(x[n:]) - y[n:]) ** 2
            for x, y in zip(*new_tasks, strict=True)
        ]
    )


@pytest.mark.parametrize("p", [4, 80])
def test_no_label_is_needed_for_the_shared_mean_and_for_features_of_the_task(p):
    prior, new = ft.pretrain(*sites(80, 50, seed=0, p=p)), sites(20, 60, seed=1, p=p)
    errors = [error_on(prior, new, n) for n in (0, 1, 30)]
    assert (
        0.25 < errors[2] < errors[0] < 0.6 and errors[1] < 0.6
    )  # 0.38 is the least without labels


@pytest.mark.parametrize("noise", [0.1, 1e-3])
def test_tasks_that_are_all_alike_need_no_labels_and_lose_nothing_by_a_few(noise):
    x, y, _ = tasks(rows=600, p=6, count=1, noise=0)
    y = y + noise * np.random.default_rng(1).normal(size=(600, 30))
    model = ft.TransferRegressor(ft.pretrain(x[:400], y[:400, :20]))
    for n in (0, 1, 2, 5):
        guesses = [
            model.fit(x[i : i + n], y[i : i + n, 20:]).predict(x[500:]) for i in range(400, 440, 5)
        ]
        assert np.mean((np.array(guesses) - y[500:, 20:]) ** 2) < 1.1 * noise**2 + 1e-4


def test_nonlinear_parts_are_used_only_where_left_out_tasks_support_them():
    def bent(x):
        return 2 * np.abs(x[:, 0]) + (x[:, 1] > 0)

    prior, new = ft.pretrain(*sites(60, 50, 0, bent)), sites(10, 60, 1, bent)
    assert prior.nonlinear and error_on(prior, new, 5) < 0.4 * error_on(prior, new, 5, "ridge")
    assert not ft.pretrain(X, Y).nonlinear
    x, y = new[0][0], new[1][0]
    with pytest.raises(AttributeError, match='predictor="ridge"'):
        _ = ft.TransferRegressor(prior).fit(x, y).coef_
    linear = ft.TransferRegressor(prior, "ridge").fit(x, y)
    np.testing.assert_allclose(linear.predict(9 * x), 9 * x @ linear.coef_ + linear.intercept_)


def test_intervals_cover_what_they_say():
    prior, (xs, ys) = ft.pretrain(*sites(80, 50, seed=0)), sites(40, 80, seed=2)
    for n in (0, 2, 30):
        covered, half, scores = [], [], []
        for x, y in zip(xs, ys, strict=True):
            model = ft.TransferRegressor(prior).fit(x[:n], y[:n])
            for level, hits in ((0.9, covered), (0.5, half)):
                low, high = model.predict_interval(x[n:], level).T
                hits.append((low < y[n:]) & (y[n:] < high))
            mean, deviation = model.predict(x[n:], return_std=True)
            scores.append((y[n:] - mean) / deviation)
        assert 0.85 < np.mean(covered) < 0.95 and 0.44 < np.mean(half) < 0.56
        assert 0.85 < np.std(scores) < 1.1


def test_intervals_widen_at_unusual_rows_only_where_those_are_noisier():
    x, y, _ = tasks(rows=600, p=6, count=12)
    sizes = np.exp(np.random.default_rng(1).normal(size=(600, 1)))
    growth = []
    for rows, labels in ((x, y), (sizes * x, sizes * y)):
        model = ft.TransferRegressor(ft.pretrain(rows, labels[:, 1:])).fit(
            rows[:200], labels[:200, 0]
        )
        near, far = model.predict(rows.std(0) * [[0.3], [3]], return_std=True)[1]
        growth.append(far / near)
    assert growth[0] < 1.6 and growth[1] > 4


@pytest.mark.parametrize("rounding", [0, 1e-16, 6e-8])
@pytest.mark.parametrize(("spread", "effect"), [(1e-3, 0), (0.5, 8)])
def test_a_feature_that_was_constant_upstream_neither_blows_up_nor_is_ignored(
    rounding, spread, effect
):
    generator = np.random.default_rng(0)
    old = np.c_[X[100:], 1 + rounding * generator.integers(-2, 3, 200)]
    new = np.c_[X[:100], 1 + spread * generator.choice([-1, 1], 100)]
    y = Y[:100, 0] + effect * new[:, -1]
    prior = ft.pretrain(old, Y[100:, 1:])
    model = ft.TransferRegressor(prior).fit(new[:20], y[:20])
    assert np.mean((model.predict(new[20:]) - y[20:]) ** 2) < 0.4
    assert model.coef_[-1] * spread == pytest.approx(effect * spread, abs=0.3)
    constant = ft.TransferRegressor(prior).fit(old[:20], Y[100:120, 0])
    assert np.mean((constant.predict(new) - Y[:100, 0]) ** 2) < 0.4


@pytest.mark.parametrize("code", [-999, 9999, -99.9, 3e7])
def test_a_code_for_a_missing_value_is_named_and_does_no_harm(code):
    frame = pd.DataFrame(X, columns=list("abcdefghijkl"))
    frame.loc[[41, 77], "c"] = code
    with pytest.warns(UserWarning, match=r"column 'c' holds \S+ in row 41 and 1 more"):
        prior = ft.pretrain(frame, Y)
    np.testing.assert_allclose(predictions(prior), predictions(ft.pretrain(X, Y)), atol=0.1)
    assert frame.loc[41, "c"] == code


def test_such_a_code_among_the_labels_is_a_missing_label():
    coded, gap = Y.copy(), Y.copy()
    coded[41, 2], gap[41, 2] = -999, np.nan
    with pytest.warns(UserWarning, match="task '2' holds -999 in row 41,"):
        prior = ft.pretrain(X, coded)
    np.testing.assert_allclose(predictions(prior), predictions(ft.pretrain(X, gap)), atol=1e-7)


def test_one_wild_value_in_a_new_row_does_not_swamp_its_prediction():
    model, row = ft.TransferRegressor(ft.pretrain(X, Y)).fit(X[:30], Y[:30, 0]), X[40:41].copy()
    row[0, np.abs(model.coef_).argmax()] = 1e4
    assert abs(model.predict(row)[0]) < 10


def test_copies_of_rows_count_once():
    twice = ft.pretrain(X.repeat(2, axis=0), Y.repeat(2, axis=0))
    np.testing.assert_allclose(predictions(twice), predictions(ft.pretrain(X, Y)), atol=1e-7)


@pytest.mark.parametrize("seed", range(12))
def test_odd_little_tables_give_finite_predictions_inside_their_intervals(seed):
    generator = np.random.default_rng(seed)
    count, p = generator.choice([2, 3, 9]), generator.choice([1, 3, 70])
    xs = [generator.integers(0, 3, (generator.integers(4, 60), p)) * 1.0 for _ in range(count)]
    ys = [
        x[:, 0] * generator.normal()
        + (seed % 3) * generator.normal(size=len(x))
        + np.eye(len(x))[0] * 1e-9
        for x in xs
    ]
    if seed % 2:
        xs = xs[0].repeat(2, axis=0) + generator.normal(size=(2 * len(xs[0]), p))
        ys = xs[:, :1] * generator.normal(size=count) * 10.0 ** generator.integers(-3, 4, count)
        ys[8:][generator.random((len(ys) - 8, count)) < 0.5] = np.nan
    prior, new = ft.pretrain(xs, ys), generator.normal(size=(12, p))
    for n in (0, 1, 2, 7):
        model = ft.TransferRegressor(prior).fit(new[:n], new[:n, 0])
        low, high = model.predict_interval(new, 0.99).T
        assert (
            np.isfinite([low, high, *model.predict(new, return_std=True)]).all()
            and (low <= high).all()
        )


def test_long_work_shows_progress(monkeypatch, capsys):
    ft.pretrain(X[:50], Y[:50])
    monkeypatch.setattr(progress, "SECONDS_BEFORE_SHOWN", 0)
    ft.pretrain(X[:50], Y[:50])
    shown = capsys.readouterr().err
    assert "reading" in shown and "pretraining" in shown


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (X, Y[:, 0], "at least two tasks"),
        (X[:3], Y[:3], "too few rows"),
        (X, Y[:-1], "300 rows, but Y has 299"),
        (np.where(X[4, 2] == X, np.inf, X), Y, "'X' is infinite in row 4"),
        (np.c_[X, Y[:, 3]], Y, r"'X\[12\]' holds the labels of task '3'"),
        (pd.DataFrame(X).add_prefix("v"), pd.DataFrame(Y).add_prefix("V"), "X holds the label col"),
        (pd.DataFrame(X), pd.DataFrame(Y)[::-1], "same index in different orders"),
        (X * 0, Y, "every feature is constant"),
        (pd.DataFrame(X).assign(size=[*range(299), "1O"]), Y, "'size' holds '1O' in row 299"),
        ([X, X[:, :5]], [Y[:, 0], Y[:, 1]], "task '1' needs 12 features"),
        (np.zeros((9, 10_001)), Y[:9], "10,001 features"),
    ],
)
def test_bad_arrays_are_refused_with_their_cause(x, y, cause):
    with pytest.raises(ft.InputError, match=cause):
        ft.pretrain(x, y)
