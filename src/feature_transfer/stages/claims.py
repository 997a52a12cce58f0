"""Check every claim against this run's tables. One that fails is a finding, not an error."""

from feature_transfer.claims import ablations, appendices, oracle, projections, structure
from feature_transfer.claims.claim import check
from feature_transfer.files import write_table, write_text
from feature_transfer.pages import page
from feature_transfer.stages.running import Inputs, Json, Outputs
from feature_transfer.tables import read_results

CLAIMS = [
    claim
    for module in (oracle, ablations, structure, appendices, projections)
    for claim in module.CLAIMS
]


def claims(settings: Json, inputs: Inputs, outputs: Outputs) -> None:
    table = check(CLAIMS, read_results(inputs["table"]))
    write_table(outputs["claims"], table.to_dict("list"))
    groups = table.astype({"measured": str}).groupby("verdict")
    sections = {f"{verdict.capitalize()}: {len(rows)}": rows for verdict, rows in groups}
    title = "The papers' claims" + " (at reduced size)" * settings["reduced"]
    write_text(outputs["page"], page(title, sections))
