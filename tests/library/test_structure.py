"""A diagonal Σ and a thin kernel, against the same problem in a basis where everything is dense."""

import math

import numpy as np
import pytest
import torch
from problems import components
from torch.overrides import TorchFunctionMode

import feature_transfer as ft
from feature_transfer.model import limits, structure
from feature_transfer.model.covariance import Covariance
from feature_transfer.theory.asymptotics import worst_task

P, Q = 60, 3


@pytest.fixture
def small_counts_as_large(monkeypatch):
    monkeypatch.setattr(structure, "SMALL", 20)


def twins(seed, shifted=False):
    """A diagonal problem, which may be singular; its dense rotation; and that rotation."""
    generator = np.random.default_rng(seed)
    variances = generator.permutation(np.arange(1.0, P + 1) ** -generator.uniform(0.3, 2))
    variances[: seed % 3] = 0
    features = generator.standard_normal((P, Q))
    test = variances * generator.uniform(0.1, 3, P) if shifted else None
    turn = np.linalg.qr(generator.standard_normal((P, P))).Q
    turned_test = turn * test @ turn.T if shifted else None
    turned = ft.Problem(turn * variances @ turn.T, turn @ features, None, 0.5, turned_test)
    return ft.Problem(variances, features, None, 0.5, test), turned, turn


def turned_by(turn, representation):
    r = representation.expanded()
    return ft.Representation(turn @ r.features, r.lam, r.lam_alpha, r.lam_beta, r.penalty)


def representations(seed):
    generator = np.random.default_rng([seed, 1])
    features, diagonal = generator.standard_normal((P, 4)), generator.uniform(0.1, 9, P)
    return [
        ft.Representation(features[:, :0]),
        ft.Representation(features, 2.0, 0.5, 0.3),
        ft.Representation(features, math.inf),
        ft.Representation(features, math.inf, diagonal=diagonal),
        ft.Representation(features, 0.7, penalty="exact", diagonal=diagonal),
        ft.Representation(features[:, :0], diagonal=diagonal),
    ]


@pytest.mark.parametrize("ridge", [0, 0.7])
@pytest.mark.parametrize("objective", ["average", "worst"])
@pytest.mark.parametrize("shifted", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_risk_is_that_of_the_dense_twin(small_counts_as_large, seed, shifted, objective, ridge):
    problem, twin, turn = twins(seed, shifted)
    sizes = [2, 10, 55, 90]
    for r in representations(seed):
        found = ft.asymptotic_risk(problem, r, sizes, objective, ridge)
        wanted = ft.asymptotic_risk(twin, turned_by(turn, r), sizes, objective, ridge)
        np.testing.assert_allclose(components(found), components(wanted), rtol=1e-7, atol=1e-12)
        task = turn @ worst_task(problem, r, 10, ridge, "cpu").numpy()
        twin_task = worst_task(twin, turned_by(turn, r), 10, ridge, "cpu")
        np.testing.assert_allclose(task, twin_task, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "shifted", "tolerance"),
    [
        ({}, False, 1e-9),
        ({"objective": "worst"}, False, 1e-7),
        ({"weights": (0, 0, 1)}, False, 1e-9),
        ({"width": 2}, False, 1e-5),
        ({"width": 5}, False, 1e-5),
        ({"predictor": "ofp"}, False, 1e-7),
        ({"predictor": "spectrum"}, False, 1e-9),
        ({"predictor": "pcr"}, False, 1e-9),
        ({"ridge": 2.0, "objective": "worst"}, False, 1e-7),
        ({"ridge": "best", "predictor": "rp"}, True, 1e-7),
        ({"ridge": "best"}, True, 1e-9),
        ({"predictor": "ofp"}, True, 1e-6),
        ({"width": 2, "ridge": "best"}, False, 1e-5),
        ({"width": 2, "ridge": "best"}, True, 1e-5),
        ({"width": 4}, True, 1e-4),
        ({"width": 4, "n": [10, 30]}, False, 1e-4),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_solvers_reach_the_dense_optimum(small_counts_as_large, seed, options, shifted, tolerance):
    problem, twin, turn = twins(seed, shifted)
    options = {"n": 20} | options
    found, wanted = ft.optimize(problem, **options), ft.optimize(twin, **options)
    assert found.value == pytest.approx(wanted.value, rel=tolerance)
    assert found.lower_bound == pytest.approx(wanted.lower_bound, rel=1e-7)
    objective, r = options.get("objective", "average"), turned_by(turn, found.representation)
    scored = ft.asymptotic_risk(twin, r, options["n"], objective, found.ridge)
    assert np.mean(scored.total) == pytest.approx(found.risk.total, rel=1e-7)


@pytest.mark.parametrize(("shifted", "ridge"), [(False, 0), (True, 0), (True, 1)])
def test_simulation_agrees_with_the_dense_twin(small_counts_as_large, shifted, ridge):
    problem, twin, turn = twins(1, shifted)
    for r in representations(1)[1:4]:
        found = ft.simulate(problem, r, [15, 40, 80], 200, 5, ridge)
        wanted = ft.simulate(twin, turned_by(turn, r), [15, 40, 80], 200, 5, ridge, seed=1)
        error = np.hypot(components(found.standard_error), components(wanted.standard_error))
        assert (np.abs(components(found) - components(wanted)) <= 4.5 * error + 1e-12).all()


def test_a_diagonal_adds_to_the_kernel_wherever_a_representation_is_used():
    generator, r = np.random.default_rng(0), representations(0)[3]
    kernel = r.features @ r.features.T + np.diag(r.diagonal)
    X, y = generator.standard_normal((9, P)), generator.standard_normal(9)
    wanted = kernel @ X.T @ np.linalg.solve(X @ kernel @ X.T + 2 * np.eye(9), y)
    for same, ridge in ((r, 2), (r.expanded(), 2), (r.times(3), 6)):
        np.testing.assert_allclose(ft.fit_coefficients(same, X, y, ridge), wanted, atol=1e-10)
    dense = twins(1, shifted=True)[1]
    risk = ft.asymptotic_risk(dense, r, 20, ridge=2)
    assert risk.total == pytest.approx(float(ft.kernel_risk(dense, kernel, 20, 2)), rel=1e-8)


@pytest.mark.parametrize("r", representations(0))
def test_a_representation_comes_back_from_its_arrays(r, tmp_path):
    np.savez(tmp_path / "r.npz", **r.to_arrays())
    back = ft.Representation.from_arrays(np.load(tmp_path / "r.npz"))
    np.testing.assert_equal(vars(back), vars(r))


@pytest.mark.parametrize("diagonal", [np.ones(P - 1), np.zeros(P), np.ones((P, 1))])
def test_a_bad_diagonal_is_refused(diagonal):
    with pytest.raises(ft.InputError, match="diagonal must"):
        ft.Representation(np.ones((P, 1)), diagonal=diagonal)


def test_a_diagonal_matrix_is_held_as_a_vector_and_comes_back_as_a_matrix():
    matrix = ft.power_law_covariance(5)
    for given in (matrix, matrix.tolist(), torch.tensor(matrix), matrix.diagonal()):
        covariance = Covariance(given, "covariance")
        assert covariance.is_diagonal and covariance.values.shape == (covariance.size,) == (5,)
        problem = ft.Problem(given, np.ones((5, 2)))
        np.testing.assert_array_equal(problem.covariance, matrix)
        assert (problem.p, problem.q) == (5, 2)


class Largest(TorchFunctionMode):
    """Finds the most numbers in any tensor."""

    numbers = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if torch.is_tensor(result):
            self.numbers = max(self.numbers, result.numel())
        return result


def power_law(p, shifted=False):
    variances = 1 / np.arange(1.0, p + 1)
    features = np.random.default_rng(0).standard_normal((p, 2))
    return ft.Problem(variances, features, test_covariance=variances**0.9 if shifted else None)


@pytest.mark.parametrize(
    ("options", "shifted"),
    [({"predictor": name}, False) for name in ("rp", "ofp", "eep", "spectrum", "pcr")]
    + [({"width": 5}, False), ({"objective": "worst"}, False), ({"ridge": "best"}, True)]
    + [({"width": 1, "ridge": "best"}, True), ({"width": 2}, True)]
    + [({"predictor": "ofp"}, True), ({"predictor": "rp", "ridge": "best"}, True)],
)
def test_nothing_grows_like_p_squared(options, shifted):
    p = 5000
    with Largest() as largest:
        problem = power_law(p, shifted)
        found = ft.optimize(problem, 30, **options)
        simulated = ft.simulate(problem, found.representation, 30, 20, 4, found.ridge)
    assert largest.numbers < p**2 / 8
    assert sum(array.size for array in found.representation.to_arrays().values()) < 40 * p
    if "objective" not in options:
        assert abs(simulated.total - found.value) < 4 * simulated.standard_error.total


@pytest.mark.parametrize(
    ("work", "name"),
    [
        (lambda plain, shifted: ft.optimize(plain, 10, solver="adam"), "Algorithm 1"),
        (lambda plain, shifted: ft.optimize(shifted, 10), "ridgeless eep under a test_covariance"),
        (lambda plain, shifted: ft.optimize(plain, [10, 20]), "eep at the width 40,000"),
        (lambda plain, shifted: ft.spectrum_selection(plain, 10), "Theorem 5.1"),
        (lambda plain, shifted: ft.estimate_problem(plain, 10), "upstream estimation"),
        (lambda plain, shifted: ft.random_features(plain, 40_000), "random features"),
        (lambda plain, shifted: ft.optimize(plain, 10).representation.expanded(), "diagonal out"),
    ],
)
def test_what_must_be_dense_is_refused_by_name(work, name):
    with pytest.raises(ft.InputError, match=f"{name}.* needs dense 40,000×40,000"):
        work(power_law(40_000), power_law(40_000, shifted=True))


def test_a_dense_covariance_beyond_lapack_is_refused_before_it_is_copied():
    ones = np.broadcast_to(True, (limits.MAX_DENSE + 1,) * 2)
    with pytest.raises(ft.InputError, match=r"covariance needs dense .* at most 32,766 rows"):
        ft.Problem(ones, np.ones((len(ones), 1)))


def test_what_the_memory_cannot_hold_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "memory_of", lambda device: 10**7)
    with pytest.raises(ft.InputError, match="covariance needs dense 500×500 matrices: at least"):
        ft.Problem(ft.ar_covariance(500), np.ones((500, 1)))
    problem = power_law(5000)
    with pytest.raises(ft.InputError, match="covariance is too large to write out"):
        _ = problem.covariance
    with pytest.raises(ft.InputError, match="too large to simulate"):
        ft.simulate(problem, ft.Representation(problem.features), 2000)
    with pytest.raises(ft.InputError, match="the search for eep at the width 20 and p = 5,000"):
        ft.optimize(problem, 100, width=20)
