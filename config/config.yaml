# yaml-language-server: $schema=schema.json
#
# Both papers at full size, and our extensions. README.md in this folder explains every key.
# Settings that are left out take the paper's defaults: n = 100, p = m = k = 200, q = 50, σ² = 1
# and SNR 10.
seed: 0
claims: true

experiments:
  oracle:
    p: 3000
    q: 900
    score: task
    predictors: [rp, oracle]
    sweep:
      n: {from: 250, to: 8200, points: 300, scale: log}
    simulation:
      designs: 50
      sweep:
        n: [250, 350, 480, 620, 740, 820, 870, 900, 930, 980, 1080, 1300, 1700, 2200, 2650,
            3300, 3800, 4800, 6300, 8200]

  peak:  # Figure 1's n = q, as p grows
    predictors: [rp, oracle, ofp, eep]
    together: true
    sweep:
      p: [100, 200, 400, 800, 800]
      q: &columns [30, 60, 120, 240, 240]
      n: *columns
      snr: [10, 10, 10, 10, 2]

  samples: &samples
    p: 600
    q: 300
    predictors: &predictors [rp, ofp, eep, bayes]
    sweep:
      n: [100, 120, 145, 175, 210, 250, 280, 300, 320, 360, 420, 490, 560]
    simulation: &simulation {designs: 100, tasks: 60}  # designs share tasks in pairs: 3000 in all
  rank: &rank
    predictors: *predictors
    sweep:
      m: [20, 40, 60, 80, 90, 100, 110, 120, 150, 200, 260, 330, 400]
    simulation: *simulation
  width: &width
    predictors: *predictors
    sweep:
      k: [1, 10, 20, 30, 40, 45, 50, 55, 65, 80, 100, 125, 150, 175, 200]
    simulation: *simulation

  samples_few_features: {<<: *samples, q: 50}
  rank_many_features: {<<: *rank, q: 300}
  width_many_features: {<<: *width, q: 150}

  features:
    predictors: *predictors
    sweep:
      q: [1, 20, 40, 60, 80, 100, 120, 150, 200, 250, 300, 350, 400]
    simulation: *simulation
  snr:
    q: 150
    predictors: *predictors
    sweep:
      snr: {from: 1.6, to: 20, points: 12}
    simulation: *simulation
  correlation:
    q: 150
    predictors: *predictors
    sweep:
      rho: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95]
    simulation: *simulation
  features_low_snr: {snr: 2, sweep: {q: [1, 100, 200, 400]}}
  correlation_low_snr: {snr: 2, q: 150, sweep: {rho: [0, 0.5, 0.8, 0.95]}}

  structure:
    <<: &aligned {covariance: ar, rho: 0, predictors: [eep], record: [alignment]}
    sweep: {snr: [25, 0.5], q: [50, 150]}
  bias_only: {<<: *aligned, weights: [1, 0, 0], sweep: {q: [50, 150]}}
  variance_only: {<<: *aligned, weights: [0, 0, 1], sweep: {q: [50, 150]}}
  uninformative: {<<: *aligned, weights: [1, 0, 0], features: identity}

  upstream:
    feature_scale: 0.0707107  # 1/√p, for upstream tasks of unit norm
    predictors: [rp, eep]
    repeats: 5
    sweep:
      n_pre: [220, 280, 400, 600, 1000, 2000, 4000]
      sigma_pre: [0.25, 0.5, 1]
      prior: [known, ols, noise_aware]
  upstream_unscaled:
    predictors: [rp, eep]
    prior: ols
    sweep:
      n_pre: [220, 400, 1000]

  minimax:
    predictors: [rp, eep]
    sweep:
      q: [20, 60, 80, 100, 120, 150, 200, 300]
      objective: [average, worst]
      score: [average, worst]
    simulation: {designs: 60, tasks: 30}

  selection:
    covariance: power_law
    rho: 0
    predictors: [spectrum]
    weights: [1, 0, 0]
    record: [selection]
    sweep:
      support: {from: 20, to: 200, points: 19}
  spectrum:
    covariance: power_law
    rho: 0
    predictors: [rp, pcr, relaxation, spectrum, eep]
    sweep:
      support: {from: 20, to: 200, points: 19}

  concentration_in_n:
    score: task
    predictors: [rp, eep]
    together: true
    sweep:
      n: [25, 50, 100, 200, 400]
      p: [50, 100, 200, 400, 800]
      q: [40, 80, 160, 320, 640]
    simulation: {designs: 100}
  concentration_in_q:
    n: 200
    p: 400
    predictors: [rp]
    sweep:
      q: [3, 6, 12, 25, 50, 100, 200]
    simulation: {designs: 40, tasks: 100}

  convergence:
    n: 10
    p: 20
    q: 5
    snr: 5
    predictors: [ofp, eep]
    sweep:
      solver: [auto, adam]

  isotropic_projections: &projections
    n: 200
    p: 400
    q: 1
    snr: 1
    rho: 0
    covariance: identity
    score: task
    predictors: [projection]
    sweep:
      k: {from: 10, to: 800, points: 159}
    simulation:
      designs: 40
      sweep:
        k: [10, 40, 70, 100, 130, 160, 240, 280, 340, 420, 520, 650, 800]
  decaying_projections: {<<: *projections, covariance: power_law, snr: 3}

  # Beyond the paper. Algorithm 1 covers none of this, so these name their solver.
  shift:
    <<: &beyond {p: 120, n: 60, q: 30, snr: 3, covariance: ar, predictors: *predictors,
                 solver: auto, simulation: {designs: 60, tasks: 20}}
    test_covariance: ar
    sweep:
      test_covariance_rho: [-0.8, -0.6, -0.4, -0.2, 0, 0.25, 0.5, 0.65, 0.8]
      chosen_for.shift: &knowing [null, [0]]
  shift_width:
    <<: *beyond
    test_covariance: ar
    test_covariance_rho: -0.5
    sweep:
      k: [5, 15, 30, 45, 70, 120]
      chosen_for.shift: *knowing
  shift_singular:
    <<: *beyond
    covariance: wishart
    m: 90
    jitter: 0
    test_covariance: identity
    sweep:
      n: [15, 30, 45, 60, 70, 90, 115, 140, 180]
      chosen_for.shift: *knowing
  outside:
    <<: *beyond
    sweep:
      scored_on.outside: [0, 0.1, 0.2, 0.4, 0.6, 0.8, 1]
  other_snr:
    <<: *beyond
    q: 90
    sweep:
      scored_on.snr: [0.3, 0.6, 1.2, 3, 6, 12]
  other_upstream:
    <<: *beyond
    feature_scale: 0.0912871  # 1/√p
    predictors: [rp, ofp, eep]
    prior: noise_aware
    n_pre: 480
    upstream_covariance: power_law
    sweep:
      upstream_decay: [0, 0.5, 1, 1.5, 2, 3]

  shared_sizes:
    <<: *beyond
    covariance: wishart
    predictors: [eep]
    sweep:
      n: &sizes [20, 35, 50, 65, 80, 100]
      chosen_for.n: [null, *sizes, [100]]
  environments:
    <<: *beyond
    predictors: [eep]
    diversity: 0.9
    environment_rank: 30
    together: true
    sweep:  # each task's own optimum, their joint one, and that for their mean Σ
      environment: [1, 2, 3, 1, 2, 3, 1, 2, 3]
      chosen_for.environment: [null, null, null, &all [1, 2, 3], *all, *all, null, null, null]
      chosen_for.diversity: [null, null, null, null, null, null, [0], [0], [0]]

  ridge:
    <<: *beyond
    sweep:
      n: [15, 30, 45, 60, 80, 100, 120, 140, 170, 200, 240]
      ridge: &ridges [0, best]
  ridge_width:
    <<: *beyond
    sweep:
      k: [2, 10, 20, 30, 45, 60]
      ridge: *ridges
  ridge_worst:
    <<: *beyond
    objective: worst
    predictors: [rp, ofp, eep]
    sweep:
      q: [10, 30, 50, 70, 100, 150]
      ridge: *ridges

  random_features:
    <<: *beyond
    predictors: [rp, ofp, eep]
    sweep:
      random_features: [15, 30, 45, 60, 80, 120, 200, 400]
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
      - {experiment: samples, x: p/n, xscale: log, title: "p = 600, q = 300"}
      - {experiment: rank, title: "q = 50"}
      - {experiment: width, title: "q = 50"}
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
      - {experiment: samples_few_features, x: p/n, xscale: log, title: "p = 600, q = 50"}
      - {experiment: rank_many_features, title: "q = 300"}
      - {experiment: width_many_features, title: "q = 150"}
    bars: spread
    caption: Figure 2 with q on the other side of n.
  figure_6:
    experiments:
      - features
      - {experiment: snr, title: "q = 150"}
      - {experiment: correlation, title: "q = 150"}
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
    caption: Algorithm 1 on a small problem (p = 20), above the optimum that the fast solvers return.
  double_descent:
    experiments:
      - {experiment: isotropic_projections, x: k/n, ymax: 6, title: isotropic Σ}
      - {experiment: decaying_projections, x: k/n, ymax: 14, title: "eigenvalues of Σ ∝ 1/i, SNR 3"}
    quantities: [[total, semiclassical_bias, noise_variance]]
    yscale: linear
    caption: >-
      Least squares on k random projections, with n = 200 and 400 covariates. B + V_X and V_X,ε are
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
