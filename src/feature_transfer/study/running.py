"""What a job reports of itself: its progress, and the versions that it ran with."""

import json
import logging
import platform
import sys
import time
from collections.abc import Mapping

from feature_transfer.files import write_text

log = logging.getLogger("feature_transfer")

#: The versions that a job loaded, and its hardware, by name.
Environment = dict[str, str]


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


def environment(device: str = "cpu") -> Environment:
    """Return the versions that this job has loaded, and its hardware."""
    names = ("feature_transfer", "numpy", "torch", "pandas", "sklearn")
    versions = {name: str(sys.modules[name].__version__) for name in names if name in sys.modules}
    hardware = f"cpu ({platform.machine()})"
    if device == "cuda":
        hardware = f"cuda ({sys.modules['torch'].cuda.get_device_name()})"
    return {"python": platform.python_version(), **versions, "device": hardware}


def write_record(
    path: str, name: str, settings: Mapping[str, object], environments: list[Environment]
) -> None:
    """Write the JSON file that says how an experiment's or a data set's results were made."""
    record = {"name": name, "settings": settings, "environments": environments}
    write_text(path, json.dumps(record, indent=2))
