"""The commands `predict`, `pretrain` and `evaluate`."""

import csv
import re
import shlex
import sys

import numpy as np
import pandas as pd
import pytest
from problems import shops
from running import ROOT, Study, call

import feature_transfer as ft
from feature_transfer import own_data
from feature_transfer.data import source, writing
from feature_transfer.few_shot import prediction

COMMAND = [sys.executable, "-m", "feature_transfer.cli"]
COLUMNS = ["--task", "shop", "--targets", "sales"]
RESULTS = ["prediction", "lower", "upper"]
SHOPS = shops(count=8, rows=30)
SHOPS.loc[(SHOPS["shop"] == "shop 0") | (SHOPS.index % 5 == 0), "sales"] = np.nan
PRIOR = ft.pretrain(SHOPS, task="shop", targets="sales")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SHOPS.to_csv(tmp_path / "my shops.csv", index=False)
    PRIOR.save(tmp_path / "saved.npz")
    return tmp_path


def predict(folder, table, output, **settings):
    own_data.predict(folder / table, folder / output, folder / "saved.npz", 0.9, **settings)


def test_one_command_or_two_give_the_predictions_of_python(folder):
    said = call([*COMMAND, "predict", "my shops.csv", *COLUMNS, "-o", "out/one.csv"], folder)
    assert "Categories: colour" in said and "row numbers or ids: order_id" in said
    assert "7 that the prior knows, 1 with no label" in said and len(said.splitlines()) < 10
    call([*COMMAND, "pretrain", "my shops.csv", *COLUMNS], folder)
    call([*COMMAND, "predict", "my shops.csv", "--prior", "prior.npz"], folder)
    table = (folder / "my shops.csv").read_text().splitlines()
    for name in ("out/one.csv", "predictions.csv"):
        lines = (folder / name).read_text().splitlines()
        assert [line.rsplit(",", 3)[0] for line in lines] == table
        np.testing.assert_allclose(
            pd.read_csv(name)[RESULTS], PRIOR.predict(SHOPS)[RESULTS], atol=1e-4
        )


def test_evaluate_writes_a_verdict_and_figures_in_which_text_stays_text(folder):
    odd = SHOPS.replace("shop 1", r"$\frac{$").rename(columns={"price": "=cmd|$x_$"})
    odd.to_csv("odd.csv", index=False)
    said = call(
        [*COMMAND, "evaluate", "odd.csv", *COLUMNS, "--n", "5", "--draws", "1", "--folds", "2"],
        folder,
    )
    assert {path.name for path in (folder / "evaluation").iterdir()} == set(own_data.EVALUATION)
    assert (folder / "evaluation/verdict.txt").read_text() in said
    assert "'=cmd|$x_$" in pd.read_csv("evaluation/learnt.csv")["column"].tolist()
    assert len(ft.load("evaluation/prior.npz").tasks) == 7


@pytest.mark.parametrize("command", ["predict", "pretrain", "evaluate"])
def test_help_loads_no_numerical_library(command):
    said = call([sys.executable, "-X", "importtime", *COMMAND[1:], command, "--help"], ROOT)
    assert "--targets COLUMN" in said and not re.search(r"\| +(numpy|torch|pandas)$", said, re.M)


def test_an_error_is_one_message_and_keeps_the_earlier_output(folder):
    (folder / "predictions.csv").write_text("earlier")
    SHOPS.astype(object).replace({"price": {SHOPS["price"][5]: "1O"}}).to_csv(
        "bad.csv", index=False
    )
    before = set(folder.iterdir())
    said = call([*COMMAND, "predict", "bad.csv", *COLUMNS], folder, fails=True)
    assert said.startswith("Error: cannot read bad.csv: column 'price' holds '1O' in row 7")
    assert len(said.splitlines()) == 2 and set(folder.iterdir()) == before
    assert (folder / "predictions.csv").read_text() == "earlier"
    assert call([*COMMAND, "predict"], folder, fails=True).count("\n") == 1


def test_a_failure_while_writing_leaves_no_file(folder, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(writing, "_as_cells", full_disk)
    before = set(folder.iterdir())
    with pytest.raises(OSError, match="No space"):
        predict(folder, "my shops.csv", "out.csv")
    assert set(folder.iterdir()) == before


def test_a_table_that_grows_meanwhile_gets_no_mispaired_predictions(folder, monkeypatch):
    def grow(*_):
        SHOPS[:3].to_csv("my shops.csv", index=False, header=False, mode="a")

    monkeypatch.setattr(prediction, "_check_and_log", grow)
    with pytest.raises(ft.InputError, match="changed during the work"):
        predict(folder, "my shops.csv", "out.csv")
    assert not (folder / "out.csv").exists()


def test_no_output_replaces_an_input(folder):
    (folder / "link.csv").symlink_to("my shops.csv")
    SHOPS.to_parquet("parts", partition_cols=["shop"])
    for table, output, cause in [
        ("my shops.csv", "my shops.csv", "overwrite the input"),
        ("link.csv", "my shops.csv", "overwrite the input"),
        ("my shops.csv", "saved.npz", "overwrite the input"),
        ("parts", "parts/more.parquet", "part of the table"),
        ("my shops.csv", "parts", "is a folder"),
        ("my shops.csv", "out.doc", "must end in"),
    ]:
        with pytest.raises(ft.InputError, match=cause):
            predict(folder, table, output)
    (folder / "my shops.csv").rename("learnt.csv")
    with pytest.raises(ft.InputError, match="overwrite the input"):
        own_data.evaluate(folder / "learnt.csv", folder, 0, task="shop", targets="sales")


@pytest.mark.parametrize("name", ["odd.csv", "odd.parquet"])
def test_no_cell_of_a_written_csv_is_a_formula(folder, name):
    texts = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", '=a,"b"\nc', "-1+1", "-1.5", "a=b"]
    odd = SHOPS[:10].assign(**{"=note": texts}, shop="=shop")
    odd.to_csv("odd.csv", index=False), odd.to_parquet("odd.parquet")
    predict(folder, name, "out.csv")
    with (folder / "out.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["'=note"] for row in rows] == [f"'{text}" for text in texts[:8]] + texts[8:]
    assert {row["shop"] for row in rows} == {"'=shop"}


@pytest.mark.parametrize("name", ["out.csv.gz", "out.tsv", "out.parquet"])
def test_each_kind_of_output_keeps_the_ids_and_the_decimal_mark(folder, monkeypatch, name):
    monkeypatch.setattr(source, "BATCH_ENTRIES", 200)
    SHOPS.to_csv("german.csv", index=False, sep=";", decimal=",")
    predict(folder, "german.csv", name)
    if name.endswith("parquet"):
        result = pd.read_parquet(name)
    else:
        separator = "\t" if name.endswith("tsv") else ";"
        result = pd.read_csv(name, sep=separator, decimal=",", dtype={"order_id": str})
    numbers = ["price", "sales", *RESULTS]
    np.testing.assert_allclose(result[numbers], PRIOR.predict(SHOPS)[numbers])
    assert result["order_id"].tolist() == SHOPS["order_id"].tolist()


def test_the_showcase_runs_as_the_manual_has_it(tmp_path):
    manual = (ROOT / "docs/own-data.md").read_text()
    shown = re.search(r"```console\n(.*?)```", manual, re.S)[1]
    for command, output in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", shown, re.M):
        program, *arguments = shlex.split(command)
        if program != "pip":
            said = call(
                [*(COMMAND if program == "feature-transfer" else [sys.executable]), *arguments],
                tmp_path,
            )
            for line in output.splitlines():
                assert all(piece.strip() in said for piece in line.split("…"))
    assert len(pd.read_csv(tmp_path / "predictions.csv")) == 2930


def test_the_recipe_for_embeddings_runs_with_a_stand_in_for_the_model(tmp_path):
    (tmp_path / "sentence_transformers.py").write_text(
        "from sklearn.feature_extraction.text import HashingVectorizer\n"
        "class SentenceTransformer(str):\n"
        "    def encode(self, texts):\n"
        "        return HashingVectorizer(n_features=32).transform(texts).toarray().astype('f4')\n"
    )
    recipe = re.search(r"```py\n(.*?)```", (ROOT / "docs/own-data.md").read_text(), re.S)[1]
    said = call([sys.executable, "-W", "error", "-c", recipe], tmp_path)
    assert "[53 rows x 4 columns]" in said or said.count("\n") > 53
    assert "NaN" not in said


def test_a_study_predicts_a_folder_and_follows_its_files(folder):
    SHOPS.to_parquet("parts", partition_cols=["shop"])
    SHOPS[:9].drop(columns="sales").to_csv("later.csv", index=False)
    dataset = {"file": "parts", "task": "shop", "targets": "sales", "n": 5, "draws": 1, "folds": 2}
    study = Study(folder, datasets={"shops": dataset | {"predict": "later.csv", "level": 0.5}})
    study.run()
    results = folder / "results/study/datasets/shops"
    wanted = ft.load(results / "prior.npz").predict(SHOPS[:9].drop(columns="sales"), level=0.5)
    np.testing.assert_allclose(pd.read_csv(results / "predictions.csv")[RESULTS], wanted[RESULTS])
    assert (folder / "figures/study/shops_learnt.pdf").is_file() and not study.pending()
    SHOPS[:5].to_csv("later.csv", index=False)
    assert study.pending() == {"shops/predict"}
    study.config["datasets"]["shops"]["predict"] = False
    assert "datasets/shops/predictions.csv" in study.run("-n")  # as left over
    assert "shops/transfer" not in study.pending()
    next(folder.glob("parts/*/*")).unlink()
    assert "shops/transfer" in study.pending()
