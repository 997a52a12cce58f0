import literal
import numpy as np
import pytest
from problems import components, paper, random_case
from scipy.optimize import minimize

import feature_transfer as ft

WEIGHTS = [(1, 1, 1), (0, 0, 1), (3, 0.2, 1), (0.1, 1, 2)]


@pytest.mark.parametrize("objective", ["average", "worst"])
@pytest.mark.parametrize("seed", range(24))
def test_the_returned_representation_attains_the_bound(seed, objective):
    (problem, n), weights = random_case(seed), WEIGHTS[seed // 6]
    penalty = ("printed", "exact")[seed % 2]
    solution = ft.optimize(problem, n, objective=objective, weights=weights, penalty=penalty)
    parts = literal.parts(problem, literal.penalty(solution.representation), n, objective)
    assert parts @ weights == pytest.approx(solution.lower_bound, rel=1e-6)
    np.testing.assert_allclose(components(solution.risk), parts, rtol=1e-5)
    assert solution.converged


@pytest.mark.parametrize("objective", ["average", "worst"])
@pytest.mark.parametrize("seed", range(8))
def test_a_generic_optimiser_nears_the_bound_but_cannot_beat_it(seed, objective):
    (problem, n), weights = random_case(seed, largest=5), [*WEIGHTS, (1, 0, 0)][seed % 5]
    p = len(problem.covariance)

    def value(entries):
        kernel = entries.reshape(p, p) @ entries.reshape(p, p).T
        gamma = np.linalg.inv(kernel / np.trace(kernel) + 1e-7 * np.eye(p))
        return literal.parts(problem, gamma, n, objective) @ weights

    start = np.eye(p).ravel()
    found = minimize(value, start, method="BFGS", options={"maxiter": 60}).fun
    bound = ft.optimize(problem, n, objective=objective, weights=weights).lower_bound
    assert bound * (1 - 1e-7) <= found <= bound + 0.05 * (value(start) - bound) + 1e-9


def least_worst_case(problem, n):
    """The minimax risk for Σ = I, from the optimality conditions on a fine grid of biases."""
    h, q = problem.features.shape
    gains = np.linalg.svd(problem.features)[1] ** 2 * problem.task_covariance.trace() / q
    biases = np.geomspace(1e-9, 1, 4000)[:, None] * gains[0]
    caps = np.c_[np.sqrt(biases / gains).clip(max=1), np.ones((len(biases), h - len(gains)))]
    low, high = np.zeros_like(biases), np.ones_like(biases)
    for _ in range(50):
        middle = (low + high) / 2
        enough = np.minimum(caps, middle).sum(1, keepdims=True) >= h - n
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    x = np.minimum(caps, high)
    risks = n * (biases[:, 0] + 1) / (h - n - (x**2).sum(1)) - 1
    return risks[caps.sum(1) >= h - n].min()


@pytest.mark.parametrize("seed", range(160, 180))
def test_the_minimax_optimum_is_found_beside_the_least_feasible_bias(seed):
    problem = paper(q=10, seed=seed, covariance=np.eye(30))
    solution = ft.optimize(problem, 5, objective="worst")
    assert solution.lower_bound <= least_worst_case(problem, 5) * (1 + 1e-9)
    assert literal.risk(problem, solution.representation, 5, "worst") == pytest.approx(
        solution.lower_bound, rel=1e-6
    )
    if seed == 172:
        assert solution.lower_bound == pytest.approx(33.8985, abs=1e-4)


def test_the_optimal_kernel_is_the_prior_plus_a_multiple_of_the_precision():
    problem = paper()
    kernel = np.linalg.inv(literal.penalty(ft.optimize(problem, 15).representation))
    prior = problem.features @ problem.task_covariance @ problem.features.T / 10
    wanted = prior + np.linalg.inv(problem.covariance) / (40 - 15)
    np.testing.assert_allclose(kernel / kernel.trace(), wanted / wanted.trace(), atol=1e-11)


@pytest.mark.parametrize(("snr", "spread"), [(1e-3, 1e2), (1e4, 1e8), (1e6, 1e10)])
@pytest.mark.parametrize("q", [10, 60])
def test_the_bound_is_attained_at_extreme_scales(snr, spread, q):
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(40, 40))).Q
    covariance = (rotation / np.geomspace(1, spread, 40)) @ rotation.T
    solution = ft.optimize(paper(q=q, snr=snr, covariance=covariance), 20)
    assert solution.value == pytest.approx(solution.lower_bound, rel=1e-6)


def test_one_component_alone():
    assert ft.optimize(paper(), 15, weights=(0, 0, 1)).value == pytest.approx(15 / 25)
    assert ft.optimize(paper(), 15, weights=(1, 0, 0)).value < 1e-10
    assert ft.optimize(paper(q=30), 15, weights=(1, 0, 0)).value > 0.1


def test_with_enough_samples_every_predictor_is_least_squares():
    for predictor in ("rp", "ofp", "eep", "spectrum"):
        assert ft.optimize(paper(), 60, predictor).risk.total == pytest.approx(2)


def aligned_optimum(problem, n, objective, combine):
    """Problem (66) or (67) by SQP over the unlearnt shares, for a diagonal Σ."""
    h, q = problem.features.shape
    tasks = np.sqrt(problem.covariance * problem.task_covariance[0, 0] / q) @ problem.features
    tasks *= q**0.5 if objective == "worst" else 1

    def value(x):
        bias = np.linalg.norm(x[:, None] * tasks, 2 if objective == "worst" else "fro") ** 2
        return combine(bias, ((1 - x) ** 2).sum() / (x * (1 - x)).sum())

    total = {"type": "eq", "fun": lambda x: x.sum() - (h - n)}
    options = {"ftol": 1e-14, "maxiter": 500}
    start = np.full(h, 1 - n / h)
    return minimize(value, start, bounds=[(0, 1)] * h, constraints=total, options=options).fun


@pytest.mark.parametrize("objective", ["average", "worst"])
@pytest.mark.parametrize("predictor", ["spectrum", "relaxation"])
def test_problems_66_and_67_match_sequential_quadratic_programming(predictor, objective):
    problem = paper(q=4, snr=3, covariance=ft.power_law_covariance(12))

    def combine(bias, variance):
        product = bias * variance if predictor == "spectrum" else ((bias + variance) / 2) ** 2
        return bias + product + variance

    r = ft.optimize(problem, 5, predictor, objective).representation
    gamma = literal.penalty(r)
    np.testing.assert_allclose(gamma, np.diag(gamma.diagonal()), atol=1e-10)
    bias, _, variance = literal.parts(problem, gamma, 5, objective)
    wanted = aligned_optimum(problem, 5, objective, combine)
    # The worst case is not smooth, and SQP stops a little above its optimum.
    low, high = (1 - 1e-6, 1 + 1e-6) if objective == "average" else (1 - 1e-3, 1 + 1e-6)
    assert low <= combine(bias, variance) / wanted <= high


@pytest.mark.parametrize(
    ("support", "regime"), [(4, "hard"), (5, "hard"), (6, "soft"), (12, "soft")]
)
def test_theorem_5_1_on_both_sides_of_the_transition(support, regime):
    features = ft.ar_features(12, 2) * (np.arange(12) < support)[:, None]
    problem = ft.Problem(ft.power_law_covariance(12, 2), features)
    found = ft.spectrum_selection(problem, 5)
    assert (found.regime, found.h1) == (regime, support)
    assert found.h0 == np.isfinite(found.penalties).sum()
    assert found.learnt.sum() == pytest.approx(min(support, 5))
    wanted = aligned_optimum(problem, 5, "average", lambda bias, variance: bias)
    assert found.bias == pytest.approx(wanted, abs=1e-7)
    gamma = (found.directions * found.penalties.clip(max=1e10)) @ found.directions.T
    assert literal.parts(problem, gamma, 5)[0] == pytest.approx(wanted, abs=1e-6)


def test_within_a_tie_the_spectrum_solution_takes_the_best_basis():
    problem = paper(covariance=np.eye(20))
    assert ft.optimize(problem, 8, "spectrum").value == pytest.approx(ft.optimize(problem, 8).value)


def test_pcr_is_least_squares_on_the_best_number_of_components():
    problem = paper(q=1, snr=3, covariance=ft.power_law_covariance(60, 2))
    task = problem.features[:, 0] * problem.task_covariance[0, 0] ** 0.5
    solution, signal = ft.optimize(problem, 50, "pcr"), problem.covariance.diagonal() * task**2
    risks = [(signal[k:].sum() * 50 + k) / (50 - k) for k in range(48)]
    k = solution.representation.features.shape[1]
    assert (k, solution.value) == (np.argmin(risks), pytest.approx(min(risks)))
    assert ft.optimize(problem, 50, "bayes").value == pytest.approx(solution.lower_bound)
    assert solution.lower_bound < solution.value < ft.optimize(problem, 50).lower_bound

    def fit(X, y):
        return np.eye(60, k) @ np.linalg.lstsq(X[:, :k], y)[0]

    parts, error = literal.simulated(problem, fit, 50, task, 300, np.random.default_rng(0))
    assert parts.sum() == pytest.approx(solution.value, abs=3 * error + 0.03 * solution.value)


@pytest.mark.parametrize("seed", range(4))
def test_the_oracle_is_the_true_features_with_unit_weights(seed):
    problem, n = random_case(seed)
    solution = ft.optimize(problem, n, "oracle")
    wanted = literal.risk(problem, ft.Representation(problem.features, 1, 1, 0), n)
    assert solution.value == pytest.approx(wanted, rel=1e-9)
    assert solution.lower_bound == ft.optimize(problem, n).lower_bound < solution.value


@pytest.mark.parametrize("seed", range(4))
def test_the_bayes_ridge_is_the_posterior_mean_and_lies_below_eep(seed):
    problem, n = random_case(seed)
    solution = ft.optimize(problem, n, "bayes")
    features, q = problem.features, problem.features.shape[1]
    prior = features @ problem.task_covariance @ features.T / q
    generator = np.random.default_rng(seed)
    X, y = generator.normal(size=(n, len(prior))), generator.normal(size=n)
    mean = prior @ X.T @ np.linalg.solve(X @ prior @ X.T + problem.noise_variance * np.eye(n), y)
    fitted = ft.fit_coefficients(solution.representation, X, y, solution.ridge)
    np.testing.assert_allclose(fitted, mean, atol=1e-10)
    assert solution.lower_bound == pytest.approx(solution.value, rel=1e-9)
    assert solution.value < ft.optimize(problem, n).lower_bound
