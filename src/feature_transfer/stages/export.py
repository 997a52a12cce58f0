"""A data set's results under their plain names: the prior, the learning curve and the verdict."""

import json

import numpy as np

from feature_transfer.files import read_json, write_archive, write_table, write_text
from feature_transfer.stages.running import Inputs, Json, Outputs, log


def export(settings: Json, inputs: Inputs, outputs: Outputs) -> None:
    with np.load(inputs["learnt"][0]) as learnt:
        with write_archive(outputs["prior"]) as prior:
            for name in sorted({*learnt} - {"evaluation"}):
                prior.add(name, learnt[name])
        evaluation = read_json(learnt, "evaluation")
    write_table(outputs["table"], evaluation["curves"])
    write_text(outputs["verdict"], evaluation["verdict"] + "\n")
    record = settings | {"environments": [evaluation["environment"]]}
    write_text(outputs["record"], json.dumps(record, indent=2))
    log.info("%s", evaluation["verdict"])
