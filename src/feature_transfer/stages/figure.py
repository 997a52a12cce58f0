"""Draw one figure, as PDF and PNG, with every plotted number as CSV."""

import importlib
from pathlib import Path

import matplotlib

from feature_transfer.files import atomic, write_table
from feature_transfer.plots.style import STYLE
from feature_transfer.stages.running import Inputs, Json, Outputs
from feature_transfer.tables import read_results


def figure(settings: Json, inputs: Inputs, outputs: Outputs) -> None:
    module = importlib.import_module(f"feature_transfer.plots.{settings['kind']}")
    notes = [Path(path).read_text("utf-8").strip() for path in inputs.get("verdict", [])]
    with matplotlib.rc_context(STYLE):
        canvas = module.draw(settings | {"notes": notes}, read_results(inputs["table"]))
        if settings["reduced"]:
            canvas.footnote("Reduced size: a quick check, not the paper's settings.")
        with atomic(outputs["png"]) as partial:
            canvas.figure.savefig(partial, format="png", dpi=200)
        canvas.figure.set_layout_engine("none")  # the layout is settled, and slow to repeat
        with atomic(outputs["pdf"]) as partial:
            canvas.figure.savefig(partial, format="pdf", metadata={"CreationDate": None})
    write_table(outputs["csv"], canvas.numbers().to_dict("list"))
