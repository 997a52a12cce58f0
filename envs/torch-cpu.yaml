channels:
  - conda-forge
dependencies:
  - python=3.12.15
  - numpy=2.5.4
  - pandas=3.0.6
  - pytorch-cpu=2.13.0
  # For your own data and your own figures
  - matplotlib-base=3.11.2
  - narwhals=2.27.1
  - pillow=12.3.0
  - pyarrow=25.0.0
  - pydantic=2.14.1
  - python-calamine=0.6.1
  - scikit-learn=1.9.1
  - tqdm=4.70.1
