"""All claims, and the page that shows their verdicts."""

import pandas as pd

from feature_transfer.study.claims import (
    ablations,
    appendices,
    extensions,
    oracle,
    projections,
    structure,
)
from feature_transfer.study.claims.claim import OURS
from feature_transfer.study.tables.pages import page

_BY_TOPIC = [
    *oracle.CLAIMS,
    *ablations.CLAIMS,
    *structure.CLAIMS,
    *appendices.CLAIMS,
    *projections.CLAIMS,
    *extensions.CLAIMS,
]
#: The papers' claims, and then ours.
CLAIMS = sorted(_BY_TOPIC, key=lambda claim: claim.source == OURS)


def claims_page(table: pd.DataFrame, reduced: bool) -> str:
    """Return an HTML page of the table that `check` gave, by author and then by verdict."""
    sections = {}
    for made_by, claims in table.astype({"measured": str}).groupby("made_by"):
        for verdict, rows in claims.groupby("verdict"):
            hidden = ["made_by", "verdict", *(["reason"] if verdict == "holds" else [])]
            sections[f"Claims of {made_by}: {verdict} ({len(rows)})"] = rows.drop(columns=hidden)
    return page("Claims (at reduced size)" if reduced else "Claims", sections)
