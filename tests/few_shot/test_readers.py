from operator import attrgetter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from problems import tasks
from scipy import sparse

import feature_transfer as ft
from feature_transfer.data import source
from feature_transfer.data.matrices import read_matrix

X, Y, _ = (it.round(3) for it in tasks(rows=90, p=3, count=4))
WIDE = pd.DataFrame(np.c_[X, Y], columns=["a", "b", "c", "y1", "y2", "y3", "y4"])
LONG = WIDE.melt(["a", "b", "c"], var_name="site", value_name="y")
CLEAN = WIDE.to_csv(index=False)
HEADER, BODY = CLEAN.split("\n", 1)
WIDE_PRIOR, LONG_PRIOR = ft.pretrain(X, Y), ft.pretrain([X] * 4, list(Y.T))


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(source, "BATCH_ENTRIES", 200)


def assert_like(prior, wanted=WIDE_PRIOR):
    for name in ("geometry.centre", "geometry.scale", "parts.means", "best.mixture.kernels"):
        np.testing.assert_allclose(attrgetter(name)(prior), attrgetter(name)(wanted), atol=1e-6)


def from_text(tmp_path, text, **layout):
    (tmp_path / "data.csv").write_bytes(
        text.encode("utf-16" if layout.get("encoding") == "utf-16" else "utf-8")
    )
    return ft.pretrain(tmp_path / "data.csv", **{"targets": "y*"} | layout)


SAVED = {
    "clean": (CLEAN, {}),
    "byte-order mark and CRLF": ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
    "semicolons": (CLEAN.replace(",", ";"), {}),
    "tabs": (CLEAN.replace(",", "\t"), {}),
    "decimal commas": (WIDE.to_csv(index=False, sep=";", decimal=","), {"decimal": ","}),
    "R's write.csv2": (WIDE.to_csv(sep=";", decimal=","), {}),
    "R's write.table": (
        WIDE.rename(index=str).to_csv(sep=" ", quoting=2, index_label=False),
        {},
    ),
    "Stata's numbers": (CLEAN.replace("0.", "."), {}),
    "a note below": (CLEAN + "\nSource: the survey\n", {}),
    "a title over two lines": ('"yields\nin tonnes"\n' + CLEAN, {}),
    "a trailing separator in the rows alone": (f"{HEADER}\n" + BODY.replace("\n", ",\n"), {}),
    "notes with line breaks": (
        WIDE.assign(id='a, "b"\nc, d').to_csv(index=False),
        {"ignore": "id"},
    ),
    "left-over indexes": (WIDE.assign(**{"Unnamed: 0": 7, "...1": range(90)}).to_csv(), {}),
    "UTF-16": (CLEAN, {"encoding": "utf-16"}),
    "title": ("yields, 2024\n\n" + CLEAN, {}),
    "padded title": ("yields,,,,,,\n,,,,,,\n" + CLEAN, {}),
    "blank rows": (f"{HEADER}\n\n" + BODY.replace("\n", "\n,,,,,,\n", 5) + "\n  \n", {}),
    "capitals and spaces": (
        HEADER.upper().replace(",", " , ") + "\n" + BODY.replace(",", ", "),
        {},
    ),
    "trailing separators": (CLEAN.replace("\n", ",\n"), {}),
    "row labels": (WIDE.to_csv(), {}),
    "quoted": (WIDE.to_csv(index=False, quoting=1), {}),
    "identifiers": (WIDE.assign(id="x").to_csv(index=False), {"ignore": "ID"}),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_csv_as_people_save_it_gives_the_clean_result(tmp_path, name):
    prior = from_text(tmp_path, SAVED[name][0], **SAVED[name][1])
    assert [it.lower() for it in prior.feature_names] == ["a", "b", "c"]
    assert_like(prior)


def with_cell(value, column="b"):
    frame = WIDE.astype(object)
    frame.loc[70, column] = value
    return frame.to_csv(index=False)


def with_quotes(*rows):
    notes = ['12" pot' if row in rows[1:] else '"big' if row in rows else "ok" for row in range(90)]
    return WIDE.assign(note=notes)[["note", *WIDE]].to_csv(index=False, sep="\t", quoting=3)


WHOLE = (100 * WIDE).round().astype(int).assign(a=[938, 1009, *range(100, 540, 5)])
ENGLISH = WHOLE.to_csv(index=False).replace("1009", '"1,009"')
GERMAN = WHOLE.to_csv(index=False, sep=";").replace("1009", "1.009")

FAULTY = {
    "'b' holds 'high' in row 72": (with_cell("high"), {}),
    "'y2' holds '12%' in row 72": (with_cell("12%", "y2"), {}),
    "row 72 has 6 cells, but the header has 7": (with_cell("@").replace("@,", ""), {}),
    "a quote opens in row 7, and its cell holds the next 30": (with_quotes(5, 35), {}),
    "row 7 runs over several lines": (with_quotes(5), {}),
    "'1,009' in row 3. If that is a thousands mark, set thousands to ','.$": (ENGLISH, {}),
    "'1.009' in row 3. If that is a thousands mark, set thousands to '.'": (GERMAN, {}),
    "no encoding is called": (CLEAN, {"encoding": "utf-9"}),
    "'b' is infinite in row 72": (with_cell("inf"), {}),
    "set decimal to ','": (WIDE.to_csv(index=False, sep=";", decimal=","), {"decimal": "."}),
    "set decimal to '.'": (CLEAN.replace(",", ";"), {"decimal": ","}),
    "row 2 has a value under no column name": (CLEAN.replace(".", ","), {}),
    "row 72 has a value under no column name": (with_cell("1,5").replace('"', ""), {}),
    "no column is called 'z', among 'a'": (CLEAN, {"features": ["a", "z"]}),
    "no column is called 'y\\*'": (BODY, {}),
    "two columns are called 'a'": (CLEAN.replace("a,b", "a,a"), {}),
    "at least two tasks, but has 'y1'": (CLEAN, {"targets": "y1"}),
    "too few rows: 2": (WIDE[:2].to_csv(index=False), {}),
    "too few rows: 0": (HEADER, {}),
    "Remove the totals": (pd.concat([WIDE, WIDE.sum().to_frame("Total").T]).to_csv(), {}),
    "it is empty": ("\n", {}),
    "unknown key 'target'": (CLEAN, {"target": "y1"}),
    "'site' names no task in row 2": (LONG.replace("y1", "").to_csv(index=False), {"task": "site"}),
    "differ only in letter case": (LONG.replace("y1", "Y2").to_csv(index=False), {"task": "site"}),
}


@pytest.mark.parametrize("cause", FAULTY)
def test_a_faulty_csv_is_refused_with_its_cause(tmp_path, cause):
    with pytest.raises(ft.InputError, match=cause):
        from_text(tmp_path, FAULTY[cause][0], **FAULTY[cause][1])


@pytest.mark.parametrize(("text", "mark"), [(ENGLISH, ","), (GERMAN, ".")])
def test_thousands_are_read_once_their_mark_is_known(tmp_path, text, mark):
    assert_like(from_text(tmp_path, text, thousands=mark), ft.pretrain(WHOLE, targets="y*"))


@pytest.mark.parametrize("mark", ["", " ", "NA", ".", ".b", "#NULL!", "null", r"\N", "-"])
def test_each_programs_mark_is_a_gap(tmp_path, mark):
    gappy = WIDE.mask(np.random.default_rng(0).random(WIDE.shape) < 0.1)
    own_marks = {"missing": mark} if mark == "-" else {}
    prior = from_text(tmp_path, gappy.to_csv(index=False, na_rep=mark), **own_marks)
    assert_like(prior, ft.pretrain(gappy, targets="y*"))


@pytest.mark.parametrize("names", [["a", "b", "c", "NA"], [1.0, 2.0, 3.0, 4.0]])
def test_a_bare_na_of_r_is_no_task_but_a_quoted_one_is(tmp_path, names):
    frame = LONG.assign(site=np.repeat(names, 90).astype(object))
    text = frame.to_csv(index=False, quoting=2)
    assert from_text(tmp_path, text, task="site").tasks[-1] == str(names[-1]).removesuffix(".0")
    frame.loc[5, "site"] = "@"
    with pytest.raises(ft.InputError, match="'site' names no task in row 7"):
        from_text(tmp_path, frame.to_csv(index=False, quoting=2).replace('"@"', "NA"), task="site")


def test_of_two_sheets_with_the_columns_one_must_be_chosen(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="openpyxl") as book:
        for year in (2024, 2025):
            (WIDE * (year - 2024)).to_excel(book, sheet_name=str(year))
    with pytest.raises(ft.InputError, match="'2024', '2025' all have the columns"):
        ft.pretrain(tmp_path / "a.xlsx", targets="y*")
    assert_like(ft.pretrain(tmp_path / "a.xlsx", targets="y*", sheet=2025))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.table, pl.LazyFrame])
def test_frames_of_any_library_are_matched_by_name(library):
    prior = ft.pretrain(library(WIDE), targets=WIDE.columns[3:])
    assert_like(prior)
    turned = library(WIDE.iloc[:, ::-1])
    wanted = ft.TransferRegressor(prior).fit(X, Y[:, 0]).predict(X)
    model = ft.TransferRegressor(prior).fit(turned, Y[:, 0])
    np.testing.assert_allclose(model.predict(turned), wanted)
    assert_like(ft.pretrain(library(WIDE.iloc[:, :3]), library(WIDE.iloc[:, 3:])))


@pytest.mark.parametrize(
    "convert",
    [
        sparse.csr_matrix,
        sparse.coo_array,
        lambda matrix: torch.tensor(matrix, requires_grad=True),
        lambda matrix: torch.tensor(matrix).to_sparse(),
        lambda matrix: torch.tensor(matrix, dtype=torch.bfloat16),
    ],
)
def test_sparse_matrices_and_tensors_count_as_arrays(convert):
    x, y = (np.round(8 * matrix) / 8 for matrix in (X, Y))  # which bfloat16 holds exactly
    prior = ft.pretrain(convert(x), convert(y))
    assert_like(prior, ft.pretrain(x, y))
    fits = [
        ft.TransferRegressor(prior).fit(one(x), one(y)).predict(one(x))
        for one in (convert, np.array)
    ]
    np.testing.assert_allclose(*fits)


def test_masked_is_missing():
    hidden = np.random.default_rng(0).random((90, 7)) < 0.1
    masked = np.ma.array(np.where(hidden, 5.0, WIDE), mask=hidden)
    gappy = np.where(hidden, np.nan, WIDE)
    prior = ft.pretrain(masked[:, :3], masked[:, 3:])
    assert_like(prior, ft.pretrain(gappy[:, :3], gappy[:, 3:]))
    kept, model = ~hidden[:, 3], ft.TransferRegressor(prior)
    wanted = model.fit(gappy[kept, :3], Y[kept, 0]).predict(X)
    np.testing.assert_allclose(model.fit(masked[:, :3], masked[:, 3]).predict(X), wanted)


def test_task_names_stay_text(tmp_path):
    names = {"y1": "01", "y2": "1", "y3": "NA", "y4": "=1+1"}
    prior = from_text(tmp_path, LONG.replace(names).to_csv(index=False), task="site")
    assert prior.tasks == list(names.values())


def test_every_format_gives_the_same_prior(tmp_path):
    WIDE.set_axis(range(500, 590)).sample(frac=1, random_state=0).sort_index().to_parquet(
        tmp_path / "wide.parquet"
    )
    LONG.to_parquet(tmp_path / "long.parquet")
    LONG.sort_values(["a", "b"], key=lambda it: it.index % 90, kind="stable").to_csv(
        tmp_path / "long.csv"
    )
    WIDE.to_csv(tmp_path / "wide.csv.gz")
    WIDE.to_feather(tmp_path / "wide.feather")
    WIDE.assign(__index_level_0__=range(90)).to_parquet(tmp_path / "wide.pq")
    lists = WIDE.iloc[:, 3:].assign(embedding=list(X))
    lists.to_parquet(tmp_path / "lists.parquet")
    lists.to_csv(tmp_path / "lists.csv")
    with pd.ExcelWriter(tmp_path / "wide.xlsx", engine="openpyxl") as book:
        pd.DataFrame({"about": ["made up"]}).to_excel(book, sheet_name="Notes")
        WIDE.to_excel(book, sheet_name="Data", startrow=2, startcol=1)
    LONG.to_parquet(tmp_path / "long.spark", partition_cols=["site"])
    (tmp_path / "long.spark/_SUCCESS").touch()
    (tmp_path / "long.parts").mkdir()
    for part, start in ((2, 0), (10, 100)):
        rows = LONG[start : start + 100 + 2 * start]
        rows.iloc[:, :: -1 if start else 1].to_csv(
            tmp_path / f"long.parts/p{part}.csv", index=False
        )
    np.savez(tmp_path / "wide.npz", X=X, Y=Y)
    np.savez_compressed(tmp_path / "columns.npz", X=np.asfortranarray(X), Y=Y.astype(">f8"))
    np.savez(tmp_path / "long.npz", X=np.tile(X, (4, 1)), y=Y.T.ravel(), site=np.arange(360) // 90)
    for path in tmp_path.iterdir():
        if path.stem == "long":
            assert_like(ft.pretrain(path, task="site"), LONG_PRIOR)
        else:
            assert_like(ft.pretrain(path, targets="y*"))


def test_unreadable_files_are_named(tmp_path):
    np.savez(tmp_path / "objects.npz", X=X.astype(object), Y=Y)
    np.savez(tmp_path / "ragged.npz", X=X[:5], Y=Y)
    (tmp_path / "broken.parquet").write_text("a,y\n")
    (tmp_path / "latin.csv").write_bytes("é,y\n1,2\n".encode("cp1252"))
    for name in ("a.doc", "broken.xlsx", "broken.csv.gz"):
        (tmp_path / name).write_text("a,y\n")
    causes = {
        "broken.xlsx": "[Zz]ip",
        "broken.csv.gz": "zlib",
        "objects.npz": "objects",
        "ragged.npz": "'X' has the shape",
        "broken.parquet": "arquet",
    }
    for name, cause in (
        causes | {"latin.csv": "encoding", "absent.csv": "No such", "a.doc": ".csv"}
    ).items():
        with pytest.raises(ft.InputError, match=f"{name}: .*{cause}"):
            ft.pretrain(tmp_path / name)


@pytest.mark.parametrize("text", ["1.5,2\n3,4", "\ufeff1.5;2\r\n\r\n3;4\r\n;\r\n", "1.5 2\n3 4\n"])
def test_a_matrix_as_text(tmp_path, text):
    (tmp_path / "m.csv").write_text(text, "utf-8")
    assert read_matrix(str(tmp_path / "m.csv"), "features").tolist() == [[1.5, 2], [3, 4]]


@pytest.mark.parametrize("text", ["a,b\n1,2", "1,5;2\n3;4", "1,2\n3", "1,nan", "#REF!,1\n2,3", ""])
def test_a_faulty_matrix_is_refused(tmp_path, text):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(ft.InputError, match=r"m\.csv"):
        read_matrix(str(tmp_path / "m.csv"), "features")
