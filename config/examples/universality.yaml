# yaml-language-server: $schema=../schema.json
#
# Does the theory hold for rows that are not Gaussian? counts.npz has 600 synthetic rows of 80 counts,
# which differ in their totals as texts differ in length. With numpy.random.default_rng(0) as g, they
# are g.poisson(g.gamma(4, 0.25, (600, 1)) * g.gamma(2, 0.5, 80)).
experiments:
  entries: &entries
    p: 80
    q: 20
    snr: 3
    predictors: [rp, eep]
    sweep:
      n: &sizes [10, 20, 30, 40, 50, 60]
      design: [gaussian, rademacher, student]
    simulation: {designs: 100}
  counts:
    <<: *entries
    rows_file: config/examples/counts.npz
    sweep: {n: *sizes, design: [gaussian, rows]}

figures:
  universality:
    experiments:
      - {experiment: entries, title: independent entries}
      - {experiment: counts, title: rows of counts}
    quantities: [total]
