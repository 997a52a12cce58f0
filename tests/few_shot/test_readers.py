from operator import attrgetter

import numpy as np
import pandas as pd
import pytest
from problems import tasks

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
    (tmp_path / "data.csv").write_bytes(text.encode(layout.get("encoding", "utf-8")))
    return ft.pretrain(tmp_path / "data.csv", **{"targets": "y*"} | layout)


SAVED = {
    "clean": (CLEAN, {}),
    "byte-order mark and CRLF": ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
    "semicolons": (CLEAN.replace(",", ";"), {}),
    "tabs": (CLEAN.replace(",", "\t"), {}),
    "decimal commas": (WIDE.to_csv(index=False, sep=";", decimal=","), {"decimal": ","}),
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


FAULTY = {
    "'b' holds 'high' in row 72": (with_cell("high"), {}),
    "'y2' holds '12%' in row 72": (with_cell("12%", "y2"), {}),
    "'b' is empty or NaN in row 72": (with_cell(""), {}),
    "'b' is infinite in row 72": (with_cell("inf"), {}),
    "set decimal to ','": (WIDE.to_csv(index=False, sep=";", decimal=","), {}),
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
    causes = {
        "objects.npz": "objects",
        "ragged.npz": "'X' has the shape",
        "broken.parquet": "arquet",
    }
    for name, cause in (
        causes | {"latin.csv": "encoding", "absent.csv": "No such", "a.xlsx": ".csv"}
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
