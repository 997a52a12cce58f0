# From a user's table to a prior, a learning curve and a verdict: transfer → export.


rule transfer:
    """Pretrain on a user's tasks, and measure on held-out tasks and rows whether that helps."""
    input:
        table=lambda wildcards: users_files(dataset_paths(wildcards)),
    output:
        assessment=f"{CACHE}/{{dataset}}/assessment-{{digest}}.npz",
    log:
        f"{LOGS}/{{dataset}}/transfer-{{digest}}.log",
    benchmark:
        f"{LOGS}/{{dataset}}/transfer-{{digest}}.tsv"
    conda:
        TORCH_CPU
    threads: threads_for(transfer_cost)
    resources:
        mem_mb=memory_for(transfer_cost),
        runtime=minutes_for(transfer_cost),
    params:
        dataset=lambda wildcards: dataset(wildcards).model_dump_json(),
        contents=dataset_contents,
        seed=STUDY.seed,
        code=sources(
            "transfer.py",
            "settings.py",
            "data",
            "few_shot",
            "model",
            "theory",
            "solvers",
            "upstream",
            "study",
        ),
        versions=versions(
            TORCH_CPU, "numpy", "torch", "scipy", "scikit-learn", "pandas", "pyarrow", "pillow"
        ),
        digest=digest_of("transfer"),
    script:
        "../scripts/transfer.py"


rule export:
    """Write a data set's prior, learning curve and verdict under their plain names."""
    input:
        assessment=lambda wildcards: cached("transfer", dataset=wildcards.dataset),
        trigger=unless_stamped("export"),
    output:
        prior=update(f"{RESULTS}/datasets/{{dataset}}/prior.npz"),
        curves=update(f"{RESULTS}/datasets/{{dataset}}/learning_curve.csv"),
        verdict=report(
            update(f"{RESULTS}/datasets/{{dataset}}/verdict.txt"),
            caption="../report/export.rst",
            category="Your data",
            labels={"name": "{dataset}"},
        ),
        record=update(f"{RESULTS}/datasets/{{dataset}}/settings.json"),
        stamp=f"{STAMPS}/export-{{dataset}}.txt",
    log:
        f"{LOGS}/{{dataset}}/export.log",
    benchmark:
        f"{LOGS}/{{dataset}}/export.tsv"
    localrule: True
    conda:
        PLOTTING
    resources:
        mem_mb=memory_for(small_cost),
        runtime=minutes_for(small_cost),
    params:
        settings=lambda wildcards: dataset(wildcards).model_dump_json(),
        code=sources("export.py", "study"),
        versions=versions(PLOTTING, "numpy"),
        digest=digest_of("export"),
    script:
        "../scripts/export.py"
