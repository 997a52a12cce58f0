import subprocess
import sys
import sysconfig
from pathlib import Path

import pandas as pd
import pytest
from problems import shops
from running import Study, call, copy_checkout

pytestmark = pytest.mark.deployment


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_runs_in_any_folder(tmp_path, source, reference):
    checkout, venv = copy_checkout(tmp_path / "checkout"), tmp_path / "my venv"
    if source == "wheel":  # built from the source distribution, so that both are complete
        call([sys.executable, "-m", "build"], checkout)
        (package,) = checkout.glob("dist/*.whl")
    else:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for command in (["init"], ["add", "."], [*identity, "commit", "-m", "test"]):
            call(["git", *command], checkout)
        package = f"git+{checkout.as_uri()}"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    call([venv / "bin/python", "-m", "pip", "install", "--no-deps", package], tmp_path)
    # Borrow the dependencies. This does not bring the editable checkout with it.
    site = next(venv.glob("lib/*/site-packages"))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    checkout.rename(tmp_path / "gone")

    study = Study(tmp_path / "my work", checkout=None)
    study.program = [venv / "bin/feature-transfer"]
    assert "--configfile" in call([*study.program, "--help"], tmp_path)
    assert str(site) in study.run()
    pd.testing.assert_series_equal(study.values(), reference)
    assert (study.folder / "figures/study/small.pdf").is_file()
    assert "figures/figure_8.pdf" in call([*study.program, "-n"], study.folder)
    shops(count=4, rows=12).to_csv(study.folder / "shops.csv", index=False)
    columns = ["--task", "shop", "--targets", "sales"]
    assert "Wrote" in call([*study.program, "predict", "shops.csv", *columns], study.folder)
    call([*study.program, "--init"], study.folder)
    call([*study.program, "--configfile", "config/examples/own_code.yaml", "-n"], study.folder)
    assert Path(study.folder, "profiles/slurm/config.yaml").is_file()
