# From a user's table to a prior, a verdict and predictions: transfer → export, predict.

FEW_SHOT_CODE = ("settings.py", "data", "few_shot", "model", "theory", "solvers", "study")
FEW_SHOT_LIBRARIES = (
    *("numpy", "torch", "scipy", "scikit-learn"),
    *("pandas", "pyarrow", "python-calamine", "pillow"),
)


rule transfer:
    """Pretrain on a user's tasks, and measure on held-out tasks and rows whether that helps."""
    input:
        table=files_at(dataset_paths),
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
        dataset=assessed_settings,
        contents=contents_of(dataset_paths),
        seed=STUDY.seed,
        code=sources("transfer.py", *FEW_SHOT_CODE),
        versions=versions(TORCH_CPU, *FEW_SHOT_LIBRARIES),
        digest=digest_of("transfer"),
    script:
        "../scripts/transfer.py"


rule export:
    """Write a data set's prior, learning curve, summary and verdict under their plain names."""
    input:
        assessment=lambda wildcards: cached("transfer", dataset=wildcards.dataset),
        trigger=unless_stamped("export"),
    output:
        prior=update(f"{RESULTS}/datasets/{{dataset}}/prior.npz"),
        learning_curve=update(f"{RESULTS}/datasets/{{dataset}}/learning_curve.csv"),
        learnt=update(f"{RESULTS}/datasets/{{dataset}}/learnt.csv"),
        learnt_arrays=update(f"{RESULTS}/datasets/{{dataset}}/learnt.npz"),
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
        code=sources("export.py", "study", "study/tables"),
        versions=versions(PLOTTING, "numpy"),
        digest=digest_of("export"),
    script:
        "../scripts/export.py"


rule predict:
    """Write every row of a user's table back, with a prediction and an interval."""
    input:
        table=files_at(paths_to_predict),
        assessment=lambda wildcards: cached("transfer", dataset=wildcards.dataset),
        trigger=unless_stamped("predict"),
    output:
        predictions=update(f"{RESULTS}/datasets/{{dataset}}/predictions.csv"),
        stamp=f"{STAMPS}/predict-{{dataset}}.txt",
    log:
        f"{LOGS}/{{dataset}}/predict.log",
    benchmark:
        f"{LOGS}/{{dataset}}/predict.tsv"
    conda:
        TORCH_CPU
    threads: threads_for(predict_cost)
    resources:
        mem_mb=memory_for(predict_cost),
        runtime=minutes_for(predict_cost),
    params:
        dataset=lambda wildcards: dataset(wildcards).model_dump_json(),
        contents=contents_of(paths_to_predict),
        code=sources("predict.py", *FEW_SHOT_CODE),
        versions=versions(TORCH_CPU, *FEW_SHOT_LIBRARIES),
        digest=digest_of("predict"),
    script:
        "../scripts/predict.py"
