"""Join an experiment's jobs into its tidy table, its arrays and the record of how it was made."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from feature_transfer.files import read_json, write_archive, write_table, write_text
from feature_transfer.simulation.summary import summarise
from feature_transfer.stages.running import Inputs, Json, Outputs

NUMBER = ("source", "quantity", "value", "error")
Number = tuple[str, str, float, float]


def collect(settings: Json, inputs: Inputs, outputs: Outputs) -> None:
    results: Json = {}
    environments, tallies, sizes = [], defaultdict(list), {}
    with write_archive(outputs["arrays"]) as arrays:
        for path in inputs["solutions"]:
            with np.load(path) as archive:
                results |= read_json(archive, "results")
                environments.append(read_json(archive, "environment"))
                for name in archive:
                    if "/arrays/" in name:
                        arrays.add(name, archive[name])
    for path in inputs.get("tallies", []):
        with np.load(path) as archive:
            environments.append(read_json(archive, "environment"))
            for case, simulated in read_json(archive, "sizes").items():
                tallies[case].append(archive[case])
                sizes[case] = simulated

    numbers: dict[tuple[str, int], list[Number]] = defaultdict(list)
    for case, result in results.items():
        for n, source, quantity, value in result["rows"]:
            numbers[case, n].append((source, quantity, value, 0.0))
    for case, blocks in tallies.items():
        for n, number in _simulated(sizes[case], np.concatenate(blocks)):
            numbers[case, n].append(number)

    rows = []
    for point in map(dict, settings["rows"]):
        simulated, result = point.pop("simulated"), results[point["case"]]
        point = {key: result["p"] if value is None else value for key, value in point.items()}
        point |= {key: result[key] for key in ("p", "q", "h", "status")}
        for number in numbers[point["case"], point["n"]]:
            if simulated or number[0] != "simulation":
                rows.append(point | dict(zip(NUMBER, number, strict=True)))
    write_table(outputs["table"], {name: [row[name] for row in rows] for name in rows[0]})
    distinct = [it for i, it in enumerate(environments) if it not in environments[:i]]
    record = {
        "name": Path(outputs["table"]).stem,
        "settings": settings["experiment"],
        "environments": distinct,
    }
    write_text(outputs["record"], json.dumps(record, indent=2))


def _simulated(sizes: list[int], tallies: np.ndarray) -> Iterator[tuple[int, Number]]:
    risk = summarise(sizes, tallies)
    errors = vars(risk.standard_error) | {
        "variance": risk.variance_error,
        "semiclassical_bias": risk.semiclassical_bias_error,
        "spread": np.zeros(len(sizes)),
    }
    for i, n in enumerate(sizes):
        if np.isfinite(risk.total[i]):  # an infinite mean has no estimate
            for quantity, error in errors.items():
                yield n, ("simulation", quantity, getattr(risk, quantity)[i], error[i])
