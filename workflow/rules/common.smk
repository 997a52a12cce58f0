# Read and check the study, and name its folders and environments.

import os
import re
import runpy
import shlex
import sys

# The sources that lie beside the Snakefile are the ones to use, whichever copy is installed.
if (ROOT / "src" / "feature_transfer").is_dir():
    sys.path.insert(0, str(ROOT / "src"))

PYTHON = sys.executable
# Snakemake puts the interpreter's path into shell commands unquoted, so a space would break it.
if Path(sys.executable).exists():
    sys.executable = shlex.quote(sys.executable)

from feature_transfer.errors import InputError
from feature_transfer.settings import validated
from feature_transfer.study.config.reading import read_config
from feature_transfer.study.config.study import Study
from feature_transfer.study.planning.folders import folders_for
from feature_transfer.study.planning.parts import parts_of_study


def refuse(error):
    sys.exit(f"The config cannot be used.\n{error}")


def any_of(names):
    """Return a pattern that matches these names and nothing else."""
    return "|".join(map(re.escape, names)) or "(?!)"


class OpenDefault(str):
    """The name of a default target that gives way to the next rule, as Snakemake finds it unset."""

    def __bool__(self):
        return False


def offer_as_default_target(target):
    """Leave a parent workflow's own first rule the default, above or below its `use rule`."""
    if workflow.default_target == target.rule.name:
        workflow.default_target = OpenDefault(target.rule.name)


def check_memory():
    """Refuse an experiment that this machine cannot hold. A rule asks for 1.5 times its need."""
    there = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e6
    for job in workflow.dag.needrun_jobs():
        needed = job.resources.get("mem_mb", 0) / 1.5
        if workflow.local_exec and "part" in job.wildcards.keys() and needed > there:
            refuse(
                f"experiments.{job.wildcards.experiment}: the rule {job.rule.name} needs about "
                f"{needed / 1000:,.0f} GB, but this machine has {there / 1000:,.0f} GB. Lower p, "
                "take a diagonal Σ, or run on a cluster."
            )


def keep_torch_loaded():
    """Start the process that runs short jobs, if they run here and with this very Python."""
    global WARM_PROCESS
    is_plain = workflow.local_exec and not workflow.deployment_settings.deployment_method
    if is_plain and STUDY.device == "cpu" and STUDY.experiments:
        warm = runpy.run_path(str(ROOT / "workflow" / "scripts" / "warm.py"))
        WARM_PROCESS = warm["start"](PYTHON)


CONFIG_FILES = [Path(file) for file in workflow.overwrite_configfiles or workflow.configfiles]
try:
    if workflow.modifier.is_main_snakefile():
        # Read the files again: Snakemake's `config` has lost repeated keys, and misread numbers.
        STUDY = validated(Study, read_config(CONFIG_FILES, workflow.config_settings.config_args))
    else:
        STUDY = validated(Study, config)
    FOLDERS = folders_for(STUDY.name, CONFIG_FILES, ROOT / "config" / "config.yaml")
    PARTS = parts_of_study(STUDY)
except InputError as error:
    refuse(error)

RESULTS = FOLDERS.results
FIGURES = FOLDERS.figures
CACHE = f"{RESULTS}/cache"
LOGS = f"{RESULTS}/logs"
STAMPS = f"{RESULTS}/stamps"
FIGURE_NAMES = [*STUDY.all_figures, *STUDY.dataset_figures]

PLOTTING = str(ROOT / "envs" / "plotting.yaml")
TORCH_CPU = str(ROOT / "envs" / "torch-cpu.yaml")
TORCH_ON_DEVICE = str(ROOT / "envs" / f"torch-{STUDY.device}.yaml")

# What the optimize and simulate rules ask for, besides memory and time.
GPU = {}
if STUDY.device == "cuda":
    GPU = {"gres": "gpu:1"} if STUDY.cluster.gpu_flag == "gres" else {"gpu": 1}
    if STUDY.cluster.gpu_partition:
        GPU["slurm_partition"] = STUDY.cluster.gpu_partition
    # Local jobs take turns on the card. The executor is known only once jobs are made.
    GPU["local_card"] = lambda wildcards: int(workflow.local_exec)
    if "local_card" not in workflow.global_resources:
        workflow.register_resource("local_card", 1)
    # A login node has no card, and conda would not install a CUDA build there.
    os.environ.setdefault("CONDA_OVERRIDE_CUDA", "12.9")

LEFTOVERS = FOLDERS.leftovers(STUDY.experiments, FIGURE_NAMES, STUDY.datasets, STUDY.claims)
if LEFTOVERS and workflow.is_main_process:
    logger.warning(
        "These outputs are left over from earlier runs. They are no longer part of the study, and "
        "are not kept up to date:\n    " + "\n    ".join(LEFTOVERS)
    )


wildcard_constraints:
    experiment=any_of(STUDY.experiments),
    dataset=any_of(STUDY.datasets),
    figure=any_of(FIGURE_NAMES),
    part="[a-z0-9_-]+",
    block="[0-9]+",
    digest="[0-9a-f]{16}",
