"""Where a study's results go. Two configs never share a folder."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from feature_transfer.errors import InputError

if TYPE_CHECKING:  # the launcher loads this module, and should not wait for pydantic
    from feature_transfer.data.dataset import Dataset

PAPER = "paper"
RESERVED = (PAPER, "gallery")


@dataclass(frozen=True)
class Folders:
    name: str
    config: Path | None = None  #: the user's config file

    @property
    def results(self) -> str:
        return f"results/{self.name}"

    @property
    def figures(self) -> str:
        return "figures" if self.name == PAPER else f"figures/{self.name}"

    @property
    def claims(self) -> str:
        return "results/claims.csv" if self.name == PAPER else f"{self.results}/claims.csv"

    @property
    def report(self) -> str:
        return "report.html" if self.name == PAPER else f"{self.results}/report.html"

    def leftovers(
        self,
        experiments: Collection[str],
        figures: Collection[str],
        datasets: Mapping[str, "Dataset"],
        claims: bool,
    ) -> list[str]:
        """Return the earlier outputs in these folders that a study of these names does not make."""
        found = []
        for folder, suffixes, current in (
            (Path(self.results, "tables"), (".csv", ".npz", ".json"), experiments),
            (Path(self.figures), (".csv", ".pdf", ".png"), figures),
        ):
            # A name counts as ours if two of its three files are there.
            files = [path for suffix in suffixes for path in folder.glob(f"*{suffix}")]
            counts = Counter(path.stem for path in files)
            found += [path for path in files if counts[path.stem] > 1 and path.stem not in current]
        for prior in Path(self.results, "datasets").glob("*/prior.npz"):
            if prior.parent.name not in datasets:
                found.append(prior.parent)
            elif not datasets[prior.parent.name].predict:
                found += prior.parent.glob("predictions.csv")
        if not claims:
            found += filter(Path.exists, (Path(self.claims), Path(self.results, "claims.html")))
        return sorted(map(str, found))

    @property
    def _owner(self) -> Path:
        return Path(self.results, "config_file.txt")

    def check_owner(self) -> None:
        """Refuse a folder that another config file, which still exists, has written to."""
        if self.config and self._owner.is_file():
            owner = Path(self._owner.read_text("utf-8"))
            if owner.is_file() and not owner.samefile(self.config):
                raise InputError(
                    f"name: {self.results} holds the results of {owner}. "
                    f"Give {self.config} a name of its own."
                )

    def take_ownership(self) -> None:
        """Record which config file writes to the folders."""
        if self.config:
            path, here = self.config.resolve(), Path.cwd().resolve()
            if path.is_relative_to(here):
                path = path.relative_to(here)
            self._owner.parent.mkdir(parents=True, exist_ok=True)
            self._owner.write_text(str(path), "utf-8")


def folders_for(name: str | None, config_files: list[Path], paper_config: Path) -> Folders:
    """Return a study's folders, which are named after its last config file unless it has a name.

    Only the paper's own config writes to the paper's folders.
    """
    config = config_files[-1] if config_files else None
    only_the_paper = len(config_files) == 1 and config_files[0].samefile(paper_config)
    if only_the_paper and name in (None, PAPER):
        return Folders(PAPER)
    name = name or re.sub(r"[^A-Za-z0-9_-]", "_", config.stem if config else "study")
    if name.lower() in RESERVED:
        raise InputError(f"name: {name!r} is reserved for the paper's own files; set another name")
    folders = Folders(name, config)
    folders.check_owner()
    return folders
