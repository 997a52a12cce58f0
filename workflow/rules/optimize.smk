rule optimize:
    """Choose each predictor's (B̂, λ), and compute its asymptotic risk."""
    input:
        unpack(inputs("optimize")),
    output:
        archive=archive_of("optimize"),
    log:
        log_of("optimize"),
    conda:
        environment("optimize")
    priority: 1
    threads: cores("optimize")
    resources:
        **needs("optimize"),
    params:
        settings=settings("optimize"),
    script:
        "../scripts/optimize.py"
