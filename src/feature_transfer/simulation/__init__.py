"""Monte Carlo. It shares no formula with `theory`, so that each checks the other."""
