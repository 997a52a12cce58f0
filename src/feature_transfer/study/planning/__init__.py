"""From an experiment to the work of each job, with what that costs and where it is written."""
