# yaml-language-server: $schema=../schema.json
#
# Where does learning B̂ end to end beat knowing B⋆? OFP's risk over EEP's, by SNR and by q.
experiments:
  gain:
    predictors: [ofp, eep]
    sweep:
      snr: {from: 0.5, to: 50, points: 11, scale: log}
      q: {from: 20, to: 300, points: 15}

figures:
  phase_diagram:
    kind: heatmap
    experiments: [{experiment: gain, compare: ofp / eep, title: "n = 100, p = 200"}]
    caption: The risk of OFP over that of EEP, against the SNR and the width q of B⋆.
