from functools import partial

import generic
import literal
import numpy as np
import pytest
import torch
from problems import components, paper, random_case, random_representation, reference, shifted

import feature_transfer as ft


def kernel_of(representation):
    if representation.lam == np.inf:
        return torch.tensor(representation.features @ representation.features.T)
    return torch.tensor(np.linalg.inv(literal.penalty(representation)))


def test_values_that_a_separate_prototype_gives():
    unaware = ft.optimize(reference(), 50).representation
    risk = ft.asymptotic_risk(reference(-0.5), unaware, 50)
    np.testing.assert_allclose(components(risk), [0.01567, 0.12123, 1.86983], atol=6e-6)
    assert ft.optimize(reference(-0.5), 50).value == pytest.approx(1.03212, abs=6e-6)


@pytest.mark.parametrize("objective", ["average", "worst"])
@pytest.mark.parametrize("seed", range(12))
def test_the_risk_is_the_dense_formula(seed, objective):
    problem, n = random_case(seed)
    problem, ridge = shifted(problem, seed), 0.7 * (seed % 2)
    r = random_representation(len(problem.features), seed)
    if seed % 6 == 3:
        r = ft.Representation(r.features[:, :2], np.inf)
    wanted = np.array(generic.parts(problem, kernel_of(r), n, ridge, objective))
    found = ft.asymptotic_risk(problem, r, n, objective, ridge)
    np.testing.assert_allclose(components(found), wanted, rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_testing_on_the_training_covariance_is_no_shift(seed):
    problem, n = random_case(seed)
    same = ft.Problem(
        problem.covariance, problem.features, problem.task_covariance, problem.noise_variance,
        problem.covariance,
    )  # fmt: skip
    for options in ({}, {"objective": "worst"}, {"predictor": "ofp"}):
        wanted = ft.optimize(problem, n, **options).value
        assert ft.optimize(same, n, **options).value == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize(("n", "ridge"), [(6, 0), (6, 2), (30, 0), (30, 5)])
@pytest.mark.parametrize("rank", [16, 20])
def test_the_fast_simulation_agrees_with_definition_2_2(n, ridge, rank):
    covariance = ft.wishart_covariance(20, rank, 0.1 * (rank == 20))
    problem = shifted(paper(q=5, snr=3, covariance=covariance), 0)
    r, task = random_representation(20, 2), problem.features[:, 0]
    fit = partial(literal.predictor, literal.penalty(r), ridge=ridge)
    wanted, error = literal.simulated(problem, fit, n, task, 1000, np.random.default_rng(0))
    found = ft.simulate(problem, r, n, designs=1000, tasks=task, ridge=ridge)
    np.testing.assert_allclose(components(found), wanted, atol=4 * 2**0.5 * error)


@pytest.mark.parametrize(("rank", "n"), [(400, 100), (150, 75), (150, 300)])
@pytest.mark.parametrize("predictor", ["rp", "eep"])
def test_simulation_matches_theory_in_each_component(predictor, rank, n):
    problem = shifted(paper(q=120, covariance=ft.wishart_covariance(200, rank, 0)), 0)
    solution = ft.optimize(problem, n, predictor)
    found = ft.simulate(problem, solution.representation, n, designs=40)
    theory = components(solution.risk)
    slack = 4 * components(found.standard_error) + 0.05 * theory + 1e-9
    assert (np.abs(components(found) - theory) <= slack).all()


@pytest.mark.parametrize("seed", range(12))
def test_the_full_width_optimum_matches_a_generic_search(seed):
    problem, n = random_case(seed, largest=8)
    problem = shifted(problem, seed)
    solution = ft.optimize(problem, n)
    assert solution.value == pytest.approx(generic.search([problem], [n]), rel=1e-5)
    assert solution.lower_bound == pytest.approx(ft.optimize(problem, n, "bayes").value)
    assert solution.lower_bound < solution.value and solution.converged


def test_beyond_the_rank_only_the_extrapolation_is_chosen():
    """A small ridge stands for the ridgeless fit, which the dense formula lacks for n > h."""
    problem = shifted(paper(q=3, snr=3, covariance=ft.wishart_covariance(8, 5, 0)), 0)
    solution = ft.optimize(problem, 12)
    kernel = kernel_of(solution.representation)
    assert float(sum(generic.parts(problem, kernel, 12, 1e-8))) == pytest.approx(solution.value)
    searched = ft.optimize(problem, 12, weights=(1, 1 - 1e-9, 1))
    assert (solution.status, searched.status) == ("stationary point", "converged")
    assert searched.value == pytest.approx(solution.value, rel=1e-5)
    assert solution.value < ft.optimize(problem, 12, width=1).value
    assert ft.optimize(problem, 12, width=1).value < ft.optimize(problem, 12, "rp").value


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda it: ft.Problem(np.eye(3), np.ones((3, 1)), None, 1, np.eye(2)), "must be 3×3"),
        (lambda it: ft.Problem(np.eye(2), np.ones((2, 1)), None, 1, [1, -1]), "test_covariance"),
        (lambda it: ft.optimize(it, 5, "pcr"), "pcr is not supported with a test_covariance"),
        (lambda it: ft.optimize(it, 5, solver="adam"), "adam.*test_covariance"),
        (lambda it: ft.optimize(it, 5, "eep", "worst", (1, 0, 1)), "equal weights"),
        (lambda it: ft.projection_risk(it, 5, 3), "projections.*test_covariance"),
        (lambda it: ft.simulate_projections(it, 5, 3), "projections.*test_covariance"),
        (lambda it: ft.spectrum_selection(it, 5), "Theorem 5.1.*test_covariance"),
        (lambda it: ft.random_features(it, 5), "random features.*test_covariance"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(call, cause):
    with pytest.raises(ft.InputError, match=cause):
        call(shifted(paper(), 0))
