"""The papers' claims, each measured from the tidy tables against a fixed threshold."""
