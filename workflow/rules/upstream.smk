rule upstream:
    """Draw the upstream tasks' data, and estimate B⋆ from them by OLS."""
    input:
        unpack(inputs("upstream")),
    output:
        archive=CACHE + "/{experiment}/upstream-{key}.npz",
    log:
        LOGS + "/{experiment}/upstream-{key}.log",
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
