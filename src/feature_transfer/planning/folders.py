"""Where a study's results go. Two configs never share a folder."""

import re
from dataclasses import dataclass
from pathlib import Path

from feature_transfer.errors import InputError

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
        if self.config:
            path, here = self.config.resolve(), Path.cwd().resolve()
            self._owner.parent.mkdir(parents=True, exist_ok=True)
            self._owner.write_text(
                str(path.relative_to(here) if path.is_relative_to(here) else path), "utf-8"
            )


def folders_for(name: str | None, config_files: list[Path], paper_config: Path) -> Folders:
    """Only the paper's own config writes to the paper's folders. A later file names the study."""
    config = config_files[-1] if config_files else None
    if (
        config
        and config.samefile(paper_config)
        and len(config_files) == 1
        and name in (None, PAPER)
    ):
        return Folders(PAPER)
    name = name or re.sub(r"[^A-Za-z0-9_-]", "_", config.stem if config else "study")
    if name.lower() in RESERVED:
        raise InputError(f"name: {name!r} is reserved for the paper's own files; set another name")
    folders = Folders(name, config)
    folders.check_owner()
    return folders
