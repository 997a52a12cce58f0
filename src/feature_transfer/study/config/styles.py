"""A figure's style and size, checked without loading matplotlib."""

import importlib.util
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from feature_transfer.settings import Numeric

STYLE_SUFFIX = ".mplstyle"


def _known_style(style: str) -> str:
    """Refuse a name that the installed matplotlib lacks. A bare launcher leaves that to the job."""
    spec = importlib.util.find_spec("matplotlib")
    if style.endswith(STYLE_SUFFIX) or spec is None or spec.origin is None:
        return style
    files = Path(spec.origin).parent.glob(f"mpl-data/stylelib/[!_]*{STYLE_SUFFIX}")
    names = ["default", *sorted(path.stem for path in files)]
    if style not in names:
        raise ValueError(f"{style!r} is no {STYLE_SUFFIX} file, nor one of {', '.join(names)}")
    return style


Style = Annotated[str, AfterValidator(_known_style)]
Inches = Annotated[float, Field(ge=1, le=50), Numeric]
Size = tuple[Inches, Inches]
