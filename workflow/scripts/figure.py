from pathlib import Path

from harness import job

from feature_transfer.files import write_text
from feature_transfer.study.encoding import from_json, to_json
from feature_transfer.study.plots.drawing import Recipe, draw_recipe, save
from feature_transfer.study.plots.kinds import FigureSettings

with job(snakemake):
    figure, output = from_json(FigureSettings, snakemake.params.figure), snakemake.output
    folder = Path(output.recipe).parents[1]
    tables = [str(Path(path).relative_to(folder)) for path in snakemake.input.tables]
    notes = [Path(path).read_text("utf-8").strip() for path in snakemake.input.notes]
    recipe = Recipe(figure, tuple(tables), tuple(notes))
    save(draw_recipe(recipe, folder), figure, pdf=output.pdf, png=output.png, csv=output.csv)
    write_text(output.recipe, to_json(recipe))
