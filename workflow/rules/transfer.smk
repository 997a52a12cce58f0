# A prior, a learning curve and a verdict for each of the user's data sets.

for job in PLAN.of("transfer"):

    rule:
        name:
            f"transfer_{job.name}"
        output:
            **reported(job, "verdict", "Your data"),
        log:
            f"{LOGS}/{job.name}/transfer.log",
        conda:
            environment("transfer")
        threads: job.cost.threads
        resources:
            **needs("transfer", job),
        params:
            settings=job.settings,
            key=job.key,
        script:
            "../scripts/transfer.py"
