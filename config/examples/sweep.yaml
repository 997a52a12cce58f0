# yaml-language-server: $schema=../schema.json
#
# A new sweep with its figure, in seconds: what transfer gains as the spectrum of Σ decays faster.
experiments:
  decay:
    covariance: power_law
    q: 120
    predictors: [rp, ofp, eep, bayes]
    sweep:
      decay: {from: 0, to: 2, points: 9}
    simulation: {designs: 40}
