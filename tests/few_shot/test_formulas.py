"""Each formula of the few-shot model, against dense NumPy or another library."""

import numpy as np
import pytest
import torch
from problems import tasks
from scipy import stats
from scipy.optimize import minimize
from sklearn.linear_model import Ridge

import feature_transfer as ft
from feature_transfer.data.arrays import read_arrays
from feature_transfer.few_shot import task_fits
from feature_transfer.few_shot.components import Decomposition, on_line
from feature_transfer.few_shot.episodes import episodes_of
from feature_transfer.few_shot.features import Features
from feature_transfer.few_shot.mixed_model import fit_mixed_model
from feature_transfer.few_shot.sampling import read_sample
from feature_transfer.few_shot.shared_slopes import shared_slopes
from feature_transfer.few_shot.tasks import Task
from feature_transfer.few_shot.trees import Trees, boosting
from feature_transfer.few_shot.weighing import _Forms

X, Y, _ = tasks(rows=500, p=4, count=10, rank=2)
Y += 2 * np.abs(X[:, :1])
PRIOR = ft.pretrain(X[100:], Y[100:, 1:])


def dense(rows, c):
    """Component c's means, signal covariance and noise at up to 32 rows, as training has them."""
    mixture, z = PRIOR.best.mixture, PRIOR.geometry.standardised(torch.tensor(rows))
    draw = Task("all", torch.arange(len(z)), z[:, 0])
    episode, n = episodes_of([draw], z, PRIOR.parts, PRIOR.geometry), len(z)
    kernel = (mixture.kernels[c][:, None, None] * episode.kernels[0]).sum(0)[:n, :n]
    means, noise = episode.means[0, :n], episode.noise[0, :n] @ mixture.noise[c]
    return [
        part.numpy()
        for part in (means @ mixture.fixed[c], means @ mixture.scaled[c], kernel, noise)
    ]


def conditioned_on(n, c):
    rows, weights = torch.tensor(X[:n]), torch.ones(n).double()
    features = Features(PRIOR.geometry, PRIOR.parts, rows, weights, linear=False, capped=False)
    decomposition = Decomposition(PRIOR.best, c, features, features(rows), weights)
    return features, decomposition.condition(torch.tensor(Y[:n, 0]))


def gaussian_process(n, c, multiplier, s, total):
    fixed, scaled, kernel, noise = dense(X[:total], c)
    v, rho = float(PRIOR.best.mixture.offset_variance[c]), float(PRIOR.best.multipliers[multiplier])
    return fixed + s * scaled, s**2 * (kernel + rho * np.diag(noise)) + v, noise


@pytest.mark.parametrize("c", [0, 2, 8])
@pytest.mark.parametrize("n", [1, 3, 20])
def test_a_cell_of_the_grid_is_a_gaussian_process(n, c):
    assert PRIOR.nonlinear
    features, conditioned = conditioned_on(n, c)
    multiplier, cell = 18, 30
    s = float(conditioned.scales.scale[multiplier, cell])
    mean, covariance, _ = gaussian_process(n, c, multiplier, s, 30)
    gain = np.linalg.solve(covariance[:n, :n], covariance[:n, n:])
    weights = torch.zeros_like(conditioned.scales.scale)
    weights[multiplier, cell] = 1
    new = features(torch.tensor(X[n:30]))
    wanted = mean[n:] + (Y[:n, 0] - mean[:n]) @ gain
    np.testing.assert_allclose(on_line(new, conditioned.line(weights)), wanted, atol=1e-4)
    variance = conditioned.variance(new, torch.tensor([multiplier]), torch.tensor([cell]))[:, 0]
    wanted = np.diag(covariance[n:, n:] - covariance[n:, :n] @ gain)
    np.testing.assert_allclose(variance, wanted, rtol=1e-4)


@pytest.mark.parametrize("c", [0, 2, 8])
@pytest.mark.parametrize("n", [1, 2, 20])
def test_the_evidence_is_the_integral_over_the_scale(n, c):
    width, logs = float(PRIOR.best.mixture.scale_width[c]), np.linspace(-4, 4, 801)
    fixed, scaled, kernel, noise = dense(X[:n], c)
    v, rho = float(PRIOR.best.mixture.offset_variance[c]), float(PRIOR.best.multipliers[18])
    densities = [
        stats.multivariate_normal.pdf(
            Y[:n, 0], fixed + s * scaled, s**2 * (kernel + rho * np.diag(noise)) + v
        )
        for s in np.exp(logs)
    ]
    wanted = np.log(np.trapezoid(densities * stats.t.pdf(logs, 4, scale=width), logs))
    constants = np.log(stats.t.pdf(0, 4)) - n / 2 * np.log(2 * np.pi)
    found = conditioned_on(n, c)[1].scales.log_weight[18].logsumexp(0) + constants
    assert found == pytest.approx(wanted, abs=0.02)


@pytest.mark.parametrize("c", [0, 8])
def test_leave_one_out_errors_equal_refitting(c):
    n, (_, conditioned) = 12, conditioned_on(12, c)
    s = float(conditioned.scales.scale[18, conditioned.scales.log_weight[18].argmax()])
    mean, covariance, noise = gaussian_process(n, c, 18, s, n)
    errors = []
    for i in range(n):
        rest = np.arange(n) != i
        gain = np.linalg.solve(covariance[np.ix_(rest, rest)], covariance[rest, i])
        errors.append(Y[i, 0] - mean[i] - (Y[:n, 0] - mean)[rest] @ gain)
    wanted = np.sum(np.square(errors) / noise) * stats.gmean(noise)
    assert conditioned.left_out[18] == pytest.approx(wanted, rel=1e-4)


def test_the_likelihoods_gradient_matches_finite_differences():
    torch.manual_seed(0)
    root, vectors = (torch.randn(2, 5, k, dtype=torch.float64, requires_grad=True) for k in (6, 3))
    assert torch.autograd.gradcheck(lambda a, b: _Forms.apply(a @ a.mT, b), (root, vectors))


def test_the_stored_trees_predict_as_scikit_learn_does():
    columns = torch.tensor([3, 0])
    model = boosting().fit(X[:400, columns], Y[:400, 0])
    difference = Trees.of(model, columns)(torch.tensor(X)).numpy() - model.predict(X[:, columns])
    assert np.ptp(difference) < 1e-10 < np.ptp(model.predict(X[:, columns]))


def test_the_mixed_model_maximises_the_likelihood():
    generator = np.random.default_rng(0)
    designs = [np.c_[np.ones(12), generator.normal(size=12)] for _ in range(60)]
    labels = [x @ generator.normal([1, 2], [1, 0.7]) + generator.normal(size=12) for x in designs]

    def loss(point):
        root = np.array([[point[2], 0], [point[3], point[4]]])
        return -sum(
            stats.multivariate_normal.logpdf(
                y, x @ point[:2], x @ root @ root.T @ x.T + point[5] ** 2 * np.eye(12)
            )
            for x, y in zip(designs, labels, strict=True)
        )

    model = fit_mixed_model([*map(torch.tensor, designs)], [*map(torch.tensor, labels)], 50)
    found = np.r_[
        model.mean, np.linalg.cholesky(model.covariance)[np.tril_indices(2)], model.noise**0.5
    ]
    np.testing.assert_allclose(found, minimize(loss, found).x, atol=0.01)


@pytest.mark.parametrize("shape", ["wide", "gaps", "long", "few rows"])
def test_each_tasks_fit_is_ridge_regression_on_its_own_labels(shape, monkeypatch):
    monkeypatch.setattr(task_fits, "PENALTIES", torch.tensor([2.0]).double())
    x, y, _ = tasks(rows=10 if shape == "few rows" else 200, count=5)
    if shape == "gaps":
        y[np.random.default_rng(0).random(y.shape) < 0.2] = np.nan
    data = (x, y) if shape in ("wide", "gaps") else ([x] * 5, list(y.T))
    sample = read_sample(read_arrays(*data))
    fits, _ = task_fits.ridge_fits(sample.features, sample)
    for fit, labels in zip(fits.T, y.T, strict=True):
        seen = ~np.isnan(labels)
        wanted = Ridge(2 * x.var(0).sum()).fit(x[seen], stats.zscore(labels[seen], ddof=1))
        np.testing.assert_allclose(fit, [wanted.intercept_, *wanted.coef_], atol=1e-4)


def test_the_shared_slopes_ignore_the_tasks_levels():
    generator, slopes = np.random.default_rng(0), np.array([2.0, -1, 0.5])
    xs = [generator.normal(size=(300, 3)) + level for level in range(8)]
    ys = [x @ slopes - 5 * x.mean() for x in xs]
    sample = read_sample(read_arrays(xs, ys))
    taught = torch.arange(8)[:, None] % 2 != torch.arange(3)
    found = shared_slopes(sample, taught)
    np.testing.assert_allclose(found.T, [slopes / np.linalg.norm(slopes)] * 3, atol=0.03)
