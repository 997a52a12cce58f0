"""Whatever can change a result reruns its job, and little else does."""

import os
import shutil
import sys

import numpy as np
import pytest
from running import (
    OWN_DATA,
    SMALL,
    Study,
    append,
    call,
    copy_checkout,
    edited,
    replace_in,
    write_tasks,
)

import feature_transfer as ft

NUMERICS = {f"small/{job}" for job in ("generate", "upstream", "optimize", "simulate")}
FINAL = {"small/collect", "small/figure", "claims/claims", "overview/overview"}
OWN = {"own/transfer", "own/export", "own/figure", "own_learnt/figure", "overview/overview"}
#: Makes each job list the modules that it loaded, and those that its rule counts.
LISTING = """
        from feature_transfer.study.fingerprints import PACKAGE, source_files
        loaded = {getattr(module, "__file__", None) or "" for module in list(sys.modules.values())}
        loaded = {file for file in loaded if file.startswith(str(PACKAGE))}
        counted = set(map(str, source_files(snakemake.params.code["folders"])))
        log.info("loaded %d, uncounted %s", len(loaded), sorted(loaded - counted))
        libraries = {"numpy", "torch", "scipy", "sklearn", "pandas", "matplotlib", "pydantic"}
        log.info("libraries: %s.", " ".join(libraries & set(sys.modules)))
        status = 0
"""
pytestmark = pytest.mark.xdist_group("reruns")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A checkout in which a study that uses every rule has run."""
    checkout = copy_checkout(tmp_path_factory.mktemp("finished"))
    replace_in(checkout / "workflow/scripts/harness.py", "\n        status = 0\n", LISTING)
    write_tasks(checkout / "tasks.csv")
    np.save(checkout / "b.npy", ft.ar_features(20, 5))
    predictors = ["rp", "oracle", "ofp", "eep", "spectrum", "pcr", "bayes", "projection"]
    experiment = SMALL | {
        "features_file": "b.npy",
        "prior": "ols",
        "k": 3,
        "predictors": predictors,
    }
    experiment["simulation"] = {"designs": 4, "sweep": {"n": [6, 9]}}
    study = Study(
        checkout,
        checkout,
        experiments={"small": experiment},
        datasets={"own": OWN_DATA},
        claims=True,
    )
    study.run()
    return study


@pytest.fixture
def study(finished, tmp_path):
    """A copy of that checkout, in a folder of another name."""
    checkout = shutil.copytree(finished.folder, tmp_path / "a checkout")
    return Study(checkout, checkout, **finished.config)


def source(study, name):
    return study.checkout / "src/feature_transfer" / name


def test_each_job_loads_only_modules_that_its_rule_counts(finished):
    libraries = {}
    for log in finished.folder.glob("results/study/logs/*/*.log"):
        text = log.read_text("utf-8")
        assert "uncounted []" in text and "loaded 0," not in text, text
        libraries[log.stem.split("-")[0]] = set(text.split("libraries: ")[1].strip(".\n").split())
        assert log.with_suffix(".tsv").read_text().startswith("s\th:m:s\tmax_rss")
    assert len(libraries) == 10
    assert (
        libraries["optimize"] == libraries["simulate"] == {"numpy", "torch"}
    )  # the CUDA environment
    assert libraries["generate"] == libraries["collect"] == libraries["export"] == {"numpy"}
    assert libraries["figure"] == {"numpy", "pandas", "matplotlib"}


def test_moving_the_checkout_and_touching_its_files_reruns_nothing(study):
    for path in study.checkout.rglob("*"):
        if path.relative_to(study.checkout).parts[0] not in ("results", "figures", ".snakemake"):
            path.touch()
    assert not study.pending()


@pytest.mark.parametrize(
    ("module", "jobs"),
    [
        ("study/plots/sweep.py", {"small/figure", "own/figure", "own_learnt/figure"}),
        ("study/claims/oracle.py", {"claims/claims"}),
        ("study/planning/resources.py", set()),
        ("simulation/fits.py", {"small/simulate", *FINAL}),
        ("solvers/ofp.py", {"small/optimize", "small/simulate", *FINAL, *OWN}),
        ("few_shot/trees.py", OWN),
        ("__init__.py", NUMERICS | FINAL | OWN),
    ],
)
def test_an_edit_reruns_the_jobs_that_count_the_module(study, module, jobs):
    append(source(study, module))
    assert study.pending() == jobs


@pytest.mark.parametrize(
    ("library", "jobs"),
    [
        ("numpy", NUMERICS | FINAL | OWN),
        ("torch", NUMERICS - {"small/generate"} | FINAL | OWN),
        ("scikit-learn", OWN),
    ],
)
def test_an_upgrade_reruns_the_jobs_that_use_the_library(study, tmp_path, library, jobs):
    newer = tmp_path / "site" / f"{library.replace('-', '_')}-99.0.dist-info"
    newer.mkdir(parents=True)
    (newer / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {library}\nVersion: 99.0\n")
    assert study.pending(env=os.environ | {"PYTHONPATH": str(newer.parent)}) == jobs


@pytest.mark.parametrize(
    "deleted", [[".snakemake"], ["results/study/cache"], [".snakemake", "results/study/cache"]]
)
def test_an_edit_counts_after_what_snakemake_remembers_is_deleted(study, deleted):
    for folder in deleted:
        shutil.rmtree(study.folder / folder)
    assert not study.pending()
    with edited(source(study, "study/plots/sweep.py")):
        assert study.pending("figures/study/small.pdf") == {"small/figure"}
    with edited(source(study, "solvers/ofp.py")):
        assert study.pending() >= {"small/optimize", *FINAL, *OWN}
    times = (study.folder / "tasks.csv").stat()
    write_tasks(study.folder / "tasks.csv", seed=1)
    os.utime(study.folder / "tasks.csv", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert study.pending() == OWN


def test_a_figures_settings_rerun_no_numerics(study):
    study.config["figures"] = {"small": {"experiments": "small", "yscale": "linear"}}
    assert study.pending() == {"small/figure"}


def test_a_new_theory_grid_keeps_the_monte_carlo(study):
    before = study.values().xs("simulation", level="source")
    study.config["experiments"]["small"]["sweep"] = {"n": [9, 7, 15]}
    assert "small/simulate" not in study.pending()
    study.run()
    after = study.values().xs("simulation", level="source")
    assert len(after) == len(before) and after[before.index].equals(before)
    assert set(study.table()["n"]) == {6, 7, 9, 15}


@pytest.mark.parametrize(
    ("script", "file", "target"),
    [
        ("transfer", "tasks.csv", "transfer_own"),
        ("generate", "b.npy", "table_small"),
        ("generate", "src/feature_transfer/model/generators.py", "table_small"),
    ],
)
def test_a_file_that_is_swapped_after_planning_leaves_no_result(study, script, file, target):
    swap = f"import os\nif os.getenv('SWAP'):\n    open({file!r}, 'a').write('\\n')\nwith job("
    replace_in(study.checkout / f"workflow/scripts/{script}.py", "with job(", swap)
    with edited(study.folder / file, ""):
        output = study.run(target, env=os.environ | {"SWAP": "1"}, fails=True)
    assert "changed during the run" in output
    assert any(job.endswith(script) for job in study.pending(target))


def test_a_file_that_is_swapped_and_restored_within_a_job_leaves_no_result(study):
    swap = (
        "\nimport os\n_assess = assess\n"
        "def assess(*arguments):\n"
        "    os.rename('tasks.csv', 'kept.csv')\n"
        "    os.rename('other.csv', 'tasks.csv')\n"
        "    result = _assess(*arguments)\n"
        "    os.replace('kept.csv', 'tasks.csv')\n"
        "    return result\n"
    )
    append(source(study, "few_shot/assessment.py"), swap)
    write_tasks(study.folder / "other.csv", seed=1)
    assert "tasks.csv changed during the run" in study.run("transfer_own", fails=True)
    assert "own/transfer" in study.pending()


def test_a_queued_job_refuses_a_config_that_has_changed_since(study):
    (problems, _) = study.folder.rglob("problems-*.npz")
    problems.unlink()
    study.config["seed"] = 1
    output = study.run(str(problems.relative_to(study.folder)), fails=True)
    assert "changed during the run" in output and not problems.exists()


def test_jobs_run_the_checkout_even_if_another_copy_comes_first_on_their_path(study, tmp_path):
    """Under conda, a job's own site-packages come before anything that the Snakefile can add."""
    other = tmp_path / "site" / "feature_transfer"
    other.mkdir(parents=True)
    (other / "__init__.py").write_text("raise SystemExit('the installed copy ran')")
    environment = os.environ | {"PYTHONPATH": str(other.parent)}
    assert "installed copy" in call(
        [sys.executable, "-c", "import feature_transfer"], tmp_path, fails=True, env=environment
    )
    (study.folder / "figures/study/small.pdf").unlink()
    study.run(env=environment)
    assert (study.folder / "figures/study/small.pdf").is_file()
