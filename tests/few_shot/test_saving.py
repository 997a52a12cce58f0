"""Saved priors. `format_1/` was written by release 0.1.0, from the tasks of `uneven_tasks`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from problems import tasks, uneven_tasks

import feature_transfer as ft
from feature_transfer.few_shot.loading import LAYOUT

FORMAT_1 = Path(__file__).with_name("format_1")
X, Y, _ = tasks(rows=400, p=5)
Y += 2 * np.abs(X[:, :1])
FRAME = pd.DataFrame(X, columns=[f"é {i}" for i in range(5)])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    prior, path = (
        ft.pretrain(FRAME, pd.DataFrame(Y).add_prefix("y")),
        tmp_path_factory.mktemp("saved") / "my prior",
    )
    prior.save(path)
    return prior, path


def arrays_of(path):
    with np.load(path, allow_pickle=False) as archive:
        return dict(archive)


def test_a_saved_prior_loads_to_the_same_predictions(saved):
    prior, path = saved
    loaded = ft.load(path)
    assert (
        loaded.nonlinear and len(loaded.parts.trees.roots) and loaded.feature_names == list(FRAME)
    )
    for predictor in ("auto", "ridge", "eep"):
        models = [
            ft.TransferRegressor(one, predictor).fit(FRAME[:9], Y[:9, 0]) for one in (prior, loaded)
        ]
        np.testing.assert_allclose(models[0].predict(FRAME), models[1].predict(FRAME), atol=1e-12)
    pd.testing.assert_frame_equal(loaded.predict(FRAME[:5]), prior.predict(FRAME[:5]))
    texts = {"format", "version", "encoding", "old_rows/names", "tasks", "skipped"}
    names = {re.sub(r"fold_parts/\d", "parts", name) for name in arrays_of(path)}
    assert names == LAYOUT.keys() | texts


def test_other_files_are_refused(saved, tmp_path):
    np.savez(tmp_path / "newer.npz", **arrays_of(saved[1]) | {"version": 3})
    np.savez(tmp_path / "other.npz", X=X)
    (tmp_path / "cut.npz").write_bytes(saved[1].read_bytes()[:900])
    for name, cause in {"newer": "version 3", "other": "not written by", "cut": "cut.npz"}.items():
        with pytest.raises(ft.InputError, match=cause):
            ft.load(tmp_path / f"{name}.npz")


@pytest.mark.parametrize("version", [1, 2])
def test_any_array_with_nan_a_wrong_shape_or_none_at_all_is_refused_by_name(
    saved, tmp_path, version
):
    arrays = arrays_of(saved[1] if version == 2 else FORMAT_1 / "prior.npz")
    numeric = [
        name for name, array in arrays.items() if array.dtype.kind in "fib" and name != "version"
    ]
    assert len(numeric) >= 9
    for name in [name for name in numeric if not re.match("fold_parts/[012]", name)]:
        without = {other: array for other, array in arrays.items() if other != name}
        for changed in ({}, {name: arrays[name] * np.nan}, {name: arrays[name][..., None]}):
            np.savez(tmp_path / "bad.npz", **without, **changed)
            with pytest.raises(ft.InputError, match=name):
                ft.load(tmp_path / "bad.npz")


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        (
            "parts/relevance",
            lambda array: array[1:],
            r"has the shape \(4,\), but the rest needs \(5,\)",
        ),
        ("parts/trees/left", lambda array: array + len(array), "points outside the nodes"),
        ("best/multipliers", lambda array: -array, "must be positive"),
    ],
)
def test_arrays_that_disagree_are_refused(saved, tmp_path, name, change, cause):
    arrays = arrays_of(saved[1])
    np.savez(tmp_path / "bad.npz", **arrays | {name: change(arrays[name])})
    with pytest.raises(ft.InputError, match=f"{name} {cause}"):
        ft.load(tmp_path / "bad.npz")


def test_a_format_1_prior_opens_whole_and_predicts_as_it_did(tmp_path):
    x, y = uneven_tasks()
    prior, then = ft.load(FORMAT_1 / "prior.npz"), arrays_of(FORMAT_1 / "results.npz")
    assert (prior.feature_names, prior.skipped, len(prior.tasks)) == (list("abcdef"), ["10"], 10)
    assert prior.trust == pytest.approx(then["trust"])
    for name in ("problem", "standardised_problem"):
        problem = getattr(prior, name)
        np.testing.assert_allclose(problem.covariance, then[f"{name} covariance"])
        np.testing.assert_allclose(
            problem.features @ problem.features.T, then[f"{name} P"], atol=1e-12
        )
        assert problem.noise_variance == pytest.approx(then[f"{name} noise"])
    prior.save(tmp_path / "again.npz")
    again = ft.load(tmp_path / "again.npz")
    for n in (2, 5, 10, 30):
        eep = ft.TransferRegressor(again, "eep").fit(x[:n], y[:n, 10:]).predict(x[30:100])
        np.testing.assert_allclose(eep, then[f"eep {n}"], atol=1e-7)
        errors = []
        for start in range(0, 40, 2):
            rows = slice(start, start + n)
            guesses = ft.TransferRegressor(again).fit(x[rows], y[rows, 10:]).predict(x[70:100])
            errors.append(np.mean((guesses - y[70:100, 10:]) ** 2))
        assert np.mean(errors) < 1.002 * then[f"error {n}"]


def test_a_format_1_prior_predicts_a_table_and_gives_a_representation():
    x, y = uneven_tasks()
    prior, frame = ft.load(FORMAT_1 / "prior.npz"), pd.DataFrame(x[:30], columns=list("abcdef"))
    table = frame.assign(site="new", y=np.where(np.arange(30) < 10, y[:30, 10], np.nan))
    wanted = ft.TransferRegressor(prior).fit(frame[:10], y[:10, 10]).predict(frame)
    np.testing.assert_allclose(prior.predict(table, task="site", targets="y")["prediction"], wanted)
    assert np.linalg.matrix_rank(prior.transformer(2).transform(frame)) == 2
    with pytest.raises(ft.InputError, match="format 1 needs one"):
        prior.predict(table.assign(y=np.nan), task="site", targets="y")
