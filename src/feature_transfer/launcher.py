"""The `feature-transfer` command: Snakemake on the bundled workflow, in the current folder."""

import os
import shutil
import sys
from pathlib import Path

from feature_transfer import __version__

HELP = """\
usage: feature-transfer [TARGET ...] [--configfile FILE] [--cores N] [SNAKEMAKE OPTIONS]

Run the feature-transfer workflow. Results go to figures/ and results/ in the current folder.
Without a config file it regenerates every figure of the paper, which takes a few minutes.

  --init                    copy the example configs, their manual and the Slurm profile here
  --configfile FILE         run this study in place of the paper
  --config KEY=VALUE ...    override settings, such as seed=1, device=cuda or solver=adam
  --cores N                 use N cores (default: all)
  -n                        check the config and list the jobs, without running them
  --sdm conda               run each rule in its conda environment
  --profile profiles/slurm  submit the jobs to Slurm
  --report report.html      after a run, write its self-contained report
  --unlock                  release the folder after a run was killed
  --version                 print the version

Every other option goes to Snakemake; see `snakemake --help`. To start:

  feature-transfer --init
  feature-transfer --configfile config/examples/sweep.yaml
"""


def workflow_folder() -> Path:
    """Inside the installed package, or else the checkout that it runs from."""
    package = Path(__file__).resolve().parent
    return package / "bundle" if (package / "bundle").is_dir() else package.parents[1]


def main() -> None:
    arguments, root = sys.argv[1:], workflow_folder()
    if {"-h", "--help"} & {*arguments}:
        print(HELP, end="")
    elif arguments == ["--version"]:
        print(__version__)
    elif arguments == ["--init"]:
        _copy_examples(root)
    else:
        # Shipped configs and profiles can be named as in a checkout, unless there is a copy here.
        shipped = {str(path.relative_to(root)) for path in _examples(root)} | {"profiles/slurm"}
        arguments = [
            str(root / it) if it in shipped and not Path(it).exists() else it for it in arguments
        ]
        limits = ("-c", "-j", "--cores", "--jobs", "--profile", "--executor")
        if not any(it.startswith(limits) for it in arguments):
            arguments = ["--cores", "all", *arguments]
        command = [sys.executable, "-m", "snakemake", "--snakefile", str(root / "Snakefile")]
        os.execv(sys.executable, command + arguments)


def _examples(root: Path) -> list[Path]:
    folders = (root / "config", root / "profiles" / "slurm")
    return sorted(path for folder in folders for path in folder.rglob("*") if path.is_file())


def _copy_examples(root: Path) -> None:
    for source in _examples(root):
        target = source.relative_to(root)
        if target.exists():
            print(f"kept    {target}")
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
            print(f"copied  {target}")
