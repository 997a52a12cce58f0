"""The `feature-transfer` command: one for a user's table, or Snakemake on the bundled workflow."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from feature_transfer import __version__, commands
from feature_transfer.errors import InputError
from feature_transfer.study.config.reading import read_config
from feature_transfer.study.planning.folders import folders_for

HELP = """\
usage: feature-transfer {predict,pretrain,evaluate} TABLE ...
       feature-transfer [TARGET ...] [--configfile FILE] [--cores N] [SNAKEMAKE OPTIONS]

For a table of your own related regression tasks. Each command has its own --help.

  predict                   write every row back, with a prediction and an interval
  pretrain                  save a prior for later tables
  evaluate                  measure whether transfer helps, and draw what was learnt

Otherwise, run the workflow. Results go to figures/ and results/ in the current folder.
Without a config file it regenerates every figure of the paper, which takes a few minutes.

  --init                    copy the example configs, their manual and the Slurm profile here
  --configfile FILE         run this study in place of the paper
  --config KEY=VALUE ...    override settings, such as seed=1, device=cuda or solver=adam
  --cores N                 use N cores (default: all)
  -n                        check the config and list the jobs, without running them
  --sdm conda               run each rule in its conda environment
  --profile profiles/slurm  submit the jobs to Slurm
  --report [FILE]           after a run, write its report, by default beside its results
  --unlock                  release the folder after a run was killed
  --version                 print the version

Every other option goes to Snakemake; see `snakemake --help`. To start:

  feature-transfer --init
  feature-transfer --configfile config/examples/sweep.yaml
"""


def workflow_folder() -> Path:
    """Return the Snakefile's folder: inside the installed package, or else in the checkout."""
    package = Path(__file__).resolve().parent
    return package / "bundle" if (package / "bundle").is_dir() else package.parents[1]


def main() -> None:
    arguments, root = sys.argv[1:], workflow_folder()
    if arguments and arguments[0] in commands.COMMANDS:
        commands.run(arguments[0], arguments[1:])
    elif "-h" in arguments or "--help" in arguments:
        print(HELP, end="")
    elif arguments == ["--version"]:
        print(__version__)
    elif arguments == ["--init"]:
        _copy_examples(root)
    else:
        try:
            command = _snakemake_command(arguments, root)
        except InputError as error:
            sys.exit(f"The config cannot be used.\n{error}")
        os.execv(sys.executable, command)


def _snakemake_command(arguments: list[str], root: Path) -> list[str]:
    arguments = [_shipped_if_absent(argument, root) for argument in arguments]
    parser = argparse.ArgumentParser("feature-transfer", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", type=Path, default=[])
    parser.add_argument("--config", "-C", nargs="*", default=[])
    parser.add_argument("--directory", "-d", type=Path, default=Path())
    parser.add_argument("--report", nargs="?", const="")
    options, _ = parser.parse_known_args(arguments)
    # Snakemake reads the config before the workflow does, and cannot say where a fault lies.
    read_config(options.configfile, options.config)
    if options.report == "":
        arguments.insert(arguments.index("--report") + 1, str(_report_path(options, root)))
    limits = ("-c", "-j", "--cores", "--jobs", "--profile", "--executor")
    if not any(argument.startswith(limits) for argument in arguments):
        arguments = ["--cores", "all", *arguments]
    return [sys.executable, "-m", "snakemake", "--snakefile", str(root / "Snakefile"), *arguments]


def _report_path(options: argparse.Namespace, root: Path) -> Path:
    """Return the place of the study's own report."""
    # Loading these takes longer than all the rest of the command.
    from feature_transfer.settings import validated
    from feature_transfer.study.config.study import Study

    paper = root / "config" / "config.yaml"
    files = options.configfile or [paper]
    study = validated(Study, read_config(files, options.config))
    return options.directory.resolve() / folders_for(study.name, files, paper).report


def _shipped_if_absent(argument: str, root: Path) -> str:
    """Let a shipped config or profile be named as in a checkout, unless there is a copy here."""
    shipped = {str(path.relative_to(root)) for path in _examples(root)} | {"profiles/slurm"}
    if argument in shipped and not Path(argument).exists():
        return str(root / argument)
    return argument


def _examples(root: Path) -> list[Path]:
    folders = (root / "config", root / "profiles" / "slurm")
    return sorted(
        path
        for folder in folders
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    )


def _copy_examples(root: Path) -> None:
    for source in _examples(root):
        target = source.relative_to(root)
        if target.exists():
            print(f"kept    {target}")
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
            print(f"copied  {target}")


if __name__ == "__main__":
    main()
