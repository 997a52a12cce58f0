import numpy as np
import pytest
import torch
from problems import components, paper
from running import Study

import feature_transfer as ft

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no card")]


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({}, 1e-8),
        ({"objective": "worst"}, 1e-8),
        ({"weights": (1, 0, 0)}, 1e-8),
        ({"predictor": "spectrum"}, 1e-8),
        ({"predictor": "pcr"}, 1e-8),
        ({"predictor": "ofp"}, 1e-6),
        ({"width": 8}, 1e-4),
        ({"width": 8, "objective": "worst"}, 1e-3),
        ({"predictor": "ofp", "solver": "adam"}, 1e-3),
    ],
)
def test_solvers_agree_across_devices(options, tolerance):
    cpu, cuda = (ft.optimize(paper(q=30, m=25), 20, device=it, **options) for it in ("cpu", "cuda"))
    assert cuda.value == pytest.approx(cpu.value, rel=tolerance)


def test_simulation_agrees_across_devices():
    problem = paper(m=25)
    r = ft.optimize(problem, 20).representation
    cpu, cuda = (ft.simulate(problem, r, [10, 30, 80], device=it) for it in ("cpu", "cuda"))
    error = np.hypot(components(cpu.standard_error), components(cuda.standard_error))
    assert (np.abs(components(cuda) - components(cpu)) <= 4.5 * error).all()  # the draws differ


def test_the_workflow_agrees_across_devices(tmp_path):
    study = Study(tmp_path)
    study.run()
    cpu = study.values()
    study.run("--config", "device=cuda")
    cuda, table = study.values(), study.table("small")
    is_drawn = (table["source"] == "simulation").to_numpy()  # a card has draws of its own
    np.testing.assert_allclose(cuda[~is_drawn], cpu[~is_drawn], rtol=1e-8)
    is_risk = is_drawn & (table["quantity"] == "total").to_numpy()
    errors = table["error"].to_numpy()[is_risk]
    assert (np.abs(cuda[is_risk] - cpu[is_risk]) <= 5 * 2**0.5 * errors).all()
