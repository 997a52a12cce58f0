"""Taking a data set's assessment apart into the files that its owner reads."""

from pathlib import Path

from feature_transfer.files import inert, write_archive, write_table, write_text
from feature_transfer.study.cache import CacheFile

LEARNT = "assessment/learnt/"


def export_assessment(file: CacheFile, folder: Path) -> str:
    """Write the prior, the learning curve, what was learnt and the verdict. Return the verdict."""
    with write_archive(folder / "prior.npz") as prior:
        for name in file.names():
            if not name.startswith("assessment/"):
                prior.add(name, file.array(name))
    with write_archive(folder / "learnt.npz") as learnt:
        for name in file.names():
            if name.startswith(LEARNT):
                learnt.add(name.removeprefix(LEARNT), file.array(name))
    effects = {"column": [inert(name) for name in file.array(f"{LEARNT}columns").tolist()]}
    effects |= {kind: file.array(LEARNT + kind).tolist() for kind in ("shared", "varying")}
    write_table(str(folder / "learnt.csv"), effects)
    curves = file.value(dict[str, list[float]], "assessment/curves")
    write_table(str(folder / "learning_curve.csv"), curves)
    verdict = file.value(str, "assessment/verdict")
    write_text(str(folder / "verdict.txt"), verdict + "\n")
    return verdict
