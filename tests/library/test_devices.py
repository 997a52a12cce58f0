"""Without a card: a tensor made on the default device, not on its inputs', would fail on one."""

import pytest
import torch
from problems import paper, shifted

import feature_transfer as ft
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
