"""Results are never stale, never depend on how they were run, and survive a crash."""

import os
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from running import ROOT, SMALL, SNAKEMAKE, Study, call, copy_checkout

from feature_transfer import files

ALL = {f"small/{it}" for it in ("generate", "optimize", "simulate", "collect", "figure")}
TWO = {"small": SMALL, "narrow": SMALL | {"k": 3, "simulation": None}}


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("reference"))
    study.run(cores=1)
    return study.values()


def append(path, text="\n# edited\n"):
    path.write_text(path.read_text("utf-8") + text, "utf-8")


def test_exactly_what_changed_is_run_again(tmp_path):
    checkout = copy_checkout(tmp_path / "a checkout")
    study = Study(checkout, checkout, experiments=TWO)
    study.run()
    assert not study.pending()

    for path in checkout.rglob("*"):
        if not {"results", "figures", ".snakemake"} & {*path.relative_to(checkout).parts}:
            path.touch()
    study.folder = study.checkout = checkout = checkout.rename(tmp_path / "moved")
    assert not study.pending()

    def after_editing(name):
        path = checkout / "src/feature_transfer" / name
        before = path.read_bytes()
        append(path)
        pending = study.pending() - {"overview/overview"}
        path.write_bytes(before)
        return pending

    assert after_editing("plots/sweep.py") == {"small/figure", "narrow/figure"}
    assert after_editing("solvers/lbfgs.py") == {
        "narrow/optimize",
        "narrow/collect",
        "narrow/figure",
    }
    assert after_editing("simulation/fits.py") == ALL - {"small/generate", "small/optimize"}
    assert after_editing("solvers/adam.py") == set()
    study.config["experiments"]["small"]["q"] = 6
    assert study.pending() == ALL | {"overview/overview"}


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
        checkout / "src/feature_transfer/stages/simulate.py",
        "\nimport os, time\n"
        "def environment(device):\n"
        "    if 'HANG' in os.environ:\n"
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
        assert list(checkout.rglob(".simulate-*.partial"))
        if victim == "job":
            os.kill(int(flag.read_text()), signal.SIGKILL)
        else:
            os.killpg(run.pid, signal.SIGKILL)
    assert not list(checkout.rglob("simulate-*.npz"))
    (solved,) = checkout.rglob("optimize-*.npz")
    written = solved.stat().st_mtime_ns
    if victim == "run":
        study.run("--unlock")
    study.run()
    pd.testing.assert_series_equal(study.values(), reference, check_exact=True)
    assert solved.stat().st_mtime_ns == written
    assert not list(checkout.rglob("*.partial"))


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
