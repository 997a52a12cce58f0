"""The changes that docs/architecture.md describes: each is small, and a forgotten step is loud."""

import sys

import numpy as np
import pytest
from running import Study, append, call, copy_checkout, replace_in

import feature_transfer as ft
from feature_transfer.files import write_archive
from feature_transfer.model.draws import repeat_seed
from feature_transfer.solvers import adam
from feature_transfer.solvers.predictors import PREDICTORS
from feature_transfer.study.cache import CacheFile
from feature_transfer.study.cases import Scores
from feature_transfer.study.config.experiment import Experiment
from feature_transfer.study.config.point import Point
from feature_transfer.study.encoding import from_json, to_json
from feature_transfer.study.estimating import estimate
from feature_transfer.study.expanding import curves_of, matrices_of, pretrainings_of
from feature_transfer.study.generating import distinct_matrices
from feature_transfer.study.grid import Grid
from feature_transfer.study.problems import Problems
from feature_transfer.study.solving import solve


@pytest.fixture
def package(tmp_path):
    return copy_checkout(tmp_path) / "src/feature_transfer"


def study_in(folder, **experiment):
    return Study(
        folder, folder, experiments={"small": {"p": 12, "q": 3, "n": 5, "snr": None} | experiment}
    )


def add_setting(package, line):
    marker = '    """Standard deviation of the upstream noise."""\n'
    replace_in(package / "study/config/point.py", marker, f"{marker}    {line}\n")


def test_a_kind_of_covariance_with_a_setting_of_its_own(tmp_path, package):
    study = study_in(tmp_path, covariance="stepped", predictors="rp", sweep={"step": [1, 9]})
    add_setting(package, "step: Amount = 1")
    assert "step would have no effect" in study.run("-n", fails=True)
    row = """COVARIANCES = {\n    "stepped": Generator("stepped_covariance", {"step": "step"}),"""
    replace_in(package / "model/kinds.py", "COVARIANCES = {", row)
    assert "stepped_covariance" in study.run(fails=True)
    function = "def stepped_covariance(p, step):\n    return np.diag([step] + [1.0] * (p - 1))\n"
    append(package / "model/generators.py", function)
    study.run()

    features = ft.ar_features(12, 3, seed=repeat_seed(0, 0))
    problem = ft.Problem(np.diag([9] + [1] * 11), features)
    risks = study.table().query("quantity == 'total'").set_index("step")["value"]
    assert risks[9] == pytest.approx(ft.optimize(problem, 5, "rp").value)


def test_a_setting(tmp_path, package):
    study = study_in(tmp_path, predictors="rp", sweep={"noise_scale": [1, 3]})
    add_setting(package, "noise_scale: Amount = 1")
    replace_in(
        package / "study/cases.py",
        "    noise_variance: float\n",
        "    noise_variance: float\n    noise_scale: float\n",
    )
    replace_in(
        package / "study/problems.py",
        "settings.noise_variance, test)",
        "settings.noise_variance * settings.noise_scale, test)",
    )
    study.run()
    noise = study.table().query("quantity == 'noise_variance'").set_index("noise_scale")["value"]
    assert noise[3] == pytest.approx(3 * noise[1])


def test_a_predictor(tmp_path, package):
    study = study_in(
        tmp_path, predictors=["first", "rp"], sweep={"n": [4, 6]}, simulation={"designs": 4}
    )
    assert "predictors.0: Input should be 'rp'" in study.run("-n", fails=True)
    row = 'PREDICTORS = {\n    "first": Predictor("fixed:first_feature", optimised=False),'
    replace_in(package / "solvers/predictors.py", "PREDICTORS = {", row)
    assert "first_feature" in study.run(fails=True)
    function = (
        "def first_feature(problem, penalty):\n"
        "    return SolverResult(Representation(problem.features[:, :1], penalty=penalty))\n"
    )
    append(package / "solvers/fixed.py", function)
    assert "first needs an entry in LOOKS" in study.run(fails=True)
    replace_in(package / "study/plots/style.py", "LOOKS = {", 'LOOKS = {"first": Look("B", "red"),')
    study.run()
    assert "first total simulation" in (tmp_path / "figures/study/small.csv").read_text()

    code = (
        "import feature_transfer as ft\n"
        f"seed = {repeat_seed(0, 0)}\n"
        "covariance = ft.wishart_covariance(12, seed=seed)\n"
        "problem = ft.Problem(covariance, ft.ar_features(12, 3, seed=seed))\n"
        "print(ft.optimize(problem, 4, 'first').value)"
    )
    value = float(call([sys.executable, "-c", code], tmp_path / "src"))
    assert study.values()["first", "theory", "total", 4] == pytest.approx(value)


def scores_of(folder, **settings):
    """What the jobs of a small experiment find, without the workflow around them."""
    grid = Experiment(**{"p": 8, "q": 3, "n": 4, "predictors": "eep"} | settings).grid()
    grid = from_json(Grid, to_json(grid))
    with write_archive(folder / "problems.npz") as archive:
        for key, matrix in distinct_matrices(matrices_of(grid.points)):
            archive.add(key, matrix)
    problems = Problems(str(folder / "problems.npz"))
    with write_archive(folder / "estimates.npz") as archive:
        for pretraining in pretrainings_of(grid.points):
            for key, found in estimate(pretraining, problems):
                found.add_to(archive, key)
    curves = curves_of({grid.predictors[0]: grid.points})
    (solved,) = solve(curves, problems, CacheFile(str(folder / "estimates.npz")), [], "cpu")
    return from_json(Scores, to_json(solved.scores))


#: For each setting, another value than its default, and the settings under which it matters.
CHANGES = {
    "n": (5, {}),
    "p": (9, {}),
    "q": (2, {}),
    "snr": (2, {}),
    "task_decay": (2, {}),
    "spikes": (2, {"covariance": "spiked"}),
    "spike_strength": (2, {"covariance": "spiked"}),
    "rows_file": ("matrix.npy", {}),
    "alignment": (-1, {"features": "aligned"}),
    "upstream_tasks": (5, {"prior": "ols"}),
    "noise_variance": (2, {}),
    "covariance": ("identity", {}),
    "m": (20, {}),
    "jitter": (0.5, {}),
    "covariance_rho": (0.9, {"covariance": "ar"}),
    "decay": (2, {"covariance": "power_law"}),
    "covariance_file": ("matrix.npy", {}),
    "test_covariance": ("wishart", {}),
    "test_covariance_rho": (-0.5, {"test_covariance": "ar"}),
    "test_decay": (2, {"test_covariance": "power_law"}),
    "test_covariance_file": ("matrix.npy", {}),
    "shift": (0.5, {"test_covariance": "identity"}),
    "diversity": (0.5, {}),
    "environment": (1, {"diversity": 0.5}),
    "environment_rank": (2, {"diversity": 0.5}),
    "outside": (0.5, {}),
    "random_features": (12, {}),
    "activation": ("tanh", {"random_features": 12}),
    "upstream_covariance": ("identity", {"prior": "ols"}),
    "upstream_covariance_rho": (0.9, {"prior": "ols", "upstream_covariance": "ar"}),
    "upstream_decay": (3, {"prior": "ols", "upstream_covariance": "power_law"}),
    "upstream_covariance_file": ("matrix.npy", {"prior": "ols"}),
    "features": ("identity", {}),
    "rho": (0, {}),
    "feature_scale": (2, {"snr": None}),
    "support": (5, {}),
    "features_file": ("matrix.npy", {}),
    "k": (2, {}),
    "objective": ("worst", {}),
    "weights": ((1, 0, 0), {}),
    "solver": ("adam", {}),
    "penalty": ("exact", {"predictors": "oracle"}),
    "ridge": (1, {}),
    "score": ("task", {}),
    "prior": ("ols", {}),
    "n_pre": (20, {"prior": "ols"}),
    "sigma_pre": (3, {"prior": "ols"}),
}


#: These change the simulation alone. test_own_questions.py covers them.
OF_THE_DESIGN = {"design", "student_freedom"}


@pytest.mark.parametrize("setting", sorted(Point.model_fields.keys() - OF_THE_DESIGN))
def test_each_setting_changes_the_risk(tmp_path, monkeypatch, setting):
    assert setting in CHANGES, "say in CHANGES where the new setting matters"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(adam, "MAX_EPISODES", 1)
    np.save("matrix.npy", ft.ar_covariance(8))
    value, others = CHANGES[setting]
    before, after = (
        next(number.value for number in scores.numbers if number.quantity == "total")
        for scores in (
            scores_of(tmp_path, **others),
            scores_of(tmp_path, **others, **{setting: value}),
        )
    )
    assert abs(after / before - 1) > 1e-4


@pytest.mark.parametrize("predictor", sorted(PREDICTORS.keys() - {"projection"}))
def test_a_study_and_the_library_agree_on_each_predictor(tmp_path, predictor):
    seed = repeat_seed(0, 0)
    problem = ft.Problem(ft.wishart_covariance(8, seed=seed), ft.ar_features(8, 3, seed=seed))
    numbers = scores_of(tmp_path, predictors=predictor, snr=None).numbers
    (total,) = (number.value for number in numbers if number.quantity == "total")
    assert total == pytest.approx(ft.optimize(problem, 4, predictor).risk.total, rel=1e-12)
