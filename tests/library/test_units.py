"""Σ's rank, and so the risk, must not depend on the features' units."""

import numpy as np
import pytest
from problems import paper, shifted
from scipy.optimize import brentq

import feature_transfer as ft


def in_units(problem, units, dtype=float):
    covariance = (units[:, None] * problem.covariance * units).astype(dtype)
    test = problem.test_covariance
    test = None if test is None else units[:, None] * test * units
    return ft.Problem(
        covariance, problem.features / units[:, None], problem.task_covariance, 1, test
    )


@pytest.mark.parametrize("rank", [30, 40])
@pytest.mark.parametrize(
    ("unit", "dtype", "error"),
    [(1e7, float, 1e-6), (1e-7, float, 1e-6), (1e9, float, 1e-4), (1e4, np.float32, 1e-4)],
)
def test_the_optimum_is_the_same_in_any_units(unit, dtype, error, rank):
    problem = paper(covariance=ft.wishart_covariance(40, rank, 0.05 * (rank == 40)))
    rescaled = in_units(problem, np.where(np.arange(40) == 17, unit, 1.0), dtype)
    assert rescaled.whitened().rank == rank
    for options in ({}, {"ridge": "best"}, {"objective": "worst"}):
        wanted = ft.optimize(problem, 15, **options).value
        assert ft.optimize(rescaled, 15, **options).value == pytest.approx(wanted, rel=error)


@pytest.mark.parametrize("unit", [1e6, 1e-6])
def test_so_is_the_optimum_under_a_shift(unit):
    problem = shifted(paper(), 0)
    rescaled = in_units(problem, np.where(np.arange(40) == 17, unit, 1.0))
    assert ft.optimize(rescaled, 15).value == pytest.approx(
        ft.optimize(problem, 15).value, rel=1e-6
    )


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    "options", [{"width": 12}, {"predictor": "ofp"}, {"predictor": "ofp", "ridge": "best"}]
)
def test_a_search_loses_nothing_to_one_feature_in_extreme_units(options, direction):
    """These optima depend on the units, but are near their limit at a factor of 1000."""
    moderate, extreme = (
        ft.optimize(in_units(paper(), np.where(np.arange(40) == 17, unit, 1.0)), 20, **options)
        for unit in (1e3**direction, 1e9**direction)
    )
    assert extreme.value <= moderate.value * 1.01


@pytest.mark.parametrize("decay", [4, 10])
def test_a_steep_diagonal_spectrum_keeps_its_rank(decay):
    eta = ft.power_law_covariance(200, decay).diagonal()
    problem = paper(q=50, covariance=eta)
    log_b = brentq(lambda s: np.sum(1 / (1 + np.exp(s) * eta)) - 100, -90, 90, xtol=1e-13)
    x = 1 / (1 + np.exp(log_b) * eta)
    signal = eta * np.square(problem.task_factor().numpy()).sum(1)
    wanted = 100 * (x**2 @ signal + 1) / (100 - x @ x) - 1
    assert ft.optimize(problem, 100, "rp").value == pytest.approx(wanted, rel=1e-8)
    best = ft.optimize(problem, 100)
    assert best.value == pytest.approx(best.lower_bound, rel=1e-5)


def test_what_cannot_be_resolved_is_refused():
    with pytest.raises(ft.InputError, match="span a factor of 1e\\+46"):
        ft.optimize(paper(covariance=ft.power_law_covariance(200, 20)), 100)
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(100, 100))).Q
    fading = rotation @ ft.power_law_covariance(100, 10) @ rotation.T
    with pytest.raises(ft.InputError, match="rank of covariance cannot be resolved"):
        ft.optimize(paper(covariance=fading), 50)


def test_a_negative_eigenvalue_cannot_hide_behind_a_large_feature():
    covariance = np.array([[1e14, 0, 0], [0, 1, 2], [0, 2, 1]])
    with pytest.raises(ft.InputError, match="positive semidefinite"):
        ft.Problem(covariance, np.ones((3, 1)))
