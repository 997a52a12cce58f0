# yaml-language-server: $schema=../schema.json
#
# How does the risk fall with n when Σ's spectrum is a power law, and p is far above n? A diagonal Σ
# is never written out as a matrix, so p = 100,000 fits a laptop.
experiments:
  scaling:
    p: 100000
    q: 20
    covariance: power_law
    decay: 1.5
    rho: 0
    noise_variance: 0.01
    snr: 100
    predictors: [rp, eep]
    sweep:
      n: {from: 10, to: 10000, points: 10, scale: log}
    simulation: {designs: 12, tasks: 10, sweep: {n: [10, 46, 215]}}

figures:
  scaling_law:
    experiments: [{experiment: scaling, title: "p = 100,000, q = 20, decay 1.5"}]
    caption: RP's bias falls as a power of n. EEP removes it once n exceeds q.
