# feature-transfer. docs/architecture.md has the rule graph, and says how to change it.

from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")
ROOT = Path(str(workflow.current_basedir))


# A user's config replaces the paper's. Snakemake would merge the two.
if not workflow.overwrite_configfiles:

    configfile: ROOT / "config" / "config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/digests.smk"
include: "workflow/rules/lookups.smk"


report: "workflow/report/workflow.rst"


rule all:
    """Make every table, figure and page of the study."""
    input:
        everything,


include: "workflow/rules/experiments.smk"
include: "workflow/rules/datasets.smk"
include: "workflow/rules/results.smk"
include: "workflow/rules/targets.smk"


if not workflow.modifier.is_main_snakefile():
    offer_as_default_target(rules.all)


onstart:
    check_memory()
    FOLDERS.take_ownership()
    keep_torch_loaded()
