channels:
  - conda-forge
dependencies:
  - python=3.13
  - numpy=2.5.4
  - pytorch=2.10.0=cuda*
