# feature-transfer: generate → upstream → optimize → simulate → tables → figures and claims.

from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")
ROOT = Path(str(workflow.current_basedir))


# A user's config replaces the paper's. Snakemake would merge the two.
if not workflow.overwrite_configfiles:

    configfile: ROOT / "config" / "config.yaml"


include: "workflow/rules/common.smk"


rule all:
    default_target: True
    input:
        [path for job in PLAN.final for path in job.outputs.values()],


include: "workflow/rules/generate.smk"
include: "workflow/rules/upstream.smk"
include: "workflow/rules/optimize.smk"
include: "workflow/rules/simulate.smk"
include: "workflow/rules/transfer.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/figures.smk"


onstart:
    PLAN.folders.take_ownership()
