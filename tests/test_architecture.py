import ast
import inspect
import re
import sys

import pytest
from running import ROOT, call

import feature_transfer as ft

PACKAGE = ROOT / "src/feature_transfer"
MATHEMATICS = {"model", "theory", "solvers", "simulation", "upstream"}
#: The other packages that each one may import.
ALLOWED = {
    "model": set(),
    "theory": {"model"},
    "simulation": {"model"},
    "upstream": {"model", "theory"},
    "solvers": {"model", "theory"},
    "data": {"settings", "files"},
    "few_shot": {"data", "settings", "files", *MATHEMATICS},
    "study": {"data", "settings", "files", *MATHEMATICS},
}


def modules(*folders):
    paths = [path for folder in folders for path in (PACKAGE / folder).glob("[!_]*.py")]
    return [".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts) for path in paths]


def loaded_by(names):
    code = f"import sys, {', '.join(names)}; print(*sys.modules)"
    return set(call([sys.executable, "-c", code], ROOT / "src").split())


def test_the_top_level_holds_only_the_three_jobs():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == ALLOWED.keys()


@pytest.mark.parametrize("package", ALLOWED)
def test_imports_go_one_way(package):
    used = set()
    for path in (PACKAGE / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("feature_transfer."):
                used.add(node.module.split(".")[1])
    assert used - {package, "errors"} <= ALLOWED[package]


def test_planning_loads_no_numerical_library():
    names = [*modules("study/config", "study/planning"), "feature_transfer.cli"]
    assert not {"numpy", "torch", "pandas", "sklearn", "snakemake"} & loaded_by(names)


def test_plots_and_claims_load_neither_torch_nor_scikit_learn():
    names = modules("study/plots", "study/claims", "study/tables")
    assert not {"torch", "sklearn", "pydantic"} & loaded_by(names)


def test_a_search_does_not_load_torchs_compiler():
    code = (
        "import sys, feature_transfer as ft\n"
        "ft.optimize(ft.Problem(ft.ar_covariance(6), ft.ar_features(6, 2)), 3, width=1)\n"
        "print('torch._dynamo' in sys.modules)"
    )
    assert call([sys.executable, "-c", code], ROOT / "src").strip() == "False"


def test_public_names_have_real_types(tmp_path):
    lines = ["import feature_transfer as ft", "ft.optimise(1)", "ft.optimize(1, 2)"]
    lines += ["def use(solution: ft.Solution) -> None:", "    reveal_type(solution.risk.total)"]
    lines += [f"reveal_type(ft.{name})" for name in ft.__all__]
    (tmp_path / "use.py").write_text("\n".join(lines))
    output = call([sys.executable, "-m", "mypy", "src", tmp_path / "use.py"], ROOT, fails=True)
    errors = re.findall(r"use.py:\d+: error: (.*)", output)
    assert len(errors) == 2 and '"optimise"' in errors[0] and 'expected "Problem' in errors[1]
    total, *revealed = re.findall(r'Revealed type is "(.*)"', output)
    assert total.endswith("float")
    assert len(revealed) == len(ft.__all__) and all(kind.startswith("def ") for kind in revealed)


@pytest.mark.parametrize("name", [name for name in ft.__all__ if name.islower()])
def test_a_public_function_says_what_it_returns(name):
    assert re.search(r"\b[Rr]eturns?\b", inspect.getdoc(getattr(ft, name)))
