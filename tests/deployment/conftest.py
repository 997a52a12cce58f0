import subprocess
import sys

import pytest
from running import ROOT, Study, call


@pytest.fixture(scope="session")
def bare_launcher(tmp_path_factory):
    """Snakemake with only what the Snakefile imports, so that no other package leaks into jobs."""
    folder = tmp_path_factory.mktemp("launcher")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    python, pins = folder / "bin/python", (ROOT / "requirements.txt").read_text().split()
    wanted = [
        it.replace("[reports]", "") for it in pins if it.startswith(("snakemake[", "pydantic="))
    ]
    call([python, "-m", "pip", "install", "--quiet", *wanted], folder)
    return [python, "-m", "snakemake"]


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("reference"))
    study.run()
    return study.values()
