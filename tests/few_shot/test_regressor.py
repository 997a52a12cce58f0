import warnings

import numpy as np
import pandas as pd
import pytest
from problems import tasks
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import feature_transfer as ft

X, Y, _ = tasks()
FRAME, y = pd.DataFrame(X, columns=list("abcdefghijkl")), Y[:, 0]
PRIOR = ft.pretrain(FRAME[100:], Y[100:, 1:])


@parametrize_with_checks([ft.TransferRegressor(), ft.TransferRegressor(predictor="eep")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n", [2, 8, 40])
@pytest.mark.parametrize("predictor", ["eep", "ofp", "rp"])
def test_ridgeless_predictions_follow_a_shift_and_a_rescaling_of_the_labels(predictor, n):
    model = ft.TransferRegressor(PRIOR, predictor)
    plain, moved = (model.fit(X[:n], it[:n]).predict(X) for it in (y, 5e3 - 1e-3 * y))
    np.testing.assert_allclose((5e3 - moved) / 1e-3, plain, atol=1e-6)


def test_the_papers_predictors_interpolate_and_then_become_least_squares():
    design = np.c_[X[:50], np.ones(50)]
    for predictor in ("eep", "ofp", "rp"):
        model = ft.TransferRegressor(PRIOR, predictor)
        np.testing.assert_allclose(model.fit(X[:8], y[:8]).predict(X[:8]), y[:8], atol=1e-8)
        model.fit(X[:50], y[:50])
        np.testing.assert_allclose(
            [*model.coef_, model.intercept_], np.linalg.lstsq(design, y[:50])[0]
        )


@pytest.mark.parametrize("predictor", ["auto", "ridge", "eep"])
def test_a_weight_counts_as_that_many_copies_of_the_row(predictor):
    weights, model = np.array([1, 3, 0, 2, 1] * 6), ft.TransferRegressor(PRIOR, predictor)
    weighted = model.fit(X[:30], y[:30], sample_weight=weights).predict(X)
    repeated = model.fit(X[:30].repeat(weights, axis=0), y[:30].repeat(weights)).predict(X)
    np.testing.assert_allclose(weighted, repeated, atol=1e-7)
    assert np.abs(weighted - model.fit(X[:30], y[:30]).predict(X)).max() > 0.01


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: model.fit(X[:3], y[:3], sample_weight=[1, -1, 1]), "not negative"),
        (lambda model: model.fit(X[:3], y[:3], sample_weight=[1, 1]), "needs the shape"),
        (lambda model: model.fit(X[:3], y[:4]), "3 rows, but y has 4"),
        (lambda model: model.fit(X, y).predict_interval(X, 90), "such as 0.9"),
        (
            lambda model: model.set_params(predictor="eep").fit(X, y).predict_interval(X),
            "no uncertainty",
        ),
    ],
)
def test_bad_arguments_are_refused_with_their_cause(call, cause):
    with pytest.raises(ft.InputError, match=cause):
        call(ft.TransferRegressor(PRIOR))


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler()])
@pytest.mark.parametrize("old", [X, 5 * X + 100])
def test_a_scaler_in_front_of_the_estimator_is_noticed(old, scaler):
    model = ft.TransferRegressor(ft.pretrain(old[100:], Y[100:, 1:]))
    with pytest.warns(UserWarning, match="units that pretrain saw"):
        make_pipeline(scaler, model).fit(old[:10], y[:10])
    with warnings.catch_warnings(action="error"):
        model.fit(old[:10], y[:10])


def test_columns_are_found_by_name():
    wanted = ft.TransferRegressor(PRIOR).fit(FRAME[:10], y[:10]).predict(FRAME)
    shuffled = FRAME.iloc[:, ::-1].assign(note="text")
    model = ft.TransferRegressor(PRIOR).fit(shuffled[:10], y[:10])
    assert list(model.feature_names_in_) == list(FRAME)
    np.testing.assert_allclose(model.predict(shuffled.rename(columns=str.upper)), wanted)
    with pytest.raises(ft.InputError, match="lacks the feature columns 'c'"):
        model.predict(FRAME.drop(columns="c"))
    with pytest.raises(ft.InputError, match="'d' holds 'many'"):
        model.predict(FRAME.assign(d="many"))
    with pytest.raises(ft.InputError, match="5 features, but the prior has 12"):
        model.fit(X[:, :5], y)


def test_equal_labels_give_that_label_in_the_end():
    assert ft.TransferRegressor().fit(X[:1], [4.0]).predict(X) == pytest.approx(4)
    assert ft.TransferRegressor(PRIOR).fit(X[:30], [4.0] * 30).predict(X) == pytest.approx(
        4, abs=0.05
    )


def test_several_tasks_at_once_and_cross_validation():
    together = ft.TransferRegressor(PRIOR).fit(X[:10], Y[:10]).predict(X)
    np.testing.assert_allclose(
        together[:, 0], ft.TransferRegressor(PRIOR).fit(X[:10], y[:10]).predict(X)
    )
    assert ft.TransferRegressor(PRIOR).fit(X[:10], Y[:10]).predict_interval(X).shape == (300, 8, 2)
    assert cross_val_score(ft.TransferRegressor(PRIOR), FRAME[:100], y[:100]).mean() > 0.6
