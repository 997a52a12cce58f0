"""What surrounds every script: the right copy of the package, the log, and checks against edits.

A script imports this module before the package, and does its work inside `with job(snakemake)`.
"""

import gc
import importlib.util
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import warm

SCRIPTS = Path(__file__).resolve().parent
ROOT = SCRIPTS.parents[1]


def load_package() -> None:
    """Load the package that belongs to this workflow, even if another copy is installed."""
    in_checkout = ROOT / "src" / "feature_transfer"
    folder = in_checkout if in_checkout.is_dir() else ROOT.parent
    spec = importlib.util.spec_from_file_location("feature_transfer", folder / "__init__.py")
    assert spec and spec.loader
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])


def is_short_job_with_torch(snakemake: Any) -> bool:
    """Return whether loading torch would be much of this job's time."""
    resources = snakemake.resources
    is_short = snakemake.threads == 1 and resources.runtime <= 6 and resources.mem_mb < 2000
    return is_short and Path(snakemake.log[0]).name.startswith(("upstream", "optimize", "simulate"))


if is_short_job_with_torch(sys.modules["__main__"].snakemake):
    warm.hand_over()

# Collecting garbage while torch loads, and unloading it, would add half a second to each job.
gc.disable()
os.environ["MPLBACKEND"] = "agg"  # a user's own figure may go through pyplot
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages make large tensors cheaper
load_package()

from feature_transfer.errors import InputError  # noqa: E402
from feature_transfer.study.fingerprints import file_digest, source_digest  # noqa: E402
from feature_transfer.study.running import log  # noqa: E402


@contextmanager
def job(snakemake: Any) -> Iterator[None]:
    """Run the block as a job, write its stamp if it has one, and end the process."""
    gc.freeze()
    gc.enable()
    _start_log(Path(snakemake.log[0]))
    for output in map(Path, snakemake.output):
        for abandoned in output.parent.glob(f".{output.name}.*.partial"):
            abandoned.unlink()
    status = 1
    try:
        with _as_planned(snakemake):
            yield
        if stamp := snakemake.output.get("stamp"):
            Path(stamp).write_text(snakemake.params.digest)
        status = 0
    except InputError as error:
        log.error("%s", error)
    except Exception:
        log.exception("the job failed")
    logging.shutdown()
    sys.stdout.flush()
    os._exit(status)


def _start_log(path: Path) -> None:
    terminal = logging.StreamHandler()
    terminal.setFormatter(logging.Formatter(f"{path.parent.name}: %(message)s"))
    log.handlers = [terminal, logging.FileHandler(path, "w", "utf-8")]
    log.setLevel(logging.INFO)
    log.propagate = False


@contextmanager
def _as_planned(snakemake: Any) -> Iterator[None]:
    """Fail unless the settings, the code and the user's files are those in the job's digest."""
    params = snakemake.params
    # On a cluster, a job reads the config again when it leaves the queue.
    if snakemake.wildcards.get("digest", params.digest) != params.digest:
        raise _changed("The config, the code or a data file")
    _check_code(params.code)
    contents = params.get("contents", {})
    before = {path: _version(path) for path in contents}
    for path, planned in contents.items():
        if planned is not None and file_digest(path) != planned:
            raise _changed(path)
    yield
    _check_code(params.code)
    for path in contents:
        if _version(path) != before[path]:
            raise _changed(path)


def _check_code(code: dict[str, Any]) -> None:
    scripts = {name: file_digest(SCRIPTS / name) for name in code["scripts"]}
    if scripts != code["scripts"] or source_digest(code["folders"]) != code["digest"]:
        raise _changed("The code")


def _version(path: str) -> list[int]:
    """Return numbers that change whenever the file is written or replaced, even if put back."""
    try:
        file, link = Path(path).stat(), Path(path).lstat()
    except OSError:
        raise _changed(path) from None
    return [file.st_ino, file.st_size, file.st_ctime_ns, link.st_ctime_ns]


def _changed(what: str) -> InputError:
    return InputError(f"{what} changed during the run. Run the same command again.")
