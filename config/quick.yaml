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

  peak:  # Figure 1's n = q, as p grows
    predictors: [rp, oracle, ofp, eep]
    together: true
    sweep:
      p: [50, 100, 200, 200]
      q: &columns [15, 30, 60, 60]
      n: *columns
      snr: [10, 10, 10, 2]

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
  features_low_snr: {n: 40, p: 80, snr: 2, sweep: {q: [1, 160]}}
  correlation_low_snr: {n: 40, p: 80, snr: 2, q: 60, sweep: {rho: [0, 0.95]}}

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
  upstream_unscaled:
    {n: 40, p: 80, q: 20, predictors: [rp, eep], prior: ols, sweep: {n_pre: [88, 400]}}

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

  # Beyond the paper. Algorithm 1 covers none of this, so these name their solver.
  shift:
    <<: &beyond {p: 48, n: 24, q: 12, snr: 3, covariance: ar, predictors: *predictors,
                 solver: auto, simulation: {designs: 30, tasks: 20}}
    test_covariance: ar
    sweep:
      test_covariance_rho: [-0.8, -0.4, 0, 0.5, 0.8]
      chosen_for.shift: &knowing [null, [0]]
  shift_width:
    <<: *beyond
    test_covariance: ar
    test_covariance_rho: -0.5
    sweep:
      k: [6, 20, 48]
      chosen_for.shift: *knowing
  shift_singular:
    <<: *beyond
    covariance: wishart
    m: 36
    jitter: 0
    test_covariance: identity
    sweep:
      n: [10, 20, 60]
      chosen_for.shift: *knowing
  outside:
    <<: *beyond
    sweep:
      scored_on.outside: [0, 0.5, 1]
  other_snr:
    <<: *beyond
    q: 36
    sweep:
      scored_on.snr: [0.3, 3, 12]
  other_upstream:
    <<: *beyond
    feature_scale: 0.144338  # 1/√p
    predictors: [rp, ofp, eep]
    prior: noise_aware
    n_pre: 192
    upstream_covariance: power_law
    sweep:
      upstream_decay: [0, 1, 3]

  shared_sizes:
    <<: *beyond
    covariance: wishart
    predictors: [eep]
    sweep:
      n: &sizes [8, 16, 24, 32, 40]
      chosen_for.n: [null, *sizes, [40]]
  environments:
    <<: *beyond
    predictors: [eep]
    diversity: 0.9
    environment_rank: 12
    together: true
    sweep:  # each task's own optimum, their joint one, and that for their mean Σ
      environment: [1, 2, 3, 1, 2, 3, 1, 2, 3]
      chosen_for.environment: [null, null, null, &all [1, 2, 3], *all, *all, null, null, null]
      chosen_for.diversity: [null, null, null, null, null, null, [0], [0], [0]]

  ridge:
    <<: *beyond
    sweep:
      n: [12, 24, 36, 48, 64, 96]
      ridge: &ridges [0, best]
  ridge_width:
    <<: *beyond
    sweep:
      k: [6, 12, 24]
      ridge: *ridges
  ridge_worst:
    <<: *beyond
    objective: worst
    predictors: [rp, ofp, eep]
    sweep:
      q: [6, 24, 60]
      ridge: *ridges

  random_features:
    <<: *beyond
    predictors: [rp, ofp, eep]
    sweep:
      random_features: [12, 24, 48, 120]
      ridge: *ridges
      activation: [relu, tanh]

figures:
  figure_1:
    experiments:
      - {experiment: oracle, x: p/n, xscale: log, ymax: 1000, marks: {n = q: 3.33333}}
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
      Above, the errors of upstream OLS beside Theorem H.1's rate. Below, our own test, with B⋆
      scaled down to columns of unit norm: the plug-in EEP forecasts a near-optimal risk however
      scarce the data, and the noise-aware EEP forecasts its true risk.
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
  shift:
    experiments:
      - {experiment: shift, title: "AR(0.5) to another AR"}
      - {experiment: shift_width, title: "AR(0.5) to AR(−0.5)"}
      - {experiment: shift_singular, title: "singular Σ to I"}
    quantities: [total]
    caption: >-
      The risk on test rows with another covariance, of representations that were chosen for that
      covariance and of those that ignore it. In (c), test rows leave the range of Σ.
  mismatch:
    experiments:
      - {experiment: outside, title: other tasks}
      - {experiment: other_snr, xscale: log, title: chosen for SNR 3}
      - {experiment: other_upstream, title: other upstream rows}
    quantities: [total]
    caption: >-
      Representations that are scored on tasks outside the span of B⋆, or at another SNR, or whose
      B⋆ is estimated from upstream rows with a power-law covariance.
  shared:
    experiments:
      - {experiment: shared_sizes, title: a range of sample sizes}
      - {experiment: environments, title: tasks with covariances of their own}
    quantities: [total]
    caption: >-
      One EEP for several sample sizes, or for three tasks with covariances of their own, beside the
      optimum of each. Diversity 0 is the mean Σ.
  ridge:
    experiments:
      - {experiment: ridge, title: full width}
      - {experiment: ridge_width, title: limited width}
      - {experiment: ridge_worst, title: worst task}
    quantities: [total]
    caption: >-
      Each predictor without a ridge and with its best one. RP with its best ridge is optimally
      tuned ridge regression. On average and from width q on, EEP is then the Bayes ridge.
  random_features:
    experiments:
      - {experiment: random_features, xscale: log, where: {activation: relu}, title: ReLU}
      - {experiment: random_features, xscale: log, where: {activation: tanh}, title: tanh}
    quantities: [total]
    caption: >-
      The risk against the true function on nonlinear random features. Lines assume Gaussian
      equivalence, and markers simulate the nonlinear map itself.
