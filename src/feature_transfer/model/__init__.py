"""Problems, generators, representations and the predictor."""
