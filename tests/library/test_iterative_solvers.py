import itertools

import literal
import numpy as np
import pytest
import torch
from problems import paper, random_case
from scipy.optimize import minimize

import feature_transfer as ft
from feature_transfer.solvers import adam, limited_width, quartic
from feature_transfer.solvers.low_rank import LowRankObjective
from feature_transfer.solvers.objective import Objective
from feature_transfer.solvers.optimisation import Optimisation

HARD = {
    "default": (paper(), 20),
    "high SNR": (paper(q=25, snr=1000), 20),
    "low SNR": (paper(snr=0.5), 20),
    "nearly low rank": (paper(m=10), 20),
    "n near h": (paper(m=20, q=25), 38),
    "power law": (paper(covariance=ft.power_law_covariance(40, 2)), 20),
    "singular": (paper(covariance=ft.wishart_covariance(50, 40, jitter=0)), 20),
}


def optimisation_of(problem, n, objective="average"):
    goal = Objective(1, 1, problem.noise_variance)
    return Optimisation(problem, problem.whitened(objective), n, goal)


@pytest.mark.parametrize("name", HARD)
def test_limited_width_is_feasible_and_falls_with_k(name):
    problem, n = HARD[name]
    previous = ft.optimize(problem, n, "rp").value
    for k in (1, 3, 8, 15, 25, 34, 39):
        solution = ft.optimize(problem, n, width=k)
        assert solution.converged
        assert np.linalg.norm(solution.representation.features, 2) < 1e6
        assert solution.representation.features.shape[1] == k
        assert literal.risk(problem, solution.representation, n) == pytest.approx(
            solution.value, rel=1e-6
        )
        assert solution.lower_bound * (1 - 1e-9) <= solution.value <= previous * (1 + 1e-6)
        previous = solution.value
    assert previous == pytest.approx(solution.lower_bound, rel=1e-6)


@pytest.mark.parametrize(("seed", "weights"), [(0, (1, 1, 1)), (1, (1, 1, 1)), (11, (1, 0, 0))])
def test_a_wider_representation_is_no_worse_at_an_extreme_snr(seed, weights):
    generator = np.random.default_rng(seed)
    rotation = np.linalg.qr(generator.normal(size=(30, 30))).Q
    covariance = (rotation * np.geomspace(1, 1e-6, 30)) @ rotation.T
    problem = ft.Problem(covariance, generator.normal(size=(30, 5)) * np.geomspace(4e4, 4e2, 5))
    values = [ft.optimize(problem, 15, weights=weights, width=k).value for k in (1, 2, 3)]
    assert values[0] > 2 * values[1] > 4 * values[2]


def test_a_search_that_rounding_misleads_or_ends_does_not_decide(monkeypatch):
    problem, search = paper(), limited_width._search
    wanted = ft.optimize(problem, 20, width=2).value

    def misled(optimisation, kappa, factor):
        if next(calls) == 1:
            return limited_width.Iterate(kappa, factor, 0.0, 1.0, converged=True)
        return search(optimisation, kappa, factor)

    def ended(*arguments):
        raise ArithmeticError

    for replacement in (misled, ended):
        calls = itertools.count()
        monkeypatch.setattr(limited_width, "_search", replacement)
        assert ft.optimize(problem, 20, width=2).value == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize("objective", ["average", "worst"])
@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_a_generic_optimiser_does_not_beat_limited_width(seed, objective):
    problem, n = random_case(seed, largest=7)
    p, solution = len(problem.covariance), ft.optimize(problem, n, objective=objective, width=2)

    def value(entries):
        return literal.risk(problem, ft.Representation(entries.reshape(p, 2)), n, objective)

    for start in (np.random.default_rng(seed).normal(size=2 * p), solution.representation.features):
        found = minimize(value, start.ravel(), options={"maxiter": 50})
        assert solution.value <= found.fun * (1 + 2e-4)


@pytest.mark.parametrize("power", [1, 8])
def test_the_low_rank_gradient_matches_finite_differences(power):
    torch.manual_seed(0)
    optimisation = optimisation_of(paper(p=12, q=4), 5, "average" if power == 1 else "worst")
    objective, eta = LowRankObjective(optimisation), optimisation.space.eta
    factor, move = torch.randn(2, 12, 3, dtype=torch.float64)
    shift, here = eta * torch.randn(12), objective(eta, factor, power, 0.1)
    ahead, behind = (
        objective(eta + s * shift, factor + s * move, power, 0.1) for s in (1e-4, -1e-4)
    )
    slope = here.by_diagonal @ shift + (here.by_factor * move).sum()
    assert (ahead.penalised - behind.penalised) / 2e-4 == pytest.approx(float(slope), rel=1e-4)


@pytest.mark.parametrize("objective", ["average", "worst"])
@pytest.mark.parametrize("seed", range(8))
def test_ofp_matches_a_generic_search_and_lies_between_eep_and_rp(seed, objective):
    problem, n = random_case(seed)
    solution = ft.optimize(problem, n, "ofp", objective)
    np.testing.assert_array_equal(solution.representation.features, problem.features)
    assert literal.risk(problem, solution.representation, n, objective) == pytest.approx(
        solution.value, rel=1e-6
    )

    def value(logs):
        return literal.risk(
            problem, ft.Representation(problem.features, 1, *np.exp(logs)), n, objective
        )

    start = min(((a, b) for a in range(-9, 7, 3) for b in range(-9, 7, 3)), key=value)
    found = minimize(value, start, method="Nelder-Mead", bounds=[(-12, 12)] * 2)
    assert solution.lower_bound * (1 - 1e-9) <= solution.value <= found.fun * (1 + 1e-4)
    assert solution.value <= ft.optimize(problem, n, "rp", objective).value * (1 + 1e-12)


TIED = {
    "B = I": lambda covariance: np.eye(8),
    "B = I[:, :k]": lambda covariance: np.eye(8, 3),
    "random": lambda covariance: np.random.default_rng(0).normal(size=(8, 5)),
    "aligned with Σ": lambda covariance: literal.function_of(covariance, lambda eta: eta**-0.5),
}


@pytest.mark.parametrize("objective", ["average", "worst"])
@pytest.mark.parametrize("covariance", [np.eye(8), ft.wishart_covariance(8, 2, 0.1)])
@pytest.mark.parametrize("name", TIED)
def test_algorithm_1_has_right_gradients_at_repeated_eigenvalues(name, covariance, objective):
    problem, generator = paper(q=3, snr=3, covariance=covariance), np.random.default_rng(1)
    point = [TIED[name](covariance), np.array([0.7, 0.4, 0.2])]
    moves = [generator.normal(size=part.shape) for part in point]
    leaves = [torch.tensor(part, requires_grad=True) for part in point]
    value = adam.Loss(optimisation_of(problem, 4, objective))(*leaves)
    gradients = torch.autograd.grad(value, leaves)

    def moved(step):
        features, lam = (part + step * move for part, move in zip(point, moves, strict=True))
        return literal.risk(problem, ft.Representation(features, *lam), 4, objective)

    slope = sum((it.numpy() * move).sum() for it, move in zip(gradients, moves, strict=True))
    assert value.item() == pytest.approx(moved(0), rel=1e-9)
    assert slope == pytest.approx((moved(1e-6) - moved(-1e-6)) / 2e-6, rel=1e-5)


@pytest.mark.parametrize(("predictor", "objective"), [("eep", "average"), ("ofp", "worst")])
def test_algorithm_1_descends_and_stops_by_the_published_rule(predictor, objective):
    problem = paper(p=8, q=2, snr=2)
    run = ft.optimize(problem, 4, predictor, objective, solver="adam")
    exact = ft.optimize(problem, 4, predictor, objective).value
    assert exact * (1 - 1e-6) <= run.value <= exact + 0.2 * (run.trace[0] - exact)
    assert run.value == pytest.approx(run.trace[-1], rel=1e-3)
    ends = run.trace[49::50]
    assert run.converged and "7 episodes" in run.status
    assert ends[-7:].min() >= ends[-8] * (1 - 1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_the_search_on_s_finds_the_optimum_of_the_search_on_the_kernel(seed, monkeypatch):
    problem, k = paper(p=60, q=20 + 15 * seed, snr=2 + 3 * seed, seed=seed), 32 + 6 * seed
    options = {"n": 15 + 8 * seed, "width": k, "weights": (1, 1 - seed / 4, 1)}
    with monkeypatch.context() as patch:
        patch.setattr(limited_width, "Round", None)  # the search on the kernel must not run
        found = ft.optimize(problem, **options)
    monkeypatch.setattr(quartic, "MAX_ROUNDS", 0)
    assert found.converged and found.representation.features.shape[1] == k
    assert found.value == pytest.approx(ft.optimize(problem, **options).value, rel=1e-6)
