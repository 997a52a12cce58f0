import json
import re
import shlex
import sys

import pytest
import yaml
from running import ROOT, SMALL, Study, call

from feature_transfer.config import study as model
from feature_transfer.config.fields import validated
from feature_transfer.errors import InputError
from feature_transfer.planning.folders import Folders
from feature_transfer.planning.plan import Plan

FAULTS = {
    "experiments.a: unknown key 'snrr'; did you mean 'snr'": {"snrr": 3},
    "experiments.a.k: Input should be greater than or equal to 1": {"k": 0},
    "experiments.a.noise_variance: Input should be greater than or equal to 0": {
        "noise_variance": -1
    },
    "n needs a non-empty list": {"sweep": {"n": []}},
    "sweep is empty": {"sweep": {}},
    "sweep.rho: Input should be less than 1": {"sweep": {"rho": [0.5, 1]}},
    "n_pre is 200 and p is 200": {"prior": "ols", "n_pre": 200},
    "a number is needed": {"n": True},
    "experiments.a.p: Input should be less than or equal to 50000": {"p": 10**9},
    "the limit is 100,000": {"sweep": {it: {"from": 1, "to": 9999, "points": 9999} for it in "nq"}},
    "cannot read absent.npy": {"covariance_file": "absent.npy"},
}


def planned(config):
    return Plan(validated(model.Study, config), Folders("study"), ROOT)


@pytest.mark.parametrize("cause", FAULTS)
def test_an_impossible_setting_is_named_with_its_cause(cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        planned({"experiments": {"a": FAULTS[cause]}})


@pytest.mark.parametrize("name", ["a b", "a/b", "../a", "$HOME", "{a}", "-a", ""])
def test_a_name_that_cannot_be_a_file_name_is_refused(name):
    with pytest.raises(InputError, match=re.escape(repr(name))):
        planned({"experiments": {name: {}}})


def test_a_dry_run_stops_without_a_traceback(tmp_path):
    output = Study(tmp_path, experiments={"a": {"k": 0}}, sead=1).run("-n", fails=True)
    assert "unknown key 'sead'; did you mean 'seed'" in output
    assert "Traceback" not in output


def test_a_number_is_the_same_however_yaml_spells_it():
    configs = [
        yaml.safe_load(f"experiments: {{a: {{ridge: {it}, n: 1e2}}}}") for it in ("1e-4", "0.0001")
    ]
    assert planned(configs[0]).tables["a"].key == planned(configs[1]).tables["a"].key


def test_a_nested_false_on_the_command_line_is_false(tmp_path):
    study = Study(tmp_path, experiments={"a": {"sweep": {"n": [5, 6], "q": [2, 3, 4]}}})
    assert "together needs" in study.run(
        "-n", "--config", "experiments={a: {together: true}}", fails=True
    )
    assert "a/optimize" in study.pending("--config", "experiments={a: {together: false}}")


def test_one_override_gives_algorithm_1_a_job_for_each_point():
    assert len(planned({"experiments": {"a": SMALL}}).of("optimize")) == 1
    jobs = planned({"experiments": {"a": SMALL}, "solver": "adam"}).of("optimize")
    assert len(jobs) == 1 + len(SMALL["sweep"]["n"])


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/**/*.yaml")), ids=lambda it: it.name)
def test_each_shipped_config_is_valid_and_fits_a_laptop_unless_it_is_for_a_cluster(path):
    plan = planned(yaml.safe_load(path.read_text("utf-8")))
    jobs = [job for stage in plan.jobs.values() for job in stage.values()]
    if path.stem == "cluster":
        assert len(plan.of("optimize")) >= 20
    else:
        assert max(job.cost.mem_mb for job in jobs) < 4000


def test_the_schema_is_generated_from_the_model():
    assert json.loads((ROOT / "config/schema.json").read_text("utf-8")) == json.loads(
        model.schema()
    )


def test_the_manual_documents_every_key():
    schema, manual = json.loads(model.schema()), (ROOT / "config/README.md").read_text("utf-8")
    keys = {key for part in (schema, *schema["$defs"].values()) for key in part["properties"]}
    assert [key for key in keys if f"`{key}`" not in manual] == []


def documented(pattern):
    pages = [ROOT / "README.md", ROOT / "config/README.md", *ROOT.glob("docs/*.md")]
    return sorted(
        {it for page in pages for it in re.findall(pattern, page.read_text("utf-8"), re.S)}
    )


@pytest.mark.parametrize("override", documented(r"--config ((?:[a-z]+=\w+ ?|'[^']+' ?)+)"))
def test_each_override_in_the_docs_is_accepted(override, tmp_path):
    command = [
        *Study(tmp_path).program,
        "-s",
        ROOT / "Snakefile",
        "-n",
        "--config",
        *shlex.split(override),
    ]
    assert "plot_figure_1" in call(command, tmp_path)


@pytest.mark.parametrize("text", documented(r"```yaml\n((?:experiments|datasets):.*?)```"))
def test_each_study_in_the_docs_is_valid(text):
    study = validated(model.Study, yaml.safe_load(text))
    assert study.experiments or study.datasets


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/own-data.md"])
def test_the_python_in_the_docs_runs(page, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)
    printed = call([sys.executable, "-W", "error", "-c", "\n".join(blocks)], tmp_path)
    assert re.search(r"\d\.\d", printed) and "nan" not in printed
