"""Rows that are not Gaussian, and the generators that the field uses."""

import itertools
import math

import numpy as np
import pytest
from problems import paper
from scipy import linalg

import feature_transfer as ft


def literal_risks(problem, kernel, designs, task):
    """The risk on each design by Eq. 5's pseudo-inverse, in the mean over the noise."""
    risks = []
    for X in designs:
        fit = kernel @ X.T @ np.linalg.pinv(X @ kernel @ X.T, rcond=1e-10)
        error = fit @ X @ task - task
        risks.append(
            error @ problem.covariance @ error + np.trace(fit.T @ problem.covariance @ fit)
        )
    return np.array(risks)


@pytest.mark.parametrize("columns", [2, 5])
@pytest.mark.parametrize("n", [2, 3, 4])
def test_rademacher_rows_give_the_mean_over_all_designs_singular_ones_included(n, columns):
    problem, B = ft.Problem(ft.ar_covariance(3), np.ones((3, 1))), ft.ar_features(3, columns)
    signs = np.reshape(list(itertools.product([-1, 1], repeat=3 * n)), (-1, n, 3))
    task = np.array([1.0, -2, 0.5])
    wanted = literal_risks(problem, B @ B.T, signs @ linalg.sqrtm(problem.covariance), task).mean()
    found = ft.simulate(problem, ft.Representation(B, math.inf), n, 3000, task, design="rademacher")
    assert abs(found.total - wanted) < 4 * found.standard_error.total


def test_a_matrixs_rows_are_drawn_as_they_are_and_without_replacement():
    rows = np.random.default_rng(0).exponential(size=(7, 5))
    rows[6] = rows[0]
    problem, task = ft.Problem(rows.T @ rows / 7, np.ones((5, 1))), np.arange(5.0)
    subsets = [rows[list(subset)] for subset in itertools.combinations(range(7), 3)]
    rp = ft.Representation(np.zeros((5, 0)))
    found = ft.simulate(problem, rp, 3, 3000, task, design=rows)
    wanted = literal_risks(problem, np.eye(5), subsets, task).mean()
    assert abs(found.total - wanted) < 4 * found.standard_error.total


def test_heavy_tails_raise_the_risk_of_least_squares_as_on_literal_rows():
    generator, problem = np.random.default_rng(0), ft.Problem(np.eye(4), np.ones((4, 1)))
    designs = generator.standard_t(3, (3000, 16, 4)) / 3**0.5
    wanted = literal_risks(problem, np.eye(4), designs, np.ones(4)).mean()
    rp = ft.Representation(np.zeros((4, 0)))
    found = ft.simulate(problem, rp, 16, 3000, design="student", student_freedom=3)
    assert found.total == pytest.approx(wanted, rel=0.05) and wanted > 1.3 * 4 / (16 - 4 - 1)


@pytest.mark.parametrize("design", ["rademacher", "student"])
def test_the_theory_is_universal_at_a_larger_size(design):
    problem = paper(p=160, q=40)
    best = ft.optimize(problem, 80)
    found = ft.simulate(problem, best.representation, [80, 400], 30, design=design)
    np.testing.assert_allclose(found.total, [best.risk.total, 160 / 240], rtol=0.08)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"design": "cauchy"}, "one of gaussian, rademacher, student"),
        ({"design": "student", "student_freedom": 2}, "must exceed 2"),
        ({"design": np.ones((2, 3))}, "at least n = 4 rows"),
        ({"design": np.ones((9, 3))}, "leave the range"),
    ],
)
def test_a_bad_design_is_refused(options, cause):
    problem = ft.Problem([1, 1, 0], np.ones((3, 1)))
    with pytest.raises(ft.InputError, match=cause):
        ft.simulate(problem, ft.Representation(np.ones((3, 1))), 4, **options)


@pytest.mark.parametrize("alignment", [-1, 0, 0.5, 2])
@pytest.mark.parametrize("covariance", [ft.ar_covariance(4), ft.spiked_covariance(4, 1, 3)])
def test_aligned_features_have_that_power_of_the_covariance(covariance, alignment):
    features = ft.aligned_features(covariance, 40_000, alignment)
    power = linalg.fractional_matrix_power(covariance, alignment)
    np.testing.assert_allclose(features @ features.T / 40_000, 4 * power / power.trace(), atol=0.06)


def test_spikes_and_a_decaying_task_covariance():
    assert ft.spiked_covariance(4, 2, 9).diagonal().tolist() == [10, 10, 1, 1]
    features = ft.ar_features(9, 4)
    tasks = ft.task_covariance_for_snr(features, 3, 2, task_decay=2)
    assert np.trace(features @ tasks @ features.T) / 4 == pytest.approx(9 * 2)
    np.testing.assert_allclose(tasks[0, 0] / tasks.diagonal(), [1, 4, 9, 16])


def test_a_given_representation_gets_its_best_ridge():
    problem = paper()
    given = ft.optimize(problem, 20, ft.Representation(problem.features), ridge="best")
    assert given.value == ft.optimize(problem, 20, "oracle", ridge="best").value
