import literal
import numpy as np
import pytest
from problems import components, paper, random_case, random_representation

import feature_transfer as ft


def plain(p):
    return ft.Representation(np.zeros((p, 0)))


@pytest.mark.parametrize("objective", ["average", "worst"])
@pytest.mark.parametrize("seed", range(24))
def test_the_risk_is_equations_12_to_15(seed, objective):
    problem, n = random_case(seed)
    r = random_representation(len(problem.covariance), seed)
    found = ft.asymptotic_risk(problem, r, n, objective)
    wanted = literal.parts(problem, literal.penalty(r), n, objective)
    np.testing.assert_allclose(components(found), wanted, rtol=1e-9)
    assert found.total == pytest.approx(wanted.sum(), rel=1e-9)
    assert found.semiclassical_bias == pytest.approx(wanted[:2].sum(), rel=1e-9)


def test_values_that_two_other_programs_give():
    """Pehlevan-Group/S_transform and jaydu1/ood-ridge agree on these."""
    covariance, task = ft.power_law_covariance(200), np.random.default_rng(0).normal(size=200)
    task /= np.sqrt(task @ covariance @ task)
    risk = ft.asymptotic_risk(ft.Problem(covariance, task[:, None], None, 0.25), plain(200), 100)
    np.testing.assert_allclose(components(risk), [0.14498491, 0.19073487, 0.32888745], atol=1e-8)


def test_both_regimes_and_the_pole_in_one_call():
    problem = paper(covariance=ft.wishart_covariance(30, 20, jitter=0))
    r = random_representation(30, 0)
    risk = ft.asymptotic_risk(problem, r, np.array([10, 20, 25, 60]))
    np.testing.assert_allclose(risk.total, [literal.risk(problem, r, 10), np.inf, 4, 0.5])
    np.testing.assert_array_equal(risk.semiclassical_bias[2:], 0)


@pytest.mark.parametrize("n", [20, 50, 120])
def test_isotropic_ridge_follows_the_marchenko_pastur_law(n):
    """At the Bayes ridge the risk is σ²γ·m(−λ), with m the law's Stieltjes transform."""
    p, noise = 50, 0.7
    problem = ft.Problem(np.eye(p), np.eye(p), None, noise)
    ratio, ridge = p / n, noise * p / n
    shift = 1 - ratio + ridge
    transform = (np.sqrt(shift**2 + 4 * ratio * ridge) - shift) / (2 * ratio * ridge)
    found = ft.asymptotic_risk(problem, plain(p), n, ridge=n * ridge)
    assert found.total == pytest.approx(noise * ratio * transform, rel=1e-10)


def test_the_oracle_peaks_again_at_n_equal_to_q():
    covariance, features = ft.wishart_covariance(300), ft.ar_features(300, 90) * 10**0.5
    problem = ft.Problem(covariance, features, ft.task_covariance_for_snr(features, 10))
    before, at, after = ft.asymptotic_risk(
        problem, ft.Representation(features), [78, 89, 110]
    ).total
    assert at > 1.05 * max(before, after)


@pytest.mark.parametrize("m", [50, 150, 260])
@pytest.mark.parametrize(("n", "decay"), [(100, 0.0), (100, 1.0), (250, 1.0)])
def test_random_projections_match_literal_simulation(n, m, decay):
    generator, p = np.random.default_rng(0), 190
    task = generator.normal(size=p) / p**0.5
    problem = ft.Problem(ft.power_law_covariance(p, decay), task[:, None], None, 0.3)

    def fit(X, y):
        projection = generator.standard_normal((p, m))
        return projection @ np.linalg.lstsq(X @ projection, y, rcond=1e-10)[0]

    wanted, error = literal.simulated(problem, fit, n, task, 60, generator)
    theory = ft.projection_risk(problem, n, m)
    fast = ft.simulate_projections(problem, n, m, designs=60, tasks=task)
    for found in (theory, fast):
        np.testing.assert_allclose(components(found), wanted, rtol=0.05, atol=4 * error)


def test_random_projections_give_the_isotropic_formulas_of_the_notes():
    problem = ft.Problem(np.eye(400), np.eye(400, 1))
    under, over = (ft.projection_risk(problem, 200, m) for m in (50, 600))
    assert (under.noise_variance, under.semiclassical_bias) == pytest.approx((1 / 3, 1.75 / 1.5))
    assert (over.noise_variance, over.semiclassical_bias) == pytest.approx((1.5, 0.75))
