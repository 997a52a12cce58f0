"""The reduced paper, end to end."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image
from running import ROOT, SNAKEMAKE, call

from feature_transfer.settings import validated
from feature_transfer.study.claims.claim import UNEXPLAINED, check
from feature_transfer.study.claims.table import CLAIMS
from feature_transfer.study.config.reading import read_config
from feature_transfer.study.config.study import Study
from feature_transfer.study.plots.drawing import draw
from feature_transfer.study.tables.results import read_results

pytestmark = pytest.mark.xdist_group("quick")
QUICK = [*SNAKEMAKE, "-s", ROOT / "Snakefile", "-c2", "--configfile", ROOT / "config/quick.yaml"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quick")
    call(QUICK, folder)
    return folder


@pytest.fixture
def tables(folder):
    return read_results(list(map(str, folder.glob("results/quick/tables/*.csv"))))


def test_every_figure_of_the_paper_is_made_in_folders_of_its_own(folder):
    names = yaml.safe_load((ROOT / "config/config.yaml").read_text("utf-8"))["figures"]
    assert len(names) == 19
    for name in names:
        base = folder / "figures/quick" / name
        assert base.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        assert np.asarray(Image.open(base.with_suffix(".png"))).std() > 10
        assert pd.read_csv(base.with_suffix(".csv"))["y"].notna().all()
    assert [it.name for top in ("figures", "results") for it in (folder / top).iterdir()] == [
        "quick"
    ] * 2
    assert "Nothing to be done" in call(QUICK, folder)


def test_figure_1_holds_known_values(folder):
    drawn = pd.read_csv(folder / "figures/quick/figure_1.csv")
    rich = drawn[(drawn["x"] < 1) & (drawn["panel"] == "a")]
    theory, simulated = (rich[rich["series"].str.endswith(it)] for it in ("theory", "simulation"))
    np.testing.assert_allclose(theory["y"], theory["x"] / (1 - theory["x"]))
    exact = 300 / (300 / simulated["x"] - 301)
    assert len(simulated) == 6 and (abs(simulated["y"] - exact) < 4 * simulated["error"]).all()


def test_solvers_converge_and_respect_the_bound(tables):
    for name, found in tables.items():
        rows = found.rows(source="solver")
        if "converged" in set(rows["quantity"]):
            values = rows.pivot_table("value", ["case", "predictor"], "quantity").dropna(
                subset="converged"
            )
            assert values["converged"].all(), name
            assert (values["objective"] >= values["lower_bound"] * (1 - 1e-8)).all(), name
    risk = {it: tables["width"].curve("k", it) for it in ("rp", "ofp", "eep", "bayes")}
    assert risk["eep"].is_monotonic_decreasing
    assert risk["bayes"][80] < risk["eep"][80] < risk["ofp"][80] < risk["eep"][1] < risk["rp"][1]


def test_the_claims_table(folder):
    claims = pd.read_csv(folder / "results/quick/claims.csv")
    assert list(claims) == [
        "source",
        "claim",
        "measured",
        "threshold",
        "verdict",
        "reason",
        "made_by",
    ]
    expected = pd.read_csv(Path(__file__).with_name("quick_claims.csv"))
    pd.testing.assert_frame_equal(claims[["source", "claim", "verdict"]], expected)
    assert list(claims["reason"].isna()) == list(claims["verdict"] == "holds")
    assert UNEXPLAINED not in set(claims["reason"])
    assert claims["made_by"].is_monotonic_increasing and claims["made_by"].nunique() == 2
    page = (folder / "results/quick/claims.html").read_text("utf-8")
    assert "Claims of this project: holds" in page and "A misprint in the lecture notes" in page


def drawn(tables, name, where):
    """The numbers of one of the quick figures, with `where` set for its first panel."""
    config = read_config([ROOT / "config/quick.yaml"])
    first, *others = config["figures"][name]["experiments"]
    first = first if isinstance(first, dict) else {"experiment": first}
    config["figures"][name]["experiments"] = [first | {"where": where}, *others]
    study = validated(Study, config)
    return draw(study.figures[name].settings(study), tables, []).numbers()


@pytest.mark.parametrize(
    ("name", "where"),
    [
        ("figure_6", {"q": 20}),
        ("figure_3", {"q": 20}),
        ("upstream", {"sigma_pre": 0.5}),
        ("spectrum", {"support": 80}),
        ("concentration", {"p": 60}),
    ],
)
def test_each_kind_of_figure_draws_only_what_where_keeps(tables, name, where):
    kept = drawn(tables, name, where)
    assert len(kept) < len(drawn(tables, name, {}))
    first = read_config([ROOT / "config/quick.yaml"])["figures"][name]["experiments"][0]
    table = tables[first["experiment"] if isinstance(first, dict) else first].table
    ((setting, value),) = where.items()
    table.loc[table[setting] != value, "value"] *= 2
    pd.testing.assert_frame_equal(drawn(tables, name, where), kept)


@pytest.mark.parametrize(
    ("claim", "name", "rows"),
    [
        ("At full width EEP has a lower risk than OFP", "rank", {"predictor": "eep"}),
        ("Simulation matches theory for the risk", "oracle", {"source": "simulation"}),
        ("The oracle's peak at n = q diverges", "peak", {"p": 50}),
        ("Under a shift, simulation", "shift", {"source": "simulation"}),
        ("EEP with the noise-aware prior is no worse", "upstream", {"prior": "noise_aware"}),
    ],
)
def test_a_verdict_flips_when_its_data_does(tables, claim, name, rows):
    chosen = [next(it for it in CLAIMS if it.text.startswith(claim))]
    assert check(chosen, tables)["verdict"][0].startswith("holds")
    tables[name].table.loc[tables[name].rows(**rows).index, "value"] *= 2
    assert check(chosen, tables)["verdict"][0] == "does not hold"
    del tables[name]
    assert check(chosen, tables)["verdict"][0] == "not measured"


@pytest.mark.deployment
def test_the_report_opens_in_a_browser_with_no_network(folder):
    from playwright.sync_api import sync_playwright

    call([*QUICK, "--report", "report.html"], folder)
    assert shutil.which("chromium"), "this test needs Chromium"
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page, errors = browser.new_context(offline=True).new_page(), []
        page.on("pageerror", errors.append)
        page.goto((folder / "report.html").as_uri())
        for category in ("Claims", "Settings", "Figures"):
            assert page.get_by_text(category, exact=True).last.is_visible()
        nodes = page.evaluate("rulegraph_spec.data.find(data => data.name == 'node-data').values")
        assert len({node["rule"] for node in nodes}) == 9 and len(nodes) < 20
        results = page.evaluate("Object.values(results)")
        assert len(results) == 21 and all(len(it["caption"]) > 40 for it in results)
        page.get_by_role("link", name="Figures").click()
        assert page.get_by_text("double_descent").first.is_visible()
        assert not errors
