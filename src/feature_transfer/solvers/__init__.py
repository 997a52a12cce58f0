"""One file for each way to choose a representation. `predictors.py` lists them."""
