# What Snakemake's HTML report shows of each stage: which output, and under which heading.
IN_REPORT = {
    "figure": ("png", "Figures"),
    "export": ("verdict", "Your data"),
    "claims": ("page", "Claims"),
    "overview": ("page", "Settings"),
}


report: "../report/workflow.rst"
