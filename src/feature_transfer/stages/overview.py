"""A page with the seed, device, versions and settings that the results were made with."""

import json
from pathlib import Path

import pandas as pd

from feature_transfer.files import write_text
from feature_transfer.pages import page
from feature_transfer.stages.running import Inputs, Json, Outputs


def overview(settings: Json, inputs: Inputs, outputs: Outputs) -> None:
    records = [json.loads(Path(path).read_text("utf-8")) for path in inputs["record"]]
    environments = [it for record in records for it in record["environments"]]
    sections = {
        "Study": _listed(settings),
        "Versions and devices of the jobs": pd.DataFrame(environments).drop_duplicates().fillna(""),
        **{f"Settings of {record['name']}": _listed(record["settings"]) for record in records},
    }
    write_text(outputs["page"], page("Settings, seeds and versions", sections))


def _listed(settings: Json) -> pd.DataFrame:
    values = [json.dumps(value, ensure_ascii=False) for value in settings.values()]
    return pd.DataFrame({"setting": list(settings), "value": values})
