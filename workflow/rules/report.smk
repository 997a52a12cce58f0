# The claims table and the record of the run, which complete the HTML report.


report: "../report/workflow.rst"


for job in PLAN.of("claims"):

    rule:
        name:
            "claims"
        input:
            **inputs_of(job),
        output:
            **reported(job, "page", "Claims"),
        log:
            f"{LOGS}/{job.name}/claims.log",
        localrule: True
        conda:
            environment("claims")
        threads: job.cost.threads
        resources:
            **needs("claims", job),
        params:
            settings=job.settings,
            key=job.key,
        script:
            "../scripts/claims.py"


for job in PLAN.of("overview"):

    rule:
        name:
            "overview"
        input:
            **inputs_of(job),
        output:
            **reported(job, "page", "Settings"),
        log:
            f"{LOGS}/{job.name}/overview.log",
        localrule: True
        conda:
            environment("overview")
        threads: job.cost.threads
        resources:
            **needs("overview", job),
        params:
            settings=job.settings,
            key=job.key,
        script:
            "../scripts/overview.py"
