"""A researcher's own code, figures for two swept settings, and results as objects."""

import re
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image
from running import ROOT, SMALL, SNAKEMAKE, Study, append, call

import feature_transfer as ft
from feature_transfer.model.draws import repeat_seed
from feature_transfer.settings import validated
from feature_transfer.study import own_code
from feature_transfer.study.config import study as model
from feature_transfer.study.plots.alignment import before_gap

METHODS = """\
import numpy as np
from helpers import leading

import feature_transfer as ft


def first(problem, n, columns=1, exact=False):
    penalty = "exact" if exact else "printed"
    return ft.Representation(leading(problem.features, columns), penalty=penalty)


def tuned(problem, n, k):
    return ft.optimize(problem, n, width=k, ridge="best")
"""
MATRICES = """\
import numpy as np


def ramp(p, top):
    return np.linspace(1, top, p)


def rough(p, q, covariance, seed):
    return covariance @ np.random.RandomState(seed).randn(p, q)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my code").mkdir()
    (tmp_path / "my code/methods.py").write_text(METHODS)
    (tmp_path / "my code/helpers.py").write_text("def leading(B, k):\n    return B[:, :k]\n")
    (tmp_path / "matrices.py").write_text(MATRICES)
    return tmp_path


def totals(table, source="theory"):
    return table[(table["quantity"] == "total") & (table["source"] == source)]


def test_own_functions_are_swept_scored_reopened_and_rerun_when_edited(folder):
    experiment = SMALL | {
        "covariance": "matrices.py:ramp",
        "features": "matrices.py:rough",
        "predictors": ["rp", "my code/methods.py:first", "my code/methods.py:tuned"],
        "k": 2,
        "parameters": {"top": 5, "exact": True},
        "sweep": {"n": [6, 12], "parameters.columns": [1, 4]},
    }
    study = Study(folder, experiments={"small": experiment, "other": {"p": 8, "n": 4}})
    study.run()
    shutil.rmtree("results/study/cache")
    found = ft.results("results/study")["small"]
    assert totals(found.table).groupby("predictor")["case"].nunique().tolist() == [4, 2, 1]
    assert len(totals(found.table, "simulation")) == 12

    first = found.point(predictor="first", n=12, columns=4, p=20, snr=10)
    np.testing.assert_array_equal(first.problem.covariance, np.diag(np.linspace(1, 5, 20)))
    by_hand = ft.Representation(first.problem.features[:, :4], penalty="exact")
    for representation in (by_hand, first.representation):
        risk = ft.asymptotic_risk(first.problem, representation, 12).total
        assert totals(first.table)["value"].item() == pytest.approx(risk)
    tuned, best = (
        found.point(predictor="tuned", n=6),
        ft.optimize(first.problem, 6, width=2, ridge="best"),
    )
    assert (tuned.ridge, totals(tuned.table)["value"].iloc[0]) == pytest.approx(
        (best.ridge, best.value), rel=1e-4
    )
    for where, cause in [
        ({"predictor": "first", "n": 6}, "Also give parameters.columns"),
        ({"n": 7}, r"no point has n = 7; there are \[6, 12\]"),
        ({"snr": 3}, "snr is 10.0 at every point"),
        ({"snt": 3}, "no setting 'snt'"),
    ]:
        with pytest.raises(ft.InputError, match=cause):
            found.point(**where)

    assert not study.pending()
    study.run("--forceall", "table_small")
    study.run()
    append(folder / "my code/helpers.py")
    after = {f"small/{job}" for job in ("optimize", "simulate", "collect", "figure")}
    assert study.pending() == after | {"overview/overview"}
    append(folder / "matrices.py")
    assert study.pending() == after | {"overview/overview", "small/generate"}


@pytest.mark.parametrize(
    ("body", "told"),
    [
        (
            "return leading(None, 1)",
            r"(?s)methods.py, line 17, in broken\s+return leading.*helpers.py, line 2, in leading",
        ),
        (
            "return 3",
            "methods.py, line 16: broken must return a Representation or a Solution, not int",
        ),
        ("return ft.Representation(np.eye(2))", "line 16: broken returned what does not fit"),
    ],
)
def test_an_error_points_to_the_users_line(folder, body, told):
    append(folder / "my code/methods.py", f"\n\ndef broken(problem, n):\n    {body}\n")
    study = Study(
        folder, experiments={"a": {"p": 8, "n": 4, "predictors": "my code/methods.py:broken"}}
    )
    said = study.run(fails=True)
    assert re.search(told, said) and "own_code.py" not in said


@pytest.mark.parametrize(
    ("experiment", "cause"),
    [
        ({"predictors": "absent.py:f"}, "cannot read absent.py"),
        ({"predictors": "bad.py:f"}, "bad.py, line 2: "),
        ({"predictors": "matrices.py:ram"}, "defines no function ram; it has ramp, rough"),
        ({"predictors": "=cmd.py:f"}, "or file.py:function"),
        ({"covariance": "matrices.py:ramp"}, "line 4: ramp gets no value for top"),
        ({"covariance": "decay.py:f", "sweep": {"decay": [1, 2]}}, "sweep parameters.decay"),
        ({"predictors": "decay.py:g"}, r"must take \(problem, n\)"),
        ({"sweep": {"parameters.x": [1]}}, "no function of your own here takes x"),
        ({"covariance": "decay.py:f", "parameters": {"decay": "=1"}}, "cannot start"),
        ({"design": "student"}, "no effect without a simulation"),
        ({"design": "rows", "simulation": {}}, "needs a rows_file"),
        ({"alignment": 2}, "no effect without features: aligned"),
        ({"upstream_tasks": 2}, "while the prior is known"),
        ({"prior": "ols", "n_pre": 20}, "noise_aware takes any number"),
    ],
)
def test_a_faulty_experiment_is_refused_before_any_job(folder, experiment, cause):
    (folder / "bad.py").write_text("def f(problem, n):\n    return )\n")
    (folder / "decay.py").write_text("def f(p, decay=1): ...\ndef g(problem): ...\n")
    with pytest.raises(ft.InputError, match=cause):
        validated(model.Study, {"experiments": {"a": experiment}})


def test_a_file_that_was_edited_within_a_second_runs_as_it_now_is(folder):
    for value in (1, 2):
        (folder / "quick.py").write_text(f"def f():\n    return {value}\n")
        assert own_code.call("quick.py:f") == value


GRID = {"p": 12, "q": 3, "predictors": ["rp", "eep"]}
GRID["sweep"] = {
    "n": [2, 4, 6, 8, 10, 12],
    "snr": {"from": 1, "to": 8, "points": 6, "scale": "log"},
}


@pytest.mark.parametrize(
    ("figure", "cause"),
    [
        (
            {"kind": "heatmap", "experiments": [{"experiment": "a", "where": {"n": 2}}]},
            "just x and y",
        ),
        ({"experiments": [{"experiment": "a", "compare": "ofp / eep"}]}, "two of rp, eep"),
        ({"experiments": [{"experiment": "a", "y": "snr"}]}, "takes no y"),
        ({"experiments": "a", "style": "ggplott"}, "nor one of default, .*ggplot"),
    ],
)
def test_a_faulty_figure_is_refused(figure, cause):
    with pytest.raises(ft.InputError, match=cause):
        validated(model.Study, {"experiments": {"a": GRID}, "figures": {"f": figure}})


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([1, 3, 10, 30], "log"),
        ({"from": 1, "to": 9, "points": 30, "scale": "log"}, "log"),
        ([1, 2, 3], "linear"),
    ],
)
def test_a_log_sweep_gets_a_log_axis(values, scale):
    study = validated(model.Study, {"experiments": {"a": {"sweep": {"q": values}}}})
    assert study.all_figures["a"].settings(study).panels[0].xscale == scale


def test_two_swept_settings_give_maps_comparisons_and_a_short_legend(folder):
    (folder / "mine.mplstyle").write_text("axes.facecolor: 00ff00\n")
    study = Study(folder, experiments={"a": GRID})
    study.run()
    results = ft.results("results/study")
    risks = totals(results["a"].table).pivot(
        index=["snr", "n"], columns="predictor", values="value"
    )
    drawn = pd.read_csv("figures/study/a.csv")
    np.testing.assert_allclose(drawn["value"], [*risks["rp"], *risks["eep"]])
    assert [axes.get_yscale() for axes in results.figure("a").axes[:2]] == ["log", "log"]

    study.config["figures"] = {
        "ratio": {"kind": "heatmap", "experiments": [{"experiment": "a", "compare": "rp/eep"}]},
        "less": {
            "experiments": [
                {"experiment": "a", "compare": "rp - eep", "where": {"n": 4}, "x": "snr"}
            ]
        },
        "many": {"experiments": "a", "style": "mine.mplstyle", "size": [5, 4]},
    }
    study.run()
    np.testing.assert_allclose(
        pd.read_csv("figures/study/ratio.csv")["value"], risks["rp"] / risks["eep"]
    )
    wanted = (risks["rp"] - risks["eep"]).xs(4, level="n")
    np.testing.assert_allclose(pd.read_csv("figures/study/less.csv")["y"], wanted)
    assert len(results.figure("many").legends[0].get_texts()) == 7
    image = Image.open("figures/study/many.png").convert("RGB")
    assert image.size == (1000, 800) and (np.asarray(image) == (0, 255, 0)).all(2).mean() > 0.3
    append(folder / "mine.mplstyle")
    assert study.pending() == {"many/figure"}


def test_features_are_counted_up_to_their_gap():
    tail = np.linspace(1, 0, 150)
    assert before_gap(np.r_[np.linspace(1, 0.1, 50), 1.1e-3 * tail]) == 50
    assert before_gap(tail) is None


def test_the_manuals_page_leads_from_its_question_to_its_figure(tmp_path):
    page = (ROOT / "docs/own-questions.md").read_text("utf-8")
    methods, looking = re.findall(r"```python\n(.*?)```", page, re.S)
    (tmp_path / "my_methods.py").write_text(methods, "utf-8")
    (tmp_path / "my_study.yaml").write_text(re.search(r"```yml\n(.*?)```", page, re.S)[1])
    call([sys.executable, "-m", "feature_transfer.cli", "--configfile", "my_study.yaml"], tmp_path)
    call([sys.executable, "-W", "error", "-c", methods + looking], tmp_path)
    least = pd.read_csv(tmp_path / "figures/my_study/gap.csv").groupby("y")["value"].min()
    assert least.iloc[0] == pytest.approx(1) and least.is_monotonic_increasing
    assert "What ignoring" in (tmp_path / "gap.svg").read_text("utf-8")


def example(name, tmp_path, *overrides):
    shutil.copytree(ROOT / "config", tmp_path / "config")
    where = ["-s", ROOT / "Snakefile", "-c2", "--configfile", f"config/examples/{name}.yaml"]
    call([*SNAKEMAKE, *where, *overrides], tmp_path)
    config = yaml.safe_load((ROOT / f"config/examples/{name}.yaml").read_text("utf-8"))
    assert all(
        (tmp_path / f"figures/{name}/{figure}.pdf").is_file() for figure in config["figures"]
    )
    return ft.results(tmp_path / "results" / name)


def risks_by(experiment, *settings, source="theory"):
    return totals(experiment.table, source).pivot_table("value", list(settings), "predictor")


def test_the_phase_diagram(tmp_path):
    fewer = "experiments={gain: {sweep: {snr: {points: 3}, q: {points: 3}}}}"
    risks = risks_by(example("phase_diagram", tmp_path, "--config", fewer)["gain"], "snr", "q")
    gain = risks["ofp"] / risks["eep"]
    assert gain.min() >= 1 and gain[0.5, 300] > 1.5 > 1.05 > gain[50, 300]


def test_more_upstream_rows_and_tasks_both_help(tmp_path):
    risks = risks_by(example("upstream_needs", tmp_path)["needs"], "n_pre", "upstream_tasks")
    left = (risks["eep"] / risks["rp"]).unstack()
    assert left.loc[10_000].is_monotonic_decreasing and left[128].is_monotonic_decreasing
    assert left.max(axis=None) < 1 and left.loc[10_000, 128] < 0.3


def test_transfer_gains_most_where_tasks_avoid_the_spikes(tmp_path):
    found = example("alignment", tmp_path)["aligned"]
    assert risks_by(found, "alignment")["rp"].is_monotonic_decreasing
    problem = found.point(predictor="rp", alignment=2).problem
    assert problem.task_factor().square().sum() == pytest.approx(100)
    np.testing.assert_allclose(
        problem.task_covariance[0, 0] / problem.task_covariance.diagonal(), np.arange(1, 51)
    )


def test_each_design_is_simulated_as_in_python(tmp_path):
    results = example("universality", tmp_path)
    theory, simulated = (
        risks_by(results["entries"], "design", "n", source=source)
        for source in ("theory", "simulation")
    )
    np.testing.assert_allclose(simulated, theory, rtol=0.15)
    assert simulated["rp"].is_unique
    point = results["counts"].point(predictor="eep", n=30, design="rows")
    rows = np.load(ROOT / "config/examples/counts.npz")["rows"].astype(float)
    np.testing.assert_allclose(point.problem.covariance, rows.T @ rows / 600)
    wanted = ft.simulate(
        point.problem, point.representation, 30, design=rows, seed=repeat_seed(0, 0)
    )
    assert totals(point.table, "simulation")["value"].item() == pytest.approx(wanted.total)


def test_own_predictors_lie_between_rp_and_eep(tmp_path):
    risks = risks_by(example("own_code", tmp_path)["shrinkage"], "parameters.strength")
    own = risks.drop(columns=["rp", "eep"])
    assert own.shape == (9, 2) and own.lt(risks["rp"], axis=0).all(axis=None)
    assert own.gt(risks["eep"], axis=0).all(axis=None)


def test_a_scaling_law_at_p_100_000_stores_nothing_that_is_dense(tmp_path):
    simulation = "simulation: {designs: 4, sweep: {n: [10]}}"
    less = "experiments={scaling: {q: 4, sweep: {n: {points: 4}}, " + simulation + "}}"
    found = example("scaling_law", tmp_path, "--config", less)["scaling"]
    bias = found.table.query("predictor == 'rp' and source == 'theory' and quantity == 'bias'")
    slope = np.polyfit(np.log(bias["n"]), np.log(bias["value"]), 1)[0]
    assert slope == pytest.approx(1 - 1.5, abs=0.1)  # the tail of the spectrum beyond n
    assert sum(path.stat().st_size for path in tmp_path.glob("results/**/*.npz")) < 1e8
    point = found.point(predictor="eep", n=100)
    risk = ft.asymptotic_risk(point.problem, point.representation, 100).total
    assert risk == pytest.approx(totals(point.table)["value"].item())
