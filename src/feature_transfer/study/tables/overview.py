"""The page that says how a study's results were made."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from feature_transfer.study.tables.pages import page


def overview(study: Mapping[str, object], records: Iterable[str], leftovers: Sequence[str]) -> str:
    """Return an HTML page with the seed, the device, the versions and every setting.

    Args:
        records: the JSON files that lie beside the tables.
        leftovers: earlier outputs that the study no longer makes.
    """
    loaded = [json.loads(Path(path).read_text("utf-8")) for path in records]
    environments = [environment for record in loaded for environment in record["environments"]]
    sections = {"Study": _listed(study)}
    if leftovers:
        heading = "Left over from earlier runs, and no part of this study"
        sections[heading] = pd.DataFrame({"path": leftovers})
    versions = pd.DataFrame(environments).drop_duplicates().fillna("")
    sections["Versions and devices of the jobs"] = versions
    for record in loaded:
        sections[f"Settings of {record['name']}"] = _listed(record["settings"])
    return page("Settings, seeds and versions", sections)


def _listed(settings: Mapping[str, object]) -> pd.DataFrame:
    values = [json.dumps(value, ensure_ascii=False) for value in settings.values()]
    return pd.DataFrame({"setting": list(settings), "value": values})
