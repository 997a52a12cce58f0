# yaml-language-server: $schema=../schema.json
#
# How many upstream rows and tasks do I need? New tasks lie in a space of q = 10 dimensions, among
# p = 100 covariates. Upstream tasks are drawn like new ones, and have the same noise.
experiments:
  needs:
    p: 100
    n: 40
    q: 10
    snr: 3
    predictors: [rp, eep]
    prior: noise_aware
    repeats: 3
    sweep:
      n_pre: {from: 10, to: 10000, points: 7, scale: log}
      upstream_tasks: {from: 2, to: 128, points: 7, scale: log}

figures:
  upstream_needs:
    kind: heatmap
    experiments: [{experiment: needs, compare: eep / rp, title: "n = 40, p = 100, q = 10"}]
    caption: The share of RP's risk that pretraining leaves, by rows for each task and by tasks.
