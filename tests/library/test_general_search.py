"""The searches under a shift, with a ridge, and for several settings."""

import itertools

import generic
import literal
import numpy as np
import pytest
import torch
from problems import paper, random_case, shifted
from scipy.optimize import minimize

import feature_transfer as ft

#: Whether there is a shift, a ridge, and more than one setting.
EXTENSIONS = list(itertools.product([False, True], repeat=3))[1:]


def settings(seed, with_shift, several):
    problem, n = random_case(seed, largest=6)
    problems, sizes = [shifted(problem, seed) if with_shift else problem], [n]
    if several and seed % 2:
        sizes.append(max(n // 2, 1))
    elif several:
        covariance = ft.wishart_covariance(len(problem.features), jitter=0.2, seed=seed)
        problems.append(ft.Problem(covariance, problem.features, problem.task_covariance, 3))
    return problems, sizes


@pytest.mark.parametrize(("objective", "width"), [("average", 2), ("average", None), ("worst", 2)])
@pytest.mark.parametrize("seed", range(len(EXTENSIONS)))
def test_eep_is_no_worse_than_a_generic_search(seed, objective, width):
    with_shift, ridge, several = EXTENSIONS[seed]
    problems, sizes = settings(seed, with_shift, several)
    weights = (1, 1, 1) if width else (2, 0.5, 1)
    solution = ft.optimize(
        problems, sizes, "eep", objective, weights, width, ridge="best" if ridge else 0
    )
    found = generic.search(problems, sizes, width, ridge, objective, weights, steps=150)
    assert solution.lower_bound * (1 - 1e-9) <= solution.value <= found * 1.001
    assert solution.converged and (not width or solution.representation.features.shape[1] == width)


@pytest.mark.parametrize("objective", ["average", "worst"])
@pytest.mark.parametrize("seed", range(len(EXTENSIONS)))
def test_ofp_is_no_worse_than_a_generic_search(seed, objective):
    with_shift, ridge, several = EXTENSIONS[seed]
    problems, sizes = settings(seed, with_shift, several)

    def value(logs):
        lam_alpha, lam_beta, level = np.exp(logs)
        r = ft.Representation(problems[0].features, 1, lam_alpha, lam_beta)
        kernel = torch.tensor(np.linalg.inv(literal.penalty(r)))
        pairs = itertools.product(problems, sizes)
        return np.mean(
            [sum(generic.parts(it, kernel, n, level * ridge, objective)) for it, n in pairs]
        )

    start = min(itertools.product((-6, -2, 2), (-6, 0), (-2, 2, 6)), key=value)
    found = minimize(value, start, method="Nelder-Mead", bounds=[(-12, 12)] * 3, tol=1e-3)
    solution = ft.optimize(problems, sizes, "ofp", objective, ridge="best" if ridge else 0)
    np.testing.assert_array_equal(solution.representation.features, problems[0].features)
    assert solution.value <= found.fun * 1.001


@pytest.mark.parametrize("predictor", ["eep", "ofp"])
@pytest.mark.parametrize("p", [1, 5])
def test_a_risk_that_can_reach_zero_ends_the_search(p, predictor):
    problem = ft.Problem(ft.ar_covariance(p), ft.ar_features(p, 6), None, 0, np.arange(1, p + 1))
    solution = ft.optimize(problem, p, predictor, ridge=2.0)
    assert solution.converged and 0 <= solution.value < 1e-6


def test_the_risk_is_the_mean_over_every_problem_at_every_size():
    first, sizes = paper(p=16, q=4), [5, 10, 30]
    second = ft.Problem(ft.environment_covariance(first.covariance, 0.8), first.features)
    solution = ft.optimize([first, second], sizes)

    def mean_risk(r):
        return np.mean([ft.asymptotic_risk(it, r, sizes).total for it in (first, second)])

    assert solution.risk.total == pytest.approx(mean_risk(solution.representation))
    alone = [ft.optimize(it, n) for it in (first, second) for n in sizes]
    assert solution.lower_bound == pytest.approx(np.mean([it.value for it in alone]))
    assert solution.value < min(mean_risk(it.representation) for it in alone)


def test_with_one_prior_the_bayes_ridge_serves_every_covariance_and_size():
    first = paper(p=16, q=4)
    second = shifted(ft.Problem(ft.ar_covariance(16), first.features, first.task_covariance), 0)
    solution = ft.optimize([first, second], [5, 30], ridge="best")
    assert solution.status == "closed form"
    assert solution.value == pytest.approx(solution.lower_bound)


def test_environments_have_the_mean_covariance_and_stay_in_its_range():
    mean = ft.wishart_covariance(5, 4, 0)
    draws = np.array([ft.environment_covariance(mean, 0.7, 3, seed) for seed in range(3000)])
    np.testing.assert_allclose(draws.mean(0), mean, atol=0.05)
    assert np.linalg.matrix_rank(draws.mean(0), 1e-10) == 4 and draws.std(0).min() > 0.05


@pytest.mark.parametrize(
    ("problems", "options", "cause"),
    [
        ([], {}, "non-empty list"),
        ([paper(), paper(p=30)], {}, "same p"),
        ([paper(), paper(seed=1)], {"predictor": "ofp"}, "ofp needs all problems .* same features"),
        ([paper(), paper(snr=1)], {"predictor": "bayes"}, "same task_covariance"),
        ([paper(), paper()], {"predictor": "pcr"}, "pcr is not supported with several"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(problems, options, cause):
    with pytest.raises(ft.InputError, match=cause):
        ft.optimize(problems, 5, **options)
