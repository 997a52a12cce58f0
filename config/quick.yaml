# yaml-language-server: $schema=schema.json
#
# Every figure of config.yaml at reduced size, in about a minute. Results go to figures/quick/.
seed: 0
claims: true
reduced: true

experiments:
  oracle:
    p: 300
    q: 90
    feature_scale: 3.16228  # √(3000/p): without it the second peak vanishes at this size
    score: task
    predictors: [rp, oracle]
    sweep:
      n: {from: 25, to: 820, points: 100, scale: log}
    simulation:
      designs: 50
      sweep:
        n: [25, 45, 70, 90, 110, 160, 240, 380, 550, 820]

  samples: &samples
    p: 180
    q: 90
    predictors: &predictors [rp, ofp, eep, bayes]
    sweep:
      n: [30, 45, 65, 90, 115, 140, 165]
    simulation: &simulation {designs: 40, tasks: 20}
  rank: &rank
    <<: &small {n: 40, p: 80, q: 20, predictors: *predictors, simulation: *simulation}
    sweep:
      m: [8, 24, 40, 56, 80, 160]
  width: &width
    <<: *small
    sweep:
      k: [1, 10, 20, 30, 50, 80]

  samples_few_features: {<<: *samples, q: 15}
  rank_many_features: {<<: *rank, q: 120}
  width_many_features: {<<: *width, q: 60}

  features: {<<: *small, sweep: {q: [1, 20, 40, 60, 100, 160]}}
  snr: {<<: *small, q: 60, sweep: {snr: [1.6, 5, 10, 15, 20]}}
  correlation: {<<: *small, q: 60, sweep: {rho: [0, 0.3, 0.6, 0.8, 0.95]}}

  structure:
    <<: &aligned {n: 40, p: 80, covariance: ar, rho: 0, predictors: [eep], record: [alignment]}
    sweep: {snr: [25, 0.5], q: [20, 60]}
  bias_only: {<<: *aligned, weights: [1, 0, 0], sweep: {q: [20, 60]}}
  variance_only: {<<: *aligned, weights: [0, 0, 1], sweep: {q: [20, 60]}}
  uninformative: {<<: *aligned, weights: [1, 0, 0], features: identity}

  upstream:
    <<: *small
    feature_scale: 0.111803  # 1/√p
    predictors: [rp, eep]
    simulation: null
    repeats: 4
    sweep:
      n_pre: [90, 160, 400, 1600]
      sigma_pre: [0.25, 0.5, 1]
      prior: [known, ols, noise_aware]

  minimax:
    <<: *small
    predictors: [rp, eep]
    sweep:
      q: [10, 30, 45, 60, 120]
      objective: [average, worst]
      score: [average, worst]

  selection:
    <<: &decaying {n: 40, p: 80, q: 20, covariance: power_law, rho: 0}
    predictors: [spectrum]
    weights: [1, 0, 0]
    record: [selection]
    sweep: &support
      support: {from: 8, to: 80, points: 10}
  spectrum:
    <<: *decaying
    predictors: [rp, pcr, relaxation, spectrum, eep]
    sweep: *support

  concentration_in_n:
    score: task
    predictors: [rp, eep]
    together: true
    sweep:
      n: [15, 30, 60, 120]
      p: [30, 60, 120, 240]
      q: [24, 48, 96, 192]
    simulation: {designs: 60}
  concentration_in_q:
    predictors: [rp]
    sweep:
      q: [3, 10, 30, 100]
    simulation: {designs: 20, tasks: 50}

  convergence:
    n: 4
    p: 8
    q: 2
    snr: 2
    predictors: [ofp, eep]
    sweep:
      solver: [auto, adam]

  isotropic_projections: &projections
    n: 60
    p: 120
    q: 1
    snr: 1
    rho: 0
    covariance: identity
    score: task
    predictors: [projection]
    sweep:
      k: {from: 3, to: 240, points: 80}
    simulation:
      designs: 40
      sweep:
        k: [3, 15, 30, 42, 81, 120, 180, 240]
  decaying_projections: {<<: *projections, covariance: power_law, snr: 3}

figures:
  figure_1:
    experiments: [{experiment: oracle, x: p/n, xscale: log, ymax: 1000}]
    transpose: true
    caption: >-
      RP against the oracle B̂ = B⋆ with λ = λ_α = 1 and λ_β = 0, for one task. They coincide for
      n > p, and diverge at n = p. The oracle's variance peaks again at n = q.
  figure_2:
    experiments: &sweeps
      - {experiment: samples, x: p/n, xscale: log, title: "p = 180, q = 90"}
      - {experiment: rank, title: "q = 20"}
      - {experiment: width, title: "q = 20"}
    bars: spread
    caption: >-
      RP, OFP and EEP against the sample size, the approximate rank m of Σ, and the width k of B̂.
  figure_3:
    kind: alignment
    experiments: [structure]
    caption: >-
      Eigenvectors of the optimal B̂B̂ᵀ against those of B⋆B⋆ᵀ and of Σ, and its eigenvalues, at high
      and low SNR.
  figure_4:
    experiments: *sweeps
    quantities: [bias, data_variance, noise_variance]
    transpose: true
    caption: The fine-grained components of the risk, along the three sweeps of Figure 2.
  figure_5:
    experiments:
      - {experiment: samples_few_features, x: p/n, xscale: log, title: "p = 180, q = 15"}
      - {experiment: rank_many_features, title: "q = 120"}
      - {experiment: width_many_features, title: "q = 60"}
    bars: spread
    caption: Figure 2 with q on the other side of n.
  figure_6:
    experiments:
      - features
      - {experiment: snr, title: "q = 60"}
      - {experiment: correlation, title: "q = 60"}
    bars: spread
    caption: RP, OFP and EEP against the width q of B⋆, the SNR, and the correlation ϱ within B⋆.
  figure_7:
    kind: alignment
    experiments:
      - {experiment: bias_only, title: bias only}
      - {experiment: variance_only, title: variance only}
    caption: Figure 3 for the representations that minimise the bias alone, and the variance alone.
  figure_8:
    kind: alignment
    experiments: [{experiment: uninformative, title: bias only}]
    caption: The least-bias representation for B⋆ = I follows the top eigenvectors of Σ.
  upstream:
    kind: upstream
    experiments: [upstream]
    caption: >-
      Above, the errors of upstream OLS beside Theorem H.1's rate. Below, the plug-in EEP forecasts a
      near-optimal risk however scarce the data, and the noise-aware EEP forecasts its true risk.
  minimax:
    experiments:
      - {experiment: minimax, where: {score: average}, title: average over tasks}
      - {experiment: minimax, where: {score: worst}, title: worst task}
    quantities: [total]
    caption: The average and the worst-case risk, of the optimum for each of the two objectives.
  spectrum:
    kind: spectrum
    experiments: [selection, spectrum]
    caption: >-
      Theorem 5.1's passage from hard to soft selection as h₁ crosses n, and the risk of
      representations aligned with Σ beside that of EEP.
  concentration:
    kind: concentration
    experiments:
      - {experiment: concentration_in_n, title: "one task, p = 2n (Theorem 3.3)"}
      - {experiment: concentration_in_q, title: "over tasks (Proposition 4.7)"}
    caption: How far the simulated risk lies from the asymptotic one, beside the stated rates.
  convergence:
    kind: convergence
    experiments: [convergence]
    caption: Algorithm 1 on a small problem (p = 8), above the optimum that the fast solvers return.
  double_descent:
    experiments:
      - {experiment: isotropic_projections, x: k/n, ymax: 6, title: isotropic Σ}
      - {experiment: decaying_projections, x: k/n, ymax: 14, title: "eigenvalues of Σ ∝ 1/i, SNR 3"}
    quantities: [[total, semiclassical_bias, noise_variance]]
    yscale: linear
    caption: >-
      Least squares on k random projections, with n = 60 and 120 covariates. B + V_X and V_X,ε are
      the bias and the variance of the lecture notes. Only the decaying spectrum has a first descent.
