import generic
import numpy as np
import pytest
import torch
from problems import paper, random_case, reference, shifted
from scipy.optimize import minimize_scalar

import feature_transfer as ft


def test_values_that_a_separate_prototype_gives():
    problem = reference()
    assert ft.optimize(problem, 50, ridge="best").value == pytest.approx(0.514953, abs=1e-6)
    assert ft.optimize(problem, 50, width=10).value == pytest.approx(1.56526, abs=1e-5)
    assert ft.optimize(problem, 50, width=10, ridge="best").value == pytest.approx(
        0.69902, abs=1e-5
    )


@pytest.mark.parametrize("weights", [(1, 1, 1), (3, 0.2, 1), (1, 0, 0.02)])
@pytest.mark.parametrize("seed", range(5))
def test_the_full_width_optimum_matches_a_generic_search(seed, weights):
    problem, n = random_case(seed, largest=7)
    n += 8 * (seed == 4)  # more samples than covariates
    solution = ft.optimize(problem, n, weights=weights, ridge="best")
    found = generic.search([problem], [n], ridge=True, weights=weights)
    assert solution.value == pytest.approx(found, rel=1e-5)
    assert solution.value == pytest.approx(solution.lower_bound, rel=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_the_worst_case_optimum_matches_an_interior_point_search(seed):
    problem, n = random_case(3 * seed + 1, largest=5)
    solution = ft.optimize(problem, n, objective="worst", ridge="best")
    assert solution.value == pytest.approx(generic.minimax_with_ridge(problem, n), rel=1e-5)
    assert solution.value == pytest.approx(solution.lower_bound, rel=1e-9)


@pytest.mark.parametrize("objective", ["average", "worst"])
@pytest.mark.parametrize("options", [{}, {"width": 3}, {"predictor": "ofp"}])
def test_an_optimised_predictor_has_the_same_risk_at_every_ridge(options, objective):
    problem = paper(p=20, q=14)
    best = ft.optimize(problem, 8, objective=objective, ridge="best", **options)
    assert best.value <= ft.optimize(problem, 8, objective=objective, **options).value * (1 + 1e-4)
    for ridge in (1e-3, 50):
        solution = ft.optimize(problem, 8, objective=objective, ridge=ridge, **options)
        scored = ft.asymptotic_risk(problem, solution.representation, 8, objective, ridge)
        assert solution.ridge == ridge and scored.total == pytest.approx(best.value, rel=1e-6)


@pytest.mark.parametrize("ridge", [0.1, 10, "best"])
def test_eep_stays_ahead_of_ofp_and_of_tuned_ridge(ridge):
    factor = ft.ar_features(40, 10)
    problem = ft.Problem(ft.wishart_covariance(40), factor, np.geomspace(10, 0.01, 10))
    eep, ofp, rp = (
        ft.optimize(problem, 20, name, ridge=ridge).value for name in ("eep", "ofp", "rp")
    )
    assert eep < ofp < rp


@pytest.mark.parametrize("objective", ["average", "worst"])
@pytest.mark.parametrize("seed", range(4))
def test_tuned_ridge_matches_a_scalar_search(seed, objective):
    problem, n = random_case(seed)
    problem = shifted(problem, seed) if seed % 2 else problem
    unit = torch.eye(len(problem.features), dtype=torch.float64)

    def risk(log_ridge):
        return float(sum(generic.parts(problem, unit, n, np.exp(log_ridge), objective)))

    found = minimize_scalar(risk, bounds=(-15, 15), options={"xatol": 1e-8})
    solution = ft.optimize(problem, n, "rp", objective, ridge="best")
    assert solution.value == pytest.approx(found.fun, rel=1e-6)
    assert ft.optimize(problem, n, "rp", objective, ridge=2).value == pytest.approx(risk(np.log(2)))


def test_for_isotropic_tasks_the_best_ridge_is_the_bayes_ridge():
    problem = ft.Problem(ft.ar_covariance(30), np.eye(30), None, 0.5)
    assert ft.optimize(problem, 20, "rp", ridge="best").ridge == pytest.approx(15, rel=1e-3)


@pytest.mark.parametrize("q", [3, 8, 14])
@pytest.mark.parametrize("ridge", ["best", 1.0])
def test_without_noise_the_best_ridge_vanishes(q, ridge):
    problem = ft.Problem(ft.wishart_covariance(20), ft.ar_features(20, q), None, 0)
    wanted = ft.optimize(problem, 8).lower_bound
    assert ft.optimize(problem, 8, ridge=ridge).value == pytest.approx(wanted, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"ridge": "optimal"}, "or 'best'"),
        ({"ridge": -1}, "ridge must be"),
        ({"ridge": 1, "predictor": "spectrum"}, "spectrum is not supported with a ridge"),
        ({"ridge": "best", "solver": "adam"}, "adam.*a ridge"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(options, cause):
    with pytest.raises(ft.InputError, match=cause):
        ft.optimize(paper(), 5, **options)
