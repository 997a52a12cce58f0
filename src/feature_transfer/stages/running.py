"""What all stages share: the log, progress, clear failures and the record of versions."""

import gc
import importlib
import logging
import os
import platform
import resource
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from feature_transfer.errors import InputError
from feature_transfer.model.draws import child_seed

Json = dict[str, Any]
Inputs = Mapping[str, list[str]]
Outputs = Mapping[str, str]

log = logging.getLogger("feature_transfer")


def run(name: str, settings: Json, inputs: Any, outputs: Any, log_file: str) -> NoReturn:
    """Run the stage of this name, and end the process.

    Collecting garbage while torch loads, and unloading it, would add half a second to each job.
    """
    terminal = logging.StreamHandler()
    terminal.setLevel(logging.INFO)
    terminal.setFormatter(logging.Formatter(f"{Path(log_file).parent.name}: %(message)s"))
    log.handlers = [terminal, logging.FileHandler(log_file, "w", "utf-8")]
    log.setLevel(logging.DEBUG)
    log.propagate = False
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages make large tensors cheaper
    status = 1
    try:
        gc.disable()
        stage = getattr(importlib.import_module(f"feature_transfer.stages.{name}"), name)
        gc.freeze()
        gc.enable()
        start = time.perf_counter()
        with _claimed(dict(outputs.items())) as files:
            stage(settings, {role: list(paths) for role, paths in inputs.items()}, files)
        used = time.perf_counter() - start, os.getenv("OMP_NUM_THREADS", "1"), peak_megabytes()
        log.debug("computed in %.2f s on %s threads, in %d MB", *used)
        status = 0
    except InputError as error:
        log.error("%s", error)
    except Exception:
        log.exception("the job failed")
    logging.shutdown()
    os._exit(status)


@contextmanager
def _claimed(outputs: dict[str, str]) -> Iterator[Outputs]:
    """Clear what earlier runs left of these files, and stamp them once all are written."""
    stamp = outputs.pop("stamp", None)
    for stale in Path(stamp).parent.iterdir() if stamp else ():
        stale.unlink()
    for path in map(Path, outputs.values()):
        for abandoned in path.parent.glob(f".{path.name}.*.partial"):
            abandoned.unlink()
    yield outputs
    if stamp:
        Path(stamp).touch()


def peak_megabytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit // 10**6


class Progress:
    """Counts finished work, and reports every ten seconds."""

    def __init__(self, total: int, unit: str) -> None:
        self.total, self.unit, self.done = total, unit, 0
        self.reported = time.monotonic()

    def __call__(self, amount: int = 1) -> None:
        self.done += amount
        if time.monotonic() - self.reported > 10:
            self.reported = time.monotonic()
            log.info("%d of %d %s", self.done, self.total, self.unit)


def seed_of(spec: Json) -> int:
    """The master seed of one repeat."""
    return child_seed(spec["seed"], "repeat", spec["repeat"])


def environment(device: str = "cpu") -> dict[str, str]:
    """The versions that this job has loaded, and its hardware."""
    names = ("feature_transfer", "numpy", "torch", "pandas", "sklearn")
    versions = {name: str(sys.modules[name].__version__) for name in names if name in sys.modules}
    hardware = f"cpu ({platform.machine()})"
    if device == "cuda":
        hardware = f"cuda ({sys.modules['torch'].cuda.get_device_name()})"
    return {"python": platform.python_version(), **versions, "device": hardware}
