# Tidy tables, and the figures drawn from them. Each has a rule of its own name.

for job in PLAN.of("collect"):

    rule:
        name:
            f"table_{job.name}"
        input:
            **inputs_of(job),
        output:
            **job.outputs,
        log:
            f"{LOGS}/{job.name}/collect.log",
        localrule: True
        conda:
            environment("collect")
        threads: job.cost.threads
        resources:
            **needs("collect", job),
        params:
            settings=job.settings,
            key=job.key,
        script:
            "../scripts/collect.py"


for job in PLAN.of("figure"):

    rule:
        name:
            f"plot_{job.name}"
        input:
            **inputs_of(job),
        output:
            **reported(job, "png", "Figures"),
        log:
            f"{LOGS}/{job.name}/figure.log",
        localrule: True
        conda:
            environment("figure")
        threads: job.cost.threads
        resources:
            **needs("figure", job),
        params:
            settings=job.settings,
            key=job.key,
        script:
            "../scripts/figure.py"
