"""Proved optima, and the optimality gaps of the papers' searches."""
