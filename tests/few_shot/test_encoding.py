"""What becomes of each column."""

import numpy as np
import pandas as pd
import pytest
from problems import shops

import feature_transfer as ft
from feature_transfer.data import opening, source
from feature_transfer.data.arrays import features_of
from feature_transfer.data.reading import layout_of, read_tasks

SHOPS = shops()
ROWS = len(SHOPS)
RANDOM = np.random.default_rng(0)


def encoding_of(table, **layout):
    opened = read_tasks(table, layout_of({"task": "shop", "targets": "sales"} | layout))
    list(opened.labelled_chunks())
    return opened.encoding


def saved(frame, tmp_path, **options):
    frame.to_csv(tmp_path / "shops.csv", index=False, **options)
    return tmp_path / "shops.csv"


def test_each_kind_gives_its_features_and_is_described():
    frame = SHOPS.assign(price=SHOPS["price"].mask(SHOPS.index < 10))
    encoding = encoding_of(frame)
    features = pd.DataFrame(features_of(frame, encoding), columns=encoding.features)
    assert features["price"].tolist() == frame["price"].fillna(frame["price"].median()).tolist()
    assert features["price is missing"].tolist() == frame["price"].isna().tolist()
    assert features["colour is red"].tolist() == (frame["colour"] == "red").tolist()
    assert features["open"].tolist() == frame["open"].tolist()
    assert (features["day"] == (frame["day"] - pd.Timestamp("1970-01-01")).dt.days).all()
    seasons = np.cos(2 * np.pi * frame["day"].dt.dayofyear / 365.25)
    np.testing.assert_allclose(features["day, cosine of year"], seasons, atol=0.04)
    assert str(encoding).splitlines() == [
        "Numbers, with the median in each gap: price",
        "Categories: colour",
        "Numbers: open",
        "Dates, as trend and time of year and time of week: day",
        "Left out, as row numbers or ids: order_id",
    ]


@pytest.mark.parametrize(
    "form", [None, "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d%b%Y", "%d.%m.%y", "%B %d, %Y"]
)
def test_a_text_file_gives_the_features_of_its_frame(tmp_path, form):
    table = read_tasks(
        saved(SHOPS, tmp_path, date_format=form), layout_of({"targets": "sales", "ignore": "shop"})
    )
    (chunk,) = table.labelled_chunks()
    np.testing.assert_array_equal(chunk.features, features_of(SHOPS, encoding_of(SHOPS)))


def test_days_that_could_be_months_need_their_format(tmp_path):
    frame = SHOPS[SHOPS["day"].dt.day <= 12]
    path = saved(frame, tmp_path, date_format="%d/%m/%Y")
    with pytest.raises(ft.InputError, match=r"'day' holds .* set date_format to '%d/%m/%Y' or"):
        encoding_of(path)
    assert (
        encoding_of(path, date_format="%d/%m/%Y").columns[-1].fill
        == encoding_of(frame).columns[-1].fill
    )


def test_later_tables_are_treated_alike_and_an_unseen_category_is_average():
    encoding = encoding_of(SHOPS)
    later = SHOPS[:3].assign(colour=[" RED", "blue", "mauve"], price=np.nan, day="2022-03-04")
    features = pd.DataFrame(features_of(later.iloc[:, ::-1], encoding), columns=encoding.features)
    assert features["colour is red"].tolist() == [1, 0, (SHOPS["colour"] == "red").mean()]
    assert set(features["price"]) == {SHOPS["price"].median()}


def test_letter_case_tells_only_short_codes_apart():
    frame = SHOPS.assign(
        gene=RANDOM.choice(["AA", "Aa", "aa"], ROWS), sex=RANDOM.choice(["Male", "male", "f"], ROWS)
    )
    gene, sex = encoding_of(frame).columns[-2:]
    assert (len(gene.features), len(sex.features)) == (3, 1)


@pytest.mark.parametrize(
    ("name", "values", "is_feature"),
    [
        ("count", np.arange(ROWS) + 1, False),
        ("anything", RANDOM.permutation(ROWS), False),
        ("PID", RANDOM.choice(10**9, ROWS), False),
        ("customerId", np.arange(ROWS) // 2 * 7, False),
        ("index", 3 * np.arange(ROWS), False),
        ("note", [f"said {i}" for i in range(ROWS)], False),
        ("nothing", np.nan, False),
        ("year", np.arange(ROWS) + 1500, True),
        ("population", RANDOM.choice(10**9, ROWS), True),
        ("acid", RANDOM.choice(10**9, ROWS), True),
        ("week", np.arange(ROWS) % 40, True),
    ],
)
def test_ids_are_no_features_unless_they_are_asked_for(name, values, is_feature):
    frame = SHOPS.assign(**{name: values})
    assert (name in encoding_of(frame).features) == is_feature
    if frame[name].dtype.kind == "i":
        assert encoding_of(frame, features=name).features == [name]


def test_codes_become_categories_by_their_name_their_type_or_on_request():
    codes = np.arange(ROWS) % 3
    frame = SHOPS.assign(region_id=codes, zone=pd.Categorical(codes), ward=codes)
    features = encoding_of(frame, categories="ward").features
    assert {"region_id is 2", "zone is 2", "ward is 2"} < set(features)


@pytest.mark.parametrize("share", [0.003, 0.4, 0.7])
def test_typos_never_make_a_category_and_all_bad_columns_are_named_at_once(
    tmp_path, monkeypatch, share
):
    monkeypatch.setattr(source, "BATCH_ENTRIES", 300)
    monkeypatch.setattr(opening, "SURVEY_ROWS", 50)
    frame = SHOPS.assign(day=SHOPS["day"].astype(str), weight=RANDOM.random(ROWS)).astype(object)
    frame.loc[int(ROWS * (1 - share)) :, "price"] = "1O.5"
    frame.loc[3, "sales"], frame.loc[200, "day"], frame.loc[7, "open"] = (
        "12 kg",
        "2021-13-45",
        "ture",
    )
    frame["fee"] = [f"${i}.50" for i in range(ROWS)]
    with pytest.raises(ft.InputError, match="5 columns cannot be used") as refusal:
        encoding_of(saved(frame, tmp_path))
    for fault in ("'1O.5'", "'12 kg' in row 5", "45' in row 202", "'ture' in row 9", "'$0.50'"):
        assert fault in str(refusal.value)


def test_lists_of_another_length_are_refused():
    frame = SHOPS.assign(embedding=[[1.0, 2.0]] * 9 + [[1.0]] * (ROWS - 9))
    with pytest.raises(ft.InputError, match="'embedding' holds 1 numbers in row 9"):
        encoding_of(frame)


def test_categories_late_in_a_long_sorted_table_are_seen(monkeypatch):
    monkeypatch.setattr(opening, "SURVEY_ROWS", 100)
    monkeypatch.setattr(source, "BATCH_ENTRIES", 300)
    assert set(encoding_of(SHOPS.sort_values("colour")).columns[1].common) == set(SHOPS["colour"])
