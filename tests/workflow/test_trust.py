"""Results never depend on how they were run, and survive a failure or a crash."""

import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from running import (
    OWN_DATA,
    ROOT,
    SMALL,
    SNAKEMAKE,
    Study,
    append,
    call,
    copy_checkout,
    write_tasks,
)

from feature_transfer import InputError, files
from feature_transfer.study.cache import CacheFile


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("reference"))
    study.run(cores=1)
    return study.values()


def test_going_back_to_earlier_settings_restores_their_numbers(tmp_path, reference):
    study = Study(tmp_path)
    study.run()
    pd.testing.assert_series_equal(study.values(), reference, check_exact=True)
    figure = (tmp_path / "figures/study/small.csv").read_text()
    study.run("--config", "seed=1")
    assert not np.isclose(study.values(), reference)[reference.index.get_level_values("n") < 20][
        :12
    ].any()
    assert study.pending() == {"small/collect", "small/figure", "overview/overview"}
    study.run()
    assert (tmp_path / "figures/study/small.csv").read_text() == figure


def test_a_new_grid_point_or_order_changes_no_other_number(tmp_path, reference):
    changed = SMALL | {"sweep": {"n": [30, 16, 12, 6]}, "predictors": ["ofp", "eep", "rp"]}
    study = Study(tmp_path, experiments={"first": {"p": 9}, "small": changed})
    study.run()
    np.testing.assert_allclose(study.values()[reference.index], reference, rtol=1e-10)


@pytest.mark.parametrize("victim", ["job", "run"])
def test_a_kill_in_mid_write_loses_no_finished_work(tmp_path, reference, victim):
    checkout = copy_checkout(tmp_path)
    # The simulation writes its first array, gives its process id, and waits.
    append(
        checkout / "src/feature_transfer/study/running.py",
        "\nimport os, time\n"
        "def environment(device):\n"
        "    if 'HANG' in os.environ and 'feature_transfer.study.simulating' in sys.modules:\n"
        "        open('waiting', 'w').write(str(os.getpid()))\n"
        "        time.sleep(300)\n"
        "    return {}\n",
    )
    study, flag = Study(checkout, checkout), checkout / "waiting"
    options = {"env": os.environ | {"HANG": "1"}, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(study.command(), cwd=checkout, start_new_session=True, **options) as run:
        while not (flag.exists() and flag.read_text()):
            assert run.poll() is None
            time.sleep(0.05)
        assert list(checkout.rglob(".tallies-*.partial"))
        if victim == "job":
            os.kill(int(flag.read_text()), signal.SIGKILL)
        else:
            os.killpg(run.pid, signal.SIGKILL)
    assert not list(checkout.rglob("tallies-*.npz"))
    (solved,) = checkout.rglob("solutions-*.npz")
    written = solved.stat().st_mtime_ns
    if victim == "run":
        study.run("--unlock")
    study.run()
    pd.testing.assert_series_equal(study.values(), reference, check_exact=True)
    assert solved.stat().st_mtime_ns == written
    assert not list(checkout.rglob("*.partial"))


def test_splitting_into_parts_and_blocks_changes_no_number(tmp_path):
    experiment = SMALL | {
        "repeats": 2,
        "predictors": ["rp", "eep", "bayes"],
        "simulation": {"designs": 20},
    }
    # The two values of m are one problem under this Σ, so two parts share their cases.
    experiment |= {"covariance": "ar", "sweep": {"m": [5, 6], "n": [6, 12]}}
    whole = Study(tmp_path / "whole", experiments={"small": experiment})
    whole.run()
    checkout = copy_checkout(tmp_path / "split")
    append(
        checkout / "src/feature_transfer/study/planning/parts.py",
        "JOB_OPERATIONS = SHORT_JOB_OPERATIONS = 1\n",
    )
    split = Study(checkout, checkout, experiments={"small": experiment})
    split.run("table_small")
    assert len(list(checkout.rglob("tallies-*.npz"))) == 8
    pd.testing.assert_frame_equal(split.table(), whole.table(), rtol=1e-10)


def test_a_failed_job_keeps_the_last_good_files_and_they_do_not_pass_for_new(tmp_path):
    checkout = copy_checkout(tmp_path)
    write_tasks(checkout / "tasks.csv")
    study = Study(checkout, checkout, experiments={"small": SMALL}, datasets={"own": OWN_DATA})
    study.run()
    paths = [
        checkout / "figures/study/small.png",
        checkout / "figures/study/small.csv",
        checkout / "results/study/tables/small.csv",
        checkout / "results/study/datasets/own/prior.npz",
    ]
    before = [path.read_bytes() for path in paths]

    # Each of these jobs fails after it has written its first file.
    failure = (
        "\nimport os\n_write_table = write_table\n"
        "def write_table(*arguments):\n"
        "    assert not os.getenv('FAIL')\n"
        "    _write_table(*arguments)\n"
    )
    append(checkout / "src/feature_transfer/files.py", failure)
    failing = {"env": os.environ | {"FAIL": "1"}, "fails": True}
    study.config["seed"] = 1
    study.run("--keep-going", **failing)
    assert [path.read_bytes() for path in paths] == before
    study.run("table_small")
    study.run("plot_small", **failing)
    assert [path.read_bytes() for path in paths[:2]] == before[:2]

    assert study.pending("figures/study/small.png") == {"small/figure"}
    assert study.pending("results/study/datasets/own/prior.npz") == {"own/export"}
    study.run()
    assert paths[1].read_bytes() != before[1]
    assert not study.pending()


def test_a_damaged_cache_file_is_named_and_the_next_run_mends_it(tmp_path, reference):
    study = Study(tmp_path)
    study.run()
    (solutions,) = tmp_path.rglob("solutions-*.npz")
    solutions.write_bytes(solutions.read_bytes()[:200])
    output = study.run(fails=True)
    assert f"{solutions.relative_to(tmp_path)} was damaged" in output
    assert "Run the same command again" in output and "Traceback" not in output
    study.run()
    pd.testing.assert_series_equal(study.values(), reference, check_exact=True)


def test_no_wrong_byte_in_a_cache_file_gives_a_wrong_array(tmp_path):
    path, arrays = tmp_path / "cached.npz", {"a/b": np.arange(6.0).reshape(2, 3), "c": np.ones(2)}
    with files.write_archive(path) as archive:
        for name, array in arrays.items():
            archive.add(name, array)
    whole, refused = path.read_bytes(), 0
    for place in range(len(whole)):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << place % 8
        path.write_bytes(damaged)
        try:
            with CacheFile(str(path)) as file:
                for name, array in arrays.items():
                    np.testing.assert_array_equal(file.array(name), array)
        except InputError:
            refused += 1
            assert not path.exists()
    assert refused > len(whole) / 2


def test_outputs_that_the_study_no_longer_makes_are_named_and_kept(tmp_path):
    study = Study(tmp_path)
    study.run()
    (tmp_path / "figures/study/my sketch.png").write_text("mine")
    assert "left over" not in study.run()
    study.config["experiments"] = {"renamed": SMALL}
    for output in (
        study.run(),
        study.run(),
        (tmp_path / "results/study/overview.html").read_text("utf-8"),
    ):
        for path in ("figures/study/small.pdf", "results/study/tables/small.csv"):
            assert path in output and (tmp_path / path).is_file()
        assert "sketch" not in output


def test_nan_reaches_no_file(tmp_path):
    with pytest.raises(ArithmeticError), files.write_archive(tmp_path / "a.npz") as archive:
        archive.add("risk", [1, np.nan])
    with pytest.raises(ArithmeticError):
        files.write_table(str(tmp_path / "a.csv"), {"risk": [1, np.nan]})
    assert not list(tmp_path.iterdir())


def test_two_configs_never_share_a_folder(tmp_path):
    study = Study(tmp_path)
    study.run()
    (tmp_path / "other").mkdir()
    (tmp_path / "other/study.yaml").write_text("experiments: {small: {p: 9}}")
    command = [*SNAKEMAKE, "-s", ROOT / "Snakefile", "-c1", "--configfile", "other/study.yaml"]
    assert "Give" in call(command, tmp_path, fails=True)
    assert "reserved" in study.run("--config", "name=paper", fails=True)
    assert not study.pending()


def test_short_jobs_share_one_loading_of_torch_and_give_the_numbers_of_separate_ones(
    tmp_path, reference
):
    checkout = copy_checkout(tmp_path / "checkout")
    note = "\nopen('loaded', 'a').write(f\"{'torch' in sys.modules}\\n\")\n"
    append(checkout / "src/feature_transfer/study/running.py", note)
    with tempfile.TemporaryDirectory() as scratch:
        for name, setting, jobs in (("warm", {}, 2), ("cold", {"FEATURE_TRANSFER_WARM": ""}, 0)):
            study = Study(tmp_path / name, checkout)
            study.run("table_small", env=os.environ | {"TMPDIR": scratch} | setting)
            assert (study.folder / "loaded").read_text().count("True") == jobs
            pd.testing.assert_series_equal(study.values(), reference, check_exact=True)
        assert not list(Path(scratch).glob("feature-transfer-*"))
