rule simulate:
    """Monte Carlo of the risk, for one block of designs."""
    input:
        unpack(inputs("simulate")),
    output:
        archive=CACHE + "/{experiment}/simulate-{key}.npz",
    log:
        LOGS + "/{experiment}/simulate-{key}.log",
    conda:
        environment("simulate")
    threads: cores("simulate")
    resources:
        **needs("simulate"),
    params:
        settings=settings("simulate"),
    script:
        "../scripts/simulate.py"
