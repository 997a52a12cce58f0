# yaml-language-server: $schema=../schema.json
#
# Real data that needs no download: predict each centre pixel of a patch of a photograph from the
# ring around it. For your own table, replace `example` with the lines below it.
datasets:
  photographs:
    example: photographs
    # file: data/measurements.csv
    # targets: ["yield_*"]
    # ignore: [sample_id]
