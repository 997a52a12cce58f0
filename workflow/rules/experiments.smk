# From an experiment's settings to its table: generate → upstream → optimize → simulate → collect.


rule generate:
    """Draw Σ and B⋆, or get them from the user's files."""
    input:
        files=files_at(matrix_paths),
    output:
        problems=f"{CACHE}/{{experiment}}/{{part}}/problems-{{digest}}.npz",
    log:
        f"{LOGS}/{{experiment}}/generate-{{part}}-{{digest}}.log",
    benchmark:
        f"{LOGS}/{{experiment}}/generate-{{part}}-{{digest}}.tsv"
    priority: longest_first
    localrule: always_light(generate_cost)
    conda:
        TORCH_CPU
    threads: threads_for(generate_cost)
    resources:
        mem_mb=memory_for(generate_cost),
        runtime=minutes_for(generate_cost),
    params:
        points=lambda wildcards: to_json(part(wildcards).matrix_points),
        contents=contents_of(matrix_paths),
        code=sources_for(
            generator_paths,
            "generate.py",
            "model",
            "study",
            "solvers/predictors.py",
            "data/matrices.py",
        ),
        versions=versions(TORCH_CPU, "numpy"),
        digest=digest_of("generate"),
    script:
        "../scripts/generate.py"


rule upstream:
    """Draw the upstream tasks' data, and estimate the tasks from them."""
    input:
        problems=problems_of_part,
    output:
        estimates=f"{CACHE}/{{experiment}}/{{part}}/estimates-{{digest}}.npz",
    log:
        f"{LOGS}/{{experiment}}/upstream-{{part}}-{{digest}}.log",
    benchmark:
        f"{LOGS}/{{experiment}}/upstream-{{part}}-{{digest}}.tsv"
    priority: longest_first
    localrule: always_light(upstream_cost)
    conda:
        TORCH_CPU
    threads: threads_for(upstream_cost)
    resources:
        mem_mb=memory_for(upstream_cost),
        runtime=minutes_for(upstream_cost),
    params:
        points=lambda wildcards: to_json(part(wildcards).upstream_points),
        code=sources("upstream.py", "model", "theory", "upstream", "study", "solvers/predictors.py"),
        versions=versions(TORCH_CPU, "numpy", "torch"),
        digest=digest_of("upstream"),
    script:
        "../scripts/upstream.py"


rule optimize:
    """Choose each predictor's (B̂, λ), and compute its asymptotic risk."""
    input:
        problems=problems_of_part,
        estimates=estimates_if_used,
        files=files_at(predictor_paths),
    output:
        solutions=f"{CACHE}/{{experiment}}/{{part}}/solutions-{{digest}}.npz",
    log:
        f"{LOGS}/{{experiment}}/optimize-{{part}}-{{digest}}.log",
    benchmark:
        f"{LOGS}/{{experiment}}/optimize-{{part}}-{{digest}}.tsv"
    priority: longest_first
    conda:
        TORCH_ON_DEVICE
    threads: threads_for(optimize_cost)
    resources:
        **card_for(optimize_cost),
        mem_mb=memory_for(optimize_cost),
        runtime=minutes_for(optimize_cost),
    params:
        cases=lambda wildcards: to_json(part(wildcards).solved),
        record=lambda wildcards: STUDY.experiments[wildcards.experiment].record,
        device=STUDY.device,
        contents=contents_of(predictor_paths),
        code=sources_for(
            predictor_paths, "optimize.py", "model", "theory", "solvers", "upstream", "study"
        ),
        versions=versions(TORCH_ON_DEVICE, "numpy", "torch"),
        digest=digest_of("optimize"),
    script:
        "../scripts/optimize.py"


rule simulate:
    """Estimate each predictor's risk by Monte Carlo, on one block of the designs."""
    input:
        problems=problems_of_part,
        solutions=solutions_of_part,
    output:
        tallies=f"{CACHE}/{{experiment}}/{{part}}/tallies-{{block}}-{{digest}}.npz",
    log:
        f"{LOGS}/{{experiment}}/simulate-{{part}}-{{block}}-{{digest}}.log",
    benchmark:
        f"{LOGS}/{{experiment}}/simulate-{{part}}-{{block}}-{{digest}}.tsv"
    priority: longest_first
    conda:
        TORCH_ON_DEVICE
    threads: threads_for(simulate_cost)
    resources:
        **card_for(simulate_cost),
        mem_mb=memory_for(simulate_cost),
        runtime=minutes_for(simulate_cost),
    params:
        cases=lambda wildcards: to_json(part(wildcards).simulated),
        simulation=lambda wildcards: to_json(part(wildcards).simulation_settings),
        device=STUDY.device,
        code=sources(
            "simulate.py", "model", "theory", "simulation", "study", "solvers/predictors.py"
        ),
        versions=versions(TORCH_ON_DEVICE, "numpy", "torch"),
        digest=digest_of("simulate"),
    script:
        "../scripts/simulate.py"


rule collect:
    """Join an experiment's jobs into its tidy table, its matrices and the record of its settings."""
    input:
        problems=problems_of_experiment,
        solutions=solutions_of_experiment,
        tallies=tallies_of_experiment,
        trigger=unless_stamped("collect"),
    output:
        table=update(f"{RESULTS}/tables/{{experiment}}.csv"),
        arrays=update(f"{RESULTS}/tables/{{experiment}}.npz"),
        record=update(f"{RESULTS}/tables/{{experiment}}.json"),
        stamp=f"{STAMPS}/collect-{{experiment}}.txt",
    log:
        f"{LOGS}/{{experiment}}/collect.log",
    benchmark:
        f"{LOGS}/{{experiment}}/collect.tsv"
    localrule: True
    conda:
        PLOTTING
    resources:
        mem_mb=memory_for(table_cost),
        runtime=minutes_for(table_cost),
    params:
        grid=lambda wildcards: to_json(STUDY.grids[wildcards.experiment]),
        settings=experiment_settings,
        code=sources(
            "collect.py", "model", "simulation", "study", "study/tables", "solvers/predictors.py"
        ),
        versions=versions(PLOTTING, "numpy"),
        digest=digest_of("collect"),
    script:
        "../scripts/collect.py"
