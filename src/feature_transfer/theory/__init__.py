"""The fixed point and the asymptotic risk formulas."""
