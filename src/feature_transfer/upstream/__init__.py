"""Learning the task prior from upstream data: OLS, and the noise-aware prior."""
