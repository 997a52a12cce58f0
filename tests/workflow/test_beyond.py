"""Shift, shared representations, ridge and random features, from a study's config."""

import re

import numpy as np
import pytest
from running import Study

import feature_transfer as ft
from feature_transfer.errors import InputError
from feature_transfer.model.draws import repeat_seed
from feature_transfer.settings import validated
from feature_transfer.study.config import study as model

pytestmark = pytest.mark.xdist_group("beyond")
SEED = repeat_seed(0, 0)
BASE = {"p": 12, "q": 3, "n": 5, "covariance": "ar", "predictors": ["rp", "eep"]}
EXPERIMENTS = {
    "scored": {
        "scored_on": {"test_covariance_file": "test.npy", "snr": 2},
        "sweep": {"scored_on.n": [4, 8], "scored_on.ridge": [0, 1]},
        "simulation": {"designs": 6},
    },
    "shared": {
        "test_covariance": "identity",
        "shift": 0.5,
        "chosen_for": {"covariance_rho": [0, 0.8]},
        "sweep": {"n": [4, 8], "chosen_for.n": [None, [4, 8]]},
    },
    "ridge": {
        "sweep": {"n": [5, 20], "ridge": [0, 1, "best"]},
        "simulation": {"designs": 6, "sweep": {"n": [5]}},
    },
    "mapped": {"sweep": {"random_features": [20]}, "simulation": {"designs": 6}},
    "outside": {"predictors": ["eep", "bayes"], "scored_on": {"outside": 0.25}},
}


def problem_at(rho=0.5, snr=10, test_covariance=None):
    features = ft.ar_features(12, 3, seed=SEED)
    tasks = ft.task_covariance_for_snr(features, snr)
    return ft.Problem(ft.ar_covariance(12, rho), features, tasks, 1, test_covariance)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("beyond")
    np.save(folder / "test.npy", ft.ar_covariance(12, -0.5))
    study = Study(folder, experiments={name: BASE | it for name, it in EXPERIMENTS.items()})
    study.run()
    return study


def risks(study, name, *index, source="theory"):
    rows = study.table(name).query(f"quantity == 'total' and source == '{source}'")
    return rows.set_index(["predictor", *index])["value"]


def test_scored_on_changes_the_score_and_not_the_representation(study):
    chosen = ft.optimize(problem_at(), 5).representation
    scored = problem_at(snr=2, test_covariance=ft.ar_covariance(12, -0.5))
    keys = "scored_on.n", "scored_on.ridge"
    theory, simulated = (
        risks(study, "scored", *keys, source=it) for it in ("theory", "simulation")
    )
    for n, ridge in ((4, 0), (8, 1)):
        wanted = ft.asymptotic_risk(scored, chosen, n, ridge=ridge)
        assert theory["eep", n, ridge] == pytest.approx(wanted.total)
        wanted = ft.simulate(scored, chosen, n, designs=6, ridge=ridge, seed=SEED)
        assert simulated["eep", n, ridge] == pytest.approx(wanted.total)
    assert set(study.table("scored")["n"]) == {5}


def test_a_file_that_only_the_score_reads_is_an_input(study):
    before = (study.folder / "test.npy").read_bytes()
    np.save(study.folder / "test.npy", np.eye(11))
    assert "scored/generate" in study.pending()
    assert "the test_covariance must be 12×12" in study.run(fails=True)
    (study.folder / "test.npy").write_bytes(before)


def test_chosen_for_shares_one_representation(study):
    def shifted(rho):
        return problem_at(rho, test_covariance=(ft.ar_covariance(12, rho) + np.eye(12)) / 2)

    found = risks(study, "shared", "n", "chosen_for.n")
    for label, sizes in (("its own", 8), ("[4, 8]", [4, 8])):
        chosen = ft.optimize([shifted(0), shifted(0.8)], sizes).representation
        wanted = ft.asymptotic_risk(shifted(0.5), chosen, 8).total
        assert found["eep", 8, label] == pytest.approx(wanted, rel=1e-3)


def test_the_ridge_counts_in_the_optimisation(study):
    found = risks(study, "ridge", "n", "ridge")
    for name in ("rp", "eep"):
        for n, ridge in ((5, 1.0), (5, "best"), (20, "best")):
            wanted = ft.optimize(problem_at(), n, name, ridge=ridge).value
            assert found[name, n, str(ridge)] == pytest.approx(wanted)
    tuned = ft.optimize(problem_at(), 5, "rp", ridge="best")
    wanted = ft.simulate(problem_at(), tuned.representation, 5, 6, 30, tuned.ridge, SEED).total
    assert risks(study, "ridge", "ridge", source="simulation")["rp", "best"] == pytest.approx(
        wanted
    )


def test_random_features_are_scored_against_the_true_function(study):
    mapped = ft.random_features(problem_at(), 20, seed=SEED)
    solution = ft.optimize(mapped, 5)
    simulated = ft.simulate(mapped, solution.representation, 5, designs=6, seed=SEED)
    for source, wanted in (("theory", solution.risk), ("simulation", simulated)):
        found = risks(study, "mapped", source=source)["eep"]
        assert found == pytest.approx(wanted.total + mapped.missed_signal)
    assert study.table("mapped")[["p", "q", "h"]].drop_duplicates().to_numpy().tolist() == [
        [12, 3, 20]
    ]


def test_tasks_outside_the_span_keep_the_snr_and_the_floor_follows_them(study):
    factor = problem_at().task_factor().numpy()
    outside = np.eye(12) - factor @ np.linalg.pinv(factor)
    prior = 0.75 * factor @ factor.T + 0.25 * 100 * outside / 9
    scored = ft.Problem(ft.ar_covariance(12), np.linalg.cholesky(prior), np.full(12, 12))
    chosen, found = ft.optimize(problem_at(), 5).representation, risks(study, "outside")
    assert found["eep"] == pytest.approx(ft.asymptotic_risk(scored, chosen, 5).total)
    assert found["bayes"] == pytest.approx(ft.optimize(scored, 5, "bayes").value)


REFUSED = {
    "unknown key 'snrr'; did you mean 'snr'": {"scored_on": {"snrr": 1}},
    "scored_on cannot change p": {"scored_on": {"p": 5}},
    "chosen_for cannot change ridge": {"sweep": {"chosen_for.ridge": [[1]]}},
    "scored_on.n: Input should be greater": {"scored_on": {"n": 0}},
    "put scored_on.n in the sweep": {"scored_on": {"n": [1, 2]}},
    "scored_on.ridge must be a number": {"scored_on": {"ridge": "best"}},
    "chosen_for.n needs a non-empty list": {"chosen_for": {"n": []}},
    "test_covariance_rho has no effect without": {"scored_on": {"test_covariance_rho": 0}},
    "environment has no effect without diversity": {"chosen_for": {"environment": [1, 2]}},
    "no effect while the prior is known": {"upstream_covariance": "ar"},
    "the limit is 1,000": {"chosen_for": {"n": {"from": 1, "to": 5000, "points": 5000}}},
    "ridge: a number from 0 to 1e30 or best is needed": {"ridge": "optimal"},
    "pcr is not supported with a ridge. To score": {"predictors": "pcr", "ridge": 1},
    "spectrum is not supported with a test_covariance": {
        "predictors": "spectrum",
        "test_covariance": "ar",
    },
    "adam) is not supported with several": {"solver": "adam", "chosen_for": {"n": [4, 5]}},
    "ofp needs one B⋆, but chosen_for has several rho": {"chosen_for": {"rho": [0, 0.5]}},
    "projection is not supported with a test_covariance": {
        "predictors": "projection",
        "k": 3,
        "scored_on": {"test_covariance": "ar"},
    },
    "outside is not supported in the worst case": {"score": "worst", "outside": 0.1},
    "does not span all p": {"q": 200, "scored_on": {"outside": 0.1}},
    "random_features is not supported with the score task": {"random_features": 9, "score": "task"},
    "random_features is not supported with scored_on.m": {
        "random_features": 9,
        "scored_on": {"m": 9},
    },
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_not_supported_is_refused_by_name_before_any_job(cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        validated(model.Study, {"experiments": {"a": REFUSED[cause]}})


def test_the_studys_own_solver_is_checked_too():
    with pytest.raises(InputError, match=r"experiments\.a: Algorithm 1"):
        validated(model.Study, {"experiments": {"a": {"ridge": 1}}, "solver": "adam"})
