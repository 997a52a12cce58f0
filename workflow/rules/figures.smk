# The files that keep plain names: tidy tables, figures, a data set's results, the claims table and
# the record of the run. Each job has a rule of its own name, such as plot_figure_2.

for job in PLAN.final:

    rule:
        name:
            RULE_NAMES[job.stage].format(job.name)
        input:
            **inputs_of(job),
        output:
            **reported(job),
        log:
            f"{LOGS}/{job.name}/{job.stage}.log",
        localrule: True
        conda:
            environment(job.stage)
        threads: job.cost.threads
        resources:
            **needs(job.stage, job),
        params:
            settings=job.settings,
            file=f"{job.stage}.py",
            key=job.key,
        script:
            "../scripts/{params.file}"
