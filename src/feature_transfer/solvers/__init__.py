"""One file for each way to choose a representation, behind `dispatch.optimize`."""
