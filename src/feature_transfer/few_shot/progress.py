"""Progress bars, which appear only once the work has taken a few seconds."""

from tqdm import tqdm

SECONDS_BEFORE_SHOWN = 4


def progress_bar(description: str, unit: str, total: int | None = None) -> tqdm:
    """Return a bar on standard error, for use in a `with` statement."""
    return tqdm(
        desc=description,
        unit=f" {unit}",
        total=total,
        delay=SECONDS_BEFORE_SHOWN,
        mininterval=1,
        leave=False,
    )
