# From the tables to what a reader sees: figures, the claims table and the record of the run.


rule figure:
    """Draw one figure as PDF and PNG, and write every number in it as CSV."""
    input:
        tables=tables_of_figure,
        arrays=arrays_of_figure,
        notes=notes_of_figure,
        files=files_at(figure_paths),
        trigger=unless_stamped("figure"),
    output:
        pdf=update(f"{FIGURES}/{{figure}}.pdf"),
        png=report(
            update(f"{FIGURES}/{{figure}}.png"),
            caption="../report/figure.rst",
            category="Figures",
            labels={"name": "{figure}"},
        ),
        csv=update(f"{FIGURES}/{{figure}}.csv"),
        recipe=update(f"{RESULTS}/figures/{{figure}}.json"),
        stamp=f"{STAMPS}/figure-{{figure}}.txt",
    log:
        f"{LOGS}/{{figure}}/figure.log",
    benchmark:
        f"{LOGS}/{{figure}}/figure.tsv"
    localrule: True
    conda:
        figure_environment
    resources:
        mem_mb=memory_for(small_cost),
        runtime=minutes_for(small_cost),
    params:
        figure=lambda wildcards: to_json(figure(wildcards).settings(STUDY)),
        caption=lambda wildcards: figure(wildcards).caption,
        contents=contents_of(figure_paths),
        code=sources_for(
            drawing_paths,
            "figure.py",
            "study",
            "study/tables",
            "study/plots",
            "solvers/predictors.py",
        ),
        versions=lambda wildcards: versions(
            figure_environment(wildcards), "numpy", "pandas", "matplotlib"
        ),
        digest=digest_of("figure"),
    script:
        "../scripts/figure.py"


rule claims:
    """Check each claim of the papers against the tables. One that fails is a finding, not an error."""
    input:
        tables=expand(rules.collect.output.table, experiment=list(STUDY.experiments)),
        arrays=expand(rules.collect.output.arrays, experiment=list(STUDY.experiments)),
        trigger=unless_stamped("claims"),
    output:
        table=update(FOLDERS.claims),
        page=report(
            update(f"{RESULTS}/claims.html"),
            caption="../report/claims.rst",
            category="Claims",
            labels={"name": "claims"},
        ),
        stamp=f"{STAMPS}/claims.txt",
    log:
        f"{LOGS}/claims/claims.log",
    benchmark:
        f"{LOGS}/claims/claims.tsv"
    localrule: True
    conda:
        PLOTTING
    resources:
        mem_mb=memory_for(small_cost),
        runtime=minutes_for(small_cost),
    params:
        reduced=STUDY.reduced,
        code=sources("claims.py", "study", "study/tables", "study/claims"),
        versions=versions(PLOTTING, "numpy", "pandas"),
        digest=digest_of("claims"),
    script:
        "../scripts/claims.py"


rule overview:
    """Write a page with the seed, the device, the versions and every setting."""
    input:
        experiments=expand(rules.collect.output.record, experiment=list(STUDY.experiments)),
        datasets=expand(rules.export.output.record, dataset=list(STUDY.datasets)),
        trigger=unless_stamped("overview"),
    output:
        page=report(
            update(f"{RESULTS}/overview.html"),
            caption="../report/overview.rst",
            category="Settings",
            labels={"name": "overview"},
        ),
        stamp=f"{STAMPS}/overview.txt",
    log:
        f"{LOGS}/overview/overview.log",
    benchmark:
        f"{LOGS}/overview/overview.tsv"
    localrule: True
    conda:
        PLOTTING
    resources:
        mem_mb=memory_for(small_cost),
        runtime=minutes_for(small_cost),
    params:
        study=STUDY.model_dump(include={"seed", "device", "solver", "reduced"}),
        leftovers=lambda wildcards: LEFTOVERS,
        code=sources("overview.py", "study", "study/tables"),
        versions=versions(PLOTTING, "pandas"),
        digest=digest_of("overview"),
    script:
        "../scripts/overview.py"
