# Check the config, plan the jobs, and let rules look their jobs up.

import os
import shlex
import sys

from snakemake.exceptions import WorkflowError

# Jobs must run the sources that lie beside this Snakefile, whichever copy is installed.
if (ROOT / "src" / "feature_transfer").is_dir():
    sys.path.insert(0, str(ROOT / "src"))
    search_path = filter(None, [str(ROOT / "src"), os.getenv("PYTHONPATH")])
    os.environ.update(PYTHONPATH=os.pathsep.join(search_path))

# Snakemake puts the interpreter's path into shell commands unquoted, so a space would break it.
if Path(sys.executable).exists():
    sys.executable = shlex.quote(sys.executable)

from feature_transfer.config.fields import validated
from feature_transfer.config.study import Study
from feature_transfer.errors import InputError
from feature_transfer.planning.folders import folders_for
from feature_transfer.planning.plan import Plan


def make_plan():
    study = validated(Study, config)
    files = [Path(file) for file in workflow.overwrite_configfiles or workflow.configfiles]
    return Plan(study, folders_for(study.name, files, ROOT / "config" / "config.yaml"), ROOT)


try:
    PLAN = make_plan()
except InputError as error:
    sys.exit(f"The config cannot be used.\n{error}")

LOGS = f"{PLAN.folders.results}/logs"
ON_GPU = PLAN.study.device == "cuda"
RULE_NAMES = {
    "collect": "table_{}",
    "figure": "plot_{}",
    "export": "transfer_{}",
    "claims": "claims",
    "overview": "overview",
}

if ON_GPU:
    # A login node has no card, and conda would not install a CUDA build there.
    os.environ.setdefault("CONDA_OVERRIDE_CUDA", "12.9")
    if "local_card" not in workflow.global_resources:
        workflow.register_resource("local_card", 1)


wildcard_constraints:
    experiment="[^/]+",
    key="[0-9a-f]{16}",


def archive_of(stage):
    return PLAN.archive(stage, "{experiment}", "{key}")


def log_of(stage):
    return f"{LOGS}/{{experiment}}/{stage}-{{key}}.log"


def job_of(stage, wildcards):
    if wildcards.key not in PLAN.jobs[stage]:
        raise WorkflowError("The config or the code has changed since this job was planned.")
    return PLAN.jobs[stage][wildcards.key]


def inputs_of(job):
    """A cached file's name says what it holds, so its time does not matter."""
    return {
        role: [ancient(path) if path.startswith(PLAN.cache) else path for path in paths]
        for role, paths in job.inputs.items()
    }


def inputs(stage):
    return lambda wildcards: inputs_of(job_of(stage, wildcards))


def settings(stage):
    return lambda wildcards: job_of(stage, wildcards).settings


def cores(stage):
    return lambda wildcards: job_of(stage, wildcards).cost.threads


def needs(stage, job=None):
    """Memory and run time from the problem's size. Each retry doubles both."""

    def scaled(name):
        def amount(wildcards, attempt):
            return getattr((job or job_of(stage, wildcards)).cost, name) * 2 ** (attempt - 1)

        return amount

    wanted = {"mem_mb": scaled("mem_mb"), "runtime": scaled("minutes")}
    if ON_GPU and stage in ("optimize", "simulate"):
        cluster = PLAN.study.cluster
        wanted |= {"gres": "gpu:1"} if cluster.gpu_flag == "gres" else {"gpu": 1}
        # Local jobs take turns on the card. The executor is known only once jobs are made.
        wanted["local_card"] = lambda wildcards: int(workflow.local_exec)
        if cluster.gpu_partition:
            wanted["slurm_partition"] = cluster.gpu_partition
    return wanted


def light(stage):
    """Whether all jobs of a stage are too small to be worth a place in a cluster's queue."""
    return all(job.cost.light for job in PLAN.of(stage))


def environment(stage):
    return str(PLAN.environment(stage))


def reported(job):
    """A job's outputs, with the one that belongs in the report marked for it."""
    if job.stage not in IN_REPORT:
        return job.outputs
    kind, category = IN_REPORT[job.stage]
    entry = report(
        job.outputs[kind],
        caption=str(ROOT / "workflow" / "report" / f"{job.stage}.rst"),
        category=category,
        labels={"name": job.name},
    )
    return job.outputs | {kind: entry}
