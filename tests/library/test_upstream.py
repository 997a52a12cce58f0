import numpy as np
import pytest

import feature_transfer as ft
from feature_transfer.upstream.ols import least_squares


def unit_tasks(p, q, seed=0):
    features = ft.ar_features(p, q, seed=seed) / p**0.5
    covariance = ft.wishart_covariance(p, seed=seed)
    return ft.Problem(covariance, features, ft.task_covariance_for_snr(features, 10))


def test_ols_errs_with_the_inverse_wishart_mean():
    problem = ft.Problem(ft.ar_covariance(4), np.ones((4, 4000)))
    error = ft.estimate_problem(problem, 25, 2.0, "ols").features - 1
    wanted = 4 * np.linalg.inv(problem.covariance) / (25 - 4 - 1)
    np.testing.assert_allclose(error @ error.T / 4000, wanted, atol=0.03)


def test_a_fit_does_not_depend_on_the_other_sizes():
    problem = unit_tasks(10, 3)
    alone, swept = (least_squares(problem, sizes, 0)[5000] for sizes in ([5000], [30, 2500, 5000]))
    np.testing.assert_allclose(alone.unit_error, swept.unit_error, atol=1e-12)


def test_ols_needs_more_rows_than_features():
    with pytest.raises(ft.InputError, match="n_pre is 10 and p is 10"):
        ft.estimate_problem(unit_tasks(10, 3), 10)


@pytest.mark.parametrize("rows", [1.1, 2, 5, 20])
def test_the_noise_aware_prior_is_safe_and_honest_where_the_plug_in_is_not(rows):
    risks = []
    for seed in range(6):
        problem = unit_tasks(80, 20, seed)
        risks.append([ft.optimize(problem, 40, "rp").value])
        for prior in ("noise_aware", "ols"):
            found = ft.optimize(
                ft.estimate_problem(problem, round(80 * rows), 1, prior, seed=seed), 40
            )
            risks[-1] += [ft.asymptotic_risk(problem, found.representation, 40).total, found.value]
    rp, aware, aware_forecast, plug_in, plug_in_forecast = np.mean(risks, axis=0)
    assert aware <= min(1.01 * rp, plug_in)
    assert plug_in > 2 * plug_in_forecast
    if rows >= 2:
        assert aware_forecast == pytest.approx(aware, rel=0.1)
    else:
        assert plug_in > 2 * rp


def test_upstream_rows_with_a_covariance_of_their_own_set_the_error():
    problem, own = ft.Problem(ft.ar_covariance(4), np.ones((4, 4000))), ft.ar_covariance(4, -0.5)
    believed = ft.estimate_problem(problem, 25, 2.0, "ols", upstream_covariance=own)
    error = believed.features - 1
    np.testing.assert_allclose(error @ error.T / 4000, 4 * np.linalg.inv(own) / 20, atol=0.03)
    np.testing.assert_array_equal(believed.covariance, problem.covariance)
    with pytest.raises(ft.InputError, match="upstream_covariance must be 4×4"):
        ft.estimate_problem(problem, 25, upstream_covariance=np.eye(3))


def test_where_upstream_rows_never_vary_the_noise_aware_prior_keeps_its_doubt():
    problem = ft.Problem(np.eye(6), ft.ar_features(6, 400, rho=0))
    believed = ft.estimate_problem(problem, 200, upstream_covariance=[1, 1, 1, 1, 0, 0])
    factor = believed.task_factor().numpy()
    np.testing.assert_allclose(factor @ factor.T, np.eye(6), atol=0.2)
