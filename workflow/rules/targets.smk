# Names for single results, as in `snakemake plot_figure_2`. These rules only ask for files.

for name in STUDY.experiments:

    rule:
        name:
            f"table_{name}"
        input:
            outputs_of("collect", experiment=name),


for name in STUDY.datasets:

    rule:
        name:
            f"transfer_{name}"
        input:
            outputs_of("export", dataset=name),
            outputs_of("predict", dataset=predicted_datasets([name])),


for name in FIGURE_NAMES:

    rule:
        name:
            f"plot_{name}"
        input:
            outputs_of("figure", figure=name),
