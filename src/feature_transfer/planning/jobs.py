"""Jobs, named by what they compute.

A job's key is a digest of its settings, of the keys of its inputs, and of the code that it runs.
Intermediate files carry that key in their names. Final files keep plain names, and leave a stamp
that carries it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from feature_transfer.errors import InputError
from feature_transfer.planning.cases import Json
from feature_transfer.planning.fingerprints import digest, file_digest, source_digest
from feature_transfer.planning.folders import Folders
from feature_transfer.planning.resources import Cost

MAX_JOBS = 50_000


@dataclass(frozen=True)
class Job:
    stage: str
    name: str  #: of its experiment, figure or data set
    key: str
    settings: Json
    inputs: dict[str, list[str]]
    outputs: dict[str, str]
    cost: Cost


class Jobs:
    def __init__(self, folders: Folders, workflow: Path, device: str) -> None:
        """`workflow` is the Snakefile's folder, whose scripts and environments count as code."""
        self.folders, self.workflow, self.device = folders, workflow, device
        self.jobs: dict[str, dict[str, Job]] = defaultdict(dict)  #: by stage and key
        self.cache = f"{folders.results}/cache"

    def of(self, *stages: str) -> list[Job]:
        return [job for stage in stages for job in self.jobs[stage].values()]

    @property
    def final(self) -> list[Job]:
        return [job for job in self.of(*self.jobs) if "stamp" in job.outputs]

    def add(
        self,
        stage: str,
        name: str,
        settings: Json,
        inputs: Mapping[str, Sequence[Job]],
        cost: Cost | None = None,
        outputs: dict[str, str] | None = None,
        modules: Iterable[str] = (),
    ) -> Job:
        """Without `outputs`, the job writes one archive to the cache.

        `modules` are those that the stage imports by name, which its source does not show.
        """
        code = [
            source_digest([f"feature_transfer.stages.{stage}", *modules]),
            file_digest(self.workflow / "workflow" / "scripts" / f"{stage}.py"),
            file_digest(self.environment(stage)),
        ]
        parents = {role: [job.key for job in jobs] for role, jobs in inputs.items()}
        key = digest([name, settings, parents, code])
        if outputs is None:
            outputs = {"archive": self.archive(stage, name, key)}
        else:
            outputs = outputs | {"stamp": f"{self.folders.results}/stamps/{stage}-{name}/{key}"}
        files: dict[str, list[str]] = defaultdict(list)
        for role, jobs in inputs.items():
            for kind, path in (pair for job in jobs for pair in job.outputs.items()):
                if kind != "stamp":
                    files[role if kind == "archive" else kind].append(path)
        cost = replace(cost or Cost(), on_gpu=self.environment(stage).stem == "torch-cuda")
        self.jobs[stage][key] = job = Job(stage, name, key, settings, dict(files), outputs, cost)
        if len(self.jobs[stage]) > MAX_JOBS:
            raise InputError(f"the study has more than {MAX_JOBS:,} {stage} jobs")
        return job

    def archive(self, stage: str, name: str, key: str) -> str:
        return f"{self.cache}/{name}/{stage}-{key}.npz"

    def environment(self, stage: str) -> Path:
        name = "plotting"
        if stage in ("optimize", "simulate"):
            name = f"torch-{self.device}"
        elif stage in ("generate", "upstream", "transfer"):
            name = "torch-cpu"
        return self.workflow / "envs" / f"{name}.yaml"
