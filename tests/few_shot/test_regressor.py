import numpy as np
import pandas as pd
import pytest
import torch
from problems import tasks
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import feature_transfer as ft
from feature_transfer.few_shot.few_shot import _left_out
from feature_transfer.few_shot.weighting import Weighted
from feature_transfer.upstream.posterior import Posterior

X, Y, _ = tasks()
FRAME, y = pd.DataFrame(X, columns=list("abcdefghijkl")), Y[:, 0]
PRIOR = ft.pretrain(FRAME[100:], Y[100:, 1:])


@parametrize_with_checks([ft.TransferRegressor(), ft.TransferRegressor(predictor="eep")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n", [2, 8, 40])
@pytest.mark.parametrize("predictor", ["ridge", "eep", "ofp", "rp"])
def test_predictions_follow_a_shift_and_a_rescaling_of_the_labels(predictor, n):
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


@pytest.mark.parametrize("n", [7, 30])
def test_leave_one_out_errors_equal_refitting(n):
    variances = torch.linspace(1, 4, n, dtype=torch.float64)
    weighted = Weighted.of(torch.tensor(X[:n]), torch.tensor(Y[:n, :1]), variances)
    posterior = Posterior.under(torch.eye(12).double(), weighted.data)
    roots = weighted.weights.sqrt().numpy()
    design, labels = roots[:, None] * np.c_[X[:n], np.ones(n)], roots * y[:n]
    wanted = 0
    for i in range(n):
        rest = np.vstack([np.delete(design, i, 0), 3**0.5 * np.eye(12, 13)])
        fit = np.linalg.lstsq(rest, np.r_[np.delete(labels, i), np.zeros(12)])[0]
        wanted += (design[i] @ fit - labels[i]) ** 2
    assert _left_out(posterior, weighted, variances.new_tensor([3])).item() == pytest.approx(wanted)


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


def test_one_label_or_equal_labels_give_that_label():
    for rows in (1, 6):
        assert ft.TransferRegressor(PRIOR).fit(X[:rows], [4.0] * rows).predict(X) == pytest.approx(
            4
        )


def test_several_tasks_at_once_and_cross_validation():
    together = ft.TransferRegressor(PRIOR).fit(X[:10], Y[:10]).predict(X)
    np.testing.assert_allclose(
        together[:, 0], ft.TransferRegressor(PRIOR).fit(X[:10], y[:10]).predict(X)
    )
    assert cross_val_score(ft.TransferRegressor(PRIOR), FRAME[:100], y[:100]).mean() > 0.6
