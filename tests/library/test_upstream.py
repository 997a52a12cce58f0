import numpy as np
import pytest

import feature_transfer as ft
from feature_transfer.upstream.estimate import Learner, Upstream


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
    upstream = Upstream(unit_tasks(10, 3), None, None, seed=0)
    learners = [Learner("noise_aware", n_pre, 1.0) for n_pre in (4, 30, 10**9)]
    swept = upstream.fits(learners)
    for learner in learners:
        np.testing.assert_allclose(upstream.fits([learner])[learner].tasks, swept[learner].tasks)


def test_ols_needs_more_rows_than_features():
    with pytest.raises(ft.InputError, match="n_pre is 10 and p is 10"):
        ft.estimate_problem(unit_tasks(10, 3), 10, prior="ols")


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


@pytest.mark.parametrize("n_pre", [3, 12, 40])
def test_the_posterior_errs_as_ridge_on_literal_rows_does_and_knows_by_how_much(n_pre):
    generator, covariance = np.random.default_rng(0), ft.ar_covariance(12, 0.7)
    problem = ft.Problem(covariance, 2 * generator.standard_normal((12, 1500)))
    errors = []
    for task in problem.features.T:
        X = generator.standard_normal((n_pre, 12)) @ np.linalg.cholesky(covariance).T
        y = X @ task + 3 * generator.standard_normal(n_pre)
        errors.append(np.linalg.solve(X.T @ X + 9 / 4 * np.eye(12), X.T @ y) - task)
    believed = ft.estimate_problem(problem, n_pre, 3.0)
    means, root = np.split(believed.features, [1500], axis=1)
    wanted = np.mean(np.square(errors))
    assert np.mean((means - problem.features) ** 2) == pytest.approx(wanted, rel=0.06)
    assert np.sum(root**2) / (1500 * 12) == pytest.approx(wanted, rel=0.08)


def risk_after(problem, **upstream):
    found = ft.optimize(ft.estimate_problem(problem, **upstream), 20)
    return ft.asymptotic_risk(problem, found.representation, 20).total


def test_more_rows_and_more_tasks_lead_from_no_pretraining_to_the_known_optimum():
    problem = unit_tasks(40, 8)
    rp, best = (ft.optimize(problem, 20, name).value for name in ("rp", "eep"))
    by_rows = [risk_after(problem, n_pre=n, upstream_tasks=60) for n in (1, 20, 39, 41, 10**6)]
    by_tasks = [
        risk_after(problem, n_pre=10**6, upstream_tasks=count) for count in (1, 6, 60, 2000)
    ]
    for risks in (by_rows, by_tasks):
        assert risks[0] < 1.02 * rp and (np.diff(risks) < 0).all()
    assert by_tasks[-1] < best + 0.05 * (rp - best)
    plug_in = risk_after(problem, n_pre=10**6, upstream_tasks=2000, prior="ols")
    assert plug_in == pytest.approx(best, rel=1e-3)


@pytest.mark.parametrize("n_pre", [5, 10, 50])
def test_without_noise_the_posterior_is_exact_as_far_as_the_rows_reach(n_pre):
    problem = unit_tasks(10, 3)
    means = ft.estimate_problem(problem, n_pre, 0.0).features[:, :3]
    np.testing.assert_allclose((means * (problem.features - means)).sum(0), 0, atol=1e-6)
    assert np.allclose(means, problem.features, atol=1e-6) == (n_pre >= 10)
