"""Reading a column's cells as dates, and finding how a column writes them."""

import numpy as np
import pandas as pd
import pyarrow as pa

from feature_transfer.data.cells import MISSING, CellError, as_names
from feature_transfer.data.dataset import Notation

ISO = "ISO8601"
_DAYS = [
    *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%d%b%Y", "%d-%b-%Y"),
    *("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y"),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %Y", "%B %Y"),
]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
FORMATS = [ISO, *(day + time for day in _DAYS for time in _TIMES)]
#: Every date in those formats holds this, and no plain number does.
LIKE_A_DATE = r"^(\d{4}[-/]\d|\d\d?[-/.]\d\d?[-/.]\d\d|(\d\d?[- ]?)?[A-Za-z]{3,9}[- ]?\d\d?,? ?\d)"
#: This many values are enough to rule most formats out.
FIRST_TRIAL = 20


def is_date(cells: pa.Array) -> bool:
    """Return whether the cells are stored as dates."""
    return pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)


def as_days(cells: pa.Array, date_format: str, notation: Notation) -> np.ndarray:
    """Return the days since 1970, with NaN for a gap. A date in ISO form is always understood."""
    if is_date(cells):
        return _days(pd.to_datetime(cells.to_pandas(date_as_object=False), utc=True))
    texts, places = as_names(cells, (*MISSING, *notation.missing))
    days = np.full(len(texts), np.nan)
    for trial in (notation.date_format or date_format, ISO):
        days = np.where(np.isnan(days), _parsed(texts, trial), days)
    if (bad := (np.isnan(days) & (np.array(texts, dtype=object) != ""))[places]).any():
        advice = "That is no date in the column's format. Correct it, or set date_format."
        raise CellError(int(bad.argmax()), f"holds {texts[places[bad.argmax()]]!r:.60}", advice)
    return days[places]


def format_of(texts: list[str], places: np.ndarray, notation: Notation) -> str | None:
    """Return the format in which most of a column's distinct texts are dates, if there is one."""
    filled = [text for text in texts if text]
    readings = {}
    for trial in [notation.date_format, ISO] if notation.date_format else FORMATS:
        if not np.isnan(_parsed(filled[:FIRST_TRIAL], trial)).all():
            readings[trial] = _parsed(filled, trial)
    understood = {trial: np.isfinite(days).sum() for trial, days in readings.items()}
    if not readings or 2 * max(understood.values()) < len(filled):
        return None
    best, *rivals = [trial for trial in readings if understood[trial] == max(understood.values())]
    for rival in rivals:
        if (differs := np.abs(readings[best] - readings[rival]) > 0).any():
            text = filled[differs.argmax()]
            advice = f"Day and month could be swapped: set date_format to {best!r} or {rival!r}."
            raise CellError(int((places == texts.index(text)).argmax()), f"holds {text!r}", advice)
    return best


def _parsed(texts: list[str], date_format: str) -> np.ndarray:
    return _days(pd.to_datetime(pd.Series(texts), format=date_format, errors="coerce", utc=True))


def _days(dates: pd.Series) -> np.ndarray:
    return ((dates - pd.Timestamp(0, tz="UTC").as_unit("s")) / pd.Timedelta(days=1)).to_numpy(float)
