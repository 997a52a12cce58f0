# yaml-language-server: $schema=../schema.json
#
# A study whose Σ, B⋆, predictors and second figure all come from methods.py.
experiments:
  shrinkage:
    p: 60
    n: 30
    q: 20
    snr: 3
    covariance: config/examples/methods.py:blocks
    features: config/examples/methods.py:sparse
    predictors: [rp, eep, config/examples/methods.py:shrunk, config/examples/methods.py:diagonal]
    parameters: {correlation: 0.6}
    sweep:
      parameters.strength: {from: 0.001, to: 10, points: 9, scale: log}

figures:
  shrinkage:
    experiments: [shrinkage]
    quantities: [total]
  spectra:
    kind: config/examples/methods.py:spectra
    experiments: [shrinkage]
    parameters: {strength: 0.1}
