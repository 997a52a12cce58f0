"""Studies: from a config file to cases, their results, tables, figures and claims."""
