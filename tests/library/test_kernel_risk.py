"""`kernel_risk`, against `asymptotic_risk` and against finite differences."""

import math

import numpy as np
import pytest
import torch

import feature_transfer as ft

FEATURES = ft.ar_features(7, 3)
PROBLEMS = {
    "plain": ft.Problem(ft.ar_covariance(7), FEATURES),
    "shifted": ft.Problem(ft.ar_covariance(7), FEATURES, test_covariance=ft.ar_covariance(7, -0.4)),
    "singular": ft.Problem(ft.wishart_covariance(7, 5, 0), FEATURES, test_covariance=np.eye(7)),
}


def factor(columns):
    return torch.tensor(ft.ar_features(7, columns, seed=1), requires_grad=True)


@pytest.mark.parametrize("objective", ["average", "worst"])
@pytest.mark.parametrize(("n", "ridge"), [(3, 0), (3, 2), (12, 0), (12, 0.5)])
@pytest.mark.parametrize("columns", [2, 4, 9])
@pytest.mark.parametrize("name", PROBLEMS)
def test_its_value_is_the_theorems_and_its_gradient_is_right(name, columns, n, ridge, objective):
    problem, B = PROBLEMS[name], factor(columns)
    representation = ft.Representation(B.detach(), math.inf)
    wanted = ft.asymptotic_risk(problem, representation, n, objective, ridge).total

    def risk(B):
        return ft.kernel_risk(problem, B @ B.T, n, ridge, objective)

    assert risk(B).item() == pytest.approx(wanted, rel=1e-8)
    assert torch.autograd.gradcheck(risk, B, fast_mode=True)


@pytest.mark.parametrize("ridge", [0, 0.7])
def test_first_and_second_derivatives_are_right_where_all_eigenvalues_tie(ridge):
    problem = PROBLEMS["plain"]
    kernel = torch.tensor(np.linalg.inv(problem.covariance), requires_grad=True)
    assert torch.autograd.gradcheck(lambda K: ft.kernel_risk(problem, K, 3, ridge), kernel)
    assert torch.autograd.gradgradcheck(
        lambda K: ft.kernel_risk(problem, K, 3, ridge), kernel, fast_mode=True
    )


def test_the_gradient_vanishes_at_the_closed_forms():
    problem = PROBLEMS["plain"]
    prior = FEATURES @ FEATURES.T / 3
    ridgeless = prior + np.linalg.inv(problem.covariance) / (7 - 3)
    kernel, ridge = torch.tensor(ridgeless, requires_grad=True), torch.ones((), requires_grad=True)
    assert torch.autograd.grad(ft.kernel_risk(problem, kernel, 3), kernel)[0].abs().max() < 1e-12
    assert abs(torch.autograd.grad(ft.kernel_risk(problem, prior, 3, ridge), ridge)[0]) < 1e-12
    assert torch.autograd.grad(ft.kernel_risk(problem, prior, 3, 3 * ridge), ridge)[0] > 0.01


def test_single_precision_keeps_a_kernels_rank_and_the_pole_is_infinite():
    B = factor(2).detach().float().requires_grad_()
    wanted = ft.kernel_risk(PROBLEMS["plain"], (factor(2) @ factor(2).T), 4).item()
    assert ft.kernel_risk(PROBLEMS["plain"], B @ B.T, 4).item() == pytest.approx(wanted, rel=1e-5)
    assert ft.kernel_risk(PROBLEMS["plain"], np.eye(7), 7) == math.inf


def test_bad_kernels_are_refused_and_no_gradient_is_dropped_in_silence():
    for kernel, cause in ((np.eye(6), "7×7"), (-np.eye(7), "negative eigenvalue")):
        with pytest.raises(ft.InputError, match=cause):
            ft.kernel_risk(PROBLEMS["plain"], kernel, 3)
    with pytest.warns(UserWarning, match="features requires a gradient"):
        ft.Representation(factor(2))
