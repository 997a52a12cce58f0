import sys

import pytest
from running import ROOT, call

from feature_transfer.planning.fingerprints import PACKAGE, closure

#: The other packages that each one may import, directly or not.
ALLOWED = {
    "config": set(),
    "model": set(),
    "plots": set(),
    "claims": set(),
    "planning": {"config"},
    "readers": {"config"},
    "theory": {"model"},
    "simulation": {"model"},
    "upstream": {"model"},
    "solvers": {"model", "theory"},
    "transfer": {"config", "readers", "model", "theory", "solvers", "upstream"},
}


def modules(package):
    return [f"feature_transfer.{package}.{it.stem}" for it in (PACKAGE / package).glob("[!_]*.py")]


def loaded_by(names):
    code = f"import sys, {', '.join(names)}; print(*sys.modules)"
    return set(call([sys.executable, "-c", code], ROOT / "src").split())


@pytest.mark.parametrize("package", ALLOWED)
def test_imports_go_one_way(package):
    used = {name.split(".")[1] for name in closure(modules(package)) if name.count(".") == 2}
    assert used - {package} <= ALLOWED[package]


def test_the_gpu_stages_need_only_what_the_cuda_environment_has():
    names = [
        *modules("solvers"),
        *(f"feature_transfer.stages.{it}" for it in ("optimize", "simulate")),
    ]
    assert not {"pandas", "pydantic", "scipy", "sklearn", "matplotlib"} & loaded_by(names)


def test_the_light_parts_load_neither_torch_nor_scikit_learn():
    names = [it for package in ("config", "planning", "plots", "claims") for it in modules(package)]
    names += [f"feature_transfer.stages.{it}" for it in ("generate", "collect", "figure", "claims")]
    assert not {"torch", "sklearn", "snakemake"} & loaded_by(names)
