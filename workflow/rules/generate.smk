rule generate:
    """Draw or read Σ and B⋆."""
    output:
        archive=CACHE + "/{experiment}/generate-{key}.npz",
    log:
        LOGS + "/{experiment}/generate-{key}.log",
    localrule: light("generate")
    conda:
        environment("generate")
    threads: cores("generate")
    resources:
        **needs("generate"),
    params:
        settings=settings("generate"),
    script:
        "../scripts/generate.py"
