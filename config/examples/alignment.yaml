# yaml-language-server: $schema=../schema.json
#
# Does transfer matter more when the tasks avoid the directions in which the data vary?
style: tableau-colorblind10
size: [7, 3]

experiments:
  aligned: &aligned
    covariance: spiked
    spikes: 20
    features: aligned
    task_decay: 1
    sweep:
      alignment: {from: -2, to: 2, points: 9}
  by_strength:
    <<: *aligned
    predictors: [rp, eep]
    sweep:
      alignment: {from: -2, to: 2, points: 9}
      spike_strength: {from: 1, to: 100, points: 7, scale: log}

figures:
  alignment:
    experiments:
      - {experiment: aligned, title: 20 spikes of strength 10}
      - {experiment: by_strength, compare: rp - eep, title: the risk that EEP saves}
