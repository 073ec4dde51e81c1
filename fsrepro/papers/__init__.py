"""Reproductions of the two papers: their settings, published values and experiments."""
