"""Without a card: a tensor made on the default device, not on its inputs', would fail on one."""

import numpy as np
import pytest
import torch
from pretend_card import pretend_card
from problems import components, paper, shifted

import feature_transfer as ft
from feature_transfer.model import structure
from feature_transfer.solvers import adam
from feature_transfer.theory.alignment import alignment
from feature_transfer.theory.asymptotics import worst_task


@pytest.mark.parametrize("objective", ["average", "worst"])
@pytest.mark.parametrize(
    "options",
    [{"width": 3}, {"weights": (1, 0, 0)}, {"solver": "adam"}]
    + [{"predictor": it} for it in ("ofp", "eep", "relaxation", "pcr")],
)
def test_numerics_take_their_device_from_their_inputs(options, objective, monkeypatch):
    monkeypatch.setattr(adam, "MAX_EPISODES", 1)

    def results():
        problem = paper(p=12, q=4, m=8)
        r = ft.optimize(problem, 6, objective=objective, **options).representation
        return [
            *ft.asymptotic_risk(problem, r, [6, 30], ridge=0.1).total,
            *ft.simulate(problem, r, [6, 30], designs=4).total,
            ft.simulate_projections(problem, 6, 3, designs=4).total,
            ft.projection_risk(problem, 6, 3).total,
            ft.spectrum_selection(problem, 6).bias,
            alignment(problem, r, "cpu")["with_features"].sum(),
            float(worst_task(problem, r, 6, 0, "cpu").sum()),
        ]

    wanted = results()
    with torch.device("meta"):
        assert results() == wanted


@pytest.mark.parametrize("objective", ["average", "worst"])
@pytest.mark.parametrize(
    "options",
    [{}, {"width": 2}, {"ridge": 1.0}, {"ridge": "best", "predictor": "ofp"}, {"n": [3, 5]}],
)
def test_the_extensions_do_so_too(options, objective):
    plain = paper(q=3, covariance=ft.wishart_covariance(9, 7, jitter=0))

    def results():
        problem = shifted(plain, 0)
        found = ft.optimize(problem, **{"n": 4, "objective": objective} | options)
        r = found.representation
        return [
            found.value,
            found.lower_bound,
            *ft.simulate(problem, r, [4, 30], designs=4, ridge=found.ridge).total,
            ft.simulate(mapped, ft.Representation(mapped.features), [4, 30], designs=4).total[1],
        ]

    mapped = ft.random_features(plain, 12)
    wanted = results()
    with torch.device("meta"):
        assert results() == wanted


def test_the_pretend_card_refuses_mixing_and_counts_waits():
    with pretend_card() as card:
        there = torch.ones(3).to("cuda") * torch.tensor(2.0)
        with pytest.raises(RuntimeError, match="mixes"):
            there + torch.ones(3)
        with pytest.raises(TypeError, match="NumPy"):
            there.numpy()
        assert float(there[there > 0].sum()) == 6 and there.cpu().device.type == "cpu"
    assert card.waits.total() == 4 and card.numbers_sent == 3


def problem_of(kind):
    if kind == "diagonal":
        variances = 1 / np.arange(1.0, 61)
        return ft.Problem(variances, ft.ar_features(60, 3))
    if kind == "diagonal shift":
        return ft.Problem(np.ones(60), ft.ar_features(60, 3), None, 1, np.arange(1.0, 61))
    singular = paper(q=3, covariance=ft.wishart_covariance(24, 20, jitter=0))
    return shifted(singular, 0) if kind == "shift" else paper(p=60, q=40)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("dense", {"predictor": name}) for name in ("eep", "ofp", "spectrum", "pcr", "bayes")]
    + [("dense", {"width": k}) for k in (3, 40)]
    + [("dense", {"objective": "worst"}), ("dense", {"solver": "adam"})]
    + [("shift", {}), ("shift", {"width": 2, "ridge": "best"})]
    + [("diagonal", {}), ("diagonal", {"width": 5}), ("diagonal shift", {"predictor": "ofp"})],
)
def test_a_card_gives_the_hosts_results_without_mixing(kind, options, monkeypatch):
    monkeypatch.setattr(adam, "MAX_EPISODES", 1)
    monkeypatch.setattr(structure, "SMALL", 30)
    wanted = ft.optimize(problem_of(kind), 12, **options)
    r, sizes = wanted.representation, [12, 45, 90]
    on_host = ft.simulate(problem_of(kind), r, sizes, 40, 5, wanted.ridge)
    problem = problem_of(kind)
    with pretend_card():
        found = ft.optimize(problem, 12, device="cuda", **options)
        on_card = ft.simulate(problem, r, sizes, 40, 5, wanted.ridge, device="cuda")
    assert found.value == pytest.approx(wanted.value, rel=1e-9)
    error = np.hypot(on_host.standard_error.total, on_card.standard_error.total)
    assert (np.abs(on_card.total - on_host.total) < 4.5 * error).all()


@pytest.mark.parametrize(
    ("options", "most"),
    [({}, 40), ({"objective": "worst"}, 40), ({"width": 50}, 500), ({"predictor": "ofp"}, 250)],
)
def test_solvers_seldom_wait_for_the_card(options, most):
    problem = paper(p=200, q=150)
    with pretend_card() as card:
        ft.optimize(problem, 100, device="cuda", **options)
    assert card.waits.total() <= most


def test_a_simulation_draws_on_the_card_and_waits_no_more_for_more_designs():
    def run(designs, sizes):
        problem = paper(p=100)
        with pretend_card() as card:
            r = ft.Representation(problem.features)
            return card, ft.simulate(problem, r, sizes, designs, 4, device="cuda")

    (few, swept), (many, _) = run(4, [20, 40, 70, 130]), run(60, [20, 40, 70, 130])
    assert many.waits.total() == few.waits.total()
    assert many.numbers_sent - few.numbers_sent < 10 * 60  # a design has 4000 numbers
    np.testing.assert_allclose(components(run(4, [20])[1])[:, 0], components(swept)[:, 0])
