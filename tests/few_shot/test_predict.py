"""`prior.predict`, `prior.transformer`, and the summary of what was learnt."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from problems import shops, tasks
from scipy import linalg, optimize, stats
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import feature_transfer as ft
from feature_transfer.data import source
from feature_transfer.data.arrays import read_arrays
from feature_transfer.few_shot.learning import learn
from feature_transfer.few_shot.learnt import what_was_learnt
from feature_transfer.few_shot.new_task import mixture_quantile
from feature_transfer.few_shot.sampling import read_sample

RESULTS = ["prediction", "lower", "upper"]
SHOPS = shops(count=16)
OLD = SHOPS[~SHOPS["shop"].isin(["shop 0", "shop 1", "shop 2"])][:400]
PRIOR = ft.pretrain(OLD, task="shop", targets="sales")
NEW = SHOPS[SHOPS["shop"].isin(["shop 0", "shop 1", "shop 2"])]
FEW = NEW.assign(
    sales=NEW["sales"].where(
        NEW.groupby("shop").cumcount() < NEW["shop"].map({"shop 0": 0, "shop 1": 1, "shop 2": 6})
    )
)


def by_the_estimator(prior, labelled, labels, rows):
    model = ft.TransferRegressor(prior).fit(labelled, labels)
    return np.c_[model.predict(rows), model.predict_interval(rows, 0.8)]


@pytest.mark.parametrize("entries", [100, 10**6])
def test_new_tasks_get_what_the_estimator_gives_each_in_any_batches(monkeypatch, entries):
    monkeypatch.setattr(source, "BATCH_ENTRIES", entries)
    table = FEW.set_axis(np.arange(len(FEW))[::-1] // 2)  # an index that pairs nothing
    result = PRIOR.predict(table, level=0.8)
    pd.testing.assert_frame_equal(result.drop(columns=RESULTS), table)
    for _, rows in result.groupby("shop"):
        wanted = by_the_estimator(PRIOR, rows, rows["sales"], rows)
        np.testing.assert_allclose(rows[RESULTS], wanted, atol=1e-6)


def test_old_tasks_are_remembered_and_no_label_counts_twice():
    later = SHOPS.drop(OLD.index).drop(NEW.index)
    blank = later.assign(sales=np.nan)
    alone = PRIOR.predict(later.drop(columns="sales"))[RESULTS]
    for prior, before in ((PRIOR, OLD), (PRIOR, OLD[::3]), (PRIOR.without_labels(), OLD)):
        together = prior.predict(pd.concat([before, blank]))[RESULTS][len(before) :]
        np.testing.assert_allclose(together, alone, atol=1e-4)
    shouted = PRIOR.predict(blank.assign(shop=blank["shop"].str.upper()))
    np.testing.assert_allclose(shouted[RESULTS], alone)
    forgotten = PRIOR.without_labels().predict(blank)
    errors = [np.mean((one["prediction"] - later["sales"]) ** 2) for one in (alone, forgotten)]
    assert errors[0] < 1.5 and errors[1] > 10  # the noise has variance 1


def test_intervals_of_old_tasks_cover_although_their_labels_taught_the_prior():
    generator = np.random.default_rng(0)
    x, task = generator.standard_normal((3200, 60)), np.arange(3200) % 32
    slopes = generator.standard_normal(60) + generator.standard_normal((32, 60)) / 2
    y = (x * slopes[task]).sum(1) + 3 * generator.standard_normal(3200)
    frame = pd.DataFrame(x).add_prefix("x").assign(task=task, y=y)
    result = ft.pretrain(frame[:1280], task="task").predict(frame[1280:].drop(columns="y"))
    assert np.mean((result["lower"] < y[1280:]) & (y[1280:] < result["upper"])) == pytest.approx(
        0.9, abs=0.03
    )


def test_a_wide_table_gets_columns_for_old_and_new_tasks():
    x, y, _ = tasks(p=4)
    frame = pd.DataFrame(np.c_[x, y], columns=[*"abcd", *(f"y{i}" for i in range(8))])
    prior = ft.pretrain(frame[:200].iloc[:, :-2], targets="y*")
    table = frame[200:].drop(columns=["y1", "y2", "y3", "y4", "y5"]).assign(y0=np.nan, y7=np.nan)
    table.loc[208:, "y6"] = np.nan
    result = prior.predict(table, level=0.8)
    assert list(result)[7:] == [f"y{i}_{name}" for i in (0, 6, 7) for name in RESULTS]
    for task in ("y6", "y7"):
        wanted = by_the_estimator(prior, table, table[task], table)
        np.testing.assert_allclose(result.filter(like=f"{task}_"), wanted, atol=1e-6)
    assert np.corrcoef(result["y0_prediction"], y[200:, 0])[0, 1] > 0.8
    unlabelled = prior.predict(frame[200:].iloc[:, :4])
    assert unlabelled.shape == (100, 4 + 3 * 6)
    np.testing.assert_allclose(unlabelled["y0_prediction"], result["y0_prediction"])
    with pytest.warns(UserWarning, match="'score', so they are not used. If one holds labels"):
        prior.predict(frame.iloc[:9, :4].assign(score=1.0))


def test_a_frame_comes_back_in_its_library_and_a_file_with_its_ids(tmp_path):
    wanted = PRIOR.predict(FEW)
    polars = PRIOR.predict(pl.from_pandas(FEW.iloc[:, ::-1]).lazy())
    np.testing.assert_allclose(polars.select(RESULTS).to_numpy(), wanted[RESULTS])
    np.testing.assert_allclose(PRIOR.predict(FEW.set_index("shop"))[RESULTS], wanted[RESULTS])
    FEW.to_csv(tmp_path / "few.csv")
    read = PRIOR.predict(tmp_path / "few.csv")
    assert read["order_id"].tolist() == FEW["order_id"].tolist()
    assert read.iloc[:, 0].tolist() == FEW.index.tolist()
    np.testing.assert_allclose(read[["price", *RESULTS]], wanted[["price", *RESULTS]])


def test_rows_without_a_task_and_without_a_label_are_a_new_task():
    table = FEW.assign(shop=FEW["shop"].replace("shop 0", None))
    np.testing.assert_allclose(PRIOR.predict(table)[RESULTS], PRIOR.predict(FEW)[RESULTS])


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (FEW.drop(columns=["price", "day"]), {}, "lacks the feature columns 'price', 'day'"),
        (FEW.assign(price="cheap", open="maybe"), {}, "2 columns cannot be used"),
        (FEW.assign(upper=1), {}, "already has the columns 'upper'"),
        (FEW.replace("shop 0", "Shop 1"), {}, "differ only in letter case"),
        (FEW, {"targets": "sale"}, "no column is called 'sale'"),
        (FEW, {"level": 90}, "such as 0.9"),
        (FEW[:0], {}, "no rows"),
        (FEW.to_numpy(), {}, "a DataFrame or a path"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(table, options, cause):
    with pytest.raises(ft.InputError, match=cause):
        PRIOR.predict(table, **options)


@pytest.mark.parametrize("level", [0.001, 0.05, 0.5, 0.95])
def test_a_mixtures_quantile_is_the_root_of_its_distribution(level):
    generator = np.random.default_rng(1)
    means = generator.standard_normal((40, 7)) * np.logspace(-3, 2, 40)[:, None]
    deviations = np.exp(2 * generator.standard_normal((40, 7)))
    found = mixture_quantile(*map(torch.tensor, (means, deviations, np.array(level))))

    def excess(x, mean, deviation):
        return stats.norm.cdf(x, mean, deviation).mean() - level

    for own, mean, deviation in zip(found, means, deviations, strict=True):
        root = optimize.brentq(excess, -1e5, 1e5, args=(mean, deviation))
        assert float(own) == pytest.approx(root, abs=1e-5)


def test_the_representation_spans_the_tasks_and_serves_another_model():
    x, y, coefficients = tasks(rows=600, p=12, count=30, rank=2)
    units = np.logspace(-2, 3, 12)
    prior = ft.pretrain(x * units + 5, y[:, 1:])
    transformer = prior.transformer(2)
    assert (
        linalg.subspace_angles((transformer.components_ * units).T, linalg.orth(coefficients)).max()
        < 0.1
    )
    pipeline = clone(make_pipeline(transformer, LinearRegression()))
    errors = [
        np.mean((model.fit(x[:8] * units + 5, y[:8, 0]).predict(x * units + 5) - y[:, 0]) ** 2)
        for model in (pipeline, LinearRegression())
    ]
    assert errors[0] < errors[1] / 2
    covariance = np.cov(prior.transformer(12).transform(x * units + 5).T)
    np.testing.assert_allclose(covariance, np.diag(np.sort(covariance.diagonal())[::-1]), atol=1e-9)
    assert covariance.diagonal().min() > 0
    for k in (0, 13, 1.5):
        with pytest.raises(ft.InputError, match="from 1 to 12"):
            prior.transformer(k)


def test_the_representation_takes_raw_frames():
    result = PRIOR.transformer(3).set_output(transform="pandas").transform(NEW)
    assert list(result) == ["transfer_0", "transfer_1", "transfer_2"]
    assert result.index.equals(NEW.index)


def test_the_summary_finds_shared_and_varying_effects_and_groups_of_tasks():
    generator = np.random.default_rng(0)
    x, signs = generator.standard_normal((1000, 3)), np.array([1, -1] * 5)
    y = 2 * x[:, :1] + x[:, 1:2] * signs + generator.standard_normal((1000, 10))
    table = read_arrays(pd.DataFrame(x * [1, 50, 0.1], columns=["common", "own", "idle"]), y)
    sample = read_sample(table)
    learnt = what_was_learnt(learn(sample, table.encoding), sample)
    assert learnt.columns == ["common", "own", "idle"]
    np.testing.assert_allclose(learnt.shared, np.array([2, 0, 0]) / 6**0.5, atol=0.03)
    np.testing.assert_allclose(learnt.varying, np.array([0, 1, 0]) / 6**0.5, atol=0.03)
    groups = signs[list(map(int, learnt.tasks))]
    assert np.count_nonzero(np.diff(groups)) == 1
    fits = LinearRegression().fit(x, y[:, list(map(int, learnt.tasks))]).predict(x)
    np.testing.assert_allclose(learnt.resemblance, np.corrcoef(fits.T), atol=0.03)
