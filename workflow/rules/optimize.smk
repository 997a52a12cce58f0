rule optimize:
    """Choose each predictor's (B̂, λ), and compute its asymptotic risk."""
    input:
        unpack(inputs("optimize")),
    output:
        archive=archive_of("optimize"),
    log:
        log_of("optimize"),
    priority: 1
    conda:
        environment("optimize")
    threads: cores("optimize")
    resources:
        **needs("optimize"),
    params:
        settings=settings("optimize"),
    script:
        "../scripts/optimize.py"
