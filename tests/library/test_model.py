import math

import literal
import numpy as np
import pytest
import torch
from problems import paper, random_representation

import feature_transfer as ft

EYE, ONES = np.eye(3), np.ones((3, 2))


@pytest.mark.parametrize("seed", range(8))
def test_the_exact_penalty_minimises_loss_2(seed):
    generator, p, n, ridge = np.random.default_rng(seed), 9, 5 + seed, 0.3
    r = random_representation(p, 2 * seed + 1)
    X, y, k = generator.normal(size=(n, p)), generator.normal(size=n), r.features.shape[1]
    terms = [
        np.c_[X, np.zeros((n, k))],
        (ridge * r.lam) ** 0.5 * np.c_[np.eye(p), -r.features],
        (ridge * r.lam_alpha) ** 0.5 * np.eye(k, p + k, p),
        (ridge * r.lam_beta) ** 0.5 * np.eye(p, p + k),
    ]
    best = np.linalg.lstsq(np.vstack(terms), np.r_[y, np.zeros(2 * p + k)])[0][:p]
    np.testing.assert_allclose(ft.fit_coefficients(r, X, y, ridge), best, atol=1e-10)
    printed = ft.Representation(r.features, r.lam, r.lam_alpha, r.lam_beta, "printed")
    assert np.abs(ft.fit_coefficients(printed, X, y, ridge) - best).max() > 1e-4


@pytest.mark.parametrize("n", [4, 15])
@pytest.mark.parametrize("seed", range(4))
def test_the_predictor_is_equation_5(seed, n):
    generator, r = np.random.default_rng(seed), random_representation(9, seed)
    X, y = generator.normal(size=(n, 9)), generator.normal(size=(n, 2))
    wanted = literal.predictor(literal.penalty(r), X, y)
    np.testing.assert_allclose(ft.fit_coefficients(r, X, y), wanted, atol=1e-9)


def test_strong_featurization_is_least_squares_on_the_features():
    generator = np.random.default_rng(0)
    X, y, features = (generator.normal(size=shape) for shape in ((8, 12), 8, (12, 3)))
    found = ft.fit_coefficients(ft.Representation(features, math.inf), X, y)
    np.testing.assert_allclose(found, features @ np.linalg.lstsq(X @ features, y)[0], atol=1e-10)


def test_generators_have_their_stated_laws():
    ar = ft.ar_covariance(5, 0.7)
    assert ar[1, 4] == pytest.approx(0.7**3)
    features = ft.ar_features(5, 40_000, 0.7)
    np.testing.assert_allclose(features @ features.T / 40_000, ar, atol=0.03)
    np.testing.assert_allclose(ft.wishart_covariance(5, 40_000, 0.5), 1.5 * np.eye(5), atol=0.03)
    assert np.linalg.matrix_rank(ft.wishart_covariance(9, 4, 0)) == 4
    np.testing.assert_allclose(ft.power_law_covariance(3).diagonal(), np.array([18, 9, 6]) / 11)
    problem = paper(snr=7)
    energy = np.trace(problem.features @ problem.task_covariance @ problem.features.T) / 10
    assert energy == pytest.approx(49)


def test_draws_nest_as_q_and_m_grow():
    np.testing.assert_array_equal(ft.ar_features(6, 9)[:, :4], ft.ar_features(6, 4))
    added = 5 * ft.wishart_covariance(8, 5, 0) - 4 * ft.wishart_covariance(8, 4, 0)
    assert np.linalg.matrix_rank(added, tol=1e-10) == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ft.Problem(EYE * np.nan, ONES), "covariance holds NaN"),
        (lambda: ft.Problem(EYE, ONES * np.inf), "features holds NaN or infinite"),
        (lambda: ft.Problem(np.triu(EYE + 1), ONES), "symmetric"),
        (lambda: ft.Problem(1 - 2 * EYE, ONES), "positive semidefinite"),
        (lambda: ft.Problem(2 - EYE, ONES), "positive semidefinite"),
        (lambda: ft.Problem(ONES, ONES), "square"),
        (lambda: ft.Problem(EYE, ONES.T), "3 rows"),
        (lambda: ft.Problem(EYE, ONES, EYE), "task_covariance must be 2×2"),
        (lambda: ft.Problem(EYE, ONES, noise_variance=-1), "noise_variance"),
        (lambda: ft.Problem(EYE, [["a"]] * 3), "numbers"),
        (lambda: ft.Representation(ONES, lam=-1), "lam must"),
        (lambda: ft.Representation(ONES, penalty="other"), "printed, exact"),
        (lambda: ft.asymptotic_risk(paper(), ft.Representation(ONES), 5), "3 rows, but p is 40"),
        (lambda: ft.optimize(paper(), 2.5), "n must be a whole number"),
        (lambda: ft.optimize(paper(), 5, width=0), "width"),
        (lambda: ft.optimize(paper(), 5, "ofp", width=3), "only eep"),
        (lambda: ft.optimize(paper(), 5, weights=(0, 0, 0)), "weights"),
        (lambda: ft.optimize(paper(), 5, objective="best"), "average, worst"),
        (lambda: ft.optimize(paper(), 5, "spectrum", solver="adam"), "ofp and eep"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, cause):
    with pytest.raises(ft.InputError, match=cause):
        call()


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a card")
def test_cuda_without_a_card_is_an_error():
    with pytest.raises(ft.InputError, match="no working CUDA card"):
        ft.optimize(paper(), 5, device="cuda")


def test_a_problem_keeps_its_own_copy_and_takes_tensors():
    covariance, features = torch.eye(6), torch.ones(6, 2)
    problem = ft.Problem(covariance, features)
    before = ft.optimize(problem, 3)
    features *= 5
    assert ft.optimize(problem, 3).value == before.value
    assert isinstance(before.representation.features, np.ndarray)
    assert isinstance(before.risk.total, float)
