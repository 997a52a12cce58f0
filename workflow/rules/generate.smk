rule generate:
    """Draw or read Σ and B⋆."""
    output:
        archive=archive_of("generate"),
    log:
        log_of("generate"),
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
