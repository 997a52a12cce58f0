from functools import partial

import literal
import numpy as np
import pytest
import torch
from problems import components, paper, random_representation
from scipy.stats import ks_2samp

import feature_transfer as ft
from feature_transfer.simulation import designs
from feature_transfer.simulation.groups import design_groups
from feature_transfer.simulation.simulation import Simulation
from feature_transfer.simulation.tallying import tally


@pytest.mark.parametrize(("n", "ridge"), [(6, 0), (6, 2), (16, 2), (30, 0), (30, 5)])
@pytest.mark.parametrize("rank", [16, 20])
def test_the_fast_simulation_agrees_with_definition_2_2(n, ridge, rank):
    """At a size where the asymptotic formulas would not do."""
    problem = paper(q=5, snr=3, covariance=ft.wishart_covariance(20, rank, 0.1 * (rank == 20)))
    r, task = random_representation(20, 2), problem.features[:, 0]
    fit = partial(literal.predictor, literal.penalty(r), ridge=ridge)
    wanted, error = literal.simulated(problem, fit, n, task, 2000, np.random.default_rng(0))
    found = ft.simulate(problem, r, n, designs=2000, tasks=task, ridge=ridge)
    np.testing.assert_allclose(components(found), wanted, atol=4 * 2**0.5 * error)
    assert found.standard_error.total == pytest.approx(error, rel=0.35)


@pytest.mark.parametrize("snr", [10, 1e7])
@pytest.mark.parametrize("predictor", ["rp", "ofp", "eep"])
def test_simulation_matches_theory_in_each_component(predictor, snr):
    problem = paper(p=200, q=50, snr=snr)
    solution = ft.optimize(problem, 100, predictor)
    found = ft.simulate(problem, solution.representation, 100, designs=40)
    theory = components(solution.risk)
    slack = 4 * components(found.standard_error) + 0.05 * theory + 1e-6 * theory.sum()
    assert (np.abs(components(found) - theory) <= slack).all()


def test_least_squares_has_its_exact_mean_and_no_mean_near_the_pole():
    found = ft.simulate(paper(p=10), random_representation(10, 0), [9, 10, 11, 25], designs=2000)
    assert np.isinf(found.total[:3]).all()
    assert abs(found.total[3] - 10 / (25 - 10 - 1)) < 4 * found.standard_error.total[3]
    assert found.bias[3] == 0


def test_standard_errors_and_the_bias_are_calibrated():
    """With few designs, the naive ‖mean error‖² would be far too large."""
    problem, r = paper(p=20, q=4), random_representation(20, 1)
    runs = [ft.simulate(problem, r, 8, designs=8, tasks=5, seed=seed) for seed in range(300)]
    long = ft.simulate(problem, r, 8, designs=5000, tasks=5, seed=1000)
    values = np.array([components(run) for run in runs])
    errors = np.sqrt(np.mean([components(run.standard_error) ** 2 for run in runs], axis=0))
    np.testing.assert_allclose(values.std(0), errors, rtol=0.2)
    assert (np.abs(values.mean(0) - components(long)) < 5 * errors / 300**0.5).all()


def test_a_sample_size_has_the_same_draws_in_any_sweep():
    problem, r = paper(), random_representation(40, 0)
    swept = ft.simulate(problem, r, [60, 10, 25], designs=6)
    alone = [ft.simulate(problem, r, n, designs=6).total for n in (60, 10, 25)]
    np.testing.assert_allclose(swept.total, alone, rtol=1e-10)
    assert ft.simulate(problem, r, 10, designs=6, seed=1).total != alone[1]


@pytest.mark.parametrize("n", [4, 7, 9, 15])
def test_each_route_has_the_joint_law_of_a_literal_design(n):
    """The two tasks of one design share its luck, which their product shows."""
    problem, r, count = paper(p=12, q=2, snr=2), random_representation(12, 2), 3000
    simulation = Simulation(problem, r, n, problem.features, 0.0, 0, "cpu")
    ((_, signal, noise),) = simulation.errors(
        [designs.Draws(0, range(count), torch.device("cpu"), 0)]
    )

    generator, root = np.random.default_rng(0), np.linalg.cholesky(problem.covariance)
    X = generator.standard_normal((count, n, 12)) @ root.T
    mapped = X @ np.linalg.inv(literal.penalty(r))
    fit = mapped.swapaxes(1, 2) @ np.linalg.pinv(mapped @ X.swapaxes(1, 2), 1e-12)
    literal_signal = root.T @ (fit @ X @ problem.features - problem.features)
    literal_noise = root.T @ fit @ generator.standard_normal((count, n, 2))

    def statistics(signal, noise):
        risks = np.square(signal + noise).sum(1)
        return risks[:, 0], risks.prod(1), noise.prod(2).sum(1), (signal + noise).prod(2).sum(1)

    found = statistics(signal.numpy(), noise.numpy())
    for ours, wanted in zip(found, statistics(literal_signal, literal_noise), strict=True):
        assert ks_2samp(ours, wanted).pvalue > 1e-3


@pytest.mark.parametrize("design", ["gaussian", "rademacher"])
def test_predictors_share_their_draws_and_no_tally_depends_on_the_split(design, monkeypatch):
    problem, groups, streams = paper(), design_groups(8, fixed_tasks=False), []
    simulations = [
        Simulation(problem, random_representation(40, seed), [10, 30], 5, 0.0, 0, "cpu", design)
        for seed in range(3)
    ]
    alone = [
        np.concatenate([tally([each], [group])[0] for group in groups]) for each in simulations
    ]

    def counted(*name):
        streams.append(name)
        return stream(*name)

    stream = designs.stream
    for module in ("designs", "rows"):
        monkeypatch.setattr(f"feature_transfer.simulation.{module}.stream", counted)
    np.testing.assert_allclose(tally(simulations, groups), alone, rtol=1e-9)
    assert len(streams) == len(set(streams)) > 0


def test_draws_do_not_depend_on_which_eigenvectors_lapack_returns():
    """The best kernel has a tie of h − q eigenvalues. Rounding turns LAPACK's basis of it."""
    problem = paper()
    features = ft.optimize(problem, 20).representation.features
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((39, 39))).Q
    first, second = (
        ft.simulate(problem, ft.Representation(same), [10, 30], designs=4).total
        for same in (features, features @ turn)
    )
    np.testing.assert_allclose(first, second, rtol=1e-8)
