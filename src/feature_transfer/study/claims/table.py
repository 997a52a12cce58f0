"""All claims, and the page that shows their verdicts."""

import pandas as pd

from feature_transfer.study.claims import ablations, appendices, oracle, projections, structure
from feature_transfer.study.tables.pages import page

CLAIMS = [
    *oracle.CLAIMS,
    *ablations.CLAIMS,
    *structure.CLAIMS,
    *appendices.CLAIMS,
    *projections.CLAIMS,
]


def claims_page(table: pd.DataFrame, reduced: bool) -> str:
    """Return an HTML page of the table that `check` gave, with a section for each verdict."""
    groups = table.astype({"measured": str}).groupby("verdict")
    sections = {f"{verdict.capitalize()}: {len(rows)}": rows for verdict, rows in groups}
    title = "The papers' claims (at reduced size)" if reduced else "The papers' claims"
    return page(title, sections)
