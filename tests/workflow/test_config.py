import json
import re
import shlex
import sys

import pytest
import yaml
from running import LAUNCHER, ROOT, SMALL, Study, call

from feature_transfer.errors import InputError
from feature_transfer.settings import validated
from feature_transfer.study.config import study as model
from feature_transfer.study.config.reading import read_config
from feature_transfer.study.encoding import to_json
from feature_transfer.study.planning.parts import parts_of_study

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
    "experiments.a.p: Input should be less than or equal to 1000000": {"p": 10**9},
    "the limit is 100,000": {"sweep": {it: {"from": 1, "to": 9999, "points": 9999} for it in "nq"}},
    "experiments.a.covariance: Input should be 'wishart', 'ar'": {"covariance": "spiky"},
    "sweep.weights: at least one must be positive": {"sweep": {"weights": [[0, 0, 0]]}},
    "experiments.a: one rule would need 200,000 jobs": {
        "solver": "adam",
        "sweep": {"snr": {"from": 1, "to": 9, "points": 100_000}},
    },
}


def planned(config):
    return parts_of_study(validated(model.Study, config))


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


def test_a_missing_file_is_named_even_if_its_results_exist(tmp_path):
    (tmp_path / "b.csv").write_text("1\n2\n3\n")
    study = Study(tmp_path, experiments={"a": {"p": 3, "n": 1, "features_file": "b.csv"}})
    study.run()
    (tmp_path / "b.csv").unlink()
    output = study.run("-n", fails=True)
    assert "cannot read b.csv" in output and "Traceback" not in output


def from_text(tmp_path, text, *overrides):
    (tmp_path / "study.yaml").write_text(text, "utf-8")
    return validated(model.Study, read_config([tmp_path / "study.yaml"], overrides))


@pytest.mark.parametrize(
    ("text", "number"),
    [("010", 10), ("0100", 100), ("1e2", 100), ("1_000", 1000), ("+8", 8), ("9.0", 9)],
)
def test_a_number_is_read_as_a_person_would(tmp_path, text, number):
    study = from_text(
        tmp_path, f"experiments: {{a: {{n: {text}, sweep: {{snr: [{text}]}}}}}}", f"seed={text}"
    )
    assert (
        study.seed == study.experiments["a"].n == study.experiments["a"].sweep["snr"][0] == number
    )


@pytest.mark.parametrize("text", ["2024_01", "007", "1e3", "no", "on", "0x1F", "2024-01-02"])
def test_a_name_stays_as_it_was_typed(tmp_path, text):
    config = f"datasets:\n  {text}: {{file: a.csv, task: {text}, targets: [{text}, 1.10, 1:30]}}"
    study = from_text(tmp_path, config, f"name={text}")
    assert study.name == study.datasets[text].task == text
    assert study.datasets[text].targets == [text, "1.10", "1:30"]


def aliases(entry):
    lines = ["k0: &k0 {a: 1}"]
    lines += [f"k{i}: &k{i} {entry.replace('*', f'*k{i - 1}')}" for i in range(1, 30)]
    return "\n".join(lines)


MISREAD = {
    "line 3: the key 'noise' is given twice; see line 2": "experiments:\n  noise: {}\n  noise: {}",
    "line 1: the key 'n' is given twice": "experiments: {a: {n: 5, 'n': 6}}",
    "experiments.a.n: Input should be a valid integer": "experiments: {a: {n: 1:30}}",
    "experiments.a.snr: Input should be a valid number": "experiments: {a: {snr: yes}}",
    "line 3: mapping values are not allowed here. Check the indentation": (
        "figures:\n  a:\n    caption: Risk: few features"
    ),
    "which starts in line 2": "experiments:\n  a: {n: [5, 6}\n".replace("}", "\n  b: {}"),
    "line 7: with its aliases written out, this holds over 1,000,000": aliases(
        "[*,*,*,*,*,*,*,*,*]"
    ),
    "line 13: with its aliases written out": aliases("{a: *, b: *, c: *}"),
    "line 12: with its aliases written out": aliases("{<<: [*, *, *], a: [1,2,3,4,5,6,7,8,9]}"),
    "an alias holds itself": "experiments: &a {a: *a}",
    "must hold keys and values": "# nothing yet",
}


@pytest.mark.parametrize("cause", MISREAD)
def test_yaml_that_could_be_misread_is_refused_with_its_place(tmp_path, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        from_text(tmp_path, MISREAD[cause])


def test_a_merged_key_may_be_given_again(tmp_path):
    text = "experiments: {a: &a {n: 5, q: 2}, b: &b {<<: *a, n: 6}, c: {<<: *b, snr: null}}"
    third = from_text(tmp_path, text).experiments["c"]
    assert (third.n, third.q, third.snr) == (6, 2, None)


def test_the_commands_read_a_config_in_that_way(tmp_path):
    study = Study(tmp_path)
    assert "results/2024_01/tables" in study.run("-n", "--config", "name=2024_01")
    command, path = study.command("-n"), tmp_path / "study.yaml"
    path.write_text("experiments:\n  noise: {}\n  noise: {}")
    assert "'noise' is given twice" in call(command, tmp_path, fails=True)
    for text, cause in (("a: 1\nb: c: d", "line 2"), (aliases("{a: *, b: *}"), "aliases")):
        path.write_text(text)
        output = call([*LAUNCHER, "--configfile", "study.yaml"], tmp_path, fails=True)
        assert cause in output and "Traceback" not in output


@pytest.mark.parametrize(
    ("cause", "figure"),
    [
        (
            "kind convergence takes no ymax",
            {"kind": "convergence", "experiments": {"experiment": "a", "ymax": 3}},
        ),
        (
            "kind alignment takes no quantities",
            {"kind": "alignment", "experiments": "a", "quantities": ["bias"]},
        ),
        (
            "n = 5 and q = 3, which is not in",
            {"experiments": {"experiment": "a", "where": {"n": 5, "q": 3}}},
        ),
        (
            "solver: adam, with ofp or eep among the points that where keeps",
            {"kind": "convergence", "experiments": {"experiment": "a", "where": {"n": 5}}},
        ),
    ],
)
def test_a_figure_refuses_what_it_cannot_obey(cause, figure):
    experiment = {"together": True, "sweep": {"n": [5, 6], "q": [2, 3], "solver": ["auto", "adam"]}}
    with pytest.raises(InputError, match=re.escape(cause)):
        planned({"experiments": {"a": experiment}, "figures": {"f": figure}})


def test_the_largest_sweep_is_planned_as_few_small_jobs():
    sweep = {"snr": {"from": 1, "to": 30, "points": 100_000}}
    parts = planned({"experiments": {"a": {"sweep": sweep}}})["a"].values()
    assert sorted(row for part in parts for row in part.solved["eep"].rows) == sorted(
        validated(model.Study, {"experiments": {"a": {"sweep": sweep}}}).grids["a"].points.rows
    )
    assert len(parts) < 300
    assert sum(len(to_json(part.solved)) for part in parts) < 100 * 100_000


def test_a_nested_false_on_the_command_line_is_false(tmp_path):
    study = Study(tmp_path, experiments={"a": {"sweep": {"n": [5, 6], "q": [2, 3, 4]}}})
    assert "together needs" in study.run(
        "-n", "--config", "experiments={a: {together: true}}", fails=True
    )
    assert "a/optimize" in study.pending("--config", "experiments={a: {together: false}}")


def test_one_override_gives_algorithm_1_a_job_for_each_point():
    assert len(planned({"experiments": {"a": SMALL}})["a"]) == 1
    parts = planned({"experiments": {"a": SMALL}, "solver": "adam"})["a"]
    assert len(parts) == 1 + len(SMALL["sweep"]["n"])
    widths = {"predictors": ["ofp", "eep"], "sweep": {"k": [1, 2, 3]}}
    assert len(planned({"experiments": {"a": widths}, "solver": "adam"})["a"]) == 1 + 3


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/**/*.yaml")), ids=lambda it: it.name)
def test_each_shipped_config_is_valid_and_fits_a_laptop_unless_it_is_for_a_cluster(
    path, monkeypatch
):
    monkeypatch.chdir(ROOT)
    parts = [part for named in planned(read_config([path])).values() for part in named.values()]
    if path.stem == "cluster":
        assert len(parts) >= 20
    else:
        assert all(
            max(part.optimize_cost.mem_mb, part.simulate_cost.mem_mb) < 4000 for part in parts
        )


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
    assert "figure_1.pdf" in call(command, tmp_path)


@pytest.mark.parametrize("text", documented(r"```yaml\n((?:experiments|datasets):.*?)```"))
def test_each_study_in_the_docs_is_valid(text):
    study = validated(model.Study, yaml.safe_load(text))
    assert study.experiments or study.datasets


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/own-data.md"])
def test_the_python_in_the_docs_runs(page, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)
    printed = call([sys.executable, "-W", "error", "-c", "\n".join(blocks)], tmp_path)
    assert re.search(r"\d\.\d", printed) and "nan" not in printed


@pytest.mark.parametrize(
    ("experiment", "cause"),
    [
        ({}, "covariance: wishart"),
        ({"covariance": "identity", "test_covariance": "ar"}, "test_covariance: ar"),
        ({"covariance": "power_law", "prior": "noise_aware"}, "prior: noise_aware"),
        ({"covariance": "power_law", "test_covariance": "identity"}, "the search for eep"),
        ({"covariance": "spiked", "record": "alignment"}, "record"),
    ],
)
def test_a_p_beyond_lapack_is_refused_with_what_makes_it_dense(experiment, cause):
    with pytest.raises(InputError, match=f"p is 40,000, but {cause}.* needs dense"):
        planned({"experiments": {"a": experiment | {"p": 40_000}}})


def test_a_job_beyond_this_machines_memory_is_refused_before_any_starts(tmp_path):
    huge = {"p": 10**6, "q": 40_000, "covariance": "identity", "predictors": "rp"}
    said = Study(tmp_path, experiments={"a": huge, "b": SMALL}).run(fails=True)
    assert re.search(r"a: the rule \w+ needs about [\d,]+ GB, but this machine has", said)
    assert not (tmp_path / "results").exists()


def test_gpu_jobs_are_sized_for_a_card_and_for_its_memory():
    config = read_config([ROOT / "config/examples/cluster.yaml"])

    def hours(device):
        parts = [
            part
            for named in planned(config | {"device": device}).values()
            for part in named.values()
        ]
        return (
            sum(
                part.optimize_cost.minutes + part.blocks * part.simulate_cost.minutes
                for part in parts
            )
            / 60
        )

    assert hours("cuda") < 15 and hours("cpu") > 10 * hours("cuda")
    with pytest.raises(InputError, match=r"GB on the card, but cluster.gpu_memory is 8"):
        planned(config | {"cluster": {"gpu_memory": 8}})
