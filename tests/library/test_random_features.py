import numpy as np
import pytest
from problems import components, paper

import feature_transfer as ft
from feature_transfer.model.kinds import ACTIVATION_NAMES
from feature_transfer.model.random_features import ACTIVATIONS
from feature_transfer.solvers import adam

LITERAL = {
    "relu": lambda z: np.maximum(z, 0) - (2 * np.pi) ** -0.5,
    "tanh": np.tanh,
    "sign": np.sign,
    "identity": lambda z: z,
}


def rows(problem, count, generator):
    return generator.multivariate_normal(np.zeros(len(problem.features)), problem.covariance, count)


def test_a_config_can_name_each_activation():
    assert set(ACTIVATION_NAMES) == set(ACTIVATIONS) == set(LITERAL)


@pytest.mark.parametrize("activation", LITERAL)
def test_the_linear_problem_has_the_moments_of_the_nonlinear_map(activation):
    problem = paper(q=2, snr=2, covariance=ft.wishart_covariance(6, 5, 0))
    mapped = ft.random_features(problem, 8, activation)
    X = rows(problem, 400_000, np.random.default_rng(0))
    features = LITERAL[activation](X @ mapped.weights.T)
    np.testing.assert_allclose(mapped.transform(X[:9]), features[:9], atol=1e-12)
    np.testing.assert_allclose(features.T @ features / len(X), mapped.covariance, atol=0.01)
    residual = X @ problem.task_factor().numpy() - features @ mapped.task_factor().numpy()
    np.testing.assert_allclose(features.T @ residual / len(X), 0, atol=0.01)
    assert np.square(residual).sum(1).mean() == pytest.approx(mapped.missed_signal, 0.02, 1e-9)
    assert mapped.noise_variance == 1 + mapped.missed_signal


@pytest.mark.parametrize(("width", "n"), [(100, 60), (400, 100), (100, 250)])
@pytest.mark.parametrize("options", [{"predictor": "rp"}, {}, {"ridge": "best"}])
def test_theory_and_simulation_match_fits_that_are_tested_on_fresh_rows(width, n, options):
    problem, generator = paper(p=150, q=30, snr=3), np.random.default_rng(0)
    mapped = ft.random_features(problem, width)
    solution, factor = ft.optimize(mapped, n, **options), problem.task_factor().numpy()
    r, errors = solution.representation, []
    X = rows(problem, 3000 + 10 * n, generator)
    features = LITERAL["relu"](X @ mapped.weights.T)
    for start in range(3000, len(X), n):
        truth = X @ factor @ generator.normal(size=(30, 40))
        labels = truth[start : start + n] + generator.normal(size=(n, 40))
        fitted = ft.fit_coefficients(r, features[start : start + n], labels, solution.ridge)
        errors.append(np.square(features[:3000] @ fitted - truth[:3000]).mean())
    wanted = pytest.approx(np.mean(errors), rel=0.07)
    assert solution.risk.total + mapped.missed_signal == wanted
    simulated = ft.simulate(mapped, r, n, designs=30, ridge=solution.ridge)
    assert simulated.total + mapped.missed_signal == wanted
    slack = 4 * components(simulated.standard_error) + 0.07 * solution.risk.total
    assert (np.abs(components(simulated) - components(solution.risk)) < slack).all()


@pytest.mark.parametrize(
    "options",
    [{"width": 3}, {"objective": "worst"}, {"solver": "adam"}, {"ridge": "best", "width": 2}]
    + [{"predictor": it} for it in ("oracle", "ofp", "spectrum", "relaxation", "pcr", "bayes")],
)
def test_every_solver_accepts_them(options, monkeypatch):
    monkeypatch.setattr(adam, "MAX_EPISODES", 1)
    solution = ft.optimize(ft.random_features(paper(p=10, q=4), 16), 8, **options)
    assert 0 < solution.lower_bound * (1 - 1e-9) <= solution.value < np.inf


def test_enough_linear_features_change_nothing_and_more_features_extend_fewer():
    problem = paper(p=10, q=4)
    mapped = ft.random_features(problem, 25, "identity")
    assert ft.optimize(mapped, 5).value == pytest.approx(ft.optimize(problem, 5).value)
    np.testing.assert_allclose(ft.random_features(problem, 7).weights, mapped.weights[:7])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda it: ft.random_features(it.original, 5, "gelu"), "relu, tanh"),
        (lambda it: ft.random_features(it.original, 0), "width"),
        (lambda it: ft.random_features(it, 5), "random features of random features"),
        (lambda it: it.transform(np.ones((2, 3))), "p = 40 columns"),
        (
            lambda it: ft.simulate(it, ft.Representation(it.features), 3, 4, np.ones(6)),
            "fixed tasks",
        ),
    ],
)
def test_what_is_not_supported_is_refused_by_name(call, cause):
    with pytest.raises(ft.InputError, match=cause):
        call(ft.random_features(paper(), 6))
