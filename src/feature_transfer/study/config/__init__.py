"""The typed settings of a study. Nothing here needs more than pydantic and PyYAML."""
