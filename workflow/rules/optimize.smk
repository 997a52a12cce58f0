rule optimize:
    """Choose each predictor's (B̂, λ), and compute its asymptotic risk."""
    input:
        unpack(inputs("optimize")),
    output:
        archive=CACHE + "/{experiment}/optimize-{key}.npz",
    log:
        LOGS + "/{experiment}/optimize-{key}.log",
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
