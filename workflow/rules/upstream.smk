rule upstream:
    """Draw the upstream tasks' data, and estimate B⋆ from them by OLS."""
    input:
        unpack(inputs("upstream")),
    output:
        archive=archive_of("upstream"),
    log:
        log_of("upstream"),
    localrule: light("upstream")
    conda:
        environment("upstream")
    threads: cores("upstream")
    resources:
        **needs("upstream"),
    params:
        settings=settings("upstream"),
    script:
        "../scripts/upstream.py"
