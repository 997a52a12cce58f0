"""From a user's related tasks to a prior, a few-shot predictor and an honest learning curve."""
