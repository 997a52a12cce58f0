rule transfer:
    """Pretrain on a user's data set, and measure on held-out tasks whether that helps."""
    output:
        archive=archive_of("transfer"),
    log:
        log_of("transfer"),
    conda:
        environment("transfer")
    threads: cores("transfer")
    resources:
        **needs("transfer"),
    params:
        settings=settings("transfer"),
    script:
        "../scripts/transfer.py"
