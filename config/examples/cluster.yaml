# yaml-language-server: $schema=../schema.json
#
# Figure 2's sweeps in n and k at 25 times the size, over 20 independent problems. It is meant for
# Slurm with GPUs: snakemake --profile profiles/slurm --sdm conda --configfile THIS_FILE
device: cuda

experiments:
  samples: &large
    p: 5000
    q: 1250
    n: 2500
    repeats: 20
    predictors: [rp, ofp, eep, bayes]
    sweep:
      n: {from: 500, to: 4700, points: 12, scale: log}
    simulation: {designs: 40}
  width:
    <<: *large
    predictors: [rp, eep]
    sweep:
      k: [25, 250, 500, 1000, 1250, 1500, 2500]

figures:
  large:
    experiments: [{experiment: samples, x: p/n, xscale: log}, width]
    caption: RP, OFP and EEP at p = 5000. Bands and bars are standard errors over 20 problems.
