"""One module for each kind of figure. Each `draw` turns tidy tables into a canvas."""
