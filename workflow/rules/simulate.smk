rule simulate:
    """Monte Carlo of the risk, for one block of designs."""
    input:
        unpack(inputs("simulate")),
    output:
        archive=archive_of("simulate"),
    log:
        log_of("simulate"),
    conda:
        environment("simulate")
    threads: cores("simulate")
    resources:
        **needs("simulate"),
    params:
        settings=settings("simulate"),
    script:
        "../scripts/simulate.py"
