from pathlib import Path

from harness import job

from feature_transfer.study.encoding import from_json
from feature_transfer.study.plots.drawing import draw, save
from feature_transfer.study.plots.kinds import FigureSettings
from feature_transfer.study.tables.results import read_results

with job(snakemake):
    figure = from_json(FigureSettings, snakemake.params.figure)
    notes = [Path(path).read_text("utf-8").strip() for path in snakemake.input.notes]
    canvas = draw(figure, read_results(snakemake.input.tables), notes)
    save(canvas, pdf=snakemake.output.pdf, png=snakemake.output.png, csv=snakemake.output.csv)
