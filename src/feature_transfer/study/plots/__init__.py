"""One module for each kind of figure. Its `draw` takes the settings and each panel's results."""
